"""The stores' tables, and all that reads an older store.

A new store takes the same steps as an old one. A released step is never edited, and a later
release adds a step after these.
"""

import sqlite3

from qortex._rulebase.migrations import v4
from qortex._rulebase.migrations.v3 import buildlog, graph
from qortex._rulebase.migrations.v3.shared import run


def _upgrade_graph(db: sqlite3.Connection, version: int) -> None:
    if version < 3:
        graph.upgrade(db, version)
    run(db, v4.GRAPH)


def _upgrade_buildlog(db: sqlite3.Connection, version: int) -> None:
    if version < 3:
        buildlog.upgrade(db, version)
    run(db, v4.BUILDLOG)


UPGRADES = {"qortex": _upgrade_graph, "buildlog": _upgrade_buildlog}
