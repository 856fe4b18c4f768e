disabled_mappers:
- ''
