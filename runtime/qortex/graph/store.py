"""The graph's tables, and the writes that keep them the same in whatever order they come."""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

import msgspec

from qortex.ends import digest, open_store, to_json
from qortex.interop import InteropError, expand

STORE = "~/.qortex/interop-graph.db"
MIGRATIONS = (
    """
    CREATE TABLE concepts (
        id TEXT PRIMARY KEY, domain TEXT NOT NULL, body TEXT NOT NULL
    );
    CREATE TABLE edges (
        source TEXT, target TEXT, relation TEXT, domain TEXT,
        confidence REAL NOT NULL, body TEXT NOT NULL,
        is_between_concepts INTEGER NOT NULL, target_id TEXT NOT NULL, target_hash TEXT,
        PRIMARY KEY (source, target, relation, domain)
    );
    CREATE INDEX edges_by_id ON edges (target_id, relation);
    CREATE INDEX edges_by_hash ON edges (target_hash, relation) WHERE target_hash IS NOT NULL;
    CREATE INDEX edges_by_domain ON edges (domain) WHERE is_between_concepts;
    CREATE TABLE rules (
        domain TEXT, id TEXT, confidence REAL NOT NULL, derivation TEXT NOT NULL,
        body TEXT NOT NULL, PRIMARY KEY (domain, id)
    );
    CREATE INDEX rules_by_id ON rules (id);
    CREATE INDEX rules_by_rank ON rules (domain, confidence DESC, id);
    CREATE TABLE rule_hashes (
        domain TEXT, id TEXT, hash TEXT, PRIMARY KEY (domain, id, hash)
    ) WITHOUT ROWID;
    CREATE TABLE emissions (digest TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE files_read (
        name BLOB, size INTEGER, modified REAL, PRIMARY KEY (name, size, modified)
    ) WITHOUT ROWID
    """,
)

_EPISODES = ("mistake:", "resolution:", "reward:", "session:", "review:")
_RULE_PREFIX = "gauntlet_rule:"
# On import buildlog replaces a rule's id with {persona}:{the start of the SHA-256 of its text}.
_HASH_DIGITS = 8
_SUBSTITUTED_ID = re.compile(rf".+:([0-9a-f]{{{_HASH_DIGITS}}})", re.DOTALL)


class UnknownDomain(InteropError, ValueError):
    """The graph holds nothing in a domain of that name."""


class Changes(msgspec.Struct):
    """How many rows a write added or changed."""

    concepts: int = 0
    edges: int = 0
    rules: int = 0


def open_graph(*, create: bool = True) -> AbstractContextManager[sqlite3.Connection]:
    path = expand(STORE)
    return open_store(path if create or path.exists() else None, MIGRATIONS)


def in_domain(db: sqlite3.Connection, domain: str | None) -> str:
    """A condition that keeps the rows of the parameter :domain, or all rows for None."""
    if domain is None:
        return "1"
    query = (
        "SELECT domain FROM rules {0} UNION SELECT domain FROM edges WHERE is_between_concepts {1}"
    )
    if db.execute(query.format("WHERE domain = :d", "AND domain = :d"), {"d": domain}).fetchone():
        return "domain = :domain"
    known = ", ".join(name for (name,) in db.execute(query.format("", "") + " ORDER BY 1"))
    hint = f"the known domains are {known}" if known else "the graph has no rules yet"
    raise UnknownDomain(f"no rules in the domain {domain!r}; {hint}")


def put_concepts(db: sqlite3.Connection, concepts: Iterable[dict[str, Any]]) -> int:
    """A concept that is known already keeps its properties and gains those that it lacked."""
    rows = ((each["name"], each["domain"], to_json(each)) for each in concepts)
    return db.executemany(
        """INSERT INTO concepts VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET body = json_patch(excluded.body, body)
        WHERE length(json_patch(excluded.body, body)) > length(body)""",
        rows,
    ).rowcount


def put_edges(db: sqlite3.Connection, edges: Iterable[tuple[str, dict[str, Any]]]) -> int:
    """Takes each edge with its domain. Of two equal edges, the more confident one stays."""

    def row(domain: str, edge: dict[str, Any]) -> tuple[object, ...]:
        source, target = edge["source_id"], edge["target_id"]
        substituted = _SUBSTITUTED_ID.fullmatch(target)
        is_between_concepts = not (
            substituted
            or any(end.startswith((*_EPISODES, _RULE_PREFIX)) for end in (source, target))
        )
        return (
            *(source, target, edge["relation_type"], domain, edge["confidence"], to_json(edge)),
            *(
                is_between_concepts,
                target.removeprefix(_RULE_PREFIX),
                substituted and substituted[1],
            ),
        )

    return db.executemany(
        """INSERT INTO edges VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET confidence = excluded.confidence, body = excluded.body
        WHERE excluded.confidence > confidence""",
        (row(*each) for each in edges),
    ).rowcount


def put_rules(db: sqlite3.Connection, rules: list[dict[str, Any]], *, overrule: bool) -> int:
    """Without `overrule`, a known rule gives way only to a more confident one."""
    origins = [(rule, rule["provenance"]) for rule in rules]
    # The hashes of earlier wordings stay, so that late feedback still finds the rule.
    db.executemany(
        "INSERT OR IGNORE INTO rule_hashes VALUES (?, ?, ?)",
        ((o["domain"], o["id"], digest(rule["rule"])[:_HASH_DIGITS]) for rule, o in origins),
    )
    return db.executemany(
        """INSERT INTO rules VALUES (?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE
        SET confidence = excluded.confidence, derivation = excluded.derivation, body = excluded.body
        WHERE excluded.body != body AND (? OR excluded.confidence > confidence)""",
        (
            (o["domain"], o["id"], o["confidence"], o["derivation"], to_json(rule), overrule)
            for rule, o in origins
        ),
    ).rowcount
