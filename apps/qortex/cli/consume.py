"""`consume`, which prints each document or hands it to a program."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import click

from qortex.cli.directions import SEEDS, Direction, named_contracts, subscriber_option
from qortex.cli.framework import split_command
from qortex.cli.outcomes import reporter, summary
from qortex.cli.output import progress, warn
from qortex.cli.pipes import LineWriter, json_line
from qortex.interop import (
    DEFAULT_LEASE,
    DEFAULT_SOURCE,
    MAX_LEASE,
    Delivery,
    InvalidDocument,
    Tally,
    consume_batches,
    consume_emissions,
    consume_seeds,
)

F = TypeVar("F", bound=Callable[..., Any])

_LONGEST_TIMEOUT = 7 * 86_400
_LINES_IN_A_SYNC = 64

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
def make_consumer(
    direction: Direction, command: str | None, timeout: float | None
) -> Iterator[Callable[..., Tally]]:
    """`consume`, with a handler that runs `command` or else prints each document as a JSON line."""
    if timeout is not None and command is None:
        raise click.UsageError("--timeout needs --exec")
    if timeout is not None and not 0 < timeout <= _LONGEST_TIMEOUT:
        raise click.UsageError(f"--timeout must be above 0 and at most {_LONGEST_TIMEOUT} seconds")
    if command is None:
        output = LineWriter(sys.stdout.fileno())
        # A file's lines share a sync. A pipe's reader must take each before the next is claimed.
        size = _LINES_IN_A_SYNC if output.is_file else 1
        yield partial(
            consume_batches, direction.spool(), handler=partial(_print, output), size=size
        )
    else:
        from qortex.cli.programs import Program

        with Program(split_command(command), timeout) as program:
            yield partial(consume_seeds if direction is SEEDS else consume_emissions, program)


def _print(output: LineWriter, deliveries: list[Delivery]) -> None:
    for delivery in deliveries:
        try:
            output.write(json_line(delivery.parse().data))
        except InvalidDocument as invalid:
            delivery.fail(invalid)
    output.sync()


def consume_command(direction: Direction) -> click.Command:
    noun = direction.noun

    @direction.command(
        f"Print each pending {noun} as a JSON line, or hand it to a program.\n\n"
        f"Each {noun} then goes to processed/ or failed/. The command exits with 1 if any failed.",
        "consume > documents.jsonl",
        "consume --subscriber dashboard --watch --exec 'node handler.js'",
    )
    @handler_options
    @subscriber_option(
        f"Get every {noun} under this name, and take none from any other consumer. A new name "
        "starts with all that is still kept."
    )
    @click.option(
        "-t",
        "--type",
        "types",
        multiple=True,
        metavar="CONTRACT",
        help=f"Take only this contract, such as {direction.example_type}, or "
        f"{direction.example_type}.v2 for a later version. It can be repeated. By default, "
        "version 1 of every contract is taken.",
    )
    @click.option("--watch", is_flag=True, help="Keep running, and take new files as they come.")
    @click.option("-n", "--limit", type=click.IntRange(1), help="Stop after this many.")
    @click.option(
        "--source",
        default=DEFAULT_SOURCE,
        show_default=True,
        help="Give this consumer a name in the log.",
    )
    @click.option(
        "--lease",
        type=click.FloatRange(0, MAX_LEASE, min_open=True),
        default=DEFAULT_LEASE,
        show_default=True,
        metavar="SECONDS",
        help="Let another consumer take over after this long, should this one die.",
    )
    def consume(
        *,
        command: str | None,
        timeout: float | None,
        subscriber: str | None,
        types: tuple[str, ...],
        watch: bool,
        limit: int | None,
        source: str,
        lease: float,
    ) -> None:
        spool = direction.spool()
        chosen = named_contracts(spool, types) or None
        with make_consumer(direction, command, timeout) as run, progress("consuming") as advance:
            tally = run(
                types=chosen,
                subscriber=subscriber,
                source=source,
                lease=lease,
                watch=watch,
                limit=limit,
                on_outcome=reporter(advance),
            )
        warn(summary(tally))
        sys.exit(1 if tally.failed else 0)

    return consume
