"""Keeps a graph's projection current, so that nobody has to ingest or project by hand."""

import sqlite3
import time
from contextlib import suppress
from typing import Any

import msgspec

from qortex._rulebase.database import Store, column, put_setting, setting, snapshot, transaction
from qortex._rulebase.identity import digest
from qortex._rulebase.rule_files import rules_in
from qortex.graph.decided import read_other_graphs
from qortex.graph.intake import ingest_emissions
from qortex.graph.projection import draft_seed, publish_seed, with_revision
from qortex.graph.pruning import prune_own_traffic
from qortex.graph.waiting import COUNT_WAITING

_DAY = 24 * 3600


class Status(msgspec.Struct):
    """`is_current` says whether `publish_changes` has nothing to publish."""

    keeps_current: bool
    is_current: bool
    rules: int
    proposals: int


def keep_current(store: Store, wanted: bool = True) -> None:
    """Have the graph publish a projection by itself after each change, or no longer."""
    with store.open(create=wanted) as db:
        put_setting(db, "keeps_current", wanted)
    sync(store)


def keeps_current(store: Store) -> bool:
    """Whether the graph publishes each change by itself."""
    if not store.exists():
        return False
    with store.open() as db:
        return bool(setting(db, "keeps_current"))


def sync(store: Store) -> None:
    """If the graph keeps its projection current: ingest, publish what changed, and prune."""
    if keeps_current(store):
        ingest_emissions(store)
        publish_changes(store)
        prune_own_traffic(store)


def publish_changes(store: Store) -> bool:
    """Publish the whole graph, at any size, if a rule has changed since this last did.

    New evidence alone is published at most once a day.
    """
    with store.open(create=False) as db, transaction(db):
        if not _is_due(db, seed := draft_seed(db)):
            return False
        put_setting(db, "published", [*_digests(seed), time.time()])
        publish_seed(store, with_revision(store, db, seed), any_size=True)
        return True


def status(store: Store) -> Status:
    """How the graph stands. This ingests and publishes nothing."""
    with store.open(create=False) as db:
        with suppress(sqlite3.OperationalError):  # A store that cannot be written has a status too.
            read_other_graphs(store, db)
        with snapshot(db):
            return Status(
                keeps_current=bool(setting(db, "keeps_current")),
                is_current=not _is_due(db, draft_seed(db)),
                rules=column(db, "SELECT count(DISTINCT body) FROM active_rules")[0],
                proposals=column(db, COUNT_WAITING)[0],
            )


def _is_due(db: sqlite3.Connection, seed: dict[str, Any]) -> bool:
    if "covers" not in seed["metadata"]:  # It has never had a rule, and has nothing to say.
        return False
    rules, whole, at = setting(db, "published") or ("", "", 0)
    new_rules, new_whole = _digests(seed)
    return bool(new_rules != rules or (new_whole != whole and abs(time.time() - at) > _DAY))


def _digests(seed: dict[str, Any]) -> tuple[str, str]:
    """Two hashes of a seed: one that ignores its evidence and ranking, and one of all of it."""
    encode = msgspec.json.encode
    rules = [e | {"provenance": e["provenance"] | {"evidence": None}} for e in rules_in(seed)]
    said = b"".join([encode(seed["metadata"]), *sorted(map(encode, rules))])
    return digest(said.decode()), digest(encode(seed).decode())
