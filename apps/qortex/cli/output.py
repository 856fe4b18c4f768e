"""Printing. Results go to stdout and messages to stderr, and no control sequence passes raw."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TextIO, TypeVar

import msgspec

from qortex._system.text import printable, printable_lines

T = TypeVar("T")

_PROGRESS_DELAY = 0.3
_PROGRESS_INTERVAL = 0.1


class Advance(Protocol):
    def __call__(self, *_: Any) -> None: ...


def say(text: object) -> None:
    _write(sys.stdout, printable_lines(str(text)))


def warn(text: str) -> None:
    sys.stdout.flush()
    _write(sys.stderr, ("\r\x1b[K" if sys.stderr.isatty() else "") + printable_lines(text))


def say_json(value: Any) -> None:
    import json

    say(json.dumps(msgspec.to_builtins(value, enc_hook=str), indent=2))


def say_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Advance]:
    """A function to call for each item. On a terminal it keeps a count once the job runs long."""
    done, shown = 0, False
    due = time.monotonic() + _PROGRESS_DELAY if sys.stderr.isatty() else float("inf")

    def advance(*_: Any) -> None:
        nonlocal done, due, shown
        done += 1
        if time.monotonic() >= due:
            due, shown = time.monotonic() + _PROGRESS_INTERVAL, True
            of_total = f" of {total:,}" if total else ""
            print(f"\r\x1b[K{label}: {done:,}{of_total}\r", end="", file=sys.stderr, flush=True)

    try:
        yield advance
    finally:
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def counted(items: Iterable[T], advance: Advance) -> Iterator[T]:
    for item in items:
        yield item
        advance()


def _write(stream: TextIO, text: str) -> None:
    stream.write(text.encode(stream.encoding, "backslashreplace").decode(stream.encoding) + "\n")
