persona: queue_reviewer
version: 9007199254740992
rules:
- rule: Acknowledge last
