persona: queue_rules
version: 1
rules:
- rule: Acknowledge last
  category: reliability
  provenance:
    id: 1.5e3
    domain: messaging
    derivation: explicit
    confidence: 0.5
metadata:
  source: qortex
  rule_count: 1
