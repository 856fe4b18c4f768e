persona: queue_rules
version: 1
rules:
- rule: Acknowledge last
  category: reliability
metadata:
  source: qortex
  rule_count: 1
