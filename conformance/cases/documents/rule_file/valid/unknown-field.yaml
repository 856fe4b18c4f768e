persona: queue_reviewer
version: 1
rules:
- rule: Acknowledge last
x_vendor:
  level:
  - 1
  - null
  - two
