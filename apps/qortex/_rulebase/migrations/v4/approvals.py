"""What a graph keeps of a person's decisions in version 4."""

import sqlite3

from qortex._rulebase.migrations.v3.shared import run


def upgrade_graph(db: sqlite3.Connection) -> None:
    # A proposal that `follows` is for whichever projects learn it, as no person chose any.
    # `decided` has the fingerprints of the texts that another graph's reviewer has settled.
    run(
        db,
        """ALTER TABLE proposals ADD COLUMN follows INTEGER NOT NULL DEFAULT 1;
        UPDATE proposals SET follows = 0 WHERE state = 'approved';
        CREATE TABLE decided (
            fingerprint TEXT, source TEXT, PRIMARY KEY (fingerprint, source)
        ) WITHOUT ROWID;
        CREATE TRIGGER decisions_are_forgotten AFTER DELETE ON sources BEGIN
            DELETE FROM decided WHERE source = old.name;
        END""",
    )


def upgrade_buildlog(db: sqlite3.Connection) -> None:
    """A tool keeps no decisions."""
