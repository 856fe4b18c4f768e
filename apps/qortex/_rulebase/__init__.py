"""What both stores are built on: the database, projects, and a rule's identity and evidence."""
