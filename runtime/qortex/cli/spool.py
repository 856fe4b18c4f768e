"""The verbs that `qortex interop` and `qortex emissions` share."""

import sys
import time
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from qortex.cli.framework import Command, json_option, split_command
from qortex.cli.handlers import LineWriter, Program
from qortex.cli.outcomes import reporter, summary
from qortex.cli.output import Advance, count, duration, progress, say, say_json, say_table, warn
from qortex.cli.signals import iso_time, show_signals
from qortex.interop import EmissionSpool, InvalidDocument, SeedSpool, load_document, parse_document
from qortex.interop import spool as delivery
from qortex.interop.documents import all_contracts, read_limited
from qortex.interop.spool import (
    DEFAULT_LEASE,
    DEFAULT_SOURCE,
    LONGEST_LEASE,
    Draft,
    Spool,
    Status,
    status_of,
)
from qortex.interop.system import printable, shorten

_REMARKS_SHOWN = 10


def _commands(
    group: str, spool_type: type[SeedSpool | EmissionSpool], label: str, example: str
) -> dict[str, click.Command]:
    """`label` is what a publisher may say of a file: its domain or its project."""
    noun = spool_type.noun
    contracts = [name for name, each in all_contracts().items() if each.role == noun]

    def command(text: str, *examples: str) -> Callable[[Callable[..., None]], click.Command]:
        epilog = "\n".join(f"qortex {group} {example}" for example in examples)
        return click.command(cls=Command, help=text, epilog=epilog)

    @command("Show counts, claims in flight and recent failures.", "status --json")
    @json_option
    def status(as_json: bool) -> None:
        spool = spool_type()
        if as_json:
            say_json(status_of(spool))
        else:
            _show_status(spool, status_of(spool))

    @command(f"List the {noun}s that wait, oldest first.", "pending")
    @json_option
    def pending(as_json: bool) -> None:
        spool, now = spool_type(), time.time()
        waiting = spool.artifacts(spool.pending)
        if as_json:
            say_json(
                [
                    {
                        "name": each.name,
                        "path": spool.pending / each.name,
                        "bytes": each.size,
                        "age_seconds": max(0.0, now - each.made),
                    }
                    for each in waiting
                ]
            )
        elif not waiting:
            warn(f"no {noun}s are pending")
        else:
            say_table((each.name, duration(max(0.0, now - each.made))) for each in waiting)

    @command(
        "Show the events of the signal log.",
        f"signals -n 20 --event {spool_type.events['failed']}",
        "signals --follow --cursor my.cursor --json",
    )
    @click.option("-n", "--limit", type=click.IntRange(0), help="How many events. [default: 10]")
    @click.option(
        "--since",
        type=iso_time,
        metavar="TIME",
        help="Only events after this ISO time; UTC by default.",
    )
    @click.option("--event", "types", multiple=True, help="Only this type of event. Repeatable.")
    @click.option("-f", "--follow", is_flag=True, help="Keep printing events as they come.")
    @click.option(
        "--cursor",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Print only the events that earlier runs with this file have not.",
    )
    @click.option("--json", "as_json", is_flag=True, help="Print each event as a JSON line.")
    def signals(since: datetime | None, types: tuple[str, ...], **options: Any) -> None:
        show_signals(spool_type(), since, types, **options)

    @command(
        f"Validate {noun} files and put them in pending/.\n\nIf any is invalid, none is published.",
        f"publish {example}",
    )
    @click.argument("files", nargs=-1, required=True, type=click.Path(allow_dash=True))
    @click.option("-t", "--type", "contract", type=click.Choice(contracts), help="The contract.")
    @click.option(f"--{label}", "label", help=f"The {label}, where the file's own will not do.")
    @json_option
    def publish(files: tuple[str, ...], contract: str | None, label: str, as_json: bool) -> None:
        spool = spool_type()
        drafts = _drafts(spool, files, [contract] if contract else contracts, label)
        with progress("publishing", len(drafts)) as advance:
            _show_paths(delivery.publish(spool, drafts), advance, as_json)

    @command(
        f"Print each pending {noun} as a JSON line, or hand it to a program.\n\n"
        f"Each {noun} then goes to processed/ or failed/. Exits with 1 if any failed.",
        "consume > documents.jsonl",
        "consume --watch --exec 'node handler.js'",
    )
    @click.option(
        "--exec",
        "command",
        metavar="CMD",
        help="Run CMD for each, without a shell and with the JSON on its stdin. Exit 0 means "
        "processed; otherwise its stderr goes in the sidecar.",
    )
    @click.option("--watch", is_flag=True, help="Keep running, and take new files as they come.")
    @click.option("-n", "--limit", type=click.IntRange(1), help="Stop after this many.")
    @click.option(
        "--source",
        default=DEFAULT_SOURCE,
        show_default=True,
        help="This consumer's name in the log.",
    )
    @click.option(
        "--lease",
        type=click.FloatRange(0, LONGEST_LEASE, min_open=True),
        default=DEFAULT_LEASE,
        show_default=True,
        help="Seconds until another consumer takes over, should this one die.",
    )
    def consume(command: str | None, **options: Any) -> None:
        handler = (
            LineWriter(sys.stdout.fileno()) if command is None else Program(split_command(command))
        )
        with progress("consuming") as advance:
            tally = delivery.consume(spool_type(), handler, on_outcome=reporter(advance), **options)
        warn(summary(tally))
        sys.exit(1 if tally.failed else 0)

    @command(f"Move failed {noun}s back to pending/: those named, or all.", "retry")
    @click.argument("names", nargs=-1, type=click.Path(path_type=Path))
    @json_option
    def retry(names: tuple[Path, ...], as_json: bool) -> None:
        with progress("retrying") as advance:
            _show_paths(
                delivery.retry(spool_type(), [each.name for each in names]), advance, as_json
            )

    return {str(each.name): each for each in (status, pending, signals, publish, consume, retry)}


