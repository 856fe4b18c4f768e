"""Finds the session that a call means, where several may be open."""

import json
import os
import time
from contextvars import ContextVar
from typing import Any

from qortex._rulebase.arguments import argument
from qortex._rulebase.database import column
from qortex._rulebase.secrets import as_name
from qortex._system.files import random_id
from qortex._system.text import printable
from qortex.buildlog.session_records import find_session
from qortex.buildlog.visits import Visit
from qortex.interop import InteropError

SESSION_VARIABLE = "QORTEX_SESSION"
NO_SESSION = ""
"""As `session`, this ties a mistake to none."""

SessionData = dict[str, Any]

# The keys of the sessions that this task or thread started last, oldest first.
_started_here: ContextVar[tuple[str, ...]] = ContextVar("started_here", default=())
# With the pid, this tells a process from the earlier ones that had its pid, and from its parent.
_RUN = random_id()


class NoSession(InteropError):
    """The call has no session to act on."""


class AmbiguousSession(NoSession):
    """Several sessions are open, and the call does not say which it means."""


def choose_session(here: Visit, session_id: str | None) -> SessionData:
    """The session that a call means. Only an id that the call itself gives finds a closed one."""
    if session_id is not None:
        if found := find_session(here, as_name(argument(session_id, str, "session"))):
            return found
        raise NoSession(f"no session of this project has the id {as_name(session_id)!r}")
    named = as_name(os.environ.get(SESSION_VARIABLE, "")) or None
    candidates = open_sessions(here, named)
    if not candidates:
        which = f" with the id {named!r} (from ${SESSION_VARIABLE})" if named else ""
        raise NoSession(f"no session{which} is open in this project; start one first")
    ours = [each for each in candidates if each.get("process") == this_process()]
    this_tasks = [each for each in ours if each["key"] in _started_here.get()]
    candidates = this_tasks[-1:] or ours or candidates
    if len(candidates) > 1:
        ids = printable(", ".join(each["id"] for each in candidates))
        raise AmbiguousSession(f"several sessions are open; choose one with --session: {ids}")
    return candidates[0]


def note_started(session: SessionData) -> None:
    """Make this the session that the present task or thread means."""
    _started_here.set((*_started_here.get()[-100:], session["key"]))


def own_key(session: SessionData) -> str | None:
    """The key, where the id alone would not tell a session from all others."""
    return None if session["key"] == session["id"] else str(session["key"])


def open_sessions(here: Visit, session_id: str | None) -> list[SessionData]:
    """Those that have neither ended nor expired, oldest first."""
    query = """SELECT body FROM sessions WHERE project = :project AND open_until > :now
        AND (:id IS NULL OR id = :id) ORDER BY started"""
    bodies = column(here.db, query, project=here.project, now=time.time(), id=session_id)
    return [*map(json.loads, bodies)]


def this_process() -> str:
    return f"{os.getpid()}-{_RUN}"
