seeds:
  processed: ''
