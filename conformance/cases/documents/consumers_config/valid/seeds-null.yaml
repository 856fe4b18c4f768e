seeds: null
