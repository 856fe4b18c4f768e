signals:
  emissions: null
