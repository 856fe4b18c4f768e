"""Copies a spool to the server, as one of the spool's subscribers."""

from functools import partial
from threading import Event

from qortex.interop import InvalidDocument, Outcome
from qortex.interop.spool import Parcel, Spool, consume_groups, spool_errors
from qortex.relay.ledger import open_ledger
from qortex.relay.running import Counts, folder_of, keep_trying
from qortex.relay.server import Server
from qortex.relay.stream import Copy, Stream, open_stream

# Short, so that a restarted sender soon takes over. Sending twice does no harm.
_LEASE = 3.0


def send(
    spool: Spool,
    server: Server,
    *,
    subscriber: str | None = None,
    watch: bool = False,
    stop: Event | None = None,
) -> Counts:
    """Send each artifact that has not been sent, except those that came through a relay.

    An artifact counts as sent once the server has stored it. Raises `RelayError`, unless `watch`
    is on: then it logs a warning to `qortex.relay` and tries again, until `stop` is set.
    """
    counts = Counts()

    def send_group(stream: Stream, parcels: list[Parcel]) -> None:
        copies = {each: Copy(each.name, each.version, each.raw) for each in parcels}
        own = {parcel: copy for parcel, copy in copies.items() if not ledger.is_foreign(copy)}
        # First, so that a receiver on this machine knows them when they come back.
        ledger.hold([*own.values()])
        stream.put(copy for parcel, copy in own.items() if is_sendable(parcel))
        counts.copied += sum(parcel.cause is None for parcel in own)
        counts.skipped += len(copies) - len(own)

    def is_sendable(parcel: Parcel) -> bool:
        try:
            # Without a contract here, the verdict is left to the machines that have one.
            if spool.for_version(parcel.version).contract_for(parcel.name):
                parcel.parse()
        except InvalidDocument as error:
            parcel.fail(error)
            return False
        return True

    def report(outcome: Outcome) -> None:
        if outcome.error is not None:
            counts.add_failure(outcome.path, outcome.error)

    def attempt() -> None:
        with open_stream(server, "send", spool.noun) as stream:
            consume_groups(
                spool,
                partial(send_group, stream),
                everything=True,
                subscriber=subscriber or f"relay-{server.label}",
                source="qortex-relay",
                lease=_LEASE,
                watch=watch,
                stop=stop,
                on_outcome=report,
            )

    with spool_errors(f"send from {spool.pending}"), open_ledger(folder_of(spool)) as ledger:
        keep_trying(attempt, watch=watch, stop=stop)
    return counts
