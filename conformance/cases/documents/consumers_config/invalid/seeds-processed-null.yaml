seeds:
  processed: null
