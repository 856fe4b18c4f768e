persona: queue_rules
version: 1
rules:
- rule: Acknowledge last
  category: reliability
  provenance:
    id: rule:ack
    domain: messaging
    derivation: derived
    confidence: 0.5
    relevance: 0.25
    source_concepts:
    - messaging:ack
    relation_type: requires
    template_id: requires:a
    template_variant: a
    template_severity: error
    graph_version: '7'
  context: Writing a consumer
  antipattern: Acknowledging on receipt
  rationale: A crash loses the message
  tags:
  - queues
  references:
  - url: https://example.org/queues
    title: Queue handbook
metadata:
  source: qortex
  source_version: 0.8.1
  projected_at: '2026-02-05T12:00:00Z'
  rule_count: 1
