"""What a graph knows of others: which came before it, and what their reviewers have decided."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from qortex._rulebase.database import Store, column, put_setting, setting, store_id, transaction
from qortex._rulebase.identity import fingerprint
from qortex._rulebase.rule_files import rules_in
from qortex._system.files import read_regular
from qortex.interop import MAX_DOCUMENT_BYTES, InvalidDocument, SeedSpool


class Lineage(msgspec.Struct):
    """The graphs that have projected from one root. It outlives a store that is replaced."""

    graphs: set[str] = set()
    revision: int = 0


def read_lineage(store: Store) -> Lineage:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(lineage_file(store).read_bytes(), type=Lineage)
    return Lineage()


def lineage_file(store: Store) -> Path:
    return Path(store.path).with_suffix(".json")


def withdrawn(db: sqlite3.Connection) -> list[str]:
    """The fingerprints of the texts that a person turned down, here or in an imported export."""
    # An erased text may be a secret, so even its fingerprint goes out only if a tool serves it.
    return column(
        db,
        """SELECT fingerprint FROM proposals
        WHERE (state = 'rejected' OR reworded) AND (kind = 'lesson' OR NOT erased)
        UNION SELECT fingerprint FROM decided JOIN sources ON name = source
        WHERE fingerprint NOT IN (SELECT fingerprint FROM proposals WHERE state = 'approved')
        ORDER BY 1""",
    )


def note_decided(db: sqlite3.Connection, source: str, fingerprints: Iterable[str]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO decided (fingerprint, source) VALUES (:fingerprint, :source)",
        [{"fingerprint": each, "source": source} for each in fingerprints],
    )


def read_other_graphs(store: Store, db: sqlite3.Connection) -> None:
    """Note the texts that other graphs have settled, from their new seeds in the spool.

    It only looks at those seeds, which stay for their consumers.
    """
    spool = SeedSpool(store.config())
    paths = {p.name: p for folder in (spool.pending, spool.processed) for p in spool.paths(folder)}
    read, own = {*(setting(db, "seeds_read") or ())}, store_id(db)
    # What a lost predecessor decided is lost with it, and has to be decided again.
    formers = {*read_lineage(store).graphs, *(setting(db, "replaces") or ())}
    settled: dict[str, set[str]] = {}
    for name in paths.keys() - read:
        with suppress(OSError):  # A consumer has just moved it, and the next call finds it.
            raw = read_regular(paths[name], MAX_DOCUMENT_BYTES)
            read.add(name)
            with suppress(InvalidDocument):
                seed = {} if own.encode() in raw else spool.parse(name, raw).data
                if (covers := seed.get("metadata", {}).get("covers")) is not None:
                    texts = settled.setdefault(covers["graph"], set())
                    texts.update(covers.get("withdrawn", ()))
                    texts.update(fingerprint(each["rule"]) for each in rules_in(seed))
    if (names := sorted(read & paths.keys())) != (setting(db, "seeds_read") or []):
        with transaction(db):
            for graph in settled.keys() - formers:
                note_decided(db, f"graph:{graph}", settled[graph])
            for graph in formers:
                db.execute("DELETE FROM decided WHERE source = 'graph:' || :id", {"id": graph})
            put_setting(db, "seeds_read", names)
