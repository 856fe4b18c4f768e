persona: queue_reviewer
version: 1
rules:
- rule: Acknowledge last
  references:
  - url: null
    title: Queue handbook
