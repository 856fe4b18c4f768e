"""The two SQLite files, and the one way to open them. Hooks import this, so it loads little."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from contextlib import closing, contextmanager, suppress

from qortex._system.home import root_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from contextlib import AbstractContextManager
    from typing import Any, ClassVar

    from qortex._rulebase.erased import Tombstone
    from qortex._rulebase.errors import StoreError
    from qortex._system.files import StrPath
    from qortex.interop import InteropConfig

VERSION = 4
BUSY_SECONDS = 60.0
_READER_SECONDS = 0.2
_LEAST_ROOM = 2**16
_CACHE_KIB = 64 * 1024


class Store:
    """A private SQLite file under `root`, which stands for `~`. The default is $QORTEX_ROOT."""

    FILE: ClassVar[str]
    PROGRAM: ClassVar[str]

    def __init__(self, root: StrPath | None = None) -> None:
        self.root = root_folder(root)
        self.path = os.path.join(self.root, self.FILE)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.root!r})"

    def exists(self) -> bool:
        return os.path.exists(self.path)

    def both(self) -> tuple[Store, Store]:
        """The graph's store and the tool's, under this root."""
        return GraphStore(self.root), BuildlogStore(self.root)

    def config(self) -> InteropConfig:
        """Where the spools of this root are."""
        from qortex.interop import get_interop_config

        return get_interop_config(root=self.root)

    @contextmanager
    def open(
        self, *, create: bool = True, timeout: float = BUSY_SECONDS
    ) -> Iterator[sqlite3.Connection]:
        """A connection to the upgraded store. Unless `create`, a missing one reads as empty."""
        if create and not self.exists():
            create_private(self.path)
        with connect(self.path if self.exists() else ":memory:", timeout) as db:
            if version_of(db) != VERSION:
                self.upgrade(db)
            yield db

    def read(self) -> AbstractContextManager[sqlite3.Connection]:
        """A connection that only reads, and needs no lock, no free disk and no writable folder.

        It upgrades nothing, so the tables may be those of an earlier release.
        """
        return reading(self.path)

    def trouble(self) -> StoreError | None:
        """Why the store cannot be used, if it cannot."""
        from qortex._rulebase.errors import StoreError

        try:
            with self.open(create=False) as db:
                check(db, self.path)
        except StoreError as error:
            return error
        return None

    def tombstones(self) -> set[Tombstone]:
        """Those of all the texts that were erased under this root."""
        from qortex._rulebase.erased import tombstones_beside, tombstones_in
        from qortex._rulebase.errors import StoreError

        found = tombstones_beside(GraphStore(self.root).path)
        for each in self.both():
            with suppress(StoreError), each.read() as db:  # It may be missing, damaged or too old.
                found |= tombstones_in(db)
        return found

    def upgrade(self, db: sqlite3.Connection) -> None:
        """Bring an empty or older store to this release's tables, in one transaction.

        It comes out without agents' secrets, and without what was erased under this root.
        """
        from qortex._rulebase.erased import keep_beside
        from qortex._rulebase.migrations import UPGRADES
        from qortex._rulebase.sweeping import Erasure, compact, redact_store, sweep

        _use_wal(db)
        known = self.tombstones()
        db.execute("PRAGMA secure_delete = ON")
        with transaction(db):
            if (version := version_of(db)) > VERSION:
                raise sqlite3.DatabaseError(
                    "a newer qortex-interop wrote this store; upgrade to open it"
                )
            if version == VERSION:
                return
            UPGRADES[self.PROGRAM](db, version)
            if version:
                keep_beside(GraphStore(self.root).path, known)
                redact_store(db)
            sweep(db, known, Erasure())
            db.execute(f"PRAGMA user_version = {VERSION}")
        if version:
            with suppress(sqlite3.OperationalError):  # A busy store is upgraded all the same.
                compact(db)


class GraphStore(Store):
    FILE = ".qortex/interop-graph.db"
    PROGRAM = "qortex"


class BuildlogStore(Store):
    FILE = ".buildlog/interop-buildlog.db"
    PROGRAM = "buildlog"


@contextmanager
def connect(path: StrPath, timeout: float = BUSY_SECONDS) -> Iterator[sqlite3.Connection]:
    """A durable connection in autocommit mode. SQLite's errors leave it as `StoreError`."""
    with (
        _explained(path),
        closing(sqlite3.connect(path, timeout=timeout, isolation_level=None)) as db,
    ):
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA synchronous = FULL")
        # On macOS a plain fsync leaves the data in the drive's cache.
        db.execute("PRAGMA fullfsync = ON")
        # With the default of 2 MB, bulk writes slow down as the indexes outgrow it.
        db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        yield db


