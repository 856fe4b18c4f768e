disabled_mappers:
- null
