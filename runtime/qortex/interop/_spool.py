"""A spool: three folders and a signal log. One design serves both directions."""

import copy
import errno
import math
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import msgspec

from qortex._system.clock import as_utc
from qortex._system.files import (
    NotRegular,
    StrPath,
    list_folder,
    list_names,
    look_at,
    make_folder,
    need_unix,
    random_id,
    read_regular,
    regular_status,
    sync,
)
from qortex._system.text import printable
from qortex.interop import _limits as limits
from qortex.interop import _names as names
from qortex.interop._contracts import (
    Contract,
    add_contracts,
    built_in,
    known_contract,
    of_type,
    with_role,
)
from qortex.interop._documents import Document, read_document
from qortex.interop._errors import (
    ConfigError,
    InteropError,
    InvalidDocument,
    SpoolError,
    UnknownContract,
    refusal,
)
from qortex.interop._signal_log import Signal, appending, encode_line

LONGEST_SIDECAR = 2**16
# Of a persona, domain or project in an event, so that no document can make its line too long.
LONGEST_LABEL = 1000
VERSIONS = range(1, 100)
SETTLE_SECONDS = 1.0
EMPTY_SETTLE_SECONDS = 60.0
# No notification tells that a writer has closed a file.
_OPEN_FILE_SECONDS = 0.25

_REMOVED = ".removed-"
_SUBSCRIBER = re.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


class Artifact(NamedTuple):
    """A regular file in one of the folders. These sort oldest first."""

    made: float
    modified: float
    name: str
    size: int
    arrived: float

    @classmethod
    def of(cls, name: str, status: os.stat_result) -> "Artifact":
        made = names.time_in_name(name) or status.st_mtime
        return cls(made, status.st_mtime, name, status.st_size, status.st_ctime)


class Sighting(NamedTuple):
    """An artifact as it was seen in a folder. It may have moved on since."""

    folder: Path
    name: str
    status: os.stat_result

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.name}"


class Draft(NamedTuple):
    """An artifact that is ready to publish, and the log line of its event."""

    name: str
    content: bytes
    line: bytes | None
    version: int
    has_extras: bool = False
    """Whether the event says something that the artifact does not."""


