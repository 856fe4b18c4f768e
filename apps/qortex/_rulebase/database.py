"""The two SQLite files, and the one way to open them. Hooks import this, so it loads little."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from contextlib import closing, contextmanager, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, ClassVar

    from qortex._system.files import StrPath
    from qortex.interop import InteropConfig

VERSION = 4
BUSY_SECONDS = 60.0
_READER_SECONDS = 0.2
_CACHE_KIB = 64 * 1024


class Store:
    """A private SQLite file under `root`, which stands for `~`. The default is $QORTEX_ROOT."""

    FILE: ClassVar[str]
    PROGRAM: ClassVar[str]

    def __init__(self, root: StrPath | None = None) -> None:
        given = root or os.environ.get("QORTEX_ROOT") or "~"
        self.root = os.path.abspath(os.path.expanduser(given))
        self.path = os.path.join(self.root, self.FILE)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.root!r})"

    def exists(self) -> bool:
        return os.path.exists(self.path)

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

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A connection that only reads, and needs no lock, no free disk and no writable folder.

        It upgrades nothing, so the tables may be those of an earlier release.
        """
        escaped = self.path.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
        with _explained(self.path), closing(_reader(f"file:{escaped}")) as db:
            db.row_factory = sqlite3.Row
            yield db

    def upgrade(self, db: sqlite3.Connection) -> None:
        """Bring an empty or older store to this release's tables, in one transaction."""
        from qortex._rulebase.migrations import UPGRADES

        _use_wal(db)
        with transaction(db):
            if (version := version_of(db)) > VERSION:
                raise sqlite3.DatabaseError(
                    "a newer qortex-interop wrote this store; upgrade to open it"
                )
            if version < VERSION:
                UPGRADES[self.PROGRAM](db, version)
                db.execute(f"PRAGMA user_version = {VERSION}")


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


def _reader(uri: str) -> sqlite3.Connection:
    db = sqlite3.connect(f"{uri}?mode=rw", timeout=_READER_SECONDS, uri=True)
    try:
        db.execute("PRAGMA query_only = ON")
        db.execute("BEGIN")
        version_of(db)
    except sqlite3.OperationalError:
        # The log's index cannot be made or locked. The file alone has all but the latest writes.
        db.close()
        return sqlite3.connect(f"{uri}?immutable=1", uri=True)
    return db


@contextmanager
def _explained(path: StrPath) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        from qortex._rulebase.errors import StoreError

        raise StoreError(f"{path}: {error}") from error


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
