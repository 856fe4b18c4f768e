signals:
  projections: null
