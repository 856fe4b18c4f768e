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
  projected_at: 2026-03-01T09:00:00.50+01:00
