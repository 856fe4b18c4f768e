"""A spool: three folders and a signal log. One design serves both directions."""

import errno
import os
import stat
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import msgspec

from qortex.interop import limits
from qortex.interop.documents import Document, get_contract
from qortex.interop.errors import InvalidDocument, SpoolError
from qortex.interop.log import Signal, appending, encode_line
from qortex.interop.spool import names
from qortex.interop.system import as_utc, list_folder, make_folder, printable, read_regular, token

SETTLE_SECONDS = 1.0
EMPTY_SETTLE_SECONDS = 60.0
LONGEST_SIDECAR = 2**16
# Of a persona, domain or project in an event, so that no document can make its line too long.
LONGEST_LABEL = 1000


class Artifact(NamedTuple):
    """A regular file in one of the folders. These sort oldest first."""

    made: float
    modified: float
    name: str
    size: int
    arrived: float


class Draft(NamedTuple):
    """A valid artifact, ready to publish, and the log line of its event."""

    name: str
    content: bytes
    line: bytes | None


class Spool(ABC):
    noun: ClassVar[str]
    """Also the role of the contracts that its artifacts keep."""
    producer: ClassVar[str]
    signal_contract: ClassVar[str]
    events: ClassVar[dict[str, str]]
    """The event that is logged when an artifact reaches pending, processed and failed."""

    def __init__(self, pending: Path, processed: Path, failed: Path, log: Path) -> None:
        self.pending = pending
        self.processed = processed
        self.failed = failed
        self.log = log
        self.staging = self.pending / ".tmp"
        self.claims = self.pending / ".claims"

    @abstractmethod
    def contract_for(self, name: str) -> str | None:
        """The contract of the artifact called `name`, or None if its type is unknown."""

    @abstractmethod
    def describe(self, name: str, data: dict[str, Any] | None) -> Signal:
        """The fields that tell in an event which artifact it is about."""

    @abstractmethod
    def redraft(self, document: Document[Any], label: str | None = None) -> Draft:
        """A document from a file, ready to publish. `label` replaces its domain or project."""

    def make_draft(self, name: str, content: bytes, fields: Signal | None) -> Draft:
        """The event of the draft gets `fields`. None means that no event is logged."""
        if len(content) > limits.MAX_DOCUMENT_BYTES:
            raise InvalidDocument([limits.TOO_LARGE])
        if fields is None:
            return Draft(name, content, None)
        event = self.event("pending", self.pending / name, token(), self.producer) | fields
        return Draft(name, content, self.encode(event))

    def event(self, folder: str, path: Path, event_id: str, source: str) -> Signal:
        return {
            "event": self.events[folder],
            **self.describe(path.name, None),
            "path": printable(str(path)),
            "ts": as_utc(None).isoformat(),
            "source": source,
            "id": event_id,
        }

    def encode(self, event: Any) -> bytes:
        """The log line of an event. Raises `InvalidDocument`."""
        return encode_line(get_contract(self.signal_contract).checked(event))

    def append(self, event: Any) -> None:
        line = self.encode(event)
        with appending(self.log) as log:
            log.append(line)

    def prepare(self, *private: Path) -> None:
        """Create the three folders and the given dot-folders."""
        for folder in (self.pending, self.processed, self.failed, *private):
            make_folder(folder)
        for folder in private:
            if os.path.islink(folder):
                raise OSError(errno.ELOOP, "Refusing to follow a symlink", str(folder))

    def artifacts(self, folder: Path) -> list[Artifact]:
        """The artifacts in one of the three folders, oldest first."""
        found = []
        for entry in list_folder(folder):
            if names.is_artifact(entry.name) and (status := regular_status(entry)):
                made = names.time_in_name(entry.name) or status.st_mtime
                found.append(
                    Artifact(made, status.st_mtime, entry.name, status.st_size, status.st_ctime)
                )
        return sorted(found)

    def paths(self, folder: Path) -> list[Path]:
        return [folder / artifact.name for artifact in self.artifacts(folder)]

    def why_ignored(self, name: str) -> str | None:
        """Why consumers leave this entry of pending/ where it is, if they do."""
        path = os.path.join(self.pending, name)
        if not names.is_artifact(name):
            return f"its name does not end in {', '.join(names.EXTENSIONS)}"
        if not regular_status(path):
            return "it is not a regular file"
        if self.contract_for(name) is None:
            return "its type has no contract"
        return None if os.access(path, os.R_OK) else "it cannot be read"

    def cause(self, name: str) -> str | None:
        """What the sidecar of a failed artifact says, in any of the three forms in use."""
        for sidecar in reversed(names.sidecar_names(name)):
            try:
                raw = read_regular(self.failed / sidecar, 4 * LONGEST_SIDECAR)
            except OSError:
                continue
            try:
                return msgspec.json.decode(raw, type=_JsonSidecar).error
            except (ValueError, RecursionError):
                return raw.decode("utf-8-sig", errors="replace").removesuffix("\n")
        return None


class _JsonSidecar(msgspec.Struct):
    file: str
    error: str


def regular_status(path: os.PathLike[str] | str) -> os.stat_result | None:
    """The status of a regular file. None for anything else, and for what has just been taken."""
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def seconds_to_settle(status: os.stat_result) -> float:
    """How much longer a file that may be written in place must stay unchanged."""
    # A copy can carry a modification time from the future, but not a change time.
    age = time.time() - min(status.st_mtime, status.st_ctime)
    return max(0.0, (SETTLE_SECONDS if status.st_size else EMPTY_SETTLE_SECONDS) - age)


@contextmanager
def spool_errors(action: str) -> Iterator[None]:
    try:
        yield
    except SpoolError:
        raise
    except OSError as error:
        raise SpoolError.during(action, error) from error
