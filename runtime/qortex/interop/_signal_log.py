"""A signal log: appending to it, reading it and following it (PROTOCOL.md, section LOG)."""

import codecs
import errno
import json
import os
import re
import time
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from threading import Event
from typing import Any, BinaryIO

import msgspec

from qortex._codec.limits import TOO_DEEP, is_too_deep
from qortex._system.clock import as_utc
from qortex._system.files import (
    PRIVATE_FILE,
    list_folder,
    make_folder,
    replace_file,
    sync,
    sync_open,
)
from qortex._system.stamps import CLOCK_TICK
from qortex._system.text import printable
from qortex._system.watching import Watcher
from qortex.interop._errors import ConfigError, InvalidDocument
from qortex.interop._limits import LINE_TOO_LARGE, MAX_LINE_BYTES

Signal = dict[str, Any]

UNREADABLE = (ValueError, RecursionError)
_decode = msgspec.json.Decoder(dict[str, Any]).decode

_BLOCK = 2**18

_SAMPLE = 1024


def encode_line(event: Signal) -> bytes:
    # ASCII, because qortex 0.8.1 splits lines at U+2028.
    line = json.dumps(event).encode()
    if len(line) > MAX_LINE_BYTES:
        raise InvalidDocument([LINE_TOO_LARGE])
    return line + b"\n"


def parse_line(line: bytes) -> Signal | None:
    """The event on a line, or None if the line is blank or damaged."""
    if len(line) > MAX_LINE_BYTES:
        return None
    try:
        event = _decode(line.removeprefix(codecs.BOM_UTF8))
    except UNREADABLE:
        return None
    if (line.rfind(b"{") or b"[" in line) and is_too_deep(event):
        return None
    if "event" not in event:
        event = from_buildlog(event)
    return event if isinstance(event.get("event"), str) else None


def from_buildlog(line: Signal) -> Signal:
    """A line in the form that buildlog writes to the seed log, as the event that it is."""
    if "event" in line or "timestamp" not in line:
        return line
    renamed = {"type": "event", "timestamp": "ts", "file": "path"}
    return {renamed.get(key, key): value for key, value in ({"source": "buildlog"} | line).items()}


def is_blank(line: bytes) -> bool:
    return not line.removeprefix(codecs.BOM_UTF8).strip(b" \t\r")


def is_damaged(line: bytes) -> bool:
    return parse_line(line) is None and not is_blank(line)


def may_be_unfinished(tail: bytes) -> bool:
    """Whether a last line that has no newline could still grow into an event."""
    text = tail.strip(b"\0 \t\r")
    return not (b"\0" in text or b"}\r{" in text or parse_line(tail))


def why_damaged(line: bytes) -> str:
    """What is wrong with a line that is neither an event nor blank."""
    if b'{\0"\0' in line:
        return "saved as UTF-16, where a log must be UTF-8"
    if b"\0" in line:
        return "holds NUL bytes, which a crash or a truncation can leave"
    if b"}\r{" in line:
        return "holds several events with CR between them, where a log needs LF"
    if len(line) > MAX_LINE_BYTES:
        return LINE_TOO_LARGE.message
    try:
        value = json.loads(line.decode("utf-8-sig"))
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeDecodeError:
        return "not UTF-8"
    except UnicodeEncodeError:
        return "holds half of a character (a lone surrogate)"
    except RecursionError:
        return TOO_DEEP.message
    except ValueError:
        return "cut short, or not JSON"
    if is_too_deep(value):
        return TOO_DEEP.message
    return 'not an object with text in "event"'


@contextmanager
def appending(log: Path) -> Iterator["Appender"]:
    """Open the log. What was appended is durable once the block ends."""
    make_folder(log.parent)
    descriptor = os.open(log, os.O_RDWR | os.O_APPEND | os.O_CREAT, PRIVATE_FILE)
    try:
        if not os.fstat(descriptor).st_size:
            sync(log.parent)  # A new log's name must outlast a power cut, as its events do.
        appender = Appender(descriptor, log)
        yield appender
        if appender.has_written:
            sync_open(descriptor)
    finally:
        os.close(descriptor)


