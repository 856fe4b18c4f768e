"""Appends to and reads a signal log (PROTOCOL.md, section LOG)."""

import codecs
import errno
import json
import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from qortex.interop import limits
from qortex.interop.errors import InvalidDocument
from qortex.interop.system import PRIVATE_FILE, as_utc, make_folder

Signal = dict[str, Any]

_BLOCK = 2**18
_UNREADABLE = (ValueError, RecursionError)
_decode = msgspec.json.Decoder(dict[str, Any]).decode


class _Head(msgspec.Struct, gc=False):
    """Enough of a line to rule it out, at a fraction of the cost of all of it."""

    event: str
    ts: datetime


class Filter:
    """Chooses the events later than `since` whose type is in `event_types`."""

    def __init__(
        self, since: datetime | None = None, event_types: Collection[str] | None = None
    ) -> None:
        self.since = as_utc(since) if since else None
        self.types = {event_types} if isinstance(event_types, str) else set(event_types or ())

    def select(self, lines: Iterable[bytes]) -> Iterator[Signal]:
        if self.since or self.types:
            lines = self._shortlist(lines)
        return (event for event in map(parse_line, lines) if event and self.passes(event))

    def passes(self, event: Signal) -> bool:
        if self.types and event["event"] not in self.types:
            return False
        try:
            return not self.since or as_utc(datetime.fromisoformat(event["ts"])) > self.since
        except (KeyError, TypeError, ValueError, OverflowError):
            return True  # An event of unknown age must not be missed.

    def _shortlist(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        decode, since, types = msgspec.json.Decoder(_Head).decode, self.since, self.types
        for line in lines:
            try:
                head = decode(line)
                if (since and head.ts <= since) or (types and head.event not in types):
                    continue
            except (*_UNREADABLE, TypeError):
                pass
            yield line


def encode_line(event: Signal) -> bytes:
    # ASCII, because qortex 0.8.1 splits lines at U+2028.
    line = json.dumps(event).encode()
    if len(line) > limits.MAX_LINE_BYTES:
        raise InvalidDocument([limits.LINE_TOO_LARGE])
    return line + b"\n"


def parse_line(line: bytes) -> Signal | None:
    """The event on a line, or None if the line is blank or damaged."""
    if len(line) > limits.MAX_LINE_BYTES:
        return None
    try:
        event = _decode(line.removeprefix(codecs.BOM_UTF8))
    except _UNREADABLE:
        return None
    if (line.rfind(b"{") or b"[" in line) and limits.is_too_deep(event):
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


@contextmanager
def appending(log: Path) -> Iterator["Appender"]:
    """Open the log. What was appended is durable once the block ends."""
    make_folder(log.parent)
    descriptor = os.open(log, os.O_RDWR | os.O_APPEND | os.O_CREAT, PRIVATE_FILE)
    try:
        appender = Appender(descriptor, log)
        yield appender
        if appender.has_written:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Appender:
    def __init__(self, descriptor: int, log: Path) -> None:
        self.descriptor = descriptor
        self.log = log
        self.has_written = False

    def append(self, line: bytes) -> None:
        if self._is_torn():
            line = b"\n" + line
        try:
            # One write: a second could land after another process's line.
            if os.write(self.descriptor, line) < len(line):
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


def line_blocks(file: BinaryIO, *, with_tail: bool) -> Iterator[tuple[list[bytes], int]]:
    """The whole lines from the file's position on, a block at a time, with the offset after each.

    An overlong line is cut to just over the limit. With `with_tail`, a last line that lacks only
    its newline counts as whole.
    """
    tail = b""
    while block := file.read(_BLOCK):
        *lines, rest = block.split(b"\n")
        if lines:
            lines[0], tail = tail + lines[0], b""
            yield lines, file.tell() - len(rest)
        tail = (tail + rest)[: limits.MAX_LINE_BYTES + 1]
    if with_tail and parse_line(tail):
        yield [tail], file.tell()


def lines_of(log: Path) -> Iterator[bytes]:
    if log.exists():
        with log.open("rb") as file:
            for lines, _ in line_blocks(file, with_tail=True):
                yield from lines


def read_events(log: Path, chosen: Filter) -> Iterator[Signal]:
    """The chosen events, oldest first."""
    return _without_repeats(chosen.select(lines_of(log)))


def read_last_events(log: Path, count: int, chosen: Filter, end: int | None = None) -> list[Signal]:
    """The last `count` chosen events before the offset `end`, reading no more than it must."""
    newest_first = _without_repeats(chosen.select(_lines_backwards(log, end)))
    return [event for _, event in zip(range(count), newest_first, strict=False)][::-1]


def is_damaged(line: bytes) -> bool:
    return parse_line(line) is None and bool(line.strip())


def _lines_backwards(log: Path, end: int | None) -> Iterator[bytes]:
    if not log.exists():
        return
    with log.open("rb") as file:
        end, head = file.seek(0, os.SEEK_END) if end is None else end, b""
        while end:
            start = file.seek(max(0, end - _BLOCK))
            head, *lines = (file.read(end - start) + head).split(b"\n")
            yield from reversed(lines)
            end, head = start, head[: limits.MAX_LINE_BYTES + 1]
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
