"""What this machine has sent and received."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from qortex._system.files import PRIVATE_FILE
from qortex.interop import SpoolError
from qortex.relay.stream import Copy, Group, Position, Receipt

_SET_UP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
CREATE TABLE IF NOT EXISTS held (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS foreign_files (
    digest TEXT, stem TEXT, PRIMARY KEY (digest, stem)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS last_received (
    server TEXT PRIMARY KEY, sequence INTEGER NOT NULL, stored_at REAL NOT NULL
);
CREATE TABLE IF NOT EXISTS last_sent (
    subscriber TEXT PRIMARY KEY, receipt TEXT NOT NULL, sequence INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS groups_sent (
    subscriber TEXT, first_sequence INTEGER, sent_at REAL NOT NULL,
    PRIMARY KEY (subscriber, first_sequence)
) WITHOUT ROWID;
"""


@contextmanager
def open_ledger(folder: Path) -> Iterator["Ledger"]:
    path = folder / "ledger.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            # SQLite does not wait for its turn when two processes make a new file use WAL.
            with locked(folder / "set-up.lock", wait=True):
                path.chmod(PRIVATE_FILE)
                database.executescript(_SET_UP)
            yield Ledger(database)
    except sqlite3.Error as error:
        raise SpoolError(f"cannot use {path}: {error}") from error


@contextmanager
def locked(path: Path, *, wait: bool) -> Iterator[bool]:
    """Hold a lock that ends with the process. False if another has it and `wait` is off."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, PRIVATE_FILE), "wb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            is_ours = True
        except BlockingIOError:
            is_ours = False
        yield is_ours


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def holds(self, copy: Copy) -> bool:
        """Whether this machine has sent or received the artifact."""
        query = "SELECT 1 FROM held WHERE id = :id"
        return self.database.execute(query, {"id": copy.id}).fetchone() is not None

    def hold(self, copies: Sequence[Copy]) -> None:
        with self.database:
            self._hold(copies)

    def is_foreign(self, copy: Copy) -> bool:
        """Whether a file of the spool came from another machine, perhaps under a shorter name."""
        query = "SELECT 1 FROM foreign_files WHERE digest = :digest AND instr(:name, stem) = 1"
        values = {"digest": copy.digest, "name": copy.name}
        return self.database.execute(query, values).fetchone() is not None

    def mark_foreign(self, copies: Sequence[Copy]) -> None:
        with self.database:
            self.database.executemany(
                "INSERT OR IGNORE INTO foreign_files (digest, stem) VALUES (:digest, :stem)",
                [{"digest": copy.digest, "stem": _stem(copy.name)} for copy in copies],
            )

    def position(self, server: str) -> Position:
        query = "SELECT sequence, stored_at FROM last_received WHERE server = :server"
        return Position(*self.database.execute(query, {"server": server}).fetchone() or ())

    def move_to(self, server: str, position: Position, received: Sequence[Copy]) -> None:
        with self.database:
            self._hold(received)
            self.database.execute(
                "REPLACE INTO last_received (server, sequence, stored_at) "
                "VALUES (:server, :sequence, :stored_at)",
                {"server": server, **position._asdict()},
            )

    def receipt(self, subscriber: str) -> Receipt | None:
        query = "SELECT receipt, sequence FROM last_sent WHERE subscriber = :subscriber"
        row = self.database.execute(query, {"subscriber": subscriber}).fetchone()
        return Receipt(*row) if row else None

    def first_sent_since(self, subscriber: str, since: float) -> int | None:
        query = """SELECT min(first_sequence) FROM groups_sent
            WHERE subscriber = :subscriber AND sent_at >= :since"""
        [first] = self.database.execute(
            query, {"subscriber": subscriber, "since": since}
        ).fetchone()
        return int(first) if first else None

    def note_sent(self, subscriber: str, groups: Sequence[Group], *, is_all: bool = False) -> None:
        """Keep the groups and the last one's receipt. If `is_all`, forget the earlier ones."""
        name = {"subscriber": subscriber}
        with self.database:
            for table in ("last_sent", "groups_sent") if is_all else ():
                self.database.execute(f"DELETE FROM {table} WHERE subscriber = :subscriber", name)
            for group in groups:
                self.database.execute(
                    "REPLACE INTO groups_sent (subscriber, first_sequence, sent_at) "
                    "VALUES (:subscriber, :first_sequence, :sent_at)",
                    name | group._asdict(),
                )
                self.database.execute(
                    "REPLACE INTO last_sent (subscriber, receipt, sequence) "
                    "VALUES (:subscriber, :subject, :sequence)",
                    name | group.receipt._asdict(),
                )

    def _hold(self, copies: Sequence[Copy]) -> None:
        self.database.executemany(
            "INSERT OR IGNORE INTO held (id) VALUES (:id)", [{"id": copy.id} for copy in copies]
        )


def _stem(name: str) -> str:
    """The start that the name keeps if the spool renames the file because it is taken (FIN-3)."""
    return name.rpartition(".")[0].encode()[:200].decode(errors="ignore")
