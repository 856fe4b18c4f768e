persona: queue_rules
version: 1
rules:
- rule: Acknowledge last
  category: reliability
  provena