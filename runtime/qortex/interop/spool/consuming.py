"""Drains pending/: each artifact is claimed, validated, handled and given exactly one outcome."""

import errno
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, TypedDict, Unpack

from msgspec import Struct

from qortex.interop.documents import Document, parse_document
from qortex.interop.errors import ConfigError, InteropError, InvalidDocument, LeavePending
from qortex.interop.log import appending
from qortex.interop.spool import names
from qortex.interop.spool.claims import FAILED, WORKING, Claim, tickets
from qortex.interop.spool.folders import (
    SETTLE_SECONDS,
    Spool,
    regular_status,
    seconds_to_settle,
    spool_errors,
)
from qortex.interop.spool.publishing import recover_events
from qortex.interop.system import Interrupts, NotRegular, Watcher, remove

DEFAULT_SOURCE = "qortex-interop"
DEFAULT_LEASE = 30.0
LONGEST_LEASE = 86_400.0
MAX_ATTEMPTS = 5

Handler = Callable[[Document[Any]], object]


class Outcome(Struct, frozen=True):
    """Where an artifact ended. `error` is None if it was processed."""

    path: Path
    error: str | None


class Tally(Struct):
    """How a consume call went. `waiting` counts the files that were still being written."""

    processed: int = 0
    failed: int = 0
    waiting: int = 0


class ConsumeOptions(TypedDict, total=False):
    source: str
    """The consumer's name in the events that it logs."""
    lease: float
    """Seconds until another consumer may take over from this one, should it die."""
    watch: bool
    """Keep waiting for new artifacts."""
    limit: int | None
    """Return after this many outcomes."""
    stop: threading.Event | None
    """Return once this is set."""
    on_outcome: Callable[[Outcome], object] | None


def consume(spool: Spool, handler: Handler, **options: Unpack[ConsumeOptions]) -> Tally:
    if unknown := options.keys() - ConsumeOptions.__annotations__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return _Consumer(spool, handler, options).run()


def retry(spool: Spool, chosen: Sequence[str] = ()) -> Iterator[Path]:
    """Move the chosen failed artifacts, or all of them, back to pending/."""
    with spool_errors(f"retry from {spool.failed}"):
        failed = [artifact.name for artifact in spool.artifacts(spool.failed)]
        if missing := set(chosen).difference(failed):
            raise InteropError(f"{spool.failed} holds no {spool.noun} called {min(missing)!r}")
        spool.prepare(spool.claims)
        for name in chosen or failed:
            # Through a claim, so that two retries, or a retry and a consumer, cannot lose it.
            if claim := Claim.take(spool, spool.failed / name, DEFAULT_LEASE):
                for sidecar in reversed(names.sidecar_names(name)):
                    if os.path.lexists(spool.failed / sidecar):
                        remove(spool.failed / sidecar)
                        break
                yield claim.release()


