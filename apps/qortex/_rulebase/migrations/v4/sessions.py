"""Lessons that a later one reversed, and the indexes by which a hook finds its rules."""

import sqlite3

from qortex._rulebase.migrations.v3.shared import run

# In a project, the lesson `older` is not served while `newer` stands. `fingerprint` is the newer's.
# A failure that `has_arguments` counts as a session's, but none of its words is ever sent.
_TABLES = """
    CREATE TABLE reversals (
        project TEXT, older TEXT, newer TEXT NOT NULL, fingerprint TEXT NOT NULL,
        PRIMARY KEY (project, older)
    ) WITHOUT ROWID;
    CREATE INDEX pinned_rules ON rules (number) WHERE is_pinned;
    CREATE INDEX rules_with_paths ON rules (paths) WHERE paths NOTNULL;
    CREATE INDEX rules_with_failure ON rules (number) WHERE instr(body, '"failure":');
    DROP TABLE rule_words;
    CREATE VIRTUAL TABLE rule_words USING fts5(rule, detail, history,
        tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'");
    UPDATE rules SET is_indexed = 0;
    ALTER TABLE failures ADD COLUMN has_arguments INTEGER NOT NULL DEFAULT 0;
    UPDATE failures SET has_arguments = 1;
"""


def upgrade_graph(db: sqlite3.Connection) -> None:
    """The graph has neither."""


def upgrade_buildlog(db: sqlite3.Connection) -> None:
    run(db, _TABLES)