@contextmanager
def reading(path: StrPath, *, is_urgent: bool = True) -> Iterator[sqlite3.Connection]:
    """One snapshot of a file, on any disk. An urgent reader would rather miss a write than wait."""
    uri = "file:" + os.fspath(path).replace("%", "%25").replace("?", "%3F").replace("#", "%23")
    timeout = _READER_SECONDS if is_urgent else BUSY_SECONDS
    with (
        _explained(path),
        closing(sqlite3.connect(f"{uri}?mode=rw", timeout=timeout, uri=True)) as db,
    ):
        db.row_factory = sqlite3.Row
        try:
            db.execute("PRAGMA query_only = ON")
            db.execute("BEGIN")
            version_of(db)
        except sqlite3.OperationalError:
            if not is_urgent and os.path.isfile(log := f"{path}-wal") and os.path.getsize(log):
                raise
        else:
            yield db
            return
        # The log's index cannot be made or locked. The file has all that is not in the log.
        with closing(sqlite3.connect(f"{uri}?immutable=1", uri=True)) as file:
            file.row_factory = sqlite3.Row
            yield file


def check(db: sqlite3.Connection, path: StrPath) -> None:
    from qortex._rulebase.errors import StoreError

    if (verdict := column(db, "PRAGMA quick_check(1)")[0]) != "ok":
        raise StoreError(f"{path} is damaged: {verdict}", is_damaged=True)


@contextmanager
def _explained(path: StrPath) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        import shutil

        from qortex._rulebase.errors import StoreError

        cause, kind = str(error), getattr(error, "sqlite_errorname", "")
        # SQLite says only "disk I/O error" when it has no room for the log's index.
        if kind.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")):
            with suppress(OSError):
                if shutil.disk_usage(os.path.dirname(path)).free < _LEAST_ROOM:
                    cause = "the disk is full"
        is_damaged = kind.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
        raise StoreError(f"{path}: {cause}", is_damaged=is_damaged) from error


def create_private(path: StrPath) -> None:
    """Make an empty file that only its owner can read, unless there is one."""
    from pathlib import Path

    from qortex._system.files import PRIVATE_FILE, make_folder

    make_folder(Path(path).parent)
    # Only a new file is opened here: closing a second descriptor would drop SQLite's locks.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, PRIVATE_FILE))


@contextmanager
def transaction(db: sqlite3.Connection, *, commit: bool = True) -> Iterator[None]:
    # IMMEDIATE waits for other writers. A read that turns into a write would fail instead.
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        if commit:
            db.commit()
    finally:
        db.rollback()


@contextmanager
def snapshot(db: sqlite3.Connection) -> Iterator[None]:
    """Reads that all see one state of the store, and hold up no writer."""
    db.execute("BEGIN")
    try:
        yield
    finally:
        db.rollback()


def column(db: sqlite3.Connection, query: str, **parameters: object) -> list[Any]:
    """The first value of each row."""
    return [row[0] for row in db.execute(query, parameters)]


def setting(db: sqlite3.Connection, name: str) -> Any:
    """A value that the store keeps of itself, or None."""
    found = column(db, "SELECT value FROM settings WHERE name = :name", name=name)
    return json.loads(found[0]) if found else None


def put_setting(db: sqlite3.Connection, name: str, value: object) -> None:
    row = {"name": name, "value": json.dumps(value)}
    db.execute("REPLACE INTO settings (name, value) VALUES (:name, :value)", row)


def store_id(db: sqlite3.Connection) -> str:
    """Tells this store from every other."""
    return str(column(db, "SELECT id FROM identity")[0])


def version_of(db: sqlite3.Connection) -> int:
    return int(column(db, "PRAGMA user_version")[0])


to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _use_wal(db: sqlite3.Connection) -> None:
    # Unlike other statements, this one may fail at once while another process does the same.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
