"""What a tool keeps of each checkout in version 4."""

import sqlite3

from qortex._rulebase.migrations.v3.shared import run


def upgrade_graph(db: sqlite3.Connection) -> None:
    """A graph knows no checkouts."""


def upgrade_buildlog(db: sqlite3.Connection) -> None:
    # `former` is the project that a checkout was before its origin changed, and `birth` tells
    # its repository from a later one at that path. The other two are about its rule file. Some
    # projects have new ids, so each checkout's is worked out again.
    run(
        db,
        """ALTER TABLE checkouts ADD COLUMN former TEXT;
        ALTER TABLE checkouts ADD COLUMN birth TEXT;
        ALTER TABLE checkouts ADD COLUMN rules_state TEXT;
        ALTER TABLE checkouts ADD COLUMN rules_problem TEXT;
        UPDATE checkouts SET git_state = ''""",
    )
