"""Copies what is on the server into a spool. Nothing that arrives is trusted."""

from collections.abc import Sequence
from threading import Event

from qortex.interop import (
    MAX_DOCUMENT_BYTES,
    InteropError,
    InvalidDocument,
    Spool,
    SpoolError,
    check_copy,
    fail_copy,
    publish_copies,
)
from qortex.relay.ledger import Ledger, locked, open_ledger
from qortex.relay.running import Counts, folder_of, keep_trying, logger
from qortex.relay.server import Server
from qortex.relay.stream import Copy, open_stream


def receive(
    spool: Spool, server: Server, *, watch: bool = False, stop: Event | None = None
) -> Counts:
    """Publish each artifact that this machine has not had. An invalid one goes to failed/.

    Raises `RelayError`, unless `watch` is on: then it logs a warning to `qortex.relay` and tries
    again, until `stop` is set.
    """
    counts = Counts()

    def attempt() -> None:
        with open_stream(server, "receive", spool.noun) as stream:
            position = ledger.position(server.label)
            # The message after the last one received is its sender's receipt.
            if position.sequence and stream.first_sequence > position.sequence + 2:
                logger.warning(
                    "%s has dropped messages that this machine never received", server.address
                )
            for copies, end in stream.read(position, wait=watch, stop=stop):
                _take_in(spool, ledger, copies, counts)
                # Last, when the copies are durable. After a kill they come again.
                ledger.move_to(server.label, end, copies)

    with SpoolError.during(f"receive into {spool.pending}"):
        folder = folder_of(spool)
        with locked(folder / f"{server.label}.lock", wait=False) as is_ours:
            if not is_ours:
                raise InteropError(
                    f"another relay is receiving {spool.noun}s from {server.address}"
                )
            with open_ledger(folder) as ledger:
                keep_trying(attempt, watch=watch, stop=stop)
    return counts


def _take_in(spool: Spool, ledger: Ledger, arrived: Sequence[Copy], counts: Counts) -> None:
    new = [_judge(spool, copy) for copy in arrived if not ledger.holds(copy)]
    good = [copy for copy in new if not copy.fault]
    was_cut_short = any(map(ledger.is_foreign, good))
    # First, so that a sender on this machine knows them as soon as they show.
    ledger.mark_foreign(new)
    paths = publish_copies(
        spool,
        [(copy.name, copy.version, copy.raw, copy.described) for copy in good],
        may_be_repeats=was_cut_short,
    )
    counts.copied += len(paths) - paths.count(None)
    counts.skipped += len(arrived) - len(new) + paths.count(None)
    for copy in new:
        if not copy.fault:
            continue
        if path := fail_copy(spool, copy.name, copy.version, copy.raw, copy.fault):
            counts.add_failure(path, copy.fault)
        else:
            counts.skipped += 1


def _judge(spool: Spool, copy: Copy) -> Copy:
    """The copy with its fault, if it has one, and then under a name that is safe to keep it by."""
    try:
        check_copy(copy.name, copy.version, copy.raw)
    except InvalidDocument as error:
        raw = copy.raw[:MAX_DOCUMENT_BYTES]
        return Copy(f"unnamed-{copy.id[:16]}.json", 1, raw, copy.fault or str(error))
    if copy.fault:
        return copy
    spool = spool.for_version(copy.version)
    if spool.contract_of(copy.name):
        try:
            document = spool.parse(copy.name, copy.raw)
            copy.described = spool.describe(copy.name, document.data)
        except InvalidDocument as error:
            copy.fault = str(error)
    elif copy.version == 1:
        # qortex reads every file in pending/, whatever its type. Only a consumer that has the
        # contract looks into the folder of a later version.
        copy.fault = "no installed contract has this type; add one, and then retry this file"
    return copy
