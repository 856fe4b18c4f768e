"""The reader of instruction files, such as AGENTS.md."""
