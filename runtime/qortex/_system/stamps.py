"""Tells whether a file or a folder has changed, without reading it. Hooks import this."""

import os

CLOCK_TICK = 0.02
COARSEST_CLOCK_TICK = 2.0
"""The seconds within which two changes can leave the same time, usually and at the worst."""


def stamp(path: str | os.PathLike[str]) -> list[int]:
    """Numbers that change when the file or folder does, or none if it is not there.

    The last is the time of its latest change, in nanoseconds.
    """
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_ino, status.st_size, status.st_ctime_ns]


def is_settled(changed_ns: int, now: float) -> bool:
    """Whether any change after the moment `now` is sure to leave another time than this one."""
    # A time in whole seconds comes from a file system with a coarse clock.
    tick = CLOCK_TICK if changed_ns % 10**9 else COARSEST_CLOCK_TICK
    return abs(now - changed_ns / 1e9) > tick
