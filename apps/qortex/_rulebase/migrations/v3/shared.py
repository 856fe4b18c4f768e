"""The tables that both stores have in version 3, and how an older store's rules get there."""

import hashlib
import json
import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# `retired` has what each source held once. `aliases` gives the rule for each name that feedback
# may cite, and `totals` sums the `observations` under each name.
_TABLES = """
    CREATE TABLE identity (id TEXT NOT NULL);
    INSERT INTO identity (id) VALUES (lower(hex(randomblob(8))));
    CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL);
    CREATE TABLE erased (digest TEXT PRIMARY KEY, initial TEXT NOT NULL, length INTEGER NOT NULL);
    CREATE TABLE sources (
        name TEXT PRIMARY KEY, kind TEXT NOT NULL, project TEXT, checkout TEXT, path TEXT
    );
    CREATE TABLE rules (
        number INTEGER PRIMARY KEY, source TEXT NOT NULL, position INTEGER NOT NULL,
        id TEXT NOT NULL, domain TEXT NOT NULL, persona TEXT NOT NULL, confidence REAL NOT NULL,
        identity TEXT NOT NULL, wording TEXT NOT NULL, fingerprint TEXT NOT NULL, projects TEXT,
        paths TEXT, evidence TEXT, since REAL NOT NULL, is_pinned INTEGER NOT NULL DEFAULT 0,
        is_guarded INTEGER NOT NULL DEFAULT 0, is_secondary INTEGER NOT NULL DEFAULT 0,
        is_indexed INTEGER NOT NULL DEFAULT 0, body TEXT NOT NULL
    );
    CREATE INDEX rules_of_source ON rules (source, position);
    CREATE INDEX rules_with_id ON rules (id);
    CREATE TABLE retired (
        id TEXT, wording TEXT, source TEXT, PRIMARY KEY (id, wording, source)
    ) WITHOUT ROWID;
    CREATE TRIGGER source_is_forgotten AFTER DELETE ON sources BEGIN
        DELETE FROM retired WHERE source = old.name;
    END;
    CREATE VIEW active_rules AS
        SELECT rules.*, kind, project, checkout, path, sources.rowid AS source_number
        FROM sources JOIN rules ON source = name
        WHERE kind != 'copy' OR NOT (
            EXISTS (SELECT 1 FROM retired WHERE id = rules.id AND wording = rules.wording)
            OR EXISTS (
                SELECT 1 FROM rules AS other JOIN sources AS its ON other.source = its.name
                WHERE other.id = rules.id AND other.domain = rules.domain
                    AND its.kind != 'copy' AND its.project IS NULL));
    CREATE TABLE aliases (name TEXT, id TEXT, PRIMARY KEY (name, id)) WITHOUT ROWID;
    CREATE INDEX aliases_of_rule ON aliases (id);
    CREATE TABLE observations (
        name TEXT, episode TEXT, stratum TEXT NOT NULL, successes REAL NOT NULL,
        failures REAL NOT NULL, namings INTEGER NOT NULL, PRIMARY KEY (name, episode)
    ) WITHOUT ROWID;
    CREATE TABLE totals (
        name TEXT, stratum TEXT, successes REAL NOT NULL, failures REAL NOT NULL,
        namings INTEGER NOT NULL, PRIMARY KEY (name, stratum)
    ) WITHOUT ROWID;
    CREATE TRIGGER observation_is_added AFTER INSERT ON observations BEGIN
        INSERT INTO totals (name, stratum, successes, failures, namings)
        VALUES (new.name, new.stratum, new.successes, new.failures, new.namings)
        ON CONFLICT (name, stratum) DO UPDATE SET successes = successes + new.successes,
            failures = failures + new.failures, namings = namings + new.namings;
    END;
    CREATE TRIGGER observation_changes AFTER UPDATE ON observations BEGIN
        UPDATE totals SET successes = max(0, successes + new.successes - old.successes),
            failures = max(0, failures + new.failures - old.failures),
            namings = namings + new.namings - old.namings
        WHERE name = old.name AND stratum = old.stratum;
    END;
"""

# 0.1.0 did not note where a rule came from. The first source that shows a rule to be its own
# takes it over.
_UNKNOWN_SOURCE = """
    CREATE TRIGGER rule_is_claimed AFTER INSERT ON rules
    WHEN (SELECT project FROM sources WHERE name = new.source) IS NULL BEGIN
        DELETE FROM rules WHERE source IN ('0.1.0', 'graph:0.1.0') AND domain = new.domain AND ({});
    END;
"""
_HIDDEN = r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]"

Rule = dict[str, Any]


