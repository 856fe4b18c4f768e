persona: queue_reviewer
version: 1
rules:
- rule: Acknowledge last
  context: null
