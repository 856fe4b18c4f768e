"""A subscriber: a spool of its own, filled with a link to each artifact (section SUB).

Finding what is new costs no more as the history grows. A folder that has not changed is not read.
In a long one that has, the main log and the watcher name the new files. Not every program logs, so
it is still read whole if they do not explain its last change, and otherwise once a minute.
"""

import math
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

import msgspec

from qortex._system.files import (
    PRIVATE_FOLDER,
    list_folder,
    list_names,
    random_id,
    read_regular,
    regular_status,
    remove,
    replace_file,
    sync,
)
from qortex._system.stamps import CLOCK_TICK, is_settled
from qortex.interop import _names as names
from qortex.interop._claims import link_or_copy, look_up
from qortex.interop._limits import MAX_DOCUMENT_BYTES
from qortex.interop._publishing import ABANDONED_SECONDS
from qortex.interop._signal_log import Cursor, Follower, parse_line
from qortex.interop._spool import Artifact, Sighting, Spool, names_in, seconds_to_wait

_GROUP = 256
# In a short folder every file's stamp is checked, and in any other only those of new names.
_SHORT_FOLDER, _LONG_FOLDER = 500, 5000
_REST_SECONDS = 60.0


class Waiting(NamedTuple):
    """An artifact that waits for a consumer or a subscriber. These sort oldest first."""

    artifact: Artifact
    folder: Path
    version: int

    @property
    def name(self) -> str:
        return self.artifact.name

    @property
    def size(self) -> int:
        return self.artifact.size

    @property
    def age(self) -> float:
        """The seconds since it was made."""
        return max(0.0, time.time() - self.artifact.made)

    @property
    def path(self) -> Path:
        return self.folder / self.artifact.name


class _FolderState(msgspec.Struct, frozen=True):
    """What is known of one folder of the main spool."""

    changed_ns: int
    entries: int
    read_at: float
    is_certain: bool
    """Whether it has been read whole since that change."""


class _Progress(msgspec.Struct):
    """How far a subscriber has come. Losing it costs one reading of everything and no more."""

    cursor: Cursor | None = None
    folders: dict[str, _FolderState] = {}
    unready: list[bytes] = []


class Feed:
    """The way from one version of the main spool to the same version of a subscriber's."""

    def __init__(self, main: Spool, own: Spool) -> None:
        self.main = main
        self.index = SeenIndex(own)
        self.waits: list[float] = []
        """For each file that the last fill had to leave, the seconds until it may be whole."""
        self._file = own.pending / ".place"

    def fill(self, changed: Collection[str], checkpoint: Callable[[], object]) -> bool:
        """Give the subscriber what it lacks, and return whether there was anything.

        `changed` holds paths that a watcher named. `checkpoint` is called between groups.
        """
        self.main.refuse_symlinks(self.main.claims)
        self.index.own.prepare(self.index.seen, self.index.incoming)
        self.index.recover()
        before = self._load()
        progress, news = self._search(before, changed)
        unready: dict[str, float] = {}
        has_given = False
        while news:
            moved = []
            for group in _groups(self._ready(news, unready)):
                checkpoint()
                moved += self.index.give(group)
                has_given = True
            news = self._lacking(self._seek(moved))
        self.waits = [wait for wait in unready.values() if wait != math.inf]
        progress.unready = sorted(map(os.fsencode, unready))
        if progress != before:
            replace_file(self._file, msgspec.json.encode(progress), durable=False)
        return has_given

    def lacking(self) -> list[Waiting]:
        """What a fill would give the subscriber, oldest first. Nothing is changed."""
        return self._search(self._load(), ())[1]

    def _load(self) -> _Progress:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=_Progress)
        except (FileNotFoundError, ValueError):
            return _Progress()

    def _search(
        self, before: _Progress, changed: Collection[str]
    ) -> tuple[_Progress, list[Waiting]]:
        main, now = self.main, time.time()
        folders = {"pending": main.pending, "processed": main.processed, "failed": main.failed}
        # The times and the log come first, so that a change after them shows the next time.
        times = {key: _changed_ns(folder) for key, folder in folders.items()}
        follower = Follower(main.log, before.cursor)
        if not before.folders:
            follower.skip_to_end()
        hints = {*map(os.fsdecode, before.unready), *_logged_names(follower)}
        hints.update(*(names_in(folder, changed) for folder in folders.values()))
        found = self._seek(hints)
        explained = max((seen.status.st_ctime for seen in found), default=0.0) + CLOCK_TICK

        progress = _Progress(follower.cursor)
        stale = {}
        for key, folder in folders.items():
            known = before.folders.get(key)
            if known is None or _must_read(key, known, times[key], explained, now):
                stale[folder] = key
            elif times[key] == known.changed_ns:
                progress.folders[key] = known
            else:
                progress.folders[key] = _FolderState(
                    times[key], known.entries, known.read_at, False
                )

        def read(folder: Path) -> Iterable[str]:
            if (key := stale.get(folder)) is None:
                return ()
            listed = list_names(folder)
            is_certain = is_settled(times[key], now)
            read_at = now if len(listed) > _LONG_FOLDER else 0.0
            progress.folders[key] = _FolderState(times[key], len(listed), read_at, is_certain)
            return filterfalse(self.index.knows, listed) if len(listed) > _SHORT_FOLDER else listed

        return progress, self._lacking(found + look_up(main, read))

    def _seek(self, chosen: Collection[str]) -> list[Sighting]:
        return look_up(self.main, lambda _: chosen) if chosen else []

    def _lacking(self, found: list[Sighting]) -> list[Waiting]:
        # One that was seen twice on its way is taken from where it was seen last.
        latest = {(s.name, s.status.st_size, s.status.st_mtime_ns): s for s in found}
        return sorted(
            Waiting(Artifact.of(seen.name, seen.status), seen.folder, self.main.version)
            for seen in latest.values()
            if not self.index.find(seen)
        )

    def _ready(self, news: list[Waiting], unready: dict[str, float]) -> Iterator[tuple[str, str]]:
        for artifact, folder, _ in news:
            if wait := seconds_to_wait(folder, artifact.name):
                unready[artifact.name] = wait
            else:
                yield artifact.name, f"{folder}/{artifact.name}"


