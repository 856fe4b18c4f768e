"""The two kinds of handler: one takes a valid document, and the other a group of parcels."""

import threading
from collections.abc import Callable, Iterable

from qortex.interop.errors import InvalidDocument, LeavePending
from qortex.interop.spool.claims import DEFAULT_LEASE, DEFAULT_SOURCE, Outcome
from qortex.interop.spool.draining import Consumer, Tally
from qortex.interop.spool.folders import Spool
from qortex.interop.spool.lanes import Lanes
from qortex.interop.spool.parcels import GroupHandler, Handler, Parcel


def consume(
    spool: Spool,
    handler: Handler,
    *,
    types: Iterable[str | type] | None = None,
    subscriber: str | None = None,
    source: str = DEFAULT_SOURCE,
    lease: float = DEFAULT_LEASE,
    watch: bool = False,
    limit: int | None = None,
    stop: threading.Event | None = None,
    on_outcome: Callable[[Outcome], object] | None = None,
) -> Tally:
    """Hand each valid artifact to `handler`. `consume_seeds` describes the parameters."""
    if not callable(handler):
        raise TypeError("the handler must be callable")

    def handle(parcels: list[Parcel]) -> object:
        [parcel] = parcels
        try:
            document = parcel.parse()
        except InvalidDocument as invalid:
            parcel.fail(invalid)
            return None
        try:
            return handler(document)
        except LeavePending:
            raise
        except Exception as error:
            if consumer.keeper.is_in_child:
                raise
            parcel.fail(error)
            return None

    lanes = Lanes(spool, types, subscriber)
    consumer = Consumer(lanes, handle, 1, str(source), lease, watch, limit, stop, on_outcome)
    return consumer.run()


def consume_groups(
    spool: Spool,
    handler: GroupHandler,
    *,
    size: int = 64,
    types: Iterable[str | type] | None = None,
    everything: bool = False,
    subscriber: str | None = None,
    source: str = DEFAULT_SOURCE,
    lease: float = DEFAULT_LEASE,
    watch: bool = False,
    limit: int | None = None,
    stop: threading.Event | None = None,
    on_outcome: Callable[[Outcome], object] | None = None,
) -> Tally:
    """As `consume`, for a handler that takes up to `size` parcels at once, as bytes.

    When it returns, each parcel is processed unless it called `fail`. If it raises, all of them
    stay pending. With `everything`, it also gets the types and versions that have no contract.
    After a crash, the artifacts of the group come again one at a time.
    """
    lanes = Lanes(spool, types, subscriber, everything=everything)
    return Consumer(lanes, handler, size, str(source), lease, watch, limit, stop, on_outcome).run()
