"""Takes erased texts and secrets out of the tables of one store."""

import re
import sqlite3
import time
from collections.abc import Callable, Sequence
from functools import lru_cache

import msgspec

from qortex._rulebase.erased import (
    ERASED,
    ErasedTexts,
    Tombstone,
    is_from_an_agent,
    map_texts,
    redacted_rule,
    tombstones_in,
)
from qortex._rulebase.identity import EXPERIENCE, fingerprint, identity_key, wording_key
from qortex._rulebase.secrets import redact

# For each table: what a person calls a row, the columns for which the row is deleted, and the
# columns in which only the texts are replaced.
PLACES = {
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
    "checkouts": ("", [], ["rules_problem"]),
}
_AGENTS_HISTORY = "(id LIKE 'bl:%' OR id IN (SELECT id FROM proposals))"


class ErasedRule(msgspec.Struct):
    """A rule that a person wrote or approved. `source` is its file, or else the source's name."""

    id: str
    rule: str
    source: str
    is_guarded: bool
    is_pinned: bool


class Erasure(msgspec.Struct):
    """`removed` counts the records that held the text by kind, and `rules` names the active ones.

    `deleted` are the files of ours that held it. `copies` are the files that still do.
    """

    removed: dict[str, int] = {}
    rules: list[ErasedRule] = []
    deleted: list[str] = []
    copies: list[str] = []


def sweep(
    db: sqlite3.Connection, known: set[Tombstone], found: Erasure, wordings: Sequence[str] = ()
) -> bool:
    """Erase the `wordings`, and each known text that the store has missed. False if there is none.

    A store notes a tombstone in the transaction that erases its text, so this can be run again.
    """
    given = {*map(Tombstone.of, wordings)}
    missed = known - tombstones_in(db) - given
    if not (missed or given):
        return False
    # SQLite passes over the ASCII texts that are not LIKE any of these, which is far quicker.
    words = [[]] if missed else [re.findall("[a-z0-9]{1,100}", each)[:20] for each in wordings]
    likes = msgspec.json.encode(["%".join(["", *each, ""]) for each in words]).decode()
    values = {"likes": likes, "erased": ERASED, "domain": EXPERIENCE}
    changed = _define(db, "blanked", ErasedTexts(missed, wordings).blanked)

    def holding(name: str) -> str:
        return f"""CASE WHEN EXISTS (SELECT 1 FROM json_each(:likes) WHERE held.{name} LIKE value)
            OR length({name}) != length(CAST({name} AS BLOB))
            THEN {changed(name)} IS NOT NULL END"""

    def change(noun: str, statement: str) -> None:
        if (count := db.execute(statement, values).rowcount) and noun:
            found.removed[noun] = found.removed.get(noun, 0) + count

    named = {(each.id, each.rule) for each in found.rules}
    for rule_id, text, source, is_guarded, is_pinned in db.execute(
        f"""SELECT id, json_extract(body, '$.rule'), ifnull(path, source), is_guarded, is_pinned
        FROM active_rules AS held WHERE kind != 'unreviewed' AND {holding("body")}""",
        values,
    ):
        if (rule_id, text) not in named:
            found.rules.append(ErasedRule(rule_id, text, source, bool(is_guarded), bool(is_pinned)))
    if "proposals" in (tables := _tables(db)):
        # What remains of a proposal keeps it rejected, and withdraws the lesson from the tools.
        change(
            "",
            f"""UPDATE proposals SET state = 'rejected' WHERE id IN (
                SELECT id FROM proposals AS held WHERE NOT reworded AND {holding("body")})""",
        )
        change(
            "proposal",
            f"""UPDATE proposals AS held SET erased = 1,
                body = json_object('rule', :erased, 'category', '',
                    'provenance', json_object('id', id, 'domain', :domain,
                        'derivation', 'explicit', 'confidence', confidence))
            WHERE NOT erased AND {holding("body")}""",
        )
        change("", f"DELETE FROM sources AS held WHERE kind = 'review' AND {holding('name')}")
    for table in filter(tables.__contains__, PLACES):
        noun, fatal, mendable = PLACES[table]
        if fatal:
            change(noun, f"DELETE FROM {table} AS held WHERE {' OR '.join(map(holding, fatal))}")
        for name in mendable:
            change(
                noun, f"UPDATE {table} AS held SET {name} = {changed(name)} WHERE {holding(name)}"
            )
    db.executemany(
        "REPLACE INTO erased (digest, initial, length) VALUES (:digest, :initial, :length)",
        [each._asdict() for each in missed | given],
    )
    _finish(db)
    return True


