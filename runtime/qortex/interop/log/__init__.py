"""The signal log: appending, reading and following."""

from qortex.interop.log.following import Cursor, Follower, follow_events
from qortex.interop.log.signal_log import (
    Filter,
    Signal,
    appending,
    encode_line,
    from_buildlog,
    is_damaged,
    lines_of,
    parse_line,
    read_events,
    read_last_events,
)

__all__ = [
    "Cursor",
    "Filter",
    "Follower",
    "Signal",
    "appending",
    "encode_line",
    "follow_events",
    "from_buildlog",
    "is_damaged",
    "lines_of",
    "parse_line",
    "read_events",
    "read_last_events",
]