class Appender:
    """An open log, to which other processes append as well."""

    def __init__(self, descriptor: int, log: Path) -> None:
        self.descriptor = descriptor
        self.log = log
        self.has_written = False

    def append(self, lines: bytes) -> None:
        """Add one or more whole lines."""
        self._write(b"\n" + lines if self._is_torn() else lines)
        # A writer that was killed since that look may have left a torn line, which ours has joined.
        while self._byte_before(lines) not in (b"", b"\n"):
            lines = lines[: lines.index(b"\n") + 1]
            self._write(lines)

    def _byte_before(self, written: bytes) -> bytes:
        start = os.lseek(self.descriptor, 0, os.SEEK_CUR) - len(written)
        return os.pread(self.descriptor, 1, start - 1) if start > 0 else b""

    def _write(self, lines: bytes) -> None:
        try:
            # One write: a second could land after another process's line.
            if os.write(self.descriptor, lines) < len(lines):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError as error:
            error.filename = str(self.log)
            raise
        self.has_written = True

    def _is_torn(self) -> bool:
        size, earlier = os.fstat(self.descriptor).st_size, None
        while size and os.pread(self.descriptor, 1, size - 1) != b"\n":
            if size == earlier:
                return True
            # Another process's write shows page by page. A tail is torn only if it stays so.
            time.sleep(0.02)
            size, earlier = os.fstat(self.descriptor).st_size, size
        return False


class _Head(msgspec.Struct, gc=False):
    """Enough of a line to rule it out, at a fraction of the cost of all of it."""

    event: str
    ts: datetime


def _log_warning(text: str) -> None:
    import logging  # Slow to import, and most logs have no damage.

    logging.getLogger("qortex.interop").warning("%s", text)


def lines_of(log: Path) -> Iterator[bytes]:
    if log.exists():
        with log.open("rb") as file:
            for lines, _ in line_blocks(file, with_tail=True):
                yield from lines


def tail_of(log: Path) -> bytes:
    """What follows the log's last newline."""
    return next(_lines_backwards(log, None), b"")


def line_blocks(file: BinaryIO, *, with_tail: bool) -> Iterator[tuple[list[bytes], int]]:
    """The whole lines from the file's position on, a block at a time, with the offset after each.

    An overlong line is cut to just over the limit. With `with_tail`, a last line that lacks its
    newline counts as whole, unless its writer may still be at work on it.
    """
    tail = b""
    while block := file.read(_BLOCK):
        *lines, rest = block.split(b"\n")
        if lines:
            lines[0], tail = tail + lines[0], b""
            yield lines, file.tell() - len(rest)
        tail = (tail + rest)[: MAX_LINE_BYTES + 1]
    if with_tail and not may_be_unfinished(tail):
        yield [tail], file.tell()


def _lines_backwards(log: Path, end: int | None) -> Iterator[bytes]:
    if not log.exists():
        return
    with log.open("rb") as file:
        end, head = file.seek(0, os.SEEK_END) if end is None else end, b""
        while end:
            start = file.seek(max(0, end - _BLOCK))
            head, *lines = (file.read(end - start) + head).split(b"\n")
            yield from reversed(lines)
            end, head = start, head[: MAX_LINE_BYTES + 1]
        yield head


def _without_repeats(events: Iterable[Signal]) -> Iterator[Signal]:
    """Drop each event that recovery logged a second time."""
    seen = set()
    for event in events:
        if "id" in event:
            identity = f"{event['id']} {event['event']} {event.get('ts')} {event.get('path')}"
            if identity in seen:
                continue
            seen.add(identity)
        yield event


