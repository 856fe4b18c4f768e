seeds:
  failed: null