def _must_read(
    key: str, known: _FolderState, changed_ns: int, explained: float, now: float
) -> bool:
    has_changed = changed_ns != known.changed_ns
    if known.entries <= _SHORT_FOLDER:
        # Writing over a pending file leaves the folder's time alone.
        return has_changed or not known.is_certain or key == "pending"
    if has_changed and changed_ns / 1e9 > explained:
        return True
    has_rested = abs(now - known.read_at) > _REST_SECONDS
    return has_rested and (has_changed or not known.is_certain)


def _changed_ns(folder: Path) -> int:
    try:
        return os.stat(folder).st_ctime_ns
    except FileNotFoundError:
        return 0


def _logged_names(follower: Follower) -> Iterator[str]:
    with closing(follower.poll()) as lines:
        for event in filter(None, map(parse_line, lines)):
            name = os.path.basename(str(event.get("path")))
            if name.isprintable() and len(name.encode()) <= 255:
                yield name


def _groups(sources: Iterable[tuple[str, str]]) -> Iterator[dict[str, str]]:
    """Paths by name. Two artifacts with one name cannot share a folder, and so a group."""
    group: dict[str, str] = {}
    for name, path in sources:
        if name in group or len(group) == _GROUP:
            yield group
            group = {}
        group[name] = path
    if group:
        yield group


