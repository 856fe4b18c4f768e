"""A run of decisions, each of which is stored at once and can be taken back."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from qortex._rulebase.database import Store, column, snapshot, to_json, transaction
from qortex._rulebase.erased import ErasedTexts
from qortex._rulebase.errors import InvalidArgument
from qortex._rulebase.identity import wording_key
from qortex.contracts import Rule
from qortex.graph.publishing import sync
from qortex.graph.review import approve_rules, reject_rules
from qortex.graph.rules import resolve

# All that a decision changes is in these tables, in the rows that have the ids of its rules.
_TABLES = ("proposals", "rules", "retired", "aliases", "history")
_AMONG = "id IN (SELECT value FROM json_each(:ids))"


class Sitting:
    """Makes decisions without publishing them, so that one which is undone reaches nobody."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._before: list[tuple[str, dict[str, list[dict[str, Any]]]]] = []

    def approve(self, rule_id: str, **changes: Any) -> Rule:
        """As `Graph.approve_rules`, for one proposal."""
        with self._undoable([rule_id, *changes.get("replaces", ())], changes.get("text")):
            return approve_rules(self._store, [rule_id], **changes)[0]

    def reject(self, rule_id: str) -> None:
        with self._undoable([rule_id]):
            reject_rules(self._store, [rule_id])

    def undo(self) -> None:
        """Take back the last decision that still stands."""
        ids, saved = self._before[-1]
        with self._store.open() as db, transaction(db):
            bodies = [row["body"] for rows in saved.values() for row in rows if "body" in row]
            if ErasedTexts(db).are_in([*map(msgspec.json.decode, bodies)]):
                raise InvalidArgument("that would bring back a text which has since been erased")
            for table, rows in saved.items():
                db.execute(f"DELETE FROM {table} WHERE {_AMONG}", {"ids": ids})
                for row in rows:
                    names, values = ", ".join(row), ", ".join(f":{name}" for name in row)
                    db.execute(f"REPLACE INTO {table} ({names}) VALUES ({values})", row)
        self._before.pop()

    @contextmanager
    def _undoable(self, names: Sequence[str], text: str | None = None) -> Iterator[None]:
        with self._store.open() as db, snapshot(db):
            # New words that another proposal has make that one part of the decision.
            query = "SELECT id FROM proposals WHERE wording = :wording"
            joined = column(db, query, wording=wording_key(text or ""))
            ids = to_json([*(resolve(db, name) for name in names), *joined])
            saved = {table: _rows(db, table, ids) for table in _TABLES}
        yield
        self._before.append((ids, saved))


def _rows(db: sqlite3.Connection, table: str, ids: str) -> list[dict[str, Any]]:
    # A rule's number is left out, since another rule may take it.
    query = "SELECT name FROM pragma_table_info(:table) WHERE name != 'number'"
    names = ", ".join(column(db, query, table=table))
    return [*map(dict, db.execute(f"SELECT {names} FROM {table} WHERE {_AMONG}", {"ids": ids}))]


@contextmanager
def sitting(store: Store) -> Iterator[Sitting]:
    """A `Sitting`. When it ends, a graph that keeps its projection current publishes once."""
    try:
        yield Sitting(store)
    finally:
        sync(store)
