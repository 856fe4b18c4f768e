emissions: 7
