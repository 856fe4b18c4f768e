"""`status`, `pending` and `subscribers`: the state of a spool."""

import click
from msgspec import Struct
from msgspec.structs import replace

from qortex._system.files import list_names
from qortex._system.text import printable, shorten
from qortex.cli.directions import Direction, subscriber_option
from qortex.cli.framework import json_option
from qortex.cli.output import count, duration, say, say_json, say_table, warn
from qortex.interop import InFlight, LogReader, Spool, all_contracts, backlog, list_claims

_REMARKS_SHOWN = 10
_RECENT_FAILURES = 5


class Remark(Struct):
    name: str
    cause: str | None


class LaterVersion(Struct):
    """The artifacts of one major version after the first."""

    version: int
    pending: int
    processed: int
    failed: int
    is_known: bool
    """Whether an installed contract has this version."""


class SpoolStatus(Struct):
    """The first four fields are of version 1."""

    pending: int
    processed: int
    failed: int
    oldest_pending_seconds: float | None
    claims: list[InFlight]
    ignored: list[Remark]
    """Entries of pending/ that no consumer takes."""
    recent_failures: list[Remark]
    events: int
    damaged_lines: int
    later_versions: list[LaterVersion]


def status_of(spool: Spool, subscriber: str | None = None) -> SpoolStatus:
    """A subscriber's pending artifacts include those that it has yet to be given."""
    own = spool if subscriber is None else spool.for_subscriber(subscriber)
    versions = sorted({*spool.versions(), *own.versions()})
    spools = [own.for_version(version) for version in versions]
    waiting = backlog(spool, subscriber)
    ignored = {
        name: cause
        for name in set(list_names(own.pending)) - {f"v{version}" for version in versions[1:]}
        if not name.startswith(".") and (cause := own.why_ignored(name))
    }
    pending = [each for each in waiting if each.version == 1 and each.name not in ignored]
    failures = [(artifact, each) for each in spools for artifact in each.artifacts(each.failed)]
    failures.sort(key=lambda failure: failure[0].arrived, reverse=True)
    log = LogReader(own.log, warn=lambda _: None)
    events = sum(1 for _ in log.read())
    known = {each.version for each in all_contracts().values() if each.role == spool.noun}
    return SpoolStatus(
        pending=len(pending),
        processed=own.count(own.processed),
        failed=own.count(own.failed),
        oldest_pending_seconds=pending[0].age if pending else None,
        claims=[
            replace(claim, name=_shown(each, claim.name))
            for each in spools
            for claim in list_claims(each)
        ],
        ignored=[Remark(name, cause) for name, cause in sorted(ignored.items())],
        recent_failures=[
            Remark(_shown(each, artifact.name), each.cause(artifact.name))
            for artifact, each in failures[:_RECENT_FAILURES]
        ],
        events=events,
        damaged_lines=log.damaged,
        later_versions=[
            LaterVersion(
                version=each.version,
                pending=sum(found.version == each.version for found in waiting),
                processed=each.count(each.processed),
                failed=each.count(each.failed),
                is_known=each.version in known,
            )
            for each in spools[1:]
        ],
    )


def _shown(spool: Spool, name: str) -> str:
    return name if spool.version == 1 else f"v{spool.version}/{name}"


def status_command(direction: Direction) -> click.Command:
    @direction.command("Show counts, claims in flight and recent failures.", "status --json")
    @subscriber_option("Show the spool as this subscriber sees it.")
    @json_option
    def status(subscriber: str | None, as_json: bool) -> None:
        spool = _open(direction, subscriber)
        found = status_of(spool, subscriber)
        if as_json:
            say_json(found)
        else:
            _show_status(spool if subscriber is None else spool.for_subscriber(subscriber), found)

    return status


def pending_command(direction: Direction) -> click.Command:
    @direction.command(f"List the {direction.noun}s that wait, oldest first.", "pending")
    @subscriber_option("List those that this subscriber has yet to handle.")
    @json_option
    def pending(subscriber: str | None, as_json: bool) -> None:
        waiting = backlog(_open(direction, subscriber), subscriber)
        if as_json:
            say_json(
                [
                    {
                        "name": each.name,
                        "path": each.path,
                        "bytes": each.size,
                        "age_seconds": each.age,
                        "version": each.version,
                    }
                    for each in waiting
                ]
            )
        elif not waiting:
            warn(f"no {direction.noun}s are pending")
        else:
            say_table(
                (each.name, duration(each.age), f"v{each.version}" * (each.version > 1))
                for each in waiting
            )

    return pending


def _open(direction: Direction, subscriber: str | None) -> Spool:
    spool = direction.spool()
    if subscriber is not None and subscriber not in spool.subscribers():
        warn(f"no subscriber is called {subscriber!r} yet; this is what it would start with")
    return spool


def _show_status(spool: Spool, status: SpoolStatus) -> None:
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
    if status.later_versions:
        say("\nLater versions:")
    for later in status.later_versions:
        counts = (
            f"{later.pending:,} pending, {later.processed:,} processed, {later.failed:,} failed"
        )
        unknown = "" if later.is_known else "; no installed contract has this version"
        say(f"  v{later.version}  {counts}{unknown}")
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


class Subscriber(Struct):
    name: str
    backlog: int
    """The artifacts of every version that it has yet to handle."""
    failed: int
    oldest_backlog_seconds: float | None


def list_subscribers(spool: Spool) -> list[Subscriber]:
    listed = []
    for name in spool.subscribers():
        own, waiting = spool.for_subscriber(name), backlog(spool, name)
        failed = sum(each.count(each.failed) for each in own.every_version())
        listed.append(Subscriber(name, len(waiting), failed, waiting[0].age if waiting else None))
    return listed


def subscribers_command(direction: Direction) -> click.Command:
    @direction.command(
        f"List the subscribers, each with the number of {direction.noun}s that it has yet to "
        "handle.",
        "subscribers",
        "subscribers --remove dashboard",
    )
    @subscriber_option(
        "Forget this subscriber, with its backlog and its failures. Stop its processes first.",
        "--remove",
    )
    @json_option
    def subscribers(subscriber: str | None, as_json: bool) -> None:
        spool = direction.spool()
        if subscriber is not None:
            spool.remove_subscriber(subscriber)
            warn(f"removed the subscriber {subscriber}")
        listed = list_subscribers(spool)
        if as_json:
            say_json(listed)
        elif listed:
            rows = [
                (each.name, f"{each.backlog:,}", f"{each.failed:,}", each.oldest_backlog_seconds)
                for each in listed
            ]
            aged = [(*row, "" if age is None else duration(age)) for *row, age in rows]
            say_table([("name", "backlog", "failed", "oldest"), *aged])
        elif subscriber is None:
            warn("there are no subscribers")

    return subscribers
