persona: queue_reviewer
version: 9007199254740991
rules:
- rule: Acknowledge last
