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
a: &a {p: 1, q: 1}
b: {q: 2, <<: *a}
c: {<<: *a, p: 3}
