"""The signal log: appending, reading and following."""

from qortex.interop.log.appender import appending
from qortex.interop.log.following import Cursor, Follower, follow_events, rotated_files
from qortex.interop.log.lines import Signal, encode_line, from_buildlog, is_damaged, parse_line
from qortex.interop.log.reading import Filter, lines_of, read_events, read_last_events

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
    "rotated_files",
]
