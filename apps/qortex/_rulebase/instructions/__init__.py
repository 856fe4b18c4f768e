"""The reader of instruction files, such as AGENTS.md."""

OVERRIDE = "AGENTS.override.md"
"""One person's file, which Codex reads in place of the AGENTS.md beside it."""
