"""A source owns a snapshot of rules. This module is the one way in which a snapshot changes.

Each source has its own rows, with its own text and scope. The view `active_rules` is what they
add up to.
"""

import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import msgspec

from qortex._rulebase.aliases import add_aliases, pass_on_aliases
from qortex._rulebase.database import column, to_json
from qortex._rulebase.erased import ErasedTexts
from qortex._rulebase.identity import fingerprint, identity_key, wording_key
from qortex._rulebase.rule_files import RuleData

Kind = Literal["file", "copy", "instructions", "review", "graph", "seed", "unreviewed"]
# What these retire stays retired, although a copy still has it.
_ORIGINALS = ("file", "review", "graph", "seed")
# The tags of what is served for a task that matches it, or when nothing else is left.
_SECONDARY_TAGS = {"description", "on-request"}


class Source(msgspec.Struct, frozen=True):
    """What holds rules. Those of a source with a `project` are for that project alone.

    `path` is its file. In a tool, instruction files belong to the one `checkout`.
    """

    name: str
    kind: Kind
    project: str | None = None
    checkout: str | None = None
    path: str | None = None


class Replaced(msgspec.Struct):
    """How many rules were stored, and the ids that the source no longer holds."""

    stored: int
    retired: set[str]


def replace_rules(
    db: sqlite3.Connection,
    source: Source,
    rules: Sequence[RuleData],
    persona: str = "",
    part: Callable[[sqlite3.Row], bool] | None = None,
) -> Replaced:
    """Make `rules` all that a source holds, or all of the rows for which `part` is true."""
    db.execute(
        """INSERT INTO sources (name, kind, project, checkout, path)
        VALUES (:name, :kind, :project, :checkout, :path) ON CONFLICT (name)
        DO UPDATE SET kind = :kind, project = :project, checkout = :checkout, path = :path""",
        msgspec.structs.asdict(source),
    )
    held = _rows(db, source.name, part)
    by_body = {canonical(msgspec.json.decode(row["body"])): row for row in held}
    since = {row["id"]: row["since"] for row in held}
    erased, now = ErasedTexts(db), time.time()
    kept: set[int] = set()
    added = []
    for position, given in enumerate(rules):
        # Evidence changes with every projection, and the rule stays the same.
        rule = given | {"provenance": dict(given["provenance"])}
        claimed = rule["provenance"].pop("evidence", None)
        facts = {"position": position, "persona": persona, "evidence": claimed and to_json(claimed)}
        if row := by_body.get(canonical(rule)):
            kept.add(row["number"])
            if any(row[name] != value for name, value in facts.items()):
                db.execute(
                    """UPDATE rules SET position = :position, persona = :persona,
                    evidence = :evidence WHERE number = :number""",
                    facts | {"number": row["number"]},
                )
        elif not erased.are_in(rule):
            first = since.get(rule["provenance"]["id"], now)
            added.append(_insert(db, rule, facts | {"source": source.name, "since": first}))
    gone = [row for row in held if row["number"] not in kept]
    _delete(db, gone, is_original=source.kind in _ORIGINALS)
    if source.kind == "copy":
        db.execute(
            """DELETE FROM retired WHERE source = :name
            AND (id, wording) NOT IN (SELECT id, wording FROM rules WHERE source = :name)""",
            {"name": source.name},
        )
    # A rule whose text stays while its id, domain or scope changes keeps its evidence.
    forerunners = {row["wording"]: row["id"] for row in gone}
    for rule_id, wording in added:
        if wording in forerunners:
            pass_on_aliases(db, forerunners[wording], rule_id)
    retired = {row["id"] for row in gone} - {rule["provenance"]["id"] for rule in rules}
    return Replaced(len(kept) + len(added), retired)


def retire_rules(db: sqlite3.Connection, name: str, part: Callable[[sqlite3.Row], bool]) -> int:
    """Take some rows out of a source, as if its next snapshot lacked them, and count them."""
    kinds = column(db, "SELECT kind FROM sources WHERE name = :name", name=name)
    rows = _rows(db, name, part)
    _delete(db, rows, is_original=any(kind in _ORIGINALS for kind in kinds))
    return len(rows)


