persona: queue_reviewer
rules:
- rule: Acknowledge last
