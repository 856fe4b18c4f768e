"""Copies a spool to the server, as one of the spool's subscribers."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from threading import Event, Thread

from qortex._system.files import read_regular
from qortex.interop import (
    MAX_DOCUMENT_BYTES,
    Delivery,
    InvalidDocument,
    Outcome,
    Spool,
    SpoolError,
    consume_batches,
)
from qortex.relay.ledger import Ledger, open_ledger
from qortex.relay.reader import BATCH
from qortex.relay.running import Counts, folder_of, keep_trying, logger
from qortex.relay.server import Server
from qortex.relay.stream import Copy, Stream, open_stream

# Short, so that a restarted sender soon takes over. Sending twice does no harm.
_LEASE = 3.0
# How often a watching sender asks whether the server still has what it sent.
_CHECK_SECONDS = 10.0


def send(
    spool: Spool,
    server: Server,
    *,
    subscriber: str | None = None,
    watch: bool = False,
    stop: Event | None = None,
) -> Counts:
    """Send each artifact that has not been sent, except those that came through a relay.

    If the server has lost what it was sent, that is sent again. Raises `RelayError`, unless
    `watch` is on: then it logs a warning to `qortex.relay` and tries again, until `stop` is set.
    """
    counts, name = Counts(), subscriber or f"relay-{server.label}"
    stop = stop or Event()

    def attempt() -> None:
        with open_stream(server, "send", spool.noun) as stream:
            sender = _Sender(spool, name, stream, ledger, counts)
            sender.replace_losses()
            while not stop.is_set():
                sender.send_news(watch, _soon_or_at(stop) if watch else stop)
                sender.replace_losses()
                if not watch:
                    break

    with SpoolError.during(f"send from {spool.pending}"), open_ledger(folder_of(spool)) as ledger:
        keep_trying(attempt, watch=watch, stop=stop)
    return counts


class _Sender:
    def __init__(
        self, spool: Spool, subscriber: str, stream: Stream, ledger: Ledger, counts: Counts
    ) -> None:
        self.spool = spool
        self.subscriber = subscriber
        self.stream = stream
        self.ledger = ledger
        self.counts = counts

    def send_news(self, watch: bool, stop: Event) -> None:
        consume_batches(
            self.spool,
            self._send_group,
            everything=True,
            subscriber=self.subscriber,
            source="qortex-relay",
            lease=_LEASE,
            watch=watch,
            stop=stop,
            on_outcome=self._report,
        )

    def replace_losses(self) -> None:
        """Send again all that the subscriber still holds, unless the server has its receipt."""
        last = self.ledger.receipt(self.subscriber)
        if last and self.stream.still_has(last):
            return
        copies, receipt = self._sent_before(), None
        while group := [*islice(copies, BATCH)]:
            receipt = self.stream.put(group)
            self.counts.copied += len(group)
        if last and receipt:
            address = self.stream.connection.address
            logger.warning("%s had lost %ss, which were sent again", address, self.spool.noun)
        if last or receipt:
            self.ledger.keep_receipt(self.subscriber, receipt)

    def _sent_before(self) -> Iterator[Copy]:
        for own in self.spool.for_subscriber(self.subscriber).every_version():
            for path in own.paths(own.processed):
                with suppress(FileNotFoundError):  # It has just been pruned.
                    copy = Copy(path.name, own.version, read_regular(path, MAX_DOCUMENT_BYTES))
                    if not self.ledger.is_foreign(copy):
                        yield copy

    def _send_group(self, deliveries: list[Delivery]) -> None:
        copies = {each: Copy(each.name, each.version, each.raw) for each in deliveries}
        own = {each: copy for each, copy in copies.items() if not self.ledger.is_foreign(copy)}
        # First, so that a receiver on this machine knows them when they come back.
        self.ledger.hold([*own.values()])
        last = self.ledger.receipt(self.subscriber)
        receipt = self.stream.put(copy for each, copy in own.items() if self._is_sendable(each))
        # A new receipt must not hide the loss of the last one.
        if receipt and (not last or self.stream.still_has(last)):
            self.ledger.keep_receipt(self.subscriber, receipt)
        self.counts.copied += sum(delivery.cause is None for delivery in own)
        self.counts.skipped += len(copies) - len(own)

    def _is_sendable(self, delivery: Delivery) -> bool:
        try:
            # Without a contract here, the verdict is left to the machines that have one.
            if self.spool.for_version(delivery.version).contract_of(delivery.name):
                delivery.parse()
        except InvalidDocument as error:
            delivery.fail(error)
            return False
        return True

    def _report(self, outcome: Outcome) -> None:
        if outcome.error is not None:
            self.counts.add_failure(outcome.path, outcome.error)


def _soon_or_at(stop: Event) -> Event:
    """An event that is set when `stop` is, or when it is time to check on the server."""
    either = Event()

    def wait() -> None:
        stop.wait(_CHECK_SECONDS)
        either.set()

    Thread(target=wait, daemon=True).start()
    return either
