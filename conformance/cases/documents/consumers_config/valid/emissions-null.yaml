emissions: null
