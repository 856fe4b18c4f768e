persona: queue_rules
version: 1
rules: null
metadata:
  source: qortex
  rule_count: 1
