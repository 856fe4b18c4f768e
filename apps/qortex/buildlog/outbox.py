"""Emissions wait here, in the transaction that caused them, until they are safely in pending/."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from qortex._rulebase.database import Store, column, store_id, to_json, transaction
from qortex._system.text import printable_lines
from qortex.buildlog.manifest import assemble, disabled_mappers, logger
from qortex.interop import ConfigError, InteropError, InvalidDocument, publish_emissions


@contextmanager
def recording(store: Store, db: sqlite3.Connection) -> Iterator[None]:
    """A transaction after which all that any call has queued is sent."""
    with transaction(db):
        yield
    try:
        if db.execute("SELECT 1 FROM outbox WHERE refused IS NULL").fetchone():
            # If a power cut undoes these writes, an emission is only sent a second time.
            db.execute("PRAGMA synchronous = NORMAL")
            _release_held(store, db)
            while _send_oldest(store, db):
                pass
    except (InteropError, OSError, sqlite3.Error) as error:
        cause = printable_lines(str(error))
        logger.warning("an emission was not sent, and stays queued for a later call: %s", cause)
    finally:
        db.execute("PRAGMA synchronous = FULL")


def enqueue(
    db: sqlite3.Connection, artifact_type: str, project: str, emission: Any, held: Any = None
) -> None:
    """`held` is what each mapper would add to a manifest, when it is not known which may."""
    data = msgspec.to_builtins(emission)
    if artifact_type == "learned_rules":
        data["metadata"]["source_id"] = store_id(db)
    db.execute(
        "INSERT INTO outbox (type, project, body, held) VALUES (:type, :project, :body, :held)",
        {
            "type": artifact_type,
            "project": project,
            "body": to_json(data),
            "held": None if held is None else to_json(held),
        },
    )


def unsent(store: Store) -> int:
    """How many emissions wait because they could not be written."""
    with store.open(create=False) as db:
        return int(column(db, "SELECT count(*) FROM outbox WHERE refused IS NULL")[0])


def _release_held(store: Store, db: sqlite3.Connection) -> None:
    rows = db.execute("SELECT number, body, held FROM outbox WHERE held IS NOT NULL").fetchall()
    try:
        disabled = disabled_mappers(store.root) if rows else []
    except ConfigError as error:
        waiting = "1 mistake waits" if len(rows) == 1 else f"{len(rows)} mistakes wait"
        logger.warning("%s\n%s to be sent until that file is mended", error, waiting)
        return
    for number, body, held in rows:
        parts = {k: v for k, v in msgspec.json.decode(held).items() if k not in disabled}
        db.execute(
            "UPDATE outbox SET body = :body, held = NULL WHERE number = :number AND held = :held",
            {
                "number": number,
                "held": held,
                "body": to_json(assemble(msgspec.json.decode(body), parts)),
            },
        )


def _send_oldest(store: Store, db: sqlite3.Connection) -> bool:
    # The write lock keeps two processes from sending the same one.
    with transaction(db):
        row = db.execute(
            """SELECT number, type, project, body FROM outbox
            WHERE refused IS NULL AND held IS NULL ORDER BY number LIMIT 1"""
        ).fetchone()
        if row is None:
            return False
        try:
            emission = msgspec.json.decode(row["body"])
            publish_emissions([emission], row["type"], row["project"], store.config())
        except InvalidDocument as error:
            cause = printable_lines(str(error))
            logger.warning("a %s is stored, but can never be sent: %s", row["type"], cause)
            statement = "UPDATE outbox SET refused = :cause WHERE number = :number"
            db.execute(statement, {"cause": cause, "number": row["number"]})
        else:
            db.execute("DELETE FROM outbox WHERE number = :number", {"number": row["number"]})
    return True
