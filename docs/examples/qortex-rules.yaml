persona: team
version: 1
rules:
  - rule: Never force a push
    guard:
      commands: ["git push *--force*", "!git push *--force-with-lease*"]
  - rule: Change the schema instead of its output
    guard:
      paths: ["generated/**"]
