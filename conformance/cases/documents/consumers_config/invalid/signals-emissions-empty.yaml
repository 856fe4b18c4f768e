signals:
  emissions: ''
