"""The runner's end of the adapter protocol: one process, spoken to in JSON lines."""

import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple, Self

from qortex._system.text import shorten
from qortex.conformance import oracle
from qortex.conformance.cases import ADAPTER_SCHEMA
from qortex.interop import InteropError

Message = dict[str, Any]

_BLOCK = 2**16
_LONGEST_REPLY = 64 * 2**20


class AdapterError(InteropError):
    """The implementation crashed, hung or answered outside the protocol. That is no verdict."""


class _Process(NamedTuple):
    popen: subprocess.Popen[bytes]
    stdin: IO[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]


class Adapter:
    """Starts its process on the first request, and again after it was killed."""

    def __init__(
        self, command: Sequence[str], timeout: float, variables: Mapping[str, str] | None = None
    ) -> None:
        self.command = command
        self.timeout = timeout
        self.variables = variables or {}
        self.awaited: str | None = None
        """The operation whose reply has not been received yet."""
        self._process: _Process | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def ask(self, request: Message) -> Message:
        self.send(request)
        return self.receive()

    def send(self, request: Message) -> None:
        stdin = self._running().stdin
        self.awaited = request["op"]
        rest = memoryview(json.dumps(request).encode() + b"\n")
        # If it has exited, `receive` tells how.
        with suppress(BrokenPipeError):
            while rest:
                if not select.select([], [stdin], [], self.timeout)[1]:
                    raise self._error(f"did not read its {self.awaited} in {self.timeout:g} s")
                rest = rest[stdin.write(rest) or 0 :]

    def has_replied(self, within: float = 0) -> bool:
        """Whether a reply has begun, or the process has ended."""
        return bool(select.select([self._running().stdout], [], [], max(0, within))[0])

    def receive(self) -> Message:
        line, definition = self._read_line(), f"{self.awaited}_reply"
        try:
            reply: Message = json.loads(line)
        except (ValueError, RecursionError):
            reply = {}
        if not oracle.for_definition(ADAPTER_SCHEMA, definition).is_valid(reply):
            shown = shorten(line.decode(errors="replace").strip(), 200)
            raise self._error(
                f"answered {shown!r}, which is not one {definition} in {ADAPTER_SCHEMA.name}"
            )
        self.awaited = None
        return reply

    def kill(self) -> None:
        if process := self._process:
            kill_group(process.popen)
            # A wrapper's child can outlive it by a system call. The pipe ends when it has gone.
            while self.has_replied(within=1) and process.stdout.read(_BLOCK):
                pass
            for stream in (process.stdin, process.stdout, process.stderr):
                stream.close()
        self._process = self.awaited = None

    def _running(self) -> _Process:
        if self._process is None:
            stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the process)
            popen = start(
                self.command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env={**os.environ, **self.variables},
                # Under a strict umask, files would be private whatever the implementation asks.
                umask=0o022,
            )
            assert popen.stdin is not None
            assert popen.stdout is not None
            os.set_blocking(popen.stdin.fileno(), False)
            self._process = _Process(popen, popen.stdin, popen.stdout, stderr)
        return self._process

    def _read_line(self) -> bytes:
        process = self._running()
        line, deadline = bytearray(), time.monotonic() + self.timeout
        while len(line) < _LONGEST_REPLY:
            if not self.has_replied(within=deadline - time.monotonic()):
                hint = "does it end each reply with a newline, and flush?"
                raise self._error(f"gave no reply to {self.awaited} in {self.timeout:g} s; {hint}")
            if not (chunk := process.stdout.read(_BLOCK)):
                with suppress(subprocess.TimeoutExpired):
                    process.popen.wait(1)
                status = process.popen.returncode
                raise self._error(f"exited with {status} before it answered {self.awaited}")
            line += chunk
            if b"\n" in chunk:
                break
        return bytes(line)

    def _error(self, what: str) -> AdapterError:
        error = AdapterError(f"the adapter {what}{stderr_tail(self._running().stderr)}")
        self.kill()
        return error


def start(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    try:
        # A session of its own, so that a wrapper such as `go run` dies with its children.
        return subprocess.Popen(command, start_new_session=True, **options)
    except OSError as error:
        raise AdapterError(f"cannot run {command[0]}: {error.strerror}") from None


def kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def stderr_tail(stderr: IO[bytes]) -> str:
    size = os.fstat(stderr.fileno()).st_size
    text = os.pread(stderr.fileno(), 800, max(0, size - 800)).decode(errors="replace").strip()
    return "\nits stderr ends:\n" + "\n".join(text.splitlines()[-8:]) if text else ""
