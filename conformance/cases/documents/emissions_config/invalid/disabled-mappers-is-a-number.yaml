disabled_mappers: 7
