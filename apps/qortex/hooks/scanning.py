"""Learns from past transcripts what the hooks would have learned."""

import glob
import os
from collections.abc import Iterable

from msgspec import Struct

from qortex._rulebase.database import column
from qortex._rulebase.identity import wording_key
from qortex._rulebase.projects import find_project
from qortex._rulebase.secrets import redact
from qortex._system.files import StrPath
from qortex.buildlog import Buildlog
from qortex.buildlog.failures import Failure, Recurrence, record_failures
from qortex.buildlog.projects import visit
from qortex.hooks.capture import hand_over, remember
from qortex.hooks.clients import CLIENTS, home_of
from qortex.hooks.summaries import failures_in
from qortex.hooks.transcripts import Transcript, folder_of


class Scan(Struct):
    """`fixes` counts the mended commands that are new, once for each session and error."""

    transcripts: int
    fixes: int
    proposals: list[Recurrence]
    lessons: list[str]
    without_calls: list[str]


def find_transcripts(folder: StrPath | None = None) -> list[str]:
    """Those that the clients on this machine keep of sessions in any checkout of this project."""
    project = find_project(folder).id
    paths = [
        path
        for client in CLIENTS.values()
        for pattern in client.transcripts
        for path in sorted(glob.glob(f"{glob.escape(home_of(client))}/{pattern}"))
    ]
    folders = {path: folder_of(path) for path in paths}
    ours = {x for x in set(folders.values()) if os.path.isdir(x) and find_project(x).id == project}
    return [path for path in paths if folders[path] in ours]


def scan(paths: Iterable[StrPath], folder: StrPath | None = None) -> Scan:
    """Read transcripts, which count for the project in `folder` wherever they were written."""
    transcripts, without_calls = 0, []
    failures: list[Failure] = []
    heard: dict[str, str] = {}
    with visit(Buildlog(), folder) as here:
        for path in paths:
            transcript = Transcript(os.fspath(path))
            transcripts += 1
            if not transcript.calls:
                without_calls.append(transcript.path)
            failures += failures_in(transcript, here.checkout).values()
            heard |= {wording_key(redact(lesson)): lesson for lesson in transcript.lessons}
        count = "SELECT count(*) FROM failures WHERE project = :project"
        [before] = column(here.db, count, project=here.project)
        proposals = record_failures(here, failures)
        [after] = column(here.db, count, project=here.project)
        query = "SELECT wording FROM lessons WHERE project = :project"
        known = {*column(here.db, query, project=here.project)}
    lessons = remember([text for key, text in heard.items() if key not in known], here.checkout)
    hand_over()
    return Scan(transcripts, after - before, proposals, lessons, without_calls)
