persona: queue_reviewer
version: 1
