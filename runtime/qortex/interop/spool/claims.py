"""One consumer's hold on one artifact, from pending/ to its outcome.

A claim is a folder whose name is its whole state. Every change of state or owner renames the
folder, so of two processes that act on one claim, the second gets ENOENT.
"""

import errno
import os
import re
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from qortex.interop import limits
from qortex.interop.documents import get_contract
from qortex.interop.log import Signal, encode_line, parse_line
from qortex.interop.spool import names
from qortex.interop.spool.folders import LONGEST_SIDECAR, Spool, regular_status
from qortex.interop.spool.publishing import keep_link
from qortex.interop.system import (
    PRIVATE_FOLDER,
    create_file,
    is_same_file,
    list_folder,
    make_folder,
    open_regular,
    printable_lines,
    read_regular,
    remove,
    shorten,
    sync,
    token,
)

WORKING, PROCESSED, FAILED = "working", "processed", "failed"

_FOLDER = re.compile(rf"({WORKING}|{PROCESSED}|{FAILED})-([0-9]+)-([0-9]{{1,15}})-([0-9a-f]{{16}})")
_NOTE = ".event"
_LONGEST_EVENT_ERROR = 2000
# Another file system, or a file of another user under fs.protected_hardlinks.
_CANNOT_LINK = (errno.EXDEV, errno.EPERM)


class Ticket(NamedTuple):
    """The name of a claim's folder."""

    state: str
    attempt: int
    deadline_ms: int
    token: str

    def __str__(self) -> str:
        return "-".join(map(str, self))

    @property
    def seconds_left(self) -> float:
        return self.deadline_ms / 1000 - time.time()


def tickets(spool: Spool) -> Iterator[Ticket]:
    for entry in list_folder(spool.claims):
        if (found := _FOLDER.fullmatch(entry.name)) and entry.is_dir(follow_symlinks=False):
            yield Ticket(found[1], int(found[2]), int(found[3]), found[4])


def held_by(spool: Spool, ticket: Ticket) -> str | None:
    """The name of the artifact in a claim."""
    entries = list_folder(spool.claims / str(ticket))
    return next((entry.name for entry in entries if names.is_artifact(entry.name)), None)