class _Consumer:
    def __init__(self, spool: Spool, handler: Handler, options: ConsumeOptions) -> None:
        self.spool = spool
        self.handler = handler
        self.options = options
        self.source = str(options.get("source", DEFAULT_SOURCE))
        self.lease = options.get("lease", DEFAULT_LEASE)
        if not 0 < self.lease <= LONGEST_LEASE:
            raise ConfigError(f"the lease must be above 0 and at most {LONGEST_LEASE:.0f} seconds")
        if not callable(handler):
            raise TypeError("the handler must be callable")
        self.tally = Tally()
        self.interrupts = Interrupts()
        self.in_hand: Claim | None = None

    def run(self) -> Tally:
        with ExitStack() as stack:
            stack.enter_context(self.interrupts)
            stack.enter_context(spool_errors(f"consume from {self.spool.pending}"))
            self._check_writable()
            stack.enter_context(self._heartbeat())
            if not self.options.get("watch"):
                self._sweep(patient=True)
                return self.tally
            watcher = stack.enter_context(Watcher(self.spool.pending))
            while not self._is_done():
                next_due = self._sweep(patient=False)
                if not self._is_done():
                    with self.interrupts.allowed():
                        watcher.wait(next_due, self.options.get("stop"))
        return self.tally

    def _check_writable(self) -> None:
        """Fail before a handler has run for an artifact that could not be finished."""
        spool = self.spool
        spool.prepare(spool.claims, spool.staging)
        for folder in (spool.pending, spool.processed, spool.failed):
            if not os.access(folder, os.W_OK | os.X_OK):
                raise PermissionError(errno.EACCES, "Not writable", str(folder))
        if any(os.path.samefile(spool.pending, other) for other in (spool.processed, spool.failed)):
            raise ConfigError(f"{spool.pending} is also the processed or the failed folder")
        with appending(spool.log):
            pass

    @contextmanager
    def _heartbeat(self) -> Iterator[None]:
        def beat() -> None:
            while not finished.wait(self.lease / 3):
                if claim := self.in_hand:
                    with suppress(OSError):
                        claim.renew()

        finished = threading.Event()
        thread = threading.Thread(target=beat, name="qortex-lease", daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()

    def _is_done(self) -> bool:
        self.interrupts.check()
        limit, stop = self.options.get("limit"), self.options.get("stop")
        outcomes = self.tally.processed + self.tally.failed
        return (limit is not None and outcomes >= limit) or bool(stop and stop.is_set())

    def _sweep(self, *, patient: bool) -> float:
        """Deal with what is there now, and return the seconds until a waiting file is due."""
        spool = self.spool
        spool.prepare(spool.claims, spool.staging)
        recover_events(spool, self.lease)
        for ticket in list(tickets(spool)):
            is_open = ticket.seconds_left <= 0 and not self._is_done()
            if is_open and (claim := Claim.take_over(spool, ticket, self.lease)):
                self._see_through(claim)

        artifacts = spool.artifacts(spool.pending)
        patience_ends = time.monotonic() + SETTLE_SECONDS
        self.tally.waiting, next_due = 0, math.inf
        for artifact in artifacts:
            if self._is_done():
                break
            if spool.why_ignored(artifact.name):
                continue
            path = spool.pending / artifact.name
            due = _due_in(path)
            if patient and 0 < due <= patience_ends - time.monotonic() + 0.05:
                self._sleep(due)
                due = _due_in(path)
            if due:
                self.tally.waiting += 1
                next_due = min(next_due, due)
            elif claim := Claim.take(spool, path, self.lease):
                self._see_through(claim)
        return next_due

    def _see_through(self, claim: Claim) -> None:
        self.in_hand = claim
        try:
            if claim.ticket.state == WORKING and not self._decide(claim):
                claim.release()
                return
            path, event = claim.finish(self.source)
        except FileNotFoundError:
            return  # The lease ran out, and the claim's new owner sees it through.
        except BaseException:
            self._give_up(claim)
            raise
        finally:
            self.in_hand = None
        if claim.ticket.state == FAILED:
            self.tally.failed += 1
            error = event.get("error", "")
        else:
            self.tally.processed += 1
            error = None
        if on_outcome := self.options.get("on_outcome"):
            on_outcome(Outcome(path, error))

    def _decide(self, claim: Claim) -> bool:
        """Commit the claim to an outcome. False if its artifact is not one to deal with now."""
        if claim.ticket.attempt > MAX_ATTEMPTS:
            cause = f"its consumer died or hung {MAX_ATTEMPTS} times while handling it"
            claim.commit(self.source, {}, cause)
            return True
        try:
            delivery = self._read(claim)
        except InvalidDocument as invalid:
            claim.commit(self.source, {}, str(invalid))
            return True
        if delivery:
            # Taken before the handler runs, since the handler may change the data.
            fields = self.spool.describe(claim.name, delivery.data)
            claim.commit(self.source, fields, self._handle(delivery))
        return delivery is not None

    def _read(self, claim: Claim) -> Document[Any] | None:
        if (contract := self.spool.contract_for(claim.name)) is None:
            return None
        for has_waited in (False, True):
            try:
                raw, status = claim.read()
            except (NotRegular, PermissionError):
                return None
            try:
                return parse_document(raw, claim.name, contract)
            except InvalidDocument:
                # Someone may be copying it in under a name that promises a whole file.
                if not (due := seconds_to_settle(status)):
                    raise
                if not has_waited:
                    self._sleep(min(due, SETTLE_SECONDS))
        return None

    def _handle(self, delivery: Document[Any]) -> str | None:
        """Run the handler, and return why it failed if it did."""
        try:
            with self.interrupts.allowed():
                result = self.handler(delivery)
        except LeavePending:
            raise
        except Exception as error:
            is_ours = isinstance(error, InteropError)
            return str(error) if is_ours else f"{type(error).__name__}: {error}".removesuffix(": ")
        if isinstance(result, CoroutineType | GeneratorType | AsyncGeneratorType):
            raise TypeError("the handler must do its work before it returns; it cannot be async")
        return None

    def _give_up(self, claim: Claim) -> None:
        with suppress(OSError):
            try:
                if claim.ticket.state == WORKING:
                    claim.release()
            finally:
                claim.expire()

    def _sleep(self, seconds: float) -> None:
        with self.interrupts.allowed():
            time.sleep(seconds)


def _due_in(path: Path) -> float:
    """The seconds until a pending file may be taken."""
    status = regular_status(path)
    if status is None or (status.st_size and names.was_published_whole(path.name)):
        return 0.0
    return seconds_to_settle(status)
