"""Takes a text out of both stores' files, for good."""

import re
import sqlite3
from collections.abc import Callable, Iterable

import msgspec

from qortex._rulebase.arguments import argument
from qortex._rulebase.database import BuildlogStore, GraphStore, Store, column, to_json, transaction
from qortex._rulebase.erased import ERASED, ErasedTexts, without
from qortex._rulebase.errors import InvalidArgument, StoreError
from qortex._rulebase.identity import EXPERIENCE, plain_wording
from qortex._rulebase.search import purge_index
from qortex._system.files import list_names

SHORTEST_TEXT = 4

# For each table: what a person calls a row, the columns for which the row is deleted, and the
# columns of JSON in which only the texts are replaced.
_PLACES = {
    "rules": ("rule", ["body"], []),
    "proposals": ("proposal", ["id"], []),
    "lessons": ("lesson", ["rule", "category", "severity", "source"], []),
    "mistakes": ("mistake", ["id", "rule"], ["body"]),
    "failures": ("captured failure", ["key", "command", "error", "fix", "paths", "proposed"], []),
    "sessions": ("session", ["key", "id"], ["body"]),
    "outbox": ("unsent emission", ["refused"], ["body", "held"]),
    "concepts": ("concept", ["id"], ["body"]),
    "edges": ("edge", ["body"], []),
    "history": ("history item", ["id"], ["body"]),
    "observations": ("", ["name", "episode", "stratum"], []),
    "totals": ("", ["name", "stratum"], []),
    "aliases": ("", ["name", "id"], []),
    "retired": ("", ["id"], []),
    "sightings": ("", ["mistake"], []),
    "domains": ("", ["name"], []),
}


class Erasure(msgspec.Struct):
    """`removed` counts the records that held the text, by kind.

    `copies` are the files that its rules came from, and the folders of files that may hold it.
    """

    removed: dict[str, int]
    copies: list[str]


def erase_texts(store: Store, texts: Iterable[str], *, dry_run: bool = False) -> Erasure:
    """Erase from both stores whatever holds any of the texts, and keep those out from now on.

    Letter case, Unicode form and spacing do not matter. With `dry_run`, it only counts.
    """
    wordings = [*map(plain_wording, argument([*texts], list[str], "texts"))]
    if any(len(each) < SHORTEST_TEXT for each in wordings):
        raise InvalidArgument(f"a text to erase needs at least {SHORTEST_TEXT} characters")
    found = Erasure({}, [])
    for each in (GraphStore(store.root), BuildlogStore(store.root)):
        # A machine that has no graph gets none, but any machine may yet be sent the text.
        is_needed = isinstance(each, BuildlogStore)
        with each.open(create=is_needed and not dry_run) as db:
            with transaction(db, commit=not dry_run):
                for wording in wordings:
                    erase(db, wording, found)
            if not dry_run:
                compact(db)
    found.copies = [*sorted({*found.copies}), *_spool_folders(store)]
    return found


def erase(db: sqlite3.Connection, wording: str, found: Erasure) -> None:
    """Erase a text in its plain wording from one store, and add what held it to `found`."""
    ErasedTexts.add(db, wording)
    like = "%".join(["", *re.findall("[a-z0-9]{1,100}", wording)[:20], ""])
    sweep(db, lambda text: wording in plain_wording(text), found, like)


def sweep(
    db: sqlite3.Connection, quotes: Callable[[str], bool], found: Erasure, like: str = "%"
) -> None:
    """Take out each text for which `quotes` is true. Any such text in ASCII is LIKE `like`."""

    def scrubbed(body: str) -> str:
        return to_json(without(quotes, msgspec.json.decode(body)))

    def is_held(value: str | None, is_json: bool) -> bool:
        data = msgspec.json.decode(value) if value and is_json else value
        return bool(without(quotes, data) != data)

    def holding(name: str) -> str:
        # SQLite passes over most rows by itself, which is far quicker.
        return f"""({name} LIKE :like OR length({name}) != length(CAST({name} AS BLOB)))
            AND is_held({name}, {int(name in ("body", "held"))})"""

    def change(noun: str, statement: str) -> None:
        if (count := db.execute(statement, given).rowcount) and noun:
            found.removed[noun] = found.removed.get(noun, 0) + count

    db.create_function("scrubbed", 1, scrubbed)
    db.create_function("is_held", 2, is_held)
    given = {"like": like, "erased": ERASED, "domain": EXPERIENCE}
    tables = column(db, "SELECT name FROM sqlite_master")
    found.copies += column(
        db,
        f"""SELECT ifnull(checkout || '/', '') || path FROM sources WHERE path IS NOT NULL
        AND name IN (SELECT source FROM rules WHERE {holding("body")})""",
        **given,
    )
    if "proposals" in tables:
        # What remains of a proposal keeps it rejected, and withdraws the lesson from the tools.
        change(
            "",
            f"""UPDATE proposals SET state = 'rejected'
            WHERE id IN (SELECT id FROM proposals WHERE NOT reworded AND {holding("body")})""",
        )
        change(
            "proposal",
            f"""UPDATE proposals SET erased = 1, body = json_object('rule', :erased, 'category', '',
                'provenance', json_object('id', id, 'domain', :domain, 'derivation', 'explicit',
                    'confidence', confidence))
            WHERE NOT erased AND {holding("body")}""",
        )
        change("", f"DELETE FROM sources WHERE kind = 'review' AND {holding('name')}")
    for table in filter(tables.__contains__, _PLACES):
        noun, fatal, mendable = _PLACES[table]
        change(noun, f"DELETE FROM {table} WHERE {' OR '.join(map(holding, fatal))}")
        for name in mendable:
            change(noun, f"UPDATE {table} SET {name} = scrubbed({name}) WHERE {holding(name)}")
    if "rule_words" in tables:
        db.execute("UPDATE rules SET is_indexed = 0 WHERE is_indexed")
        db.execute("DELETE FROM rule_words")
        purge_index(db)


def compact(db: sqlite3.Connection) -> None:
    """Rewrite the file and empty its write-ahead log, where deleted text would linger."""
    db.execute("VACUUM")
    if column(db, "PRAGMA wal_checkpoint(TRUNCATE)")[0]:
        raise StoreError("another process kept the store's log in use; erase the text again")


def _spool_folders(store: Store) -> list[str]:
    config = store.config()
    folders = [*vars(config.emissions).values(), *vars(config.seeds).values()]
    return [str(each) for each in folders if any(name[0] != "." for name in list_names(each))]
