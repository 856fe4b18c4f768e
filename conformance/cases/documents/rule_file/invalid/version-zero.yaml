persona: queue_reviewer
version: 0
rules:
- rule: Acknowledge last
