"""Takes what a running session teaches into the store."""

from __future__ import annotations

import os
import time

from qortex._rulebase.database import transaction
from qortex._system.text import printable
from qortex.hooks.calls import REMEMBERED, WINDOW, Call
from qortex.hooks.running import SYNC_MARK, own_file
from qortex.hooks.transcripts import Transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from qortex.buildlog.serving import Serving

# A session that is resumed after this long is only read from its start again.
_POSITION_SECONDS = 7 * 24 * 3600


def capture(serving: Serving, path: str) -> None:
    """Keep the fixes in the rows that are new since the last call, or that were still open then."""
    row = {"path": printable(path), "made": time.time()}
    query = "SELECT position FROM transcripts WHERE path = :path"
    [start] = serving.db.execute(query, row).fetchone() or [0]
    transcript = Transcript(path, start if start <= os.path.getsize(path) else 0)
    calls = [*transcript.calls.values()]
    mended = {}
    if _may_hold_a_fix(calls):
        from qortex.hooks.summaries import failures_in

        mended = failures_in(transcript, serving.checkout)
    if mended:
        from qortex.buildlog.failures import record_failures

        if record_failures(serving, [*mended.values()]):
            hand_over()
    end = min([transcript.end, *(call.position for call in _open(calls) if call not in mended)])
    if end != start:
        statement = "REPLACE INTO transcripts (path, position, made) VALUES (:path, :end, :made)"
        with transaction(serving.db):
            serving.db.execute(statement, row | {"end": end})
            old = {"old": time.time() - _POSITION_SECONDS}
            serving.db.execute("DELETE FROM transcripts WHERE made < :old", old)


def remember(lessons: list[str], folder: str) -> list[str]:
    """Keep lessons that a person typed, and return those that are new."""
    from qortex.buildlog import Buildlog

    issues = [{"rule_learned": lesson, "category": REMEMBERED} for lesson in lessons]
    return [each.rule for each in Buildlog().learn_from_review(issues, folder=folder).new]


def hand_over() -> None:
    """Let this machine's graph take in what was emitted, and do its chores."""
    from pathlib import Path

    from qortex._system.files import replace_file
    from qortex.graph import Graph

    replace_file(Path(own_file(SYNC_MARK)), b"", durable=False)
    Graph().sync()


def _may_hold_a_fix(calls: list[Call]) -> bool:
    has_failure = False
    for call in calls:
        if has_failure and call.command and call.status == 0:
            return True
        has_failure = call.has_failed or (has_failure and not call.is_edit)
    return False


def _open(calls: list[Call]) -> list[Call]:
    """The last commands that have not succeeded, for which a fix or a result may yet come."""
    recent = calls[-WINDOW:]
    edits = [number for number, call in enumerate(recent) if call.is_edit]
    return [
        call
        for call in recent[max(edits, default=0) :]
        if call.command and (call.status is None or call.has_failed)
    ]
