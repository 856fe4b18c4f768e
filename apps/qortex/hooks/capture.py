"""Takes what a running session teaches into the store.

The store may be busy, and a client may kill a hook. So a note that names the transcript is written
first, and removed once all of it is stored. A later hook reads the transcripts of any notes left.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from qortex._rulebase.checkouts import PROJECT_VARIABLE
from qortex.agents.clients import CLIENTS
from qortex.hooks.calls import WINDOW
from qortex.hooks.own_files import SYNC_MARK, own_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from qortex.agents.clients.base import HookedClient
    from qortex.agents.clients.calls import Call
    from qortex.buildlog.visits import Visit

_NOTES = "unread"
_SYNC_SECONDS = 3600
# Catching up is another session's work, so it must not hold this one up.
_SECONDS_TO_CATCH_UP = 0.2


def capture(client: HookedClient, folder: str, transcript: str) -> None:
    """Keep the fixes and the lessons in a transcript's new rows, now or at a later hook."""
    if os.path.isfile(transcript) and _read_noted(_leave_note(client, folder, transcript), 1.0):
        catch_up()
        mark = own_file(SYNC_MARK)
        if not os.path.exists(mark) or abs(time.time() - os.path.getmtime(mark)) > _SYNC_SECONDS:
            hand_over()


def catch_up() -> None:
    """Read the transcripts that earlier hooks could not, unless the store is still busy."""
    notes = own_file(_NOTES)
    for name in sorted(os.listdir(notes)) if os.path.isdir(notes) else ():
        if name.endswith(".json") and not _read_noted(f"{notes}/{name}", _SECONDS_TO_CATCH_UP):
            return


def keep_lesson(client: HookedClient, folder: str, transcript: str, lesson: str) -> str:
    """Keep a lesson that a person typed, and return what to tell them."""
    from qortex._rulebase.errors import StoreError
    from qortex._rulebase.secrets import REDACTED
    from qortex.buildlog.lessons import remember
    from qortex.buildlog.visits import Visit

    try:
        with Visit(folder) as here:
            kept = remember(here, [lesson], again=True)
    except StoreError as error:
        if not transcript:
            return f"qortex did not keep that, so please say it again later: {error}"
        _leave_note(client, folder, transcript)
        return f"qortex could not keep that yet, and will try again after this turn: {error}"
    _hand_over_soon()
    if not kept:
        return "qortex did not keep that, since it is empty or has a text that was erased."
    if kept[0].rule != lesson and REDACTED in kept[0].rule:
        return f"qortex kept that for this project, less what looked like a secret: {kept[0].rule}"
    return "qortex kept that for this project. `qortex review` can share it or take it back."


def hand_over() -> None:
    """Let this machine's graph take in what was emitted, and do its chores."""
    from pathlib import Path

    from qortex._system.files import replace_file
    from qortex.graph import Graph

    replace_file(Path(own_file(SYNC_MARK)), b"", durable=False)
    Graph().sync()


def _hand_over_soon() -> None:
    """At the end of a turn, when nobody waits for a reply."""
    with suppress(FileNotFoundError):
        os.remove(own_file(SYNC_MARK))


def _leave_note(client: HookedClient, folder: str, transcript: str) -> str:
    """Each note has a name of its own, so whoever removes it has read what it was written for."""
    os.makedirs(own_file(_NOTES), mode=0o700, exist_ok=True)
    path = own_file(f"{_NOTES}/{time.time_ns()}-{os.getpid()}")
    with open(path, "w", encoding="utf-8") as note:
        json.dump([client.name, folder, transcript, os.environ.get(PROJECT_VARIABLE)], note)
    os.rename(path, f"{path}.json")
    return f"{path}.json"


def _read_noted(note: str, seconds: float) -> bool:
    """Read the transcript that a note names. False if the store could not be used in time."""
    from qortex.buildlog.visits import Visit

    try:
        with open(note, encoding="utf-8") as file:
            client, folder, transcript, project = json.load(file)
        if project != os.environ.get(PROJECT_VARIABLE):
            return True  # It is left for a hook that would take the folder for the same project.
        if os.path.isdir(folder):
            with Visit(folder, timeout=seconds) as here:
                _read_new_rows(here, CLIENTS[client], transcript)
    except FileNotFoundError:  # Another hook has removed the note, or the client its transcript.
        pass
    except Exception as error:
        from qortex._rulebase.errors import StoreError

        if isinstance(error, StoreError):
            return False
        os.remove(note)  # Or it would fail every later hook in the same way.
        raise
    with suppress(FileNotFoundError):
        os.remove(note)
    return True


def _read_new_rows(here: Visit, client: HookedClient, path: str) -> None:
    """The rows of a failure whose fix may yet come are read again the next time."""
    from qortex.buildlog.session_records import position_in, save_position

    start = position_in(here, path)
    transcript = client.read_transcript(path, start if start <= os.path.getsize(path) else 0)
    calls, mended = [*transcript.calls.values()], {}
    if transcript.lessons:
        from qortex.buildlog.lessons import remember

        if remember(here, transcript.lessons):
            _hand_over_soon()
    if _may_hold_a_fix(calls):
        from qortex.buildlog.failures import record_failures
        from qortex.hooks.fixes import failures_in

        mended = failures_in(transcript, here.checkout)
        if record_failures(here, [*mended.values()])[1]:
            _hand_over_soon()
    end = min([transcript.end, *(call.position for call in _open(calls) if call not in mended)])
    if end != start:
        save_position(here, path, end)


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
