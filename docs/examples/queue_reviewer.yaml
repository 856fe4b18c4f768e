# A curated rule file: rules as a person writes them, with no provenance or metadata.
persona: queue_reviewer
version: 1
rules:
  - rule: Give every queue a dead-letter destination
    category: reliability
    rationale: One bad message would otherwise block the rest
