"""Holds Ctrl-C, SIGTERM and SIGHUP back until a consumer is where it can stop cleanly."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, Self

_DEFAULTS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}
if hasattr(signal, "SIGHUP"):  # Windows has none.
    _DEFAULTS[signal.SIGHUP] = signal.SIG_DFL


class Interrupts:
    """A program that has set handlers of its own for these signals still has them called."""

    def __init__(self) -> None:
        self.has_interrupted = False
        """Whether a signal has asked the process to stop, here or by the program's own handler."""
        self._before: dict[int, Any] = {}
        self._received: int | None = None
        self._is_allowed = False
        self._owner = os.getpid()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number, default in _DEFAULTS.items():
                if (handler := signal.getsignal(number)) is default or callable(handler):
                    self._before[number] = handler
                    signal.signal(number, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        self._restore()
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

    def _receive(self, number: int, frame: FrameType | None) -> None:
        if (handler := self._before[number]) is not _DEFAULTS[number]:
            try:
                handler(number, frame)
            except BaseException:
                self.has_interrupted = True
                raise
        elif os.getpid() != self._owner:  # A forked child holds no claim, so it need not wait.
            self._restore()
            signal.raise_signal(number)
        else:
            self._received, self.has_interrupted = number, True
            if self._is_allowed:
                self.check()

    def _restore(self) -> None:
        for number, handler in self._before.items():
            if signal.getsignal(number) == self._receive:
                signal.signal(number, handler)
