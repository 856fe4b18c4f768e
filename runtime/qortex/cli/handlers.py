"""The options of `consume` that say where each document goes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from qortex.cli.framework import split_command
from qortex.cli.pipes import LineWriter
from qortex.interop import Document

F = TypeVar("F", bound=Callable[..., Any])

_LONGEST_TIMEOUT = 7 * 86_400

_exec_option = click.option(
    "--exec",
    "command",
    metavar="CMD",
    help="Run CMD for each document, without a shell and with the JSON on its stdin. Exit 0 means "
    "processed. Exit 75, 126 or 127 leaves the file pending. Any other exit fails it, and the "
    "program's stderr goes in the sidecar.",
)
_timeout_option = click.option(
    "--timeout",
    type=float,
    metavar="SECONDS",
    help="End the --exec program if it takes longer than this over one document, which then "
    "fails. By default there is no limit.",
)


def handler_options(command: F) -> F:
    return _exec_option(_timeout_option(command))


@contextmanager
def make_handler(
    command: str | None, timeout: float | None
) -> Iterator[Callable[[Document[Any]], None]]:
    """A handler that runs `command` or, without one, prints each document as a JSON line."""
    if timeout is not None and command is None:
        raise click.UsageError("--timeout needs --exec")
    if timeout is not None and not 0 < timeout <= _LONGEST_TIMEOUT:
        raise click.UsageError(f"--timeout must be above 0 and at most {_LONGEST_TIMEOUT} seconds")
    if command is None:
        yield LineWriter(sys.stdout.fileno())
    else:
        from qortex.cli.programs import Program

        with Program(split_command(command), timeout) as program:
            yield program
