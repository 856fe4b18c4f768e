persona: queue_reviewer
version: 1
rules:
- rule: Acknowledge last
  references:
  - title: Queue handbook
