"""How either end gets every artifact of a spool, whoever else consumes it."""

import sqlite3
from collections.abc import Callable
from typing import Any

from qortex.ends.database import transaction
from qortex.interop import Document, InvalidDocument, LeavePending, Outcome
from qortex.interop.spool import Parcel, Spool, consume_groups

_GROUP = 256


def receive(
    db: sqlite3.Connection,
    spool: Spool,
    name: str,
    store: Callable[[Document[Any], bool], object],
    on_outcome: Callable[[Outcome], object],
) -> None:
    """Consume pending/, and then, as the subscriber `name`, what another consumer took first.

    `store` runs in a transaction. It is told whether the document is one of the latter.
    """
    taken: set[tuple[str, int]] = set()
    repeats: set[str] = set()

    def handle(parcels: list[Parcel], is_late: bool) -> None:
        try:
            with transaction(db):
                for parcel in parcels:
                    identity = parcel.name, hash(parcel.raw)
                    if is_late and identity in taken:
                        repeats.add(parcel.name)
                        continue
                    taken.add(identity)
                    try:
                        document = parcel.parse()
                    except InvalidDocument as error:
                        parcel.fail(str(error))
                    else:
                        store(document, is_late)
        except sqlite3.Error as error:
            raise LeavePending(f"cannot store the {spool.noun}: {error}") from error

    def note(outcome: Outcome) -> None:
        if outcome.path.name not in repeats:
            on_outcome(outcome)
        if outcome.error is not None:
            repeats.add(outcome.path.name)

    consume_groups(
        spool, lambda each: handle(each, False), size=_GROUP, source=name, on_outcome=note
    )
    consume_groups(
        spool,
        lambda each: handle(each, True),
        size=_GROUP,
        subscriber=name,
        source=name,
        on_outcome=note,
    )
