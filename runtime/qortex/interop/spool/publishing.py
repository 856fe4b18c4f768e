"""Puts artifacts into pending/ whole, once each, and never without their event."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import islice
from pathlib import Path

from qortex.interop import limits
from qortex.interop.errors import InvalidDocument
from qortex.interop.log import appending, parse_line
from qortex.interop.spool.folders import Draft, Spool, regular_status, spool_errors
from qortex.interop.system import create_file, list_folder, read_regular, remove, sync

_NOTE = ".event"
_KEEPER = ".kept"
_GROUP = 64
_ABANDONED_SECONDS = 60.0


def publish(spool: Spool, drafts: Iterable[Draft]) -> Iterator[Path]:
    """Publish in groups that share the folder and log syncs, yielding each path once durable."""
    remaining = iter(drafts)
    while group := list(islice(remaining, _GROUP)):
        published: list[Path] = []
        try:
            with spool_errors(f"publish to {spool.pending}"):
                _publish_group(spool, group, published)
        finally:
            yield from published


def publish_one(spool: Spool, draft: Draft) -> Path:
    [path] = publish(spool, [draft])
    return path


def _publish_group(spool: Spool, drafts: Sequence[Draft], published: list[Path]) -> None:
    spool.prepare(spool.staging)
    logs = any(draft.line for draft in drafts)
    linked: list[str] = []
    logged: set[str] = set()
    is_durable = False
    try:
        # Opened first, so that a log which cannot be written stops us before anything shows.
        with appending(spool.log) if logs else nullcontext() as log:
            _stage(spool, drafts)
            for draft in drafts:
                # link() fails on an existing name, where rename() would replace that file.
                os.link(spool.staging / draft.name, spool.pending / draft.name)
                linked.append(draft.name)
            sync(spool.pending)
            for draft in drafts:
                if log and draft.line:
                    log.append(draft.line)
                logged.add(draft.name)
        is_durable = True
    except OSError:
        linked = [name for name in linked if name in logged or not _withdraw(spool, name)]
        if len(linked) < len(drafts):
            raise
    finally:
        published += [spool.pending / name for name in linked]
        for draft in drafts:
            if is_durable or not _was_linked(spool, draft.name):
                _unstage(spool, draft.name)


def _stage(spool: Spool, drafts: Sequence[Draft]) -> None:
    files = {spool.staging / (name + _NOTE): line for name, _, line in drafts if line}
    files |= {spool.staging / name: content for name, content, _ in drafts}
    for path, content in files.items():
        create_file(path, content, durable=False)
    # After all the writes, so that one commit of the file system's journal serves them all.
    for path in files:
        sync(path)


def recover_events(spool: Spool, lease: float) -> None:
    """Log the events that dead producers left, and clear away what they never published."""
    for entry in list_folder(spool.staging):
        if not (status := regular_status(entry)):
            continue
        age, name = time.time() - status.st_mtime, entry.name.removesuffix(_NOTE)
        if name != entry.name and _was_linked(spool, name):
            if age > lease:
                _log_note(spool, Path(entry))
                _unstage(spool, name)
        elif age > max(lease, _ABANDONED_SECONDS) and not _has_note(spool, entry.name):
            remove(Path(entry))


def keep_link(spool: Spool, name: str) -> None:
    """Call before an artifact leaves as a copy, which would leave its staged name with one link."""
    with suppress(OSError):
        os.link(spool.staging / name, spool.staging / (name + _KEEPER), follow_symlinks=False)


def _has_note(spool: Spool, name: str) -> bool:
    return os.path.lexists(spool.staging / (name.removesuffix(_KEEPER) + _NOTE))


def _was_linked(spool: Spool, name: str) -> bool:
    status = regular_status(spool.staging / name)
    return status is not None and status.st_nlink > 1


def _withdraw(spool: Spool, name: str) -> bool:
    """Take back an artifact whose event cannot be logged. If it is claimed, recovery logs it."""
    try:
        os.unlink(spool.pending / name)
    except OSError:
        return False
    return True


def _log_note(spool: Spool, note: Path) -> None:
    try:
        line = read_regular(note, limits.MAX_LINE_BYTES)
    except OSError:
        return
    with suppress(InvalidDocument):
        spool.append(parse_line(line.rstrip()))


def _unstage(spool: Spool, name: str) -> None:
    # The artifact is safe by now, and a consumer clears away whatever stays behind.
    for suffix in (_NOTE, "", _KEEPER):
        with suppress(OSError):
            os.unlink(spool.staging / (name + suffix))
