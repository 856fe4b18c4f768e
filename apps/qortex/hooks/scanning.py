"""Learns from past transcripts what the hooks would have learned."""

import glob
import os
from collections.abc import Iterable

from msgspec import Struct

from qortex._rulebase.projects import find_project
from qortex._system.files import StrPath
from qortex.agents.clients import CLIENTS, read_transcript
from qortex.buildlog import Buildlog
from qortex.buildlog.failures import Failure, Recurrence, record_failures
from qortex.buildlog.lessons import remember
from qortex.buildlog.visits import visit
from qortex.hooks.capture import hand_over
from qortex.hooks.fixes import failures_in


class Scan(Struct):
    """`fixes` counts the mended commands that are new, once for each session and error.

    `damaged` counts, for each file that has any, the rows that are not JSON.
    """

    transcripts: int
    fixes: int
    proposals: list[Recurrence]
    lessons: list[str]
    without_calls: list[str]
    damaged: dict[str, int]


def find_transcripts(folder: StrPath | None = None) -> list[str]:
    """Those that the clients on this machine keep of sessions in any checkout of this project."""
    project = find_project(folder).id
    folders = {
        path: client.folder_of(path)
        for client in CLIENTS.values()
        for pattern in client.transcripts
        for path in sorted(glob.glob(f"{glob.escape(client.home())}/{pattern}"))
    }
    ours = {x for x in set(folders.values()) if os.path.isdir(x) and find_project(x).id == project}
    return [path for path in folders if folders[path] in ours]


def scan(paths: Iterable[StrPath], folder: StrPath | None = None) -> Scan:
    """Read transcripts, which count for the project in `folder` wherever they were written."""
    found = Scan(0, 0, [], [], [], {})
    failures: list[Failure] = []
    heard: list[tuple[float, list[str]]] = []
    with visit(Buildlog(), folder) as here:
        for path in map(str, paths):
            transcript = read_transcript(path)
            found.transcripts += 1
            if not transcript.calls:
                found.without_calls.append(path)
            if transcript.damaged:
                found.damaged[path] = transcript.damaged
            failures += failures_in(transcript, here.checkout).values()
            heard.append((os.path.getmtime(path), transcript.lessons))
        found.fixes, found.proposals = record_failures(here, failures)
        # Oldest first, since a lesson may reverse an earlier one.
        lessons = [lesson for _, each in sorted(heard) for lesson in each]
        found.lessons = [each.rule for each in remember(here, lessons)]
    hand_over()
    return found
