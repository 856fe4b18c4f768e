"""Sleeps until something changes in a folder."""

from pathlib import Path
from threading import Event
from typing import Self

from qortex.interop.system.files import make_folder

# Expired claims and network file systems raise no event, so no wait is longer than this.
_LONGEST_WAIT = 1.0
_STEP_MS = 15


class Watcher:
    """Notices changes from the moment that it is made, so none is lost between two waits."""

    def __init__(self, folder: Path) -> None:
        # watchfiles.watch() starts watching only when its first change is asked for. RustNotify
        # is the documented way around that.
        from watchfiles._rust_notify import RustNotify

        make_folder(folder)
        self._notify = RustNotify([str(folder)], False, False, 0, False, False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._notify.close()

    def wait(self, seconds: float = _LONGEST_WAIT, stop: Event | None = None) -> None:
        timeout_ms = 1 + int(min(seconds, _LONGEST_WAIT) * 1000)
        if self._notify.watch(1, _STEP_MS, timeout_ms, stop) == "signal":
            raise KeyboardInterrupt
