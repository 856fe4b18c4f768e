disabled_mappers: null
