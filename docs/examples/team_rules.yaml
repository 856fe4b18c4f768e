persona: team
version: 1
rules:
  - rule: Indent with 2 spaces
  - id: rule:cents
    rule: Keep prices in whole cents
    rationale: Floats drift when they are added up
    confidence: 0.9
    paths: ["billing/**/*.py"]
    projects: [shop]
