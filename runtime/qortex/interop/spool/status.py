"""A spool at a glance."""

import time

from msgspec import Struct

from qortex.interop.log import is_damaged, lines_of
from qortex.interop.spool.claims import held_by, tickets
from qortex.interop.spool.folders import Spool
from qortex.interop.spool.names import is_artifact
from qortex.interop.system import list_folder

_RECENT_FAILURES = 5


class InFlight(Struct):
    name: str
    state: str
    attempt: int
    seconds_left: float


class Remark(Struct):
    name: str
    cause: str | None


class Status(Struct):
    pending: int
    processed: int
    failed: int
    oldest_pending_seconds: float | None
    claims: list[InFlight]
    ignored: list[Remark]
    """Entries of pending/ that no consumer takes."""
    recent_failures: list[Remark]
    events: int
    damaged_lines: int


def status_of(spool: Spool) -> Status:
    ignored = {
        entry.name: cause
        for entry in list_folder(spool.pending)
        if not entry.name.startswith(".") and (cause := spool.why_ignored(entry.name))
    }
    pending = [each for each in spool.artifacts(spool.pending) if each.name not in ignored]
    failed = sorted(spool.artifacts(spool.failed), key=lambda artifact: artifact.arrived)
    events = damaged = 0
    for line in lines_of(spool.log):
        if is_damaged(line):
            damaged += 1
        elif line.strip():
            events += 1
    return Status(
        pending=len(pending),
        processed=sum(
            is_artifact(entry.name) and entry.is_file(follow_symlinks=False)
            for entry in list_folder(spool.processed)
        ),
        failed=len(failed),
        oldest_pending_seconds=max(0.0, time.time() - pending[0].made) if pending else None,
        claims=[
            InFlight(name, ticket.state, ticket.attempt, ticket.seconds_left)
            for ticket in tickets(spool)
            if (name := held_by(spool, ticket))
        ],
        ignored=[Remark(name, cause) for name, cause in sorted(ignored.items())],
        recent_failures=[
            Remark(each.name, spool.cause(each.name))
            for each in failed[: -_RECENT_FAILURES - 1 : -1]
        ],
        events=events,
        damaged_lines=damaged,
    )
