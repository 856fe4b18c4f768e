persona: queue_reviewer
version: 1
rules:
- rule: Acknowledge last
  references:
  - url: https://example.org/queues
