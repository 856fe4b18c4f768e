"""Keeps a consumer's claims alive, and finishes the committed ones in groups (CLAIM-2, FIN-9)."""

import os
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Self

from qortex.interop.spool.claims import WORKING, Claim, Outcome, finish

_GROUP = 64
_LONGEST_DELAY = 0.1


class Keeper:
    """Its thread does both jobs while a handler runs, so a slow one delays no earlier outcome."""

    def __init__(self, source: str, lease: float) -> None:
        self.source = source
        self.lease = lease
        self.in_hand: list[Claim] = []
        self.outcomes: deque[Outcome] = deque()
        """Those that are finished, and that the consumer has yet to report."""
        self._committed: list[Claim] = []
        self._first_commit = 0.0
        self._finishing = threading.Lock()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._keep, name="qortex-lease", daemon=True)
        self._owner = os.getpid()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_in_child:
            return
        self._ended.set()
        if self._thread.ident:
            self._thread.join()
        with suppress(OSError):
            self.finish()
        self.give_back()
        for claim in self._committed:
            with suppress(OSError):
                claim.expire()

    @property
    def is_in_child(self) -> bool:
        """Whether this is a process that a handler forked. The claims are still its parent's."""
        return os.getpid() != self._owner

    @property
    def decided(self) -> int:
        """How many outcomes are settled but not yet reported."""
        with self._finishing:
            return len(self._committed) + len(self.outcomes)

    def hold(self, claim: Claim) -> None:
        """Keep a claim alive. The thread starts with the first, so an idle poll needs none."""
        self.in_hand.append(claim)
        if not self._thread.ident:
            self._thread.start()

    def settle(self, claim: Claim) -> None:
        """Take a claim out of hand, and see it through if it is committed."""
        self.in_hand.remove(claim)
        if claim.ticket.state == WORKING:
            return
        with self._finishing:
            if not self._committed:
                self._first_commit = time.monotonic()
            self._committed.append(claim)
        if len(self._committed) >= _GROUP:
            self.finish()

    def finish(self) -> None:
        with self._finishing:
            if not self._committed:
                return
            try:
                self.outcomes += finish(self._committed, self.source)
            except BaseException:
                for claim in self._committed:
                    claim.may_be_a_repeat = True
                raise
            self._committed = []

    def give_back(self) -> None:
        """Return the artifacts in hand to pending/, or else let their claims run out at once."""
        claims, self.in_hand = self.in_hand, []
        for claim in claims:
            with suppress(OSError):
                try:
                    if claim.ticket.state == WORKING:
                        claim.release()
                finally:
                    claim.expire()

    def _keep(self) -> None:
        tick = min(self.lease / 3, _LONGEST_DELAY)
        while not self._ended.wait(tick):
            for claim in [*self.in_hand, *self._committed]:
                if claim.ticket.seconds_left < self.lease * 0.8:
                    with suppress(OSError):
                        claim.renew()
            if time.monotonic() - self._first_commit > tick / 2:
                with suppress(OSError):  # The consumer's thread tries again, and reports it.
                    self.finish()
