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
    template_severity: 7
metadata:
  source: qortex
  rule_count: 1
