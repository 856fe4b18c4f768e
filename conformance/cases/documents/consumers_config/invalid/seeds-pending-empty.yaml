seeds:
  pending: ''
