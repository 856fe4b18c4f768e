disabled_mappers:
- rule_challenge
