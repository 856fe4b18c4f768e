persona: ''
version: 1
rules:
- rule: Acknowledge last