class Spool(ABC):
    """The three folders and the signal log of one direction."""

    noun: ClassVar[str]
    """Also the role of the contracts that its artifacts conform to."""
    producer: ClassVar[str]
    signal_contract: ClassVar[str]
    events: ClassVar[dict[str, str]]
    """The event that is logged when an artifact reaches pending, processed and failed."""

    def __init__(self, pending: Path, processed: Path, failed: Path, log: Path) -> None:
        need_unix("the spool")
        self.log = log
        self.version = 1
        self._unlinked: tuple[Path, ...] = ()
        """The folders above this spool's own that the protocol made, and that no link may be."""
        self._move_to(pending, processed, failed)

    def _move_to(self, pending: Path, processed: Path, failed: Path) -> None:
        self.pending = pending
        self.processed = processed
        self.failed = failed
        self.staging = pending / ".tmp"
        self.claims = pending / ".claims"

    @abstractmethod
    def contract_of(self, name: str) -> Contract | None:
        """The contract of the artifact called `name`, or None if its type or version is unknown."""

    @abstractmethod
    def describe(self, name: str, data: Any) -> Signal:
        """The fields that tell in an event which artifact it is about."""

    @abstractmethod
    def redraft(self, document: Document[Any], label: str | None = None) -> Draft:
        """A document from a file, ready to publish. `label` replaces its domain or project."""

    def for_version(self, version: int) -> Self:
        """The spool of the artifacts that conform to this major version of their contract."""
        if version == self.version:
            return self
        if version not in VERSIONS:
            raise ConfigError(f"a major version must be from 1 to {VERSIONS[-1]}, not {version}")
        folders = [each / f"v{version}" for each in (self.pending, self.processed, self.failed)]
        spool = copy.copy(self)
        spool._move_to(*folders)
        spool.version, spool._unlinked = version, (*self._unlinked, *folders)
        return spool

    def versions(self) -> list[int]:
        """Version 1, and each later one that has a folder."""
        # Asked one by one, because pending/ may be long.
        later = (n for n in VERSIONS[1:] if _is_plain_folder(f"{self.pending}/v{n}"))
        return [1, *later]

    def every_version(self) -> list[Self]:
        return [self.for_version(version) for version in self.versions()]

    def for_subscriber(self, name: str) -> Self:
        """The spool that a subscriber fills from this one, and consumes."""
        home = self.pending / ".subscribers" / check_subscriber_name(name)
        folders = [home / "pending", home / "processed", home / "failed"]
        spool = copy.copy(self)
        spool._move_to(*folders)
        spool.log, spool._unlinked = home / "signal.jsonl", (home.parent, home, *folders)
        return spool

    def subscribers(self) -> list[str]:
        return sorted(
            entry.name
            for entry in list_folder(self.pending / ".subscribers")
            if _SUBSCRIBER.fullmatch(entry.name) and entry.is_dir(follow_symlinks=False)
        )

    def remove_subscriber(self, name: str) -> None:
        """Forget a subscriber and its spool. This spool keeps every artifact that it has."""
        import shutil

        own = self.existing_subscriber(name)
        home = own.pending.parent
        with SpoolError.during(f"remove {home}"):
            own.refuse_symlinks()
            # In one step, so that a crash cannot leave its marks without their artifacts.
            os.rename(home, home.with_name(_REMOVED + random_id()))
            sync(home.parent)
            for entry in list_folder(home.parent):
                if entry.name.startswith(_REMOVED):
                    shutil.rmtree(entry)

    def existing_subscriber(self, name: str) -> Self:
        """As `for_subscriber`, but it raises `InteropError` if there is no such subscriber yet."""
        if name not in (known := self.subscribers()):
            there = f"; the subscribers are {', '.join(known)}" if known else ""
            raise InteropError(f"no subscriber is called {name!r}{there}")
        return self.for_subscriber(name)

    def make_draft(
        self, name: str, content: bytes, described: Signal | None, given: Signal | None = None
    ) -> Draft:
        """Its event has the fields that `describe` gave, and over them those `given` by a caller.

        If `described` is None, no event is logged.
        """
        if len(content) > limits.MAX_DOCUMENT_BYTES:
            raise InvalidDocument([limits.TOO_LARGE])
        if described is None:
            return Draft(name, content, None, self.version)
        fields = described | (given or {})
        event = self.event("pending", name, random_id(), self.producer) | fields
        return Draft(name, content, self.encode(event), self.version, fields != described)

    def event(self, folder: str, name: str, event_id: str, source: str) -> Signal:
        """The event for the artifact `name` reaching pending, processed or failed."""
        return {
            "event": self.events[folder],
            **self.describe(name, None),
            "path": printable(f"{getattr(self, folder)}/{name}"),
            "ts": as_utc(None).isoformat(),
            "source": source,
            "id": event_id,
        }

    def contract_to_carry(self, name: Any, value: Any = None) -> Contract:
        """The contract with this name or type, as this spool knows it. Raises `UnknownContract`.

        A `value` of a generated type selects its own version, and needs no setting to be known.
        """
        own = of_type(type(value)) if isinstance(value, msgspec.Struct) else None
        wanted = known_contract(own if own and name in (own.family, own.name) else name, self.noun)
        if with_role(wanted.name, self.noun) is None:
            add_contracts(wanted.package)
        read_as = self.for_version(wanted.version).contract_of(f"{wanted.family}_.json")
        if read_as is None or (read_as is not wanted and read_as.schema != wanted.schema):
            raise UnknownContract(
                f"the {self.noun} spool cannot carry the {wanted.name} of {wanted.folder}, because "
                "its files would be read as one of the built-in contracts; rename it"
            )
        return read_as

    def parse(self, name: str, raw: bytes) -> Document[Any]:
        """The document in the artifact called `name`. Raises `InvalidDocument`."""
        if (contract := self.contract_of(name)) is None:
            raise refusal("type", "no installed contract has this type and version")
        return read_document(raw, name, [contract])

    def describe_content(self, name: str, raw: bytes) -> Signal:
        """As `describe`, for bytes that may not be a valid document."""
        try:
            data = self.parse(name, raw).data
        except InvalidDocument:
            data = None
        return self.describe(name, data)

    def event_types(self) -> list[str]:
        """The types of event that the contract of the log names."""
        [listed] = built_in(self.signal_contract).root.member("event").listed
        return list(listed)

    def encode(self, event: Any) -> bytes:
        """The log line of an event. Raises `InvalidDocument`."""
        return encode_line(built_in(self.signal_contract).checked(event))

    def append(self, event: Any) -> None:
        line = self.encode(event)
        with appending(self.log) as log:
            log.append(line)

    def create(self) -> None:
        """Create the three folders and the log."""
        with SpoolError.during(f"set up the {self.noun} spool"), appending(self.log):
            self.prepare()

    def prepare(self, *private: Path) -> None:
        """Create the three folders and the given dot-folders."""
        self.refuse_symlinks(*private)
        for folder in (self.pending, self.processed, self.failed, *private):
            make_folder(folder)

    def refuse_symlinks(self, *private: Path) -> None:
        for folder in (*self._unlinked, *private):
            if os.path.islink(folder):
                raise OSError(errno.ELOOP, "Refusing to follow a symlink", str(folder))

    def artifacts(self, folder: StrPath, among: Iterable[str] | None = None) -> list[Artifact]:
        """The artifacts in a folder, or those with one of the given names, oldest first."""
        return sorted(
            Artifact.of(name, status)
            for name in (list_names(folder) if among is None else among)
            if names.is_artifact(name) and (status := regular_status(f"{folder}/{name}"))
        )

    def count(self, folder: Path) -> int:
        """How many artifacts one of the three folders holds."""
        entries = (each for each in list_folder(folder) if names.is_artifact(each.name))
        return sum(each.is_file(follow_symlinks=False) for each in entries)

    def paths(self, folder: Path) -> list[Path]:
        return [folder / artifact.name for artifact in self.artifacts(folder)]

    def why_ignored(self, name: str) -> str | None:
        """Why consumers leave this entry of pending/ where it is, if they do."""
        path = os.path.join(self.pending, name)
        if not names.is_artifact(name):
            return f"its name does not end in {', '.join(names.EXTENSIONS)}"
        if not regular_status(path):
            return "it is not a regular file"
        if self.contract_of(name) is None:
            return f"its {'type' if self.version == 1 else 'type or version'} has no contract"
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


