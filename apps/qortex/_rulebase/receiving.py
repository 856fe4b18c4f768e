"""How either end gets every artifact of a spool, whoever else consumes it."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from qortex._rulebase.database import GraphStore, Store, store_id, transaction
from qortex.interop import (
    Delivery,
    Document,
    EmissionSpool,
    InteropConfig,
    InvalidDocument,
    LeavePending,
    Outcome,
    SeedSpool,
    Spool,
    consume_batches,
)

_BATCH = 256

Documents = list[Document[Any]]


def spool_of(store: Store, config: InteropConfig | None = None) -> Spool:
    """The spool that a store reads."""
    kind = EmissionSpool if isinstance(store, GraphStore) else SeedSpool
    return kind(config or store.config())


def subscriber_name(store: Store, its_id: str) -> str:
    """Each store has its own, so that a new one starts with all that the spool still keeps."""
    return f"{store.PROGRAM}-{its_id[:8]}"


def receive(
    store: Store,
    db: sqlite3.Connection,
    spool: Spool,
    types: Sequence[type],
    keep: Callable[[Document[Any], bool], object],
    on_outcome: Callable[[Outcome], object],
    choose: Callable[[Documents], Iterable[Document[Any]]] = list,
) -> None:
    """Consume pending/, and then, as a subscriber, what another consumer took first.

    `keep` runs in a transaction, for each document that `choose` leaves of a batch. It is told
    whether that is one of the latter. Artifacts of other `types` stay pending.
    """
    taken: set[tuple[str, int]] = set()
    told: set[str] = set()

    def handle(deliveries: list[Delivery], is_late: bool) -> None:
        documents, delivery_of = [], {}
        for delivery in deliveries:
            identity = delivery.name, hash(delivery.raw)
            if is_late and identity in taken:
                continue
            taken.add(identity)
            try:
                documents.append(delivery.parse())
                delivery_of[id(documents[-1])] = delivery
            except InvalidDocument as error:
                delivery.fail(str(error))
        try:
            with transaction(db):
                for document in choose(documents):
                    keep_whole(document, delivery_of[id(document)], is_late)
        except sqlite3.Error as error:
            raise LeavePending(f"cannot store the {spool.noun}: {error}") from error

    def keep_whole(document: Document[Any], delivery: Delivery, is_late: bool) -> None:
        db.execute("SAVEPOINT artifact")
        try:
            keep(document, is_late)
        except (ValueError, OverflowError) as error:  # The artifact's own fault.
            db.execute("ROLLBACK TO artifact")
            delivery.fail(str(error))
        db.execute("RELEASE artifact")

    def note(outcome: Outcome) -> None:
        if outcome.path.name not in told:
            told.add(outcome.path.name)
            on_outcome(outcome)

    for subscriber in (None, subscriber_name(store, store_id(db))):
        consume_batches(
            spool,
            partial(handle, is_late=subscriber is not None),
            size=_BATCH,
            types=types,
            subscriber=subscriber,
            source=store.PROGRAM,
            on_outcome=note,
        )