class SeenIndex:
    """What a subscriber has been given, as a mark for each artifact (SUB-4 to SUB-7).

    A mark is a symlink whose text is the artifact's stamp and the token of the fill that won.
    """

    def __init__(self, own: Spool) -> None:
        self.own = own
        self.seen = own.pending / ".seen"
        self.incoming = own.pending / ".incoming"

    def find(self, seen: Sighting) -> str | None:
        """The subscriber's name for an artifact of the main spool, if it has been given that."""
        return self._marked(seen.name, seen.status) or self._copied(seen)

    def knows(self, name: str) -> bool:
        """Whether the name has a mark, and holds a time so that it is not used twice."""
        mark = f"{self.seen}/{name}"
        return names.has_time(name) and os.access(mark, os.F_OK, follow_symlinks=False)

    def remove(self, local: str) -> None:
        remove(self.seen / local)

    def give(self, sources: Mapping[str, str]) -> list[str]:
        """Put the files, given as paths by name, in pending/. Returns those that had moved on."""
        fill, moved = random_id(), []
        os.mkdir(folder := self.incoming / fill, PRIVATE_FOLDER)
        for name, source in sources.items():
            try:
                link_or_copy(source, folder, name)
            except FileNotFoundError:  # Or another process found the folder empty and removed it.
                moved.append(name)
        self._empty(fill)
        return moved

    def recover(self) -> None:
        """Complete the fills of other processes, whether they are dead or only slow."""
        for entry in list_folder(self.incoming):
            if entry.is_dir(follow_symlinks=False):
                self._empty(entry.name)

    def _empty(self, fill: str) -> None:
        folder = f"{self.incoming}/{fill}"
        listed = list_names(folder)
        try:
            # Else a power cut could keep a mark and lose the link that it stands for.
            sync(folder)
        except FileNotFoundError:
            return
        sync(self.incoming)
        won = {}
        # The shortest first, so that a name is marked before the same with a suffix.
        for name in sorted(listed, key=len):
            if not (status := regular_status(f"{folder}/{name}")):
                continue
            if not names.is_artifact(name):
                if time.time() - status.st_ctime > ABANDONED_SECONDS:
                    remove(f"{folder}/{name}")
            elif local := self._win(name, status, fill):
                won[name] = local
            else:
                remove(f"{folder}/{name}")
        sync(self.seen)
        for name, local in won.items():
            with suppress(FileNotFoundError):
                os.rename(f"{folder}/{name}", f"{self.own.pending}/{local}")
        with suppress(OSError):
            os.rmdir(folder)

    def _win(self, name: str, status: os.stat_result, fill: str) -> str | None:
        """The local name that this fill holds for the artifact, or None if another was first."""
        stamp, shorter = _stamp(status), names.without_suffix(name)
        if shorter != name and not self._read(name) and self._marked(shorter, status):
            return None
        for local in _local_names(name, stamp):
            try:
                os.symlink(f"{stamp}-{fill}", f"{self.seen}/{local}")
            except FileExistsError:
                mark = self._read(local)
                if mark.endswith(f"-{fill}"):
                    return local
                if mark.startswith(f"{stamp}-"):
                    return None
            else:
                return local
        return None

    def _marked(self, name: str, status: os.stat_result) -> str | None:
        stamp = _stamp(status)
        # tar and some file systems cut a file's time to the second.
        start = f"{stamp}-" if status.st_mtime_ns % 10**9 else stamp.removesuffix("000")
        for origin in dict.fromkeys([name, names.without_suffix(name)]):
            for local in _local_names(origin, stamp):
                if self._read(local).startswith(start):
                    return local
        return None

    def _copied(self, seen: Sighting) -> str | None:
        """Its name, if the subscriber holds its bytes: a spool can be copied without the times."""
        if not names.has_time(seen.name):
            return None  # The same bytes may be sent again under such a name.
        for folder in (self.own.pending, self.own.processed, self.own.failed):
            with suppress(OSError):
                # A link tells nothing, because an edit in place changes both.
                if not os.path.samestat(os.lstat(own := f"{folder}/{seen.name}"), seen.status):
                    ours, theirs = (read_regular(p, MAX_DOCUMENT_BYTES) for p in (own, seen.path))
                    return seen.name if ours == theirs else None
        return None

    def _read(self, local: str) -> str:
        try:
            return os.readlink(f"{self.seen}/{local}")
        except FileNotFoundError:
            return ""


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}-{status.st_mtime_ns // 1_000_000}"


def _local_names(name: str, stamp: str) -> Iterator[str]:
    yield name
    yield names.with_suffix(name, names.short_hash(stamp.encode()))


def backlog(spool: Spool, subscriber: str | None = None) -> list[Waiting]:
    """What waits for the consumers of pending/, or for a subscriber, even a new one.

    It covers every version, oldest first, and changes nothing.
    """
    own = spool if subscriber is None else spool.for_subscriber(subscriber)
    found = []
    for version in sorted({*spool.versions(), *own.versions()}):
        each = own.for_version(version)
        found += [Waiting(one, each.pending, version) for one in each.artifacts(each.pending)]
        if subscriber is not None:
            found += Feed(spool.for_version(version), each).lacking()
    return sorted(found)
