"""Ends the programs that a consumer started, and whatever those started.

Each program leads a session of its own. A consumer that is killed can end nothing, so this file
also runs as a script that outlives it. It imports only the standard library, to start quickly.
"""

import os
import select
import signal
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

GRACE_SECONDS = 5.0


def end(sessions: Collection[int]) -> None:
    """Send SIGTERM to every process of the sessions, and SIGKILL to any that outlasts the grace."""
    targets = set[int]()
    for number in (signal.SIGTERM, signal.SIGKILL):
        deadline, signalled = time.monotonic() + GRACE_SECONDS, set[int]()
        while (targets := _running(sessions, targets)) and time.monotonic() < deadline:
            # After SIGTERM, a new process may be part of a program's own clean-up.
            if number == signal.SIGKILL or not signalled:
                signalled = {target for target in targets if _send(target, number)}
                if not signalled:
                    return
            time.sleep(0.02)


def is_in_use(session: int) -> bool:
    """Whether the session's first process group still has a member."""
    return _send(-session, 0)


def _running(sessions: Collection[int], known: set[int]) -> set[int]:
    """What `os.kill` must be given to reach them all: processes on Linux, and groups elsewhere."""
    if sys.platform != "linux":
        return {-session for session in sessions if is_in_use(session)}
    found, parents = set(), {}
    for process in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError, ValueError):
            status = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2]
            state, parent, _group, session = status.split()[:4]
            if state != b"Z":
                parents[process] = int(parent)
                if int(session) in sessions or process in known:
                    found.add(process)
    # A child that has moved to a session of its own is still known by its parent.
    while children := {child for child, parent in parents.items() if parent in found} - found:
        found |= children
    return found


def _send(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except OSError:
        return False
    return True


def _guard() -> None:
    """Read session ids from stdin, and end those sessions when the consumer's end of it closes."""
    sessions = set[int]()
    with open(0, "rb", buffering=0) as consumer:
        while True:
            if select.select([consumer], [], [], 1.0)[0]:
                if not (line := consumer.readline()):
                    break
                sessions.add(int(line))
            # Forgotten early, since the system will give the number to another process.
            sessions = set(filter(is_in_use, sessions))
    end(sessions)


if __name__ == "__main__":
    _guard()
