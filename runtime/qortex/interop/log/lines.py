"""One line of a signal log: an event, a blank, or damage (PROTOCOL.md, section LOG)."""

import codecs
import json
from typing import Any

import msgspec

from qortex.interop import limits
from qortex.interop.errors import InvalidDocument

Signal = dict[str, Any]

UNREADABLE = (ValueError, RecursionError)
_decode = msgspec.json.Decoder(dict[str, Any]).decode


def encode_line(event: Signal) -> bytes:
    # ASCII, because qortex 0.8.1 splits lines at U+2028.
    line = json.dumps(event).encode()
    if len(line) > limits.MAX_LINE_BYTES:
        raise InvalidDocument([limits.LINE_TOO_LARGE])
    return line + b"\n"


def parse_line(line: bytes) -> Signal | None:
    """The event on a line, or None if the line is blank or damaged."""
    if len(line) > limits.MAX_LINE_BYTES:
        return None
    try:
        event = _decode(line.removeprefix(codecs.BOM_UTF8))
    except UNREADABLE:
        return None
    if (line.rfind(b"{") or b"[" in line) and limits.is_too_deep(event):
        return None
    if "event" not in event:
        event = from_buildlog(event)
    return event if isinstance(event.get("event"), str) else None


def from_buildlog(line: Signal) -> Signal:
    """A line in the form that buildlog writes to the seed log, as the event that it is."""
    if "event" in line or "timestamp" not in line:
        return line
    renamed = {"type": "event", "timestamp": "ts", "file": "path"}
    return {renamed.get(key, key): value for key, value in ({"source": "buildlog"} | line).items()}


def is_blank(line: bytes) -> bool:
    return not line.removeprefix(codecs.BOM_UTF8).strip(b" \t\r")


def is_damaged(line: bytes) -> bool:
    return parse_line(line) is None and not is_blank(line)


def may_be_unfinished(tail: bytes) -> bool:
    """Whether a last line that has no newline could still grow into an event."""
    text = tail.strip(b"\0 \t\r")
    return not (b"\0" in text or b"}\r{" in text or parse_line(tail))


def why_damaged(line: bytes) -> str:
    """What is wrong with a line that is neither an event nor blank."""
    if b'{\0"\0' in line:
        return "saved as UTF-16, where a log must be UTF-8"
    if b"\0" in line:
        return "holds NUL bytes, which a crash or a truncation can leave"
    if b"}\r{" in line:
        return "holds several events with CR between them, where a log needs LF"
    if len(line) > limits.MAX_LINE_BYTES:
        return limits.LINE_TOO_LARGE.message
    try:
        value = json.loads(line.decode("utf-8-sig"))
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeDecodeError:
        return "not UTF-8"
    except UnicodeEncodeError:
        return "holds half of a character (a lone surrogate)"
    except RecursionError:
        return limits.TOO_DEEP.message
    except ValueError:
        return "cut short, or not JSON"
    if limits.is_too_deep(value):
        return limits.TOO_DEEP.message
    return 'not an object with text in "event"'
