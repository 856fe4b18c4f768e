persona: queue_rules
version: 1
rules:
- rule: Acknowledge last
  category: reliability
  provenance: null
metadata:
  source: qortex
  rule_count: 1
