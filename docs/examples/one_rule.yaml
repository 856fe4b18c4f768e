persona: reviewer
version: 1
rules:
  - rule: Make every handler safe to run twice
    category: reliability
    provenance: {id: "rule:twice", domain: messaging, derivation: explicit, confidence: 0.9}
metadata: {source: manual, rule_count: 1}
