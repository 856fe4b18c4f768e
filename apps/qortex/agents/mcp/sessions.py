"""Which session a call means when it names none."""

import os
import re

from qortex.buildlog import Buildlog, Session
from qortex.buildlog.open_sessions import SESSION_VARIABLE


class Conversation:
    """One client's use of the server. A call never falls back on another agent's session.

    Its sessions are found in the store, by the `label` that they have as their client, so that
    they outlive the server when the client resumes. `request` is the id of the call at hand.
    """

    def __init__(self) -> None:
        self.request: object = None
        self._client = ""
        self._id: str | None = None
        self._started: dict[str, object] = {}
        self._cancelled: set[str] = set()

    def introduce(self, program: str, conversation_id: str | None) -> None:
        """Take the client's name, such as `codex-mcp-client`, and any id of its conversation."""
        self._client = re.split(r"\W", program.lower())[0]
        self._id = conversation_id or self._id

    @property
    def label(self) -> str:
        return f"mcp {self._client} {self._id or f'process {os.getpid()}'}"

    def started(self, session: Session) -> None:
        self._started[session.key] = self.request

    def cancel(self, request: object) -> None:
        """The agent never saw the rules of a session whose start was cancelled."""
        self._cancelled |= {key for key, each in self._started.items() if each == request}

    def hooked_session(self) -> Session | None:
        """The session that the client's hooks keep for this conversation, if they run."""
        return self._hooked(Buildlog().recent_sessions())

    def latest(self, *, or_orphan: bool = False) -> Session | None:
        """The latest session of this conversation. An earlier one may have been abandoned.

        With `or_orphan`, a conversation that has none is taken to be the last one, resumed.
        """
        named = os.environ.get(SESSION_VARIABLE)
        recent = [each for each in Buildlog().recent_sessions() if each.key not in self._cancelled]
        if not named and (hooked := self._hooked(recent)):
            return hooked
        recent.sort(key=lambda each: each.started_at, reverse=True)
        if named:
            return next((each for each in recent if each.id == named), None)
        own = (each for each in recent if each.client == self.label)
        orphans = filter(self._is_orphan, recent if or_orphan else ())
        return next(own, None) or next(orphans, None)

    def _hooked(self, recent: list[Session]) -> Session | None:
        hooked = [each for each in recent if each.client == self._client and each.is_open]
        # Claude Code's variable is wrong after /clear or --continue, and Gemini names no id. But
        # a hook sees each call before we do, so their session is the one that was used last.
        known = self._id or os.environ.get("CLAUDE_CODE_SESSION_ID")
        found = [each for each in hooked if each.id == known] + ([] if self._id else hooked)
        return found[0] if found else None

    def _is_orphan(self, session: Session) -> bool:
        """Whether a server that has exited started it, for a client that names no conversation."""
        prefix, _, process = (session.client or "").rpartition(" process ")
        if self._id or prefix != f"mcp {self._client}" or not process.isdecimal():
            return False
        try:
            os.kill(int(process), 0)
        except OSError:
            return True
        return False
