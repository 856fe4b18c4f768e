"""The signal logs, for programs that write, read or follow them."""

from collections.abc import Collection, Generator
from contextlib import closing
from datetime import datetime
from threading import Event

from qortex.interop.config import InteropConfig, expand
from qortex.interop.events import ProjectionEvent
from qortex.interop.log import Filter, Follower, follow_events, read_events
from qortex.interop.seeds import SeedSpool
from qortex.interop.spool import (
    spool_errors,
)
from qortex.interop.system import StrPath, as_utc


def append_signal(event: ProjectionEvent, config: InteropConfig | None = None) -> None:
    """Validate an event and add it to the seed log. An empty `ts` becomes the time now."""
    spool, data = SeedSpool(config), event.to_dict()
    data["ts"] = data["ts"] or as_utc(None).isoformat()
    with spool_errors("log the event"):
        spool.append(data)


def read_signals(
    config: InteropConfig | None = None,
    since: datetime | None = None,
    event_types: Collection[str] | None = None,
) -> list[ProjectionEvent]:
    """The events of the seed log, oldest first. `since` is exclusive, and UTC if naive.

    Polling with `since` misses what is logged between a poll and its clock reading. To see every
    event, use `follow_signals`.
    """
    events = read_events(SeedSpool(config).log, Filter(since, event_types))
    return [*map(ProjectionEvent.from_dict, events)]


def follow_signals(
    config: InteropConfig | None = None,
    *,
    cursor: StrPath | None = None,
    follow: bool = True,
    since: datetime | None = None,
    event_types: Collection[str] | None = None,
    stop: Event | None = None,
) -> Generator[ProjectionEvent, None, None]:
    """Yield every event of the seed log and, with `follow`, each new one until `stop` is set.

    The file `cursor` keeps the place between runs. An event counts as seen once the next one is
    asked for, so the event in hand at a crash or a `break` comes again.
    """
    events = follow_events(
        Follower(SeedSpool(config).log),
        Filter(since, event_types),
        cursor_file=expand(cursor) if cursor else None,
        wait=follow,
        stop=stop,
    )
    with closing(events):
        yield from map(ProjectionEvent.from_dict, events)
