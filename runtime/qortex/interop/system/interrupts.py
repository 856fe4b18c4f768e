"""Holds Ctrl-C and SIGTERM back until a consumer is at a point where it can stop cleanly."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

_DEFAULTS: dict[signal.Signals, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}


class Interrupts:
    """A program that has set handlers of its own for these signals keeps them."""

    def __init__(self) -> None:
        self._taken: list[signal.Signals] = []
        self._received: int | None = None
        self._is_allowed = False

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._taken = [name for name in _DEFAULTS if signal.getsignal(name) is _DEFAULTS[name]]
        for name in self._taken:
            signal.signal(name, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        for name in self._taken:
            signal.signal(name, _DEFAULTS[name])
        self.check()

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """Let a signal raise inside the block."""
        self._is_allowed = True
        try:
            self.check()
            yield
        except BaseException:
            self.check()  # The code in the block may have turned it into another error.
            raise
        finally:
            self._is_allowed = False

    def check(self) -> None:
        if self._received == signal.SIGINT:
            raise KeyboardInterrupt
        if self._received is not None:
            raise SystemExit(128 + self._received)

    def _receive(self, number: int, _frame: object) -> None:
        self._received = number
        if self._is_allowed:
            self.check()
