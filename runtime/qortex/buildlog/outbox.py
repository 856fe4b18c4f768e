"""Emissions wait here, in the transaction that caused them, until they are safely in pending/."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from qortex.buildlog.store import open_buildlog
from qortex.ends import to_json, transaction
from qortex.interop import emit_artifact

logger = logging.getLogger("qortex.buildlog")

SOURCE = "buildlog"


@contextmanager
def recording() -> Iterator[sqlite3.Connection]:
    """A transaction. After it, whatever this or an earlier call has queued is sent."""
    with open_buildlog() as db:
        with transaction(db):
            yield db
        try:
            while _send_oldest(db):
                pass
        except sqlite3.Error as error:
            logger.warning("emissions stay queued for a later call: %s", error)


def enqueue(db: sqlite3.Connection, artifact_type: str, project: str, emission: Any) -> None:
    db.execute(
        "INSERT INTO outbox VALUES (NULL, ?, ?, ?)", (artifact_type, project, to_json(emission))
    )


def _send_oldest(db: sqlite3.Connection) -> bool:
    # The write lock keeps two processes from sending the same one.
    with transaction(db):
        row = db.execute("SELECT * FROM outbox ORDER BY number LIMIT 1").fetchone()
        if row is None:
            return False
        number, artifact_type, project, body = row
        if emit_artifact(msgspec.json.decode(body), artifact_type, project):
            db.execute("DELETE FROM outbox WHERE number = ?", [number])
            return True
        # To the back, so that one which can never be sent does not hold up the rest.
        to_back = "UPDATE outbox SET number = (SELECT max(number) + 1 FROM outbox) WHERE number = ?"
        db.execute(to_back, [number])
    logger.warning("it stays queued, and a later call sends it")
    return False
