"""Handlers that pass a document to another program, through a pipe or by running it."""

import array
import fcntl
import json
import os
import select
import signal
import stat
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from qortex.interop import Document, InteropError, LeavePending
from qortex.interop.spool import LONGEST_SIDECAR
from qortex.interop.system import printable_lines

_READER_PATIENCE = 0.5
_GRACE_SECONDS = 5.0


def json_line(data: Any) -> bytes:
    """ASCII, so that it is safe on a terminal and no reader finds a second line in it."""
    return json.dumps(data).encode() + b"\n"


class LineWriter:
    """Writes lines to a descriptor, and raises `LeavePending` for one that does not arrive.

    With `confirm`, a line has arrived once a pipe's reader has taken it or a file is synced.
    """

    def __init__(self, descriptor: int, *, confirm: bool = True) -> None:
        self.descriptor = descriptor
        self.confirm = confirm

    def __call__(self, delivery: Document[Any]) -> None:
        self.write(json_line(delivery.data))

    def write(self, line: bytes) -> None:
        try:
            mode = os.fstat(self.descriptor).st_mode if self.confirm else 0
            reader_keeps_up = stat.S_ISFIFO(mode) and not self._unread()
            rest = memoryview(line)
            while rest:
                select.select([], [self.descriptor], [])
                with suppress(BlockingIOError):
                    rest = rest[os.write(self.descriptor, rest) :]
            if reader_keeps_up:
                self._await_reader()
            elif stat.S_ISREG(mode):
                os.fsync(self.descriptor)
        except OSError as error:
            raise LeavePending(f"cannot write the output: {error.strerror}") from error

    def _await_reader(self) -> None:
        # A pipe accepts lines that its reader, such as `head`, is about to leave unread.
        poller = select.poll()
        poller.register(self.descriptor, 0)
        started = time.monotonic()
        while self._unread() and (waited := time.monotonic() - started) < _READER_PATIENCE:
            if poller.poll(0) and self._unread():
                raise BrokenPipeError(0, "the reader closed the pipe")
            time.sleep(waited / 4)

    def _unread(self) -> int:
        count = array.array("i", [0])
        fcntl.ioctl(self.descriptor, termios.FIONREAD, count)
        return count[0]


class Program:
    """Runs a command, never through a shell, with the document as a JSON line on its stdin."""

    def __init__(self, command: Sequence[str]) -> None:
        self.command = command

    def __call__(self, delivery: Document[Any]) -> None:
        facts = {"QORTEX_ARTIFACT": delivery.name, "QORTEX_CONTRACT": delivery.contract.name}
        try:
            status, complaint = self._run(json_line(delivery.data), facts)
        except OSError as error:
            raise LeavePending(f"cannot run {self.command[0]}: {error.strerror}") from error
        if status == -signal.SIGPIPE:
            raise LeavePending(f"the output of {self.command[0]} was closed")
        if status:
            how = f"exited with {status}" if status > 0 else f"was killed by signal {-status}"
            raise InteropError(f"{self.command[0]} {how}: {complaint}".strip().removesuffix(":"))
        if complaint:
            print(printable_lines(complaint.rstrip()), file=sys.stderr)

    def _run(self, line: bytes, facts: dict[str, str]) -> tuple[int, str]:
        # A file and not a pipe, so that endless output on stderr takes no memory.
        with tempfile.TemporaryFile() as stderr:
            environment = os.environ | facts
            child = subprocess.Popen(
                self.command, stdin=subprocess.PIPE, stderr=stderr, env=environment
            )
            try:
                child.communicate(line)
            except BaseException:
                child.terminate()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_GRACE_SECONDS)
                child.kill()
                raise
            stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - LONGEST_SIDECAR))
            return child.returncode, stderr.read().decode(errors="replace")
