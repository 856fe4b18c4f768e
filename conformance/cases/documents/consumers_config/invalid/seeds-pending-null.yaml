seeds:
  pending: null