class Cursor(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A place in a log. It knows its file by content, as inodes are reused and logs are copied."""

    offset: int
    checksum: int
    """Of the first bytes of the file and the last ones before `offset`."""
    modified: float
    """When the file had last changed. Files that changed later hold later events."""

    @classmethod
    def at(cls, file: BinaryIO, offset: int) -> "Cursor":
        descriptor, length = file.fileno(), min(offset, _SAMPLE)
        sample = os.pread(descriptor, length, 0) + os.pread(descriptor, length, offset - length)
        return cls(offset, zlib.crc32(sample), os.fstat(descriptor).st_mtime)

    def is_in(self, file: BinaryIO) -> bool:
        return self.offset > 0 and Cursor.at(file, self.offset).checksum == self.checksum


class Follower:
    """A reader that gives each line once. `cursor` is the place after the last one dealt with."""

    def __init__(self, log: Path, cursor: Cursor | None = None) -> None:
        self.log = log
        self.cursor = cursor

    def skip_to_end(self) -> int:
        """Pass every whole line that the log holds now, and return the offset after them."""
        if self.log.exists():
            with self.log.open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - 2 * MAX_LINE_BYTES))
                for _, end in line_blocks(file, with_tail=False):
                    self.cursor = Cursor.at(file, end)
        return self.cursor.offset if self.cursor else 0

    def poll(self) -> Generator[bytes, None, None]:
        """The lines that are new. The cursor passes a line when the next one is asked for."""
        with ExitStack() as stack:
            for file, start, is_rotated in self._unread(stack):
                file.seek(start)
                for lines, end in line_blocks(file, with_tail=is_rotated):
                    # Taken now: while the lines are handled, the file may be truncated.
                    after, done = Cursor.at(file, end), 0
                    try:
                        for line in lines:
                            yield line
                            done += 1
                    finally:
                        if done == len(lines):
                            self.cursor = after
                        elif done and after.is_in(file):
                            rest = sum(len(line) + 1 for line in lines[done:])
                            self.cursor = Cursor.at(file, end - rest)
                    if not after.is_in(file):
                        return

    def _unread(self, stack: ExitStack) -> Iterator[tuple[BinaryIO, int, bool]]:
        """Each file that holds new lines, with the offset to start at and whether it is rotated."""

        def opened(paths: list[Path]) -> list[BinaryIO]:
            files: list[BinaryIO] = []
            for path in paths:
                try:
                    files.append(stack.enter_context(path.open("rb", buffering=0)))
                except FileNotFoundError:
                    continue
            return files

        cursor, live = self.cursor, opened([self.log])
        if cursor is None:
            # File times come from a coarser clock than time().
            self.cursor = Cursor(0, 0, time.time() - CLOCK_TICK)
        elif live and cursor.is_in(live[0]):
            yield live[0], cursor.offset, False
            return
        else:
            # If the log was rotated since it was opened, it is among these under a new name.
            rotated = [
                file
                for file in opened(rotated_files(self.log))
                if not (live and os.path.sameopenfile(file.fileno(), live[0].fileno()))
            ]
            homes = [index for index, file in enumerate(rotated) if cursor.is_in(file)]
            if homes:
                yield rotated[homes[0]], cursor.offset, True
                later = rotated[homes[0] + 1 :]
            else:
                later = [f for f in rotated if os.fstat(f.fileno()).st_mtime > cursor.modified]
            yield from ((file, 0, True) for file in later)
        yield from ((file, 0, False) for file in live)


def rotated_files(log: Path) -> list[Path]:
    """A log's earlier files, such as signal.jsonl.1 and signal-20260205.jsonl, oldest first."""
    stem, extension = map(re.escape, (log.stem, log.suffix))
    mark = "[._-]([0-9][0-9T_.-]*|old|bak)"
    pattern = re.compile(f"{stem}(?:{extension}{mark}|{mark}{extension})")
    found = []
    for entry in list_folder(log.parent):
        if (match := pattern.fullmatch(entry.name)) and entry.is_file():
            number = match[match.lastindex or 0]
            age = int(number) if number.isdigit() and len(number) < 6 else 0
            found.append((entry.stat().st_mtime, -age, Path(entry)))
    return [path for _, _, path in sorted(found)]


def _load_cursor(cursor_file: Path) -> Cursor | None:
    raw = cursor_file.read_bytes() if cursor_file.exists() else b""
    try:
        cursor = msgspec.json.decode(raw, type=Cursor) if raw.strip() else None
        if cursor is None or 0 <= cursor.offset < 2**62:
            return cursor
    except ValueError:
        pass
    raise ConfigError(f"{cursor_file} is not a cursor file; name a new file to start afresh")


class LogReader:
    """A reader of one signal log, which gives each event as a mapping.

    It chooses the events later than `since` whose type is in `event_types`. Damaged lines are
    skipped and counted in `damaged`, and `warn` is told how many there were and why.
    """

    def __init__(
        self,
        log: Path,
        *,
        since: datetime | None = None,
        event_types: Collection[str] | None = None,
        cursor: Cursor | None = None,
        warn: Callable[[str], object] = _log_warning,
    ) -> None:
        self.log = log
        self.damaged = 0
        self._since = as_utc(since) if since else None
        self._types = {event_types} if isinstance(event_types, str) else set(event_types or ())
        self._follower = Follower(log, cursor)
        self._warn = warn
        self._unreported = Counter[str]()

    @property
    def cursor(self) -> Cursor | None:
        """The place after the last event that `poll` or `follow` has given."""
        return self._follower.cursor

    def read(self) -> Iterator[Signal]:
        """Every event that the log holds now, oldest first."""
        yield from _without_repeats(self._select(lines_of(self.log)))
        self._report()

    def last(self, count: int, *, move_cursor: bool = False) -> list[Signal]:
        """The last `count` events. With `move_cursor`, `poll` and `follow` go on after them."""
        lines = _lines_backwards(self.log, self._follower.skip_to_end() if move_cursor else None)
        tail = [line for line in islice(lines, 1) if not may_be_unfinished(line)]
        newest_first = _without_repeats(self._select(chain(tail, lines)))
        events = [event for _, event in zip(range(count), newest_first, strict=False)]
        self._report()
        return events[::-1]

    def poll(self) -> Iterator[Signal]:
        """The events after the cursor, which passes each one when the next is asked for."""
        with closing(self._follower.poll()) as lines:
            yield from self._select(lines)
        self._report()

    def follow(
        self,
        cursor_file: Path | None = None,
        *,
        wait: bool = True,
        stop: Event | None = None,
        before_saving: Callable[[], object] = lambda: None,
    ) -> Generator[Signal, None, None]:
        """As `poll`, but with `wait` it goes on until `stop` is set.

        The cursor is kept in `cursor_file`. `before_saving` is called each time before that.
        """
        log, follower = self.log, self._follower
        saved = _load_cursor(cursor_file) if cursor_file else None
        follower.cursor = saved or follower.cursor

        def save() -> None:
            nonlocal saved
            if cursor_file and follower.cursor != saved:
                before_saving()
                saved = follower.cursor
                # Not synced: a cursor that a power cut sets back repeats events but misses none.
                replace_file(cursor_file, msgspec.json.encode(saved) + b"\n", durable=False)

        def saving(lines: Iterator[bytes]) -> Iterator[bytes]:
            for line in lines:
                save()
                yield line

        with ExitStack() as stack:
            stack.callback(self._report)
            stack.callback(save)
            watcher = stack.enter_context(Watcher(log.parent, files=[log])) if wait else None
            # No cursor passes a line without a newline, so this damage would never be met below.
            if is_damaged(tail := tail_of(log)) and not may_be_unfinished(tail):
                self._skip(tail)
            while True:
                before = follower.cursor
                with closing(follower.poll()) as lines:
                    yield from self._select(saving(lines) if cursor_file else lines)
                save()
                self._report()
                if stop and stop.is_set():
                    return
                if follower.cursor == before:
                    if watcher is None:
                        return
                    watcher.wait(stop=stop)

    def _select(self, lines: Iterable[bytes]) -> Iterator[Signal]:
        is_choosy = self._since or self._types
        for line in self._shortlist(lines) if is_choosy else lines:
            if (event := parse_line(line)) is None:
                self._skip(line)
            elif not is_choosy or self._passes(event):
                yield event

    def _shortlist(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        decode, since, types = msgspec.json.Decoder(_Head).decode, self._since, self._types
        for line in lines:
            try:
                head = decode(line)
                if (since and head.ts <= since) or (types and head.event not in types):
                    continue
            except (*UNREADABLE, TypeError):
                pass
            yield line

    def _passes(self, event: Signal) -> bool:
        if self._types and event["event"] not in self._types:
            return False
        try:
            return not self._since or as_utc(datetime.fromisoformat(event["ts"])) > self._since
        except (KeyError, TypeError, ValueError, OverflowError):
            return True  # An event of unknown age must not be missed.

    def _skip(self, line: bytes) -> None:
        if not is_blank(line):
            self.damaged += 1
            self._unreported[why_damaged(line)] += 1

    def _report(self) -> None:
        """Say how many lines were skipped since the last report, and why."""
        if total := self._unreported.total():
            causes = "; ".join(f"{cause} ({n:,})" for cause, n in self._unreported.most_common())
            lines = "line" if total == 1 else "lines"
            self._unreported.clear()
            self._warn(printable(f"{self.log}: skipped {total:,} damaged {lines}: {causes}"))
