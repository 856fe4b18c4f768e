persona: queue_reviewer
version: 1
rules:
- rule: Acknowledge last
  category: reliability
  context: Writing a consumer
  antipattern: Acknowledging on receipt
  rationale: A crash loses the message
  tags:
  - queues
  references:
  - url: https://example.org/queues
    title: Queue handbook
