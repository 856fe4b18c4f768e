persona: queue_reviewer
version: 1.5
rules:
- rule: Acknowledge last
