"""The runner's end of the adapter protocol: one process, spoken to in JSON lines."""

import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import IO, Any, Self

import jsonschema_rs
import msgspec

from qortex.conformance.cases import ADAPTER_SCHEMA
from qortex.interop import InteropError
from qortex.interop.system import shorten

Message = dict[str, Any]

_LONGEST_REPLY = 64 * 2**20


class AdapterError(InteropError):
    """The implementation crashed, hung or answered outside the protocol. That is no verdict."""


class Adapter:
    """Starts its process on the first request, and again after an error."""

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self.command = command
        self.timeout = timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._stderr: IO[bytes]
        self._op = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def ask(self, request: Message) -> Message:
        self.send(request)
        return self.receive()

    def send(self, request: Message) -> None:
        stdin = (self._process or self._start()).stdin
        assert stdin is not None
        self._op = request["op"]
        # If it has exited, `receive` tells how.
        with suppress(BrokenPipeError):
            stdin.write(json.dumps(request).encode() + b"\n")

    def receive(self) -> Message:
        line = self._read_line()
        try:
            reply: Message = msgspec.json.decode(line)
            validator(f"{self._op}_reply").validate(reply)
        except (ValueError, RecursionError):
            shown = shorten(line.decode(errors="replace").strip(), 200)
            schema = f"{self._op}_reply in {ADAPTER_SCHEMA.name}"
            raise self._error(f"answered {shown!r}, which is not one {schema}") from None
        return reply

    def kill(self) -> None:
        if process := self._process:
            self._process = None
            kill_group(process)
            for stream in filter(None, (process.stdin, process.stdout, self._stderr)):
                stream.close()

    def _start(self) -> subprocess.Popen[bytes]:
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the process)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._stderr}
        self._process = start(self.command, bufsize=0, **pipes)
        return self._process

    def _read_line(self) -> bytes:
        process = self._process
        assert process is not None
        assert process.stdout is not None
        line, deadline = bytearray(), time.monotonic() + self.timeout
        while len(line) < _LONGEST_REPLY:
            if not select.select([process.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
                hint = "does it end each reply with a newline, and flush?"
                raise self._error(f"gave no reply to {self._op} in {self.timeout:g} s; {hint}")
            if not (chunk := process.stdout.read(2**16)):
                with suppress(subprocess.TimeoutExpired):
                    process.wait(1)
                raise self._error(f"exited with {process.returncode} before it answered {self._op}")
            line += chunk
            if b"\n" in chunk:
                break
        return bytes(line)

    def _error(self, what: str) -> AdapterError:
        error = AdapterError(f"the adapter {what}{stderr_tail(self._stderr)}")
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


@cache
def validator(definition: str) -> jsonschema_rs.Validator:
    definitions = msgspec.json.decode(ADAPTER_SCHEMA.read_bytes())["definitions"]
    schema = {"$ref": f"#/definitions/{definition}", "definitions": definitions}
    return jsonschema_rs.Draft7Validator(schema, offline=True)
