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
metadata:
  source: qortex
  source_version: 1.0
  rule_count: 1
