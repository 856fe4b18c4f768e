seeds:
  failed: ''
