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
metadata:
  source: qortex
  rule_count: 1
x: 'one   two'
