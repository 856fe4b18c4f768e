"""Backs up and restores both stores, which is safe while agents are working."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from qortex._rulebase.database import (
    GraphStore,
    Store,
    check,
    column,
    connect,
    create_private,
    put_setting,
    reading,
    store_id,
    transaction,
)
from qortex._rulebase.erased import keep_beside, tombstones_beside
from qortex._rulebase.errors import StoreError
from qortex._rulebase.receiving import spool_of, subscriber_name
from qortex._rulebase.sweeping import Erasure, compact, sweep
from qortex._system.files import StrPath, random_id, remove, replace_file, sync


def backup(store: Store, folder: StrPath) -> list[Path]:
    """Copy each of the two stores that exists into a folder, and return the copies.

    An earlier copy is replaced only by a whole copy of the same store.
    """
    copies = {each: copy for each, copy in _copies(store, folder).items() if each.exists()}
    if not copies:
        raise StoreError(f"there is no store under {store.root}, so nothing was backed up")
    for each, copy in copies.items():
        if (earlier := _id_in(copy)) and earlier != _id_in(each.path):
            with reading(each.path, is_urgent=False) as db:
                check(db, each.path)
            raise StoreError(f"{copy} is the backup of another store; restore it, or move it away")
    _note_backups(store, copies.values())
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
    _note_backups(store, copies.values())
    known = store.tombstones().union(*map(tombstones_beside, copies.values()))
    keep_beside(GraphStore(store.root).path, known)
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


def known_backups(store: Store) -> list[Path]:
    """The copies that were written or restored from this root, and are still there."""
    return [*filter(Path.is_file, map(Path, _noted(store)))]


def remove_unfinished_copies(store: Store) -> None:
    """Remove what a killed backup or restore has left."""
    for path in map(Path, [*(each.path for each in store.both()), *_noted(store)]):
        for each in path.parent.glob(f".{path.name}.*"):
            remove(each)


def _list_of_backups(store: Store) -> Path:
    return Path(GraphStore(store.root).path).with_name("interop-backups.json")


def _noted(store: Store) -> list[str]:
    with suppress(FileNotFoundError, ValueError):
        return list(json.loads(_list_of_backups(store).read_bytes()))
    return []


def _note_backups(store: Store, copies: Iterable[Path]) -> None:
    noted = sorted({*_noted(store), *map(os.path.abspath, copies)})
    with suppress(OSError):  # A full disk is when a backup is needed most.
        replace_file(_list_of_backups(store), json.dumps(noted).encode(), durable=True)


def _copies(store: Store, folder: StrPath) -> dict[Store, Path]:
    return {each: Path(folder, os.path.basename(each.path)) for each in store.both()}


def _id_in(path: StrPath) -> str | None:
    """None for a file that is missing or damaged, or that is older than the ids of stores."""
    with suppress(StoreError), reading(path, is_urgent=False) as db:
        return store_id(db)
    return None


@contextmanager
def _copy_of(path: StrPath, beside: Path) -> Iterator[Path]:
    made = beside.with_name(f".{beside.name}.{random_id()}")
    create_private(made)
    try:
        with reading(path, is_urgent=False) as db:
            check(db, path)
            with connect(made) as copy:  # Innermost, so that a full disk is blamed on the copy.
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
        ids = [*filter(None, {store_id(db), _id_in(store.path)})]
        with transaction(db):
            db.execute("DELETE FROM settings WHERE name IN ('published', 'spool_state')")
            put_setting(db, "restored", ids)
            has_missed = sweep(db, store.tombstones(), Erasure())
        if has_missed:
            compact(db)
        return {subscriber_name(store, each) for each in ids}


def _replace_store(store: Store, made: Path) -> None:
    if _id_in(store.path):
        # Through SQLite, so that a process which has the store open sees the change.
        with connect(made) as copy, connect(store.path) as db:
            copy.backup(db)
    else:
        _put_in_place(made, Path(store.path))
