"""The names by which feedback cites a rule."""

import re
import sqlite3

from qortex._rulebase.database import column
from qortex._rulebase.identity import LESSON_PREFIX, digest

# buildlog cites a seed's rule by its persona, and a lesson by its category, each with a hash of
# the text. The hash alone is the alias, since persona and category may change.
HASHED_ID = re.compile(r".+:([0-9a-f]{8})|(?:bl:)?(?:arch|wf|tool|dk|sk)-([0-9a-f]{10})", re.DOTALL)


def add_aliases(db: sqlite3.Connection, rule_id: str, text: str, *other_ids: str) -> None:
    """Aliases stay when a rule is reworded, so that late feedback still finds it."""
    names = {rule_id, f"#{digest(text)[:8]}", f"#{digest(text.lower())[:10]}", *other_ids}
    names.update([name.removeprefix(LESSON_PREFIX) for name in other_ids])
    db.executemany(
        "INSERT OR IGNORE INTO aliases (name, id) VALUES (:name, :id)",
        [{"name": name, "id": rule_id} for name in names],
    )


def pass_on_aliases(db: sqlite3.Connection, old_id: str, new_id: str) -> None:
    """Let one rule inherit the names, and so the evidence, of another."""
    db.execute(
        "INSERT OR IGNORE INTO aliases (name, id) SELECT name, :new FROM aliases WHERE id = :old",
        {"old": old_id, "new": new_id},
    )


def ids_for(db: sqlite3.Connection, cited: str) -> list[str]:
    """The ids of the rules that a name stands for."""
    query = "SELECT id FROM aliases WHERE name = :name ORDER BY id"
    ids = column(db, query, name=cited)
    if not ids and (hashed := HASHED_ID.fullmatch(cited)):
        return column(db, query, name=f"#{hashed[1] or hashed[2]}")
    return ids
