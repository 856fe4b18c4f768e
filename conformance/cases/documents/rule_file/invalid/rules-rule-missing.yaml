persona: queue_reviewer
version: 1
rules:
- {}
