"""Which session a call means when it names none."""

import os
import threading
from typing import Literal

from qortex.buildlog import NoSession

Step = Literal["reward", "end"]


class OwnSessions:
    """The sessions that this server started.

    A call never falls back on another open session of the project, which would be another
    agent's. An agent may send a session's reward and its end in either order.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._steps_done: dict[str, set[Step]] = {}
        if given := os.environ.get("QORTEX_SESSION"):
            self._steps_done[given] = set()

    def started(self, session: str) -> None:
        with self._lock:
            still_open = {each: done for each, done in self._steps_done.items() if not done}
            self._steps_done = still_open | {session: set()}

    def did(self, step: Step, session: str) -> None:
        with self._lock:
            self._steps_done.get(session, set()).add(step)

    def open(self) -> list[str]:
        with self._lock:
            return [each for each, done in self._steps_done.items() if not done]

    def awaiting(self, step: Step) -> str | None:
        with self._lock:
            candidates = [each for each, done in self._steps_done.items() if step not in done]
        if len(candidates) > 1:
            raise NoSession(f"pass your session_id; oldest first, they are {', '.join(candidates)}")
        return candidates[0] if candidates else None
