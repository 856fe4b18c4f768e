seeds: 7
