persona: queue_rules
version: 1
rules:
- rule: Acknowledge last
  category: reliability
  provenance:
    id: rule:ack
    domain: messaging
    derivation: explicit
    confidence: 0.5
    x:
      y: 3
  x:
  - 2
metadata:
  source: qortex
  rule_count: 1
  x: null
x: 1
