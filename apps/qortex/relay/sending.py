"""Copies a spool to the server, as one of the spool's subscribers."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from threading import Event, Thread

import msgspec

from qortex._rulebase.database import GraphStore
from qortex._rulebase.erased import ErasedTexts
from qortex._rulebase.traffic import cleaned
from qortex._system.files import read_regular
from qortex.interop import (
    MAX_DOCUMENT_BYTES,
    Delivery,
    InvalidDocument,
    Outcome,
    Spool,
    SpoolError,
    consume_batches,
    write_yaml,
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
        # Before the server is reached, so that pruning keeps what has yet to be sent.
        spool.for_subscriber(name).create()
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
        """If the server has lost anything, send again all that is neither pruned nor aged out."""
        if self.ledger.receipt(self.subscriber) and not self._has_lost():
            return
        copies, groups = self._sent_before(), []
        while group := self.stream.put(batch := [*islice(copies, BATCH)]):
            groups.append(group)
            self.counts.copied += len(batch)
        if (had_sent := self.ledger.receipt(self.subscriber)) and groups:
            address = self.stream.connection.address
            logger.warning("%s had lost %ss, which were sent again", address, self.spool.noun)
        if had_sent or groups:
            self.ledger.note_sent(self.subscriber, groups, is_all=True)

    def _has_lost(self) -> bool:
        last = self.ledger.receipt(self.subscriber)
        first_since = partial(self.ledger.first_sent_since, self.subscriber)
        return last is not None and not self.stream.still_has(last, first_since)

    def _sent_before(self) -> Iterator[Copy]:
        erased = ErasedTexts(GraphStore().tombstones())
        for own in self.spool.for_subscriber(self.subscriber).every_version():
            # A file arrives in the subscriber's processed/ when it has been sent.
            for each in own.artifacts(own.processed):
                with suppress(FileNotFoundError, InvalidDocument):  # It has just been pruned.
                    raw = read_regular(own.processed / each.name, MAX_DOCUMENT_BYTES)
                    copy = Copy(each.name, own.version, raw)
                    if each.arrived > self.stream.oldest_time and not self.ledger.is_foreign(copy):
                        yield self._checked(copy, erased)

    def _send_group(self, deliveries: list[Delivery]) -> None:
        own, erased = [], ErasedTexts(GraphStore().tombstones())
        for delivery in deliveries:
            copy = Copy(delivery.name, delivery.version, delivery.raw)
            if self.ledger.is_foreign(copy):
                self.counts.skipped += 1
                continue
            try:
                own.append(self._checked(copy, erased))
            except InvalidDocument as error:
                delivery.fail(error)
        # First, so that a receiver on this machine knows them when they come back.
        self.ledger.hold(own)
        # A new receipt must not hide the loss of the last one.
        if (group := self.stream.put(own)) and not self._has_lost():
            self.ledger.note_sent(self.subscriber, [group])
        self.counts.copied += len(own)

    def _checked(self, copy: Copy, erased: ErasedTexts) -> Copy:
        """The copy without agents' secrets and erased texts. Raises `InvalidDocument`."""
        spool = self.spool.for_version(copy.version)
        # Without a contract here, the verdict is left to the machines that have one.
        if not spool.contract_of(copy.name):
            return copy
        document = spool.parse(copy.name, copy.raw)
        if (data := cleaned(document, erased)) == document.data:
            return copy
        write = msgspec.json.encode if copy.name.lower().endswith(".json") else write_yaml
        return Copy(copy.name, copy.version, write(data))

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