def retire_in_copy(db: sqlite3.Connection, copy: str, files: Iterable[str]) -> int:
    """Leave inactive, for as long as a copy has them, its rules that these files ever held."""
    db.execute("UPDATE sources SET kind = 'copy' WHERE name = :copy", {"copy": copy})
    return db.execute(
        """INSERT OR IGNORE INTO retired (id, wording, source)
        SELECT id, wording, source FROM rules WHERE source = :copy AND (id, wording) IN (
            SELECT id, wording FROM (SELECT id, wording, source FROM rules
                UNION SELECT id, wording, source FROM retired) JOIN sources ON name = source
            WHERE kind = 'file' AND name IN (SELECT value FROM json_each(:files)))""",
        {"copy": copy, "files": to_json([*files])},
    ).rowcount


def rename_sources(db: sqlite3.Connection, formers: Iterable[str], name: str) -> None:
    """Hand what was stored under other names to a source, whose next snapshot replaces it."""
    for former in {*formers} - {name}:
        names = {"former": former, "name": name}
        db.execute("UPDATE rules SET source = :name WHERE source = :former", names)
        db.execute("UPDATE OR REPLACE retired SET source = :name WHERE source = :former", names)
        db.execute("UPDATE OR REPLACE sources SET name = :name WHERE name = :former", names)


def forget_sources(db: sqlite3.Connection, names: Iterable[str]) -> int:
    """Forget sources, and count their rules. Triggers delete all else that is known of them."""
    forgotten = 0
    for name in {*names}:
        forgotten += db.execute("DELETE FROM rules WHERE source = :name", {"name": name}).rowcount
        db.execute("DELETE FROM sources WHERE name = :name", {"name": name})
    return forgotten


def _rows(
    db: sqlite3.Connection, source: str, part: Callable[[sqlite3.Row], bool] | None
) -> list[sqlite3.Row]:
    rows = db.execute(
        """SELECT number, source, id, domain, wording, position, persona, evidence, since, body
        FROM rules WHERE source = :source""",
        {"source": source},
    )
    return [*filter(part, rows)]


def canonical(rule: RuleData) -> bytes:
    """The same for two rules that differ only in the order of their fields."""
    return msgspec.json.encode(rule, order="sorted")


def _insert(db: sqlite3.Connection, rule: RuleData, facts: dict[str, object]) -> tuple[str, str]:
    text, origin = rule["rule"], rule["provenance"]
    wording = wording_key(text)
    db.execute(
        """INSERT INTO rules (source, position, persona, evidence, since, id, domain, confidence,
            identity, wording, fingerprint, projects, paths, is_pinned, is_guarded, is_secondary,
            body)
        VALUES (:source, :position, :persona, :evidence, :since, :id, :domain, :confidence,
            :identity, :wording, :fingerprint, :projects, :paths, :is_pinned, :is_guarded,
            :is_secondary, :body)""",
        origin
        | facts
        | {
            "identity": identity_key(rule),
            "wording": wording,
            "fingerprint": fingerprint(text) if "`" in text else wording,
            "projects": to_json(rule["projects"]) if rule.get("projects") else None,
            "paths": to_json(rule["paths"]) if rule.get("paths") else None,
            "is_pinned": bool(rule.get("pinned")),
            "is_guarded": bool(rule.get("guard")),
            "is_secondary": not _SECONDARY_TAGS.isdisjoint(rule.get("tags", ())),
            "body": to_json(rule),
        },
    )
    add_aliases(db, origin["id"], text)
    return origin["id"], wording


def _delete(db: sqlite3.Connection, rows: list[sqlite3.Row], *, is_original: bool) -> None:
    named = [*map(dict, rows)]
    db.executemany("DELETE FROM rules WHERE number = :number", named)
    db.executemany(
        "INSERT OR IGNORE INTO retired (id, wording, source) VALUES (:id, :wording, :source)",
        named if is_original else (),
    )