class Claim:
    """Each method raises FileNotFoundError if the claim has been taken over."""

    def __init__(self, spool: Spool, ticket: Ticket, name: str, lease: float) -> None:
        self.spool = spool
        self.ticket = ticket
        self.name = name
        self.lease = lease
        # The heartbeat's thread renames the folder while the consumer's thread uses it.
        self._lock = threading.RLock()

    @classmethod
    def take(cls, spool: Spool, source: Path, lease: float) -> "Claim | None":
        """Claim the file `source`. None means that another process was first."""
        ticket = Ticket(WORKING, 1, _deadline(lease), token())
        claim = cls(spool, ticket, source.name, lease)
        os.mkdir(claim._folder, PRIVATE_FOLDER)
        try:
            claim._move_in(source)
        except OSError as error:
            with suppress(OSError):
                os.rmdir(claim._folder)
            if isinstance(error, FileNotFoundError):
                return None
            raise
        return claim

    @classmethod
    def take_over(cls, spool: Spool, ticket: Ticket, lease: float) -> "Claim | None":
        """Become the owner of an expired claim, unless another process does or it is empty."""
        claim = cls(spool, ticket, "", lease)
        try:
            claim._rename(ticket._replace(attempt=ticket.attempt + 1))
        except FileNotFoundError:
            return None
        claim.name = held_by(spool, claim.ticket) or ""
        if claim.name:
            return claim
        claim._clear(spool.processed, spool.failed)
        return None

    def renew(self) -> None:
        with self._lock:
            self._rename(self.ticket)

    def expire(self) -> None:
        """Let the next consumer take over at once."""
        with self._lock:
            self.lease = 0
            self.renew()

    def read(self) -> tuple[bytes, os.stat_result]:
        with self._lock:
            return read_regular(self._path, limits.MAX_DOCUMENT_BYTES), os.lstat(self._path)

    def commit(self, source: str, fields: Signal, error: str | None) -> None:
        """Decide the outcome. Whoever owns the claim from here on carries it out."""
        state = PROCESSED if error is None else FAILED
        with self._lock:
            if self.ticket.attempt > 1:
                self._remove_notes()
            if error is not None:
                text = printable_lines(shorten(error, LONGEST_SIDECAR)).strip("\n")
                create_file(self._folder / names.SIDECAR, f"{text}\n".encode(), durable=True)
                fields = fields | {"error": shorten(text, _LONGEST_EVENT_ERROR)}
            note = encode_line(self._event(state, source) | fields)
            # Not synced: without the note, `finish` still logs an event, with fewer fields.
            create_file(self._folder / _NOTE, note, durable=False)
            self._rename(self.ticket._replace(state=state))

    def finish(self, source: str) -> tuple[Path, Signal]:
        """Carry out the committed outcome. It is safe to repeat after a crash at any step."""
        with self._lock:
            folder = self._destination(self.ticket.state)
            path = self._link_into(folder)
            event = self._event(self.ticket.state, source, path.name)
            noted = self._read_note() | {"path": event["path"]}
            if get_contract(self.spool.signal_contract).accepts(noted):
                event = noted
            self.spool.append(event)
            self._drop(folder)
        return path, event

    def release(self) -> Path:
        """Give the artifact back to pending/."""
        with self._lock:
            if regular_status(self._path):
                path = self._link_into(self.spool.pending)
                self._drop(self.spool.pending)
            else:
                path = self.spool.pending / names.with_suffix(self.name, token())
                os.rename(self._path, path)
                self._clear()
        return path

    @property
    def _folder(self) -> Path:
        return self.spool.claims / str(self.ticket)

    @property
    def _path(self) -> Path:
        return self._folder / self.name

    def _destination(self, state: str) -> Path:
        return self.spool.failed if state == FAILED else self.spool.processed

    def _event(self, state: str, source: str, name: str | None = None) -> Signal:
        path = self._destination(state) / (name or self.name)
        return self.spool.event(state, path, self.ticket.token, source)

    def _read_note(self) -> Signal:
        try:
            raw = read_regular(self._folder / _NOTE, limits.MAX_LINE_BYTES // 8)
        except OSError:
            return {}
        return parse_line(raw) or {}

    def _rename(self, ticket: Ticket) -> None:
        ticket = ticket._replace(deadline_ms=_deadline(self.lease))
        os.rename(self._folder, self.spool.claims / str(ticket))
        self.ticket = ticket

    def _move_in(self, source: Path) -> None:
        try:
            os.rename(source, self._path)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            _copy(source, self._path)
            remove(source)

    def _link_into(self, folder: Path) -> Path:
        """Link the artifact under its own name or, if that is taken, under one with our token."""
        make_folder(folder)
        candidates = [self.name, names.with_suffix(self.name, self.ticket.token)]
        # After a crash the second name may be ours already, even if the first is free by now.
        if os.path.lexists(folder / candidates[1]):
            del candidates[0]
        for name in candidates:
            if self._link_as(folder, name):
                sync(folder)
                return folder / name
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(folder / name))

    def _link_as(self, folder: Path, name: str) -> bool:
        if self.ticket.state != FAILED:
            return self._link(self.name, folder / name)
        if len(os.fsencode(name)) > names.LONGEST_NAME:
            return False
        sidecar, other_form = (folder / each for each in names.sidecar_names(name))
        is_taken = os.path.lexists(folder / name) and not self._is_ours(self.name, folder / name)
        # The sidecar goes first, so that no failed artifact is ever seen without its cause.
        if is_taken or os.path.lexists(other_form) or not self._link(names.SIDECAR, sidecar):
            return False
        if self._link(self.name, folder / name):
            return True
        os.unlink(sidecar)
        return False

    def _link(self, own: str, target: Path) -> bool:
        """Make `target` a name of the claim's file `own`. False if another file has that name."""
        try:
            try:
                os.link(self._folder / own, target, follow_symlinks=False)
            except OSError as error:
                if error.errno not in _CANNOT_LINK:
                    raise
                keep_link(self.spool, self.name)
                copy = self._copy_of(own, target.parent)
                if not os.path.lexists(copy):
                    _copy(self._folder / own, copy)
                os.link(copy, target, follow_symlinks=False)
        except FileExistsError:
            return self._is_ours(own, target)
        return True

    def _is_ours(self, own: str, target: Path) -> bool:
        origins = self._folder / own, self._copy_of(own, target.parent)
        os.lstat(origins[0])  # Raises if the claim was taken over, which is no clash.
        return any(is_same_file(origin, target) for origin in origins)

    def _copy_of(self, own: str, folder: Path) -> Path:
        """Where a copy waits until the claim is gone, so that a repeat knows it by its inode."""
        return folder / f".{self.ticket.token}{own if own == names.SIDECAR else ''}.copy"

    def _drop(self, folder: Path) -> None:
        os.unlink(self._path)
        self._clear(folder)

    def _clear(self, *destinations: Path) -> None:
        with suppress(OSError):
            for folder in destinations:
                for own in ("", names.SIDECAR):
                    copy = self._copy_of(own, folder)
                    remove(copy)
                    if self.ticket.attempt > 1:
                        remove(_part_of(copy))
            self._remove_notes()
            os.rmdir(self._folder)

    def _remove_notes(self) -> None:
        for entry in os.scandir(self._folder):
            if entry.is_dir(follow_symlinks=False) and entry.name.startswith("."):
                shutil.rmtree(entry)
            elif entry.name.startswith("."):
                os.unlink(entry)


def _deadline(lease: float) -> int:
    return int((time.time() + lease) * 1000)


def _part_of(target: Path) -> Path:
    return target.with_name(f"{target.name if target.name[0] == '.' else '.artifact'}.part")


def _copy(source: Path, target: Path) -> None:
    """Copy a file so that `target` is whole or absent."""
    part = _part_of(target)
    remove(part)
    create_file(part, b"", durable=False)
    try:
        with open_regular(source) as original, part.open("r+b") as copy:
            shutil.copyfileobj(original, copy)
            copy.flush()
            status = os.fstat(original.fileno())
            os.utime(copy.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
            os.fsync(copy.fileno())
        os.link(part, target)
        sync(target.parent)
    finally:
        remove(part)
