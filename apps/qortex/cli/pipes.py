"""Writes lines to stdout, and knows when each has arrived."""

import array
import json
import os
import select
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from qortex._system.files import sync_open
from qortex.interop import StopConsuming

_LONGEST_NAP = 0.05


def json_line(data: Any) -> bytes:
    """ASCII, so that it is safe on a terminal and no reader finds a second line in it."""
    return json.dumps(data).encode() + b"\n"


def has_lost_its_reader(descriptor: int) -> bool:
    return bool(_conditions(descriptor) & (select.POLLERR | select.POLLHUP))


class LineWriter:
    """Writes lines to a descriptor, and raises `StopConsuming` for one that does not arrive.

    With `confirm`, `write` waits until the reader of a pipe or a socket has taken the whole line,
    however long that takes, and `sync` makes a file durable.
    """

    def __init__(self, descriptor: int, *, confirm: bool = True) -> None:
        self.descriptor = descriptor
        self.mode = os.fstat(descriptor).st_mode if confirm else 0
        self.is_file = stat.S_ISREG(self.mode)
        if self.is_file and _ends_in_mid_line(descriptor):
            # An earlier run was killed or filled the disk. Its stump would spoil our first line.
            self.write(b"\n")

    def write(self, line: bytes) -> None:
        with _output_errors():
            rest = memoryview(line)
            while rest:
                try:
                    rest = rest[os.write(self.descriptor, rest) :]
                except BlockingIOError:
                    select.select([], [self.descriptor], [])
            if stat.S_ISFIFO(self.mode) or stat.S_ISSOCK(self.mode):
                self._await_reader()

    def sync(self) -> None:
        if self.is_file:
            with _output_errors():
                sync_open(self.descriptor)

    def _await_reader(self) -> None:
        # A pipe accepts lines that its reader, such as `head`, is about to leave unread.
        started = time.monotonic()
        while self._unread() and not has_lost_its_reader(self.descriptor):
            time.sleep(min((time.monotonic() - started) / 4, _LONGEST_NAP))
        if self._was_dropped():
            raise BrokenPipeError

    def _was_dropped(self) -> bool:
        if sys.platform == "darwin":
            # A closed pipe counts as empty there, so its last line may or may not have been read.
            return has_lost_its_reader(self.descriptor)
        if stat.S_ISSOCK(self.mode):
            # A closed socket is empty too, but has an error if its reader left something unread.
            return bool(self._unread() or _conditions(self.descriptor) & select.POLLERR)
        return bool(self._unread())

    def _unread(self) -> int:
        if sys.platform == "darwin":
            # FIONREAD is always 0 at the writing end there, where fstat gives the reader's count.
            return os.fstat(self.descriptor).st_size if stat.S_ISFIFO(self.mode) else 0
        # Windows has neither, and imports this module to print the help.
        import fcntl
        import termios

        count = array.array("i", [0])
        request = termios.FIONREAD if stat.S_ISFIFO(self.mode) else termios.TIOCOUTQ
        fcntl.ioctl(self.descriptor, request, count)
        return count[0]


@contextmanager
def _output_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_closed = isinstance(error, BrokenPipeError)
        cause = "the reader closed the pipe" if is_closed else error.strerror
        raise StopConsuming(f"cannot write the output: {cause}") from error


def _ends_in_mid_line(descriptor: int) -> bool:
    """False where the system cannot read a file that was opened for writing, as on macOS."""
    with suppress(OSError), open(f"/dev/fd/{descriptor}", "rb") as file:
        return os.pread(file.fileno(), 1, os.fstat(descriptor).st_size - 1) != b"\n"
    return False


def _conditions(descriptor: int) -> int:
    poller = select.poll()
    # macOS reports nothing, not even a hang-up, unless some event is asked for.
    poller.register(descriptor, select.POLLOUT)
    return sum(conditions for _, conditions in poller.poll(0))
