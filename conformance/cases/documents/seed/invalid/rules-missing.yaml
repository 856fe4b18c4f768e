persona: queue_rules
version: 1
metadata:
  source: qortex
  rule_count: 1
