"""Runs a program for each artifact, and turns the way that it ends into an outcome."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, Self

from qortex.cli import descendants
from qortex.cli.output import warn
from qortex.cli.pipes import has_lost_its_reader, json_line
from qortex.interop import Document, InteropError, LeavePending, StopConsuming

# "Try again later", and a shell's "cannot execute" and "not found". None is the artifact's fault.
_LATER = (os.EX_TEMPFAIL, 126, 127)
_STDOUT = 1
_LONGEST_COMPLAINT = 2**15


class Program:
    """Runs a command, never through a shell, with the document as a JSON line on its stdin.

    If the `with` block is interrupted, or this process is killed, everything that the command
    started is ended. If the block finishes, what the command left in the background carries on.
    """

    def __init__(self, command: Sequence[str], timeout: float | None = None) -> None:
        self.command = command
        self.timeout = timeout
        self._guard: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._guard:
            if kind is None or issubclass(kind, Exception):
                self._guard.kill()
            self._guard.communicate()

    def __call__(self, delivery: Document[Any]) -> None:
        name = self.command[0]
        facts = {"QORTEX_ARTIFACT": delivery.name, "QORTEX_CONTRACT": delivery.contract.name}
        try:
            # A file and not a pipe, so that endless output on stderr takes no memory.
            with tempfile.TemporaryFile() as stderr:
                status = self._run(json_line(delivery.data), os.environ | facts, stderr)
                stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - _LONGEST_COMPLAINT))
                complaint = stderr.read().decode(errors="replace").rstrip()
        except OSError as error:
            raise LeavePending(f"cannot run {name}: {error.strerror}") from error
        if status == 0:
            if complaint:
                warn(complaint)
            return
        if has_lost_its_reader(_STDOUT):
            raise StopConsuming(f"the output of {name} was closed")
        cause = ": ".join(filter(None, [f"{name} {self._describe(status)}", complaint]))
        raise (LeavePending if status in (*_LATER, -signal.SIGPIPE) else InteropError)(cause)

    def _describe(self, status: int | None) -> str:
        if status is None:
            return f"timed out after {self.timeout:g} s"
        return f"exited with {status}" if status > 0 else f"was killed by signal {-status}"

    def _run(self, line: bytes, environment: dict[str, str], stderr: IO[bytes]) -> int | None:
        """The exit status, or None if the time ran out."""
        guard = self._guard = self._guard or _start_guard()
        assert guard.stdin
        with subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stderr=stderr,
            env=environment,
            start_new_session=True,
        ) as child:
            try:
                with suppress(BrokenPipeError):
                    guard.stdin.write(b"%d\n" % child.pid)
                child.communicate(line, self.timeout)
            except BaseException as error:
                try:
                    # Before the artifact is given up, so that two never work on it at once.
                    descendants.end([child.pid])
                finally:
                    child.kill()  # A second signal cuts the grace short.
                if isinstance(error, subprocess.TimeoutExpired):
                    return None
                raise
        return child.returncode


def _start_guard() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", "-S", descendants.__file__],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