def check_subscriber_name(name: str) -> str:
    if not _SUBSCRIBER.fullmatch(name):
        raise ConfigError(
            f"{name!r:.80} cannot be a subscriber's name; use up to 64 letters, digits, dots, "
            "hyphens and underscores, and start with a letter or a digit"
        )
    return name


def _is_plain_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def names_in(folder: StrPath, paths: Collection[str]) -> set[str]:
    prefix = f"{folder}/"
    inside = (path.removeprefix(prefix) for path in paths if path.startswith(prefix))
    return {name for name in inside if "/" not in name}


def seconds_to_wait(folder: StrPath, name: str) -> float:
    """How long until the file may be whole: 0 if it is, and infinite if it cannot be read."""
    try:
        status, is_open = look_at(f"{folder}/{name}")
    except FileNotFoundError:
        return 0.0  # Whoever takes it finds out.
    except BlockingIOError:  # A file server has lent it to a writer.
        return _OPEN_FILE_SECONDS
    except (NotRegular, PermissionError):
        return math.inf
    is_whole = status.st_size and names.was_published_whole(name)
    return max(0.0 if is_whole else seconds_to_settle(status), is_open * _OPEN_FILE_SECONDS)


def seconds_to_settle(status: os.stat_result) -> float:
    """How much longer a file that may be written in place must stay unchanged."""
    # A copy can carry a modification time from the future, but not a change time.
    age = time.time() - min(status.st_mtime, status.st_ctime)
    return max(0.0, (SETTLE_SECONDS if status.st_size else EMPTY_SETTLE_SECONDS) - age)
