signals:
  projections: ''
