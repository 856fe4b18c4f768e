"""Backs up and restores both stores, which is safe while agents are working."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from qortex._rulebase.database import (
    BuildlogStore,
    GraphStore,
    Store,
    column,
    connect,
    create_private,
    store_id,
    transaction,
)
from qortex._rulebase.erased import ErasedTexts
from qortex._rulebase.erasure import Erasure, compact, sweep
from qortex._rulebase.errors import StoreError
from qortex._rulebase.receiving import spool_of, subscriber_name
from qortex._system.files import StrPath, random_id, remove, sync


def backup(store: Store, folder: StrPath) -> list[Path]:
    """Copy each of the two stores that exists into a folder, and return the copies.

    An earlier copy is replaced only by a whole copy of the same store.
    """
    copies = {each: copy for each, copy in _copies(store, folder).items() if each.exists()}
    if not copies:
        raise StoreError(f"there is no store under {store.root}, so nothing was backed up")
    for each, copy in copies.items():
        if (earlier := _id_in(copy)) and earlier != _id_in(each.path):
            raise StoreError(f"{copy} is the backup of another store; restore it, or move it away")
    for each, copy in copies.items():
        with _copy_of(each.path, beside=copy) as made:
            _put_in_place(made, copy)
    return [*copies.values()]


def restore(store: Store, folder: StrPath) -> list[Path]:
    """Put the copies in a folder in place of the stores, and return those stores.

    Each then reads all that its spool still keeps again. What was erased since stays erased.
    """
    copies = {each: copy for each, copy in _copies(store, folder).items() if copy.is_file()}
    if not copies:
        raise StoreError(f"{folder} holds no backup")
    with ExitStack() as stack:
        made = {e: stack.enter_context(_copy_of(c, beside=Path(e.path))) for e, c in copies.items()}
        # No store is touched until every copy has proved sound.
        readers = {each: _prepare(each, made[each], copies[each]) for each in copies}
        for each in copies:
            # First, so that a crash leaves no store that skips what it has not read.
            spool = spool_of(each)
            for name in readers[each] & {*spool.subscribers()}:
                spool.remove_subscriber(name)
            _replace_store(each, made[each])
    return [Path(each.path) for each in copies]


def _copies(store: Store, folder: StrPath) -> dict[Store, Path]:
    both = (GraphStore(store.root), BuildlogStore(store.root))
    return {each: Path(folder, os.path.basename(each.path)) for each in both}


def _id_in(path: StrPath) -> str | None:
    """None for a file that is missing or damaged, or that is older than the ids of stores."""
    if os.path.exists(path):
        with suppress(StoreError), connect(path) as db:
            return store_id(db)
    return None


@contextmanager
def _copy_of(path: StrPath, beside: Path) -> Iterator[Path]:
    made = beside.with_name(f".{beside.name}.{random_id()}")
    create_private(made)
    try:
        with connect(made) as copy, connect(path) as db:
            if (verdict := column(db, "PRAGMA quick_check")[0]) != "ok":
                raise StoreError(f"{path} is damaged: {verdict}")
            db.backup(copy)
        yield made
    finally:
        remove(made)


def _put_in_place(made: Path, path: Path) -> None:
    for ending in ("-wal", "-shm"):
        remove(f"{path}{ending}")
    os.replace(made, path)
    sync(path.parent)


def _prepare(store: Store, made: Path, original: Path) -> set[str]:
    """Make a copy fit to take a store's place. Returns the subscribers of the two."""
    with connect(made) as db:
        own_table = "concepts" if isinstance(store, GraphStore) else "outbox"
        if own_table not in column(db, "SELECT name FROM sqlite_master"):
            raise StoreError(f"{original} is not a backup of that store")
        store.upgrade(db)
        with transaction(db):
            db.execute("DELETE FROM settings WHERE name IN ('published', 'spool_state')")
            has_more = False
            with suppress(StoreError):  # A damaged store cannot say what was erased from it.
                has_more = ErasedTexts.copy(store, db)
            if has_more:
                sweep(db, ErasedTexts(db).are_quoted_by, Erasure({}, []))
        if has_more:
            compact(db)
        return {subscriber_name(store, each) for each in (store_id(db), _id_in(store.path)) if each}


def _replace_store(store: Store, made: Path) -> None:
    if _id_in(store.path):
        # Through SQLite, so that a process which has the store open sees the change.
        with connect(made) as copy, connect(store.path) as db:
            copy.backup(db)
    else:
        _put_in_place(made, Path(store.path))