def _drafts(spool: Spool, files: tuple[str, ...], contracts: list[str], label: str) -> list[Draft]:
    drafts = []
    with progress("validating", len(files)) as advance:
        for file in files:
            try:
                if file == "-":
                    document = parse_document(read_limited(sys.stdin.buffer), "<stdin>", *contracts)
                else:
                    document = load_document(file, *contracts)
                drafts.append(spool.redraft(document, label))
            except InvalidDocument as error:
                warn(str(InvalidDocument(error.problems, error.source or file)))
            advance()
    if len(drafts) < len(files):
        warn("nothing was published")
        sys.exit(1)
    return drafts


def _show_paths(paths: Iterable[Path], advance: Advance, as_json: bool) -> None:
    """Print what was done, even if an error cuts the job short."""
    done = []
    try:
        for path in paths:
            done.append(path)
            advance()
    finally:
        if as_json:
            say_json(done)
        else:
            say_table([path] for path in done)


def _show_status(spool: Spool, status: Status) -> None:
    oldest = status.oldest_pending_seconds
    age = "" if oldest is None else f"oldest {duration(oldest)}"
    damage = count(status.damaged_lines, "damaged line") if status.damaged_lines else ""
    say_table(
        [
            ("pending", f"{status.pending:,}", spool.pending, age),
            ("claimed", f"{len(status.claims):,}", "", ""),
            ("processed", f"{status.processed:,}", spool.processed, ""),
            ("failed", f"{status.failed:,}", spool.failed, ""),
            ("events", f"{status.events:,}", spool.log, damage),
        ]
    )
    claims = [
        (each.name, f"{each.state}, attempt {each.attempt}, {_lease(each.seconds_left)}")
        for each in status.claims
    ]
    for title, remarks in (
        ("Claims in flight", claims),
        ("Left in pending/", [(each.name, each.cause) for each in status.ignored]),
        ("Recent failures", [(each.name, each.cause) for each in status.recent_failures]),
    ):
        if remarks:
            say(f"\n{title}:")
        for name, remark in remarks[:_REMARKS_SHOWN]:
            text = " ".join((remark or "no sidecar").replace(f"{name}:", "line ").split())
            say(f"  {printable(name)}\n    {shorten(text, 200)}")
        if len(remarks) > _REMARKS_SHOWN:
            say(f"  and {len(remarks) - _REMARKS_SHOWN:,} more")


def _lease(seconds_left: float) -> str:
    if seconds_left > 0:
        return f"lease ends in {duration(seconds_left)}"
    return "lease expired; the next consumer takes over"


SEED_COMMANDS = _commands("interop", SeedSpool, "domain", "seed.yaml")
EMISSION_COMMANDS = _commands("emissions", EmissionSpool, "project", "manifest.json")
