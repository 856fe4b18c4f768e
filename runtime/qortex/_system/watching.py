"""Sleeps until something changes in a folder."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Self

from qortex._system.files import make_folder
from qortex._system.stamps import COARSEST_CLOCK_TICK, stamp

if TYPE_CHECKING:
    from watchfiles._rust_notify import RustNotify

# Expired claims and network file systems raise no event, so no wait is longer than this.
_LONGEST_WAIT = 1.0
_STEP_MS = 10
_SCANNING_SECONDS = 5.0


class Watcher:
    """Notices changes from the moment that it is made, so none is lost between two waits.

    The system's notifications name what changed. When they fail, as they do once inotify is used
    up or a name is not UTF-8, it scans the times of the folders and later tries them again.
    Writing to a file leaves its folder's time alone, so pass as `files` any whose content matters.
    """

    def __init__(self, *folders: Path, files: Iterable[Path] = ()) -> None:
        for folder in folders:
            make_folder(folder)
        # macOS reports paths with their symlinks resolved.
        self._folders = {os.path.realpath(folder): str(folder) for folder in folders}
        self._stamped = [*folders, *files]
        self._notify: RustNotify | None = None
        self._listen_at = 0.0
        self._owner = os.getpid()
        self._listen()
        self._remember()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if os.getpid() == self._owner:  # A forked child has no watching thread to stop.
            self._fall_back()

    def wait(self, seconds: float = _LONGEST_WAIT, stop: Event | None = None) -> set[str] | None:
        """The paths that were made, changed or removed since the last wait.

        The set is empty if the time ran out or `stop` was set. None means that something changed
        which cannot be named, so the caller must list the folders.
        """
        seconds = min(seconds, _LONGEST_WAIT)
        if self._notify is None and time.monotonic() >= self._listen_at:
            self._listen()
            changed = None if self._has_changed() else set[str]()
        elif self._notify is None:
            changed = self._scan(seconds, stop)
        else:
            changed = self._receive(self._notify, seconds, stop)
        # Notifications get lost when their queue overflows, and never come from another machine.
        is_due = time.monotonic() >= self._verify_at
        if changed is None or (is_due and (self._may_hide_a_change or self._has_changed())):
            self._remember()
            return None
        return changed

    def _listen(self) -> None:
        # watchfiles.watch() starts watching only when its first change is asked for. RustNotify
        # is the documented way around that.
        from watchfiles._rust_notify import RustNotify

        try:
            self._notify = RustNotify([*self._folders], False, False, 1000, False, False)
        except (OSError, RuntimeError, UnicodeError):
            self._fall_back()

    def _fall_back(self) -> None:
        if self._notify:
            self._notify.close()
        self._notify, self._listen_at = None, time.monotonic() + _SCANNING_SECONDS

    def _receive(self, notify: "RustNotify", seconds: float, stop: Event | None) -> set[str] | None:
        try:
            changes = notify.watch(1, _STEP_MS, 1 + int(max(0.0, seconds) * 1000), stop)
        except RuntimeError:
            self._fall_back()
            return None
        if changes == "signal":
            raise KeyboardInterrupt
        if isinstance(changes, str):
            return set()
        places = [os.path.split(path) for _, path in changes]
        if all(folder in self._folders for folder, _ in places):
            return {os.path.join(self._folders[folder], name) for folder, name in places}
        self._fall_back()  # The folder itself was moved or removed, and its watch went with it.
        return None

    def _scan(self, seconds: float, stop: Event | None) -> set[str] | None:
        deadline = time.monotonic() + seconds
        while True:
            time.sleep(_STEP_MS / 1000)
            if self._has_changed():
                return None
            if time.monotonic() >= deadline or (stop and stop.is_set()):
                return set()

    def _remember(self) -> None:
        self._stamps = [*map(stamp, self._stamped)]
        # Another machine's clock may have set these times, so the margin is the widest.
        ages = (abs(time.time() - each[-1] / 1e9) for each in self._stamps if each)
        self._may_hide_a_change = any(age < COARSEST_CLOCK_TICK for age in ages)
        self._verify_at = time.monotonic() + _LONGEST_WAIT

    def _has_changed(self) -> bool:
        return [*map(stamp, self._stamped)] != self._stamps
