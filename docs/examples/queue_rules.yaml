# A seed: the rules that a knowledge graph hands to a coding agent.
persona: queue_rules
version: 1
rules:
  - rule: Acknowledge a message only after its effect is stored
    category: reliability
    rationale: A crash in between loses the message
    tags: [queues, durability]
    provenance:
      id: rule:ack-last
      domain: messaging
      derivation: explicit
      confidence: 0.9
  - rule: Make every handler safe to run twice
    category: reliability
    provenance:
      id: rule:idempotent
      domain: messaging
      derivation: explicit
      confidence: 0.8
metadata:
  source: manual
  rule_count: 2