def redact_store(db: sqlite3.Connection) -> None:
    """Redact what agents wrote while a release knew fewer forms of secrets, or none."""
    tables, texts = _tables(db), dict[str, str]()
    if "lessons" in tables:
        texts = {text: redact(text) for [text] in db.execute("SELECT rule FROM lessons")}
    for table in {"rules", "proposals"} & tables:
        texts |= _redact_rules(db, table)
    for old, new in texts.items():
        if old != new:
            _move_keys(db, old, new)
    changed = _define(db, "redacted", lru_cache(maxsize=4096)(redact))
    for table in sorted(tables & PLACES.keys() - {"rules"}):
        only = _AGENTS_HISTORY if table == "history" else "true"
        for name in [*PLACES[table][1], *PLACES[table][2]]:
            db.execute(
                f"""UPDATE OR REPLACE {table} SET {name} = {changed(name)}
                WHERE {only} AND {changed(name)} IS NOT NULL"""
            )
    db.execute("DELETE FROM settings WHERE name = 'pruned_at'")  # So the spools follow at once.
    _finish(db)


def _redact_rules(db: sqlite3.Connection, table: str) -> dict[str, str]:
    """Returns the new text for each old one."""
    texts = {}
    query = "SELECT rowid, body, 'review' FROM proposals"
    if table == "rules":
        query = "SELECT number, body, kind FROM rules JOIN sources ON source = name"
    for number, body, kind in db.execute(query).fetchall():
        old = msgspec.json.decode(body)
        is_agents = kind in ("review", "unreviewed") or is_from_an_agent(old)
        if is_agents and (new := redacted_rule(old)) != old:
            texts[old["rule"]] = new["rule"]
            also = ", identity = :identity" if table == "rules" else ""
            db.execute(
                f"UPDATE {table} SET body = :body, id = :id {also} WHERE rowid = :number",
                {"number": number, "id": new["provenance"]["id"], "identity": identity_key(new)}
                | {"body": msgspec.json.encode(new).decode()},
            )
    return texts


def _move_keys(db: sqlite3.Connection, old: str, new: str) -> None:
    """Let what was counted and decided under a text's hashes hold for its new wording."""
    for table, name in db.execute(
        """SELECT tables.name, columns.name
        FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
        WHERE tables.type = 'table' AND columns.name IN ('wording', 'fingerprint')"""
    ).fetchall():
        key = wording_key if name == "wording" else fingerprint
        statement = f"UPDATE OR IGNORE {table} SET {name} = :new WHERE {name} = :old"
        db.execute(statement, {"old": key(old), "new": key(new)})


def _define(
    db: sqlite3.Connection, function: str, change: Callable[[str], str]
) -> Callable[[str], str]:
    """Gives the SQL for a column's value after `change`, which is NULL if that changes nothing."""

    def changed(value: str | None, is_json: bool) -> str | None:
        data = msgspec.json.decode(value) if value and is_json else value
        if (new := map_texts(change, data)) == data:
            return None
        return msgspec.json.encode(new).decode() if is_json else str(new)

    db.create_function(function, 2, changed)
    return lambda name: f"{function}({name}, {int(name in ('body', 'held'))})"


def _tables(db: sqlite3.Connection) -> set[str]:
    return {name for [name] in db.execute("SELECT name FROM sqlite_master")}


def _finish(db: sqlite3.Connection) -> None:
    # The spools may still hold the text in files that are older than this.
    db.execute(
        "REPLACE INTO settings (name, value) VALUES ('swept_at', :now)", {"now": str(time.time())}
    )
    if "rule_words" in _tables(db):
        # FTS5 keeps the words of deleted rows until its index is rebuilt.
        db.execute("UPDATE rules SET is_indexed = 0 WHERE is_indexed")
        db.execute("DELETE FROM rule_words")
        db.execute("INSERT INTO rule_words (rule_words) VALUES ('rebuild')")


def compact(db: sqlite3.Connection) -> bool:
    """Rewrite the file and empty its log, where deleted text lingers. False if that is in use."""
    db.execute("VACUUM")
    return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
