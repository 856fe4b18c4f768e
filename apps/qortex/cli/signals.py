"""`qortex interop signals` and `qortex emissions signals`."""

import sys
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from qortex._system.clock import as_utc
from qortex._system.interrupts import Interrupts
from qortex._system.text import printable, shorten, suggest
from qortex.cli.framework import Command
from qortex.cli.output import say, warn
from qortex.cli.pipes import LineWriter, json_line
from qortex.interop import EmissionSpool, LogReader, SeedSpool, Spool

_DEFAULT_LIMIT = 10


def _iso_time(text: str) -> datetime:
    try:
        return as_utc(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{text!r} is not a time such as 2026-02-05T12:00:00Z") from None


def _command(group: str, spool_type: type[SeedSpool | EmissionSpool]) -> click.Command:
    @click.command(
        cls=Command,
        help=f"Show the events of the {spool_type.noun} log, oldest first.\n\n"
        "Damaged lines are skipped, and a message says how many there were and why.",
        epilog=f"""
        qortex {group} signals -n 20 --event {spool_type.events["failed"]}
        qortex {group} signals --follow --cursor my.cursor --json
        """,
    )
    @click.option(
        "-n",
        "--limit",
        type=click.IntRange(0),
        help=f"Show this many events: the last ones or, with --cursor, the next ones. The default "
        f"is {_DEFAULT_LIMIT}, or all of them with --since or --cursor.",
    )
    @click.option(
        "--since",
        type=_iso_time,
        metavar="TIME",
        help="Show only the events after this ISO time, which is UTC unless it has an offset.",
    )
    @click.option(
        "--event", "types", multiple=True, help="Show only this type of event. It can be repeated."
    )
    @click.option("-f", "--follow", is_flag=True, help="Keep printing events as they come.")
    @click.option(
        "--cursor",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Keep the place in this file, and show only what earlier runs with it have not.",
    )
    @click.option("--subscriber", metavar="NAME", help="Show this subscriber's own log instead.")
    @click.option("--json", "as_json", is_flag=True, help="Print each event as a JSON line.")
    def signals(
        *,
        limit: int | None,
        since: datetime | None,
        types: tuple[str, ...],
        follow: bool,
        cursor: Path | None,
        subscriber: str | None,
        as_json: bool,
    ) -> None:
        spool: Spool = spool_type()
        if subscriber is not None:
            spool = spool.existing_subscriber(subscriber)
        _show(spool, since, types, limit=limit, follow=follow, cursor=cursor, as_json=as_json)

    return signals


def _show(
    spool: Spool,
    since: datetime | None,
    types: tuple[str, ...],
    *,
    limit: int | None,
    follow: bool,
    cursor: Path | None,
    as_json: bool,
) -> None:
    if cursor and follow and limit is not None:
        raise click.UsageError("--limit does not go with --cursor and --follow together")
    _warn_of_typos(spool, types)
    reader = LogReader(spool.log, since=since, event_types=types, warn=warn)

    def line(event: dict[str, Any]) -> str:
        return json_line(event).decode().rstrip() if as_json else _describe(event)

    if not cursor:
        past: Iterable[dict[str, Any]]
        if since and limit is None:
            past = () if follow else reader.read()
        else:
            past = reader.last(_DEFAULT_LIMIT if limit is None else limit, move_cursor=follow)
        for event in past:
            say(line(event))
        sys.stdout.flush()
    if cursor or follow:
        output = LineWriter(sys.stdout.fileno(), confirm=bool(cursor))
        events = reader.follow(cursor, wait=follow, before_saving=output.sync)
        with Interrupts() as interrupts, closing(events), interrupts.allowed():
            for number, event in enumerate(events):
                if cursor and number == limit:
                    break
                output.write(f"{line(event)}\n".encode())


def _warn_of_typos(spool: Spool, types: tuple[str, ...]) -> None:
    known = spool.event_types()
    for name in types:
        if name not in known:
            warn(f"note: the contract has no event {name!r}; {suggest(name, known)}")


def _describe(event: dict[str, Any]) -> str:
    subject = str(event.get("path") or event.get("persona") or "").rpartition("/")[2]
    cause = shorten(" ".join(str(event.get("error", "")).split()), 160)
    return printable(
        f"{event.get('ts', '')!s:32}  {event['event']:19}  {subject}  {cause}".rstrip()
    )


seed_signals = _command("interop", SeedSpool)
emission_signals = _command("emissions", EmissionSpool)
