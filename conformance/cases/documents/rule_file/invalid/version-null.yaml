persona: queue_reviewer
version: null
rules:
- rule: Acknowledge last
