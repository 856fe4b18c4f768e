"""Records what happens in some folders, in order, with Linux's inotify.

The kernel queues every step, so a step in the wrong place shows however briefly it lasted. The
libraries for watching folders merge and reorder events, which is why none is used here.
"""

import ctypes
import os
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from qortex.conformance.matching import CannotObserve, Mismatch

_ACTIONS = {
    0x001: "read",
    0x002: "write",
    0x020: "open",
    0x040: "move-from",
    0x080: "move-to",
    0x100: "create",
    0x200: "remove",
}
_FOLDER_WAS_LISTED = (0x4000_0001, 0x4000_0020)
_HEADER = struct.Struct("iIII")
_STEPS_SHOWN = 30


class Trace:
    """Its steps read like `create pending/a.yaml`. A renamed folder keeps its first name."""

    def __init__(self, root: Path, folders: Iterable[str], log: str) -> None:
        libc = ctypes.CDLL(None, use_errno=True)
        if not hasattr(libc, "inotify_init1"):
            raise CannotObserve("watching the order of steps needs Linux")
        self._queue = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._queue < 0:
            raise _refusal()
        self._folders = {}
        # The log is watched beside its folder, or the kernel would report two writes as one.
        for path in (*folders, log):
            watch = libc.inotify_add_watch(self._queue, os.fsencode(root / path), sum(_ACTIONS))
            if watch < 0:
                self.close()
                raise _refusal()
            self._folders[watch] = path

    def close(self) -> None:
        os.close(self._queue)

    def check(self, orders: list[list[str]], never: list[str], once: list[str]) -> None:
        """In each of `orders`, every pattern must occur, and be over before the next one does."""
        steps = list(self._steps())

        def places(pattern: str) -> list[int]:
            return [index for index, step in enumerate(steps) if re.fullmatch(pattern, step)]

        def require(holds: object, expected: str) -> None:
            if not holds:
                shown = list(dict.fromkeys(steps))[:_STEPS_SHOWN]
                raise Mismatch("the order of steps", expected, "\n".join(shown) or "no step")

        for pattern in never:
            require(not places(pattern), f"no step `{pattern}`")
        for pattern in once:
            require(
                len(places(pattern)) == 1, f"`{pattern}` once, not {len(places(pattern))} times"
            )
        for order in orders:
            for pattern in order:
                require(places(pattern), f"a step `{pattern}`")
            for earlier, later in pairwise(order):
                require(places(earlier)[-1] < places(later)[0], f"`{earlier}` before `{later}`")

    def _steps(self) -> Iterator[str]:
        records = bytearray()
        with suppress(BlockingIOError):
            while True:
                records += os.read(self._queue, 2**16)
        end = 0
        while end < len(records):
            watch, mask, _, length = _HEADER.unpack_from(records, end)
            end += _HEADER.size + length
            name = os.fsdecode(bytes(records[end - length : end]).rstrip(b"\0"))
            for bit, action in _ACTIONS.items():
                if name and mask & bit and mask not in _FOLDER_WAS_LISTED:
                    yield f"{action} {self._folders[watch]}/{name}"


def _refusal() -> CannotObserve:
    return CannotObserve(f"inotify refused a watch: {os.strerror(ctypes.get_errno())}")