@contextmanager
def rebuilding(db: sqlite3.Connection, tables: str) -> Iterator[None]:
    """Makes the new tables. Until the block ends, each old one is there as `old_NAME`."""
    query = "SELECT type, name FROM sqlite_master WHERE sql IS NOT NULL"
    things = db.execute(query).fetchall()
    old = [name for kind, name in things if kind == "table"]
    run(db, "".join(f"DROP INDEX {name};" for kind, name in things if kind == "index"))
    run(db, "".join(f"ALTER TABLE {name} RENAME TO old_{name};" for name in old))
    run(db, _TABLES + tables)
    if "identity" in old:
        db.execute("UPDATE identity SET id = (SELECT id FROM old_identity)")
    yield
    run(db, "".join(f"DROP TABLE old_{name};" for name in old))


def run(db: sqlite3.Connection, script: str) -> None:
    # One by one, because executescript() would commit halfway.
    statement = ""
    for piece in script.split(";"):
        statement += f"{piece};"
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""


def insert(db: sqlite3.Connection, table: str, **row: object) -> None:
    values = ", ".join(f":{name}" for name in row)
    db.execute(f"INSERT OR IGNORE INTO {table} ({', '.join(row)}) VALUES ({values})", row)


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def key_of(*texts: str, keep_case_of_code: bool = True) -> str:
    def plain(text: str) -> str:
        text = unicodedata.normalize("NFKC", re.sub(_HIDDEN, "", text))
        parts = re.split("(`+)", text) if keep_case_of_code else [text]
        folded = "".join(part if n % 4 == 2 else part.casefold() for n, part in enumerate(parts))
        return " ".join(folded.split()).rstrip(" .。")

    return digest("\n".join(map(plain, texts)))[:16]


def fingerprint(text: str) -> str:
    return key_of(text, keep_case_of_code=False)


def repaired(body: str) -> Rule:
    """A stored rule without the values that no contract had checked when it was stored."""
    rule: Rule = json.loads(body)
    for name in ("context", "antipattern", "rationale"):
        if not isinstance(rule.get(name, ""), str):
            del rule[name]
    for name in rule.keys() & {"tags", "paths", "projects"}:
        given = rule[name] if isinstance(rule[name], list) else [rule[name]]
        rule[name] = [each for each in given if each and isinstance(each, str)]
    links = rule.get("references", [])
    if not isinstance(links, list) or not all(
        isinstance(each, dict) and all(isinstance(each.get(k), str) for k in ("url", "title"))
        for each in links
    ):
        del rule["references"]
    if has_filler(rule):
        del rule["context"]
    rule["provenance"].pop("evidence", None)
    return {key: value for key, value in rule.items() if key not in ("pinned", "guard")}


def has_filler(rule: Rule) -> bool:
    """Whether a rule has the context that 0.1.0 made up when it projected one that had none."""
    return str(rule.get("context")).startswith("Work that touches ")


def put_rule(
    db: sqlite3.Connection, rule: Rule, source: str, kind: str, **facts: str | None
) -> None:
    """`facts` may be the source's `project` and `path`, and the rule's `persona` and `evidence`."""
    insert(
        db, "sources", name=source, kind=kind, project=facts.get("project"), path=facts.get("path")
    )
    text, origin = rule["rule"], rule["provenance"]
    insert(
        db,
        "rules",
        source=source,
        position=db.total_changes,
        persona=facts.get("persona", ""),
        evidence=facts.get("evidence"),
        since=0,
        identity=key_of(text, rule.get("context", ""), rule["category"]),
        wording=key_of(text),
        fingerprint=fingerprint(text),
        body=to_json(rule),
        **{name: origin[name] for name in ("id", "domain", "confidence")},
        **{name: to_json(rule[name]) for name in ("projects", "paths") if rule.get(name)},
    )
    add_aliases(db, origin["id"], text)


def add_aliases(db: sqlite3.Connection, rule_id: str, text: str, *other_ids: str) -> None:
    for name in (rule_id, f"#{digest(text)[:8]}", f"#{digest(text.lower())[:10]}", *other_ids):
        insert(db, "aliases", name=name, id=rule_id)


def let_rules_be_claimed(db: sqlite3.Connection, condition: str) -> int:
    """Returns how many rules wait for a source."""
    [[count]] = db.execute("SELECT count(*) FROM rules WHERE source IN ('0.1.0', 'graph:0.1.0')")
    if count:
        run(db, _UNKNOWN_SOURCE.format(condition))
    return int(count)


def observe(
    db: sqlite3.Connection, name: str, episode: str, stratum: str, reward: float | None
) -> None:
    """Count a reward from 0 to 1 for a rule, or with None, that it was named as the remedy."""
    weight = 0 if reward is None else round(2 * reward - 1, 6)
    db.execute(
        """INSERT INTO observations (name, episode, stratum, successes, failures, namings)
        VALUES (:name, :episode, :stratum, max(:weight, 0), max(-:weight, 0), :named)
        ON CONFLICT (name, episode) DO UPDATE SET namings = :named,
            successes = max(successes, :weight) * NOT :named,
            failures = max(failures, -:weight) * NOT :named
        WHERE NOT namings""",
        {"name": name, "episode": episode, "stratum": stratum}
        | {"weight": weight, "named": reward is None},
    )
