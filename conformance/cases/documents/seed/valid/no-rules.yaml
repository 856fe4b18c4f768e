persona: queue_rules
version: 1
rules: []
metadata:
  source: qortex
  rule_count: 0
