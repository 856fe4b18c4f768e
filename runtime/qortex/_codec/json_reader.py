"""Reads JSON with jiter, and holds it to the limits."""

import codecs
import re
from contextlib import suppress
from typing import Any

import jiter

from qortex._codec import limits
from qortex._codec.errors import InvalidDocument, Location, Problem, duplicate_key, refusal
from qortex._codec.json_syntax import json_problem, position_at, with_positions

_OVERFLOW = "too large for a 64-bit float"
# A number that overflows has three digits in its exponent, or else over 200 before that.
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789+E", b"0000000000e")
_LONG_EXPONENT = re.compile(rb"e000+(?![^\s,\]}])")
_MANY_DIGITS = b"0" * 200
_STARTS_NO_NODE = bytes(set(range(256)) - set(b",:[{"))


def decode(raw: bytes) -> str:
    """The text in UTF-8, less its byte order mark. Raises `InvalidDocument`."""
    if len(raw) > limits.MAX_DOCUMENT_BYTES:
        raise InvalidDocument([limits.TOO_LARGE])
    raw = raw.removeprefix(codecs.BOM_UTF8)
    try:
        return raw.decode()
    except UnicodeDecodeError as error:
        message = f"byte 0x{raw[error.start]:02x} is not UTF-8; save the file as UTF-8"
        line = raw.count(b"\n", 0, error.start) + 1
        column = len(raw[raw.rfind(b"\n", 0, error.start) + 1 : error.start].decode()) + 1
        raise InvalidDocument([Problem("encoding", message, (), line, column)]) from None


def read_json(raw: bytes) -> Any:
    """The value in `raw`. Raises `InvalidDocument`."""
    if len(raw) > limits.MAX_DOCUMENT_BYTES:
        raise InvalidDocument([limits.TOO_LARGE])
    try:
        return _read(raw.removeprefix(codecs.BOM_UTF8))
    except InvalidDocument as error:
        text = decode(raw)  # A fault of the encoding is the one to tell.
        if not error.problems[0].location:
            raise
        raise InvalidDocument(with_positions(error.problems, text)) from None


def _read(raw: bytes) -> Any:
    """The value in `raw`. Bytes that are not UTF-8 are refused as a fault of syntax."""
    if has_too_many_nodes(raw):
        raise InvalidDocument([limits.TOO_MANY_NODES])
    try:
        data = jiter.from_json(
            raw, allow_inf_nan=False, catch_duplicate_keys=True, cache_mode="keys"
        )
    except ValueError as error:
        raise _refusal(str(error), raw) from None
    if limits.is_too_deep(data):
        raise InvalidDocument([limits.TOO_DEEP])
    # jiter reads 1e999 as infinity. Searching the bytes is quicker than walking the data.
    digits = raw.translate(_DIGITS_AS_ZERO)
    if (_LONG_EXPONENT.search(digits) or _MANY_DIGITS in digits) and (fault := _placed_fault(raw)):
        raise fault
    return data


def has_too_many_nodes(raw: bytes) -> bool:
    """Counts before parsing, since 16 MiB of `[],` would take 400 MB to parse."""

    def nodes(structure: bytes) -> int:
        return 1 + len(structure.translate(None, _STARTS_NO_NODE))

    # Each node but the last takes two bytes or more.
    if len(raw) <= 2 * limits.MAX_NODES or nodes(raw) <= limits.MAX_NODES:
        return False
    unescaped = raw.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 2 * limits.MAX_NODES:
        return True
    outside = b"s".join(unescaped.split(b'"')[::2]).translate(None, b" \t\r\n")
    return nodes(outside) - outside.count(b"[]") - outside.count(b"{}") > limits.MAX_NODES


def _refusal(error: str, raw: bytes) -> InvalidDocument:
    reason, _, place = error.rpartition(" at line ")
    if reason.startswith("recursion limit"):
        return InvalidDocument([limits.TOO_DEEP])
    line, column = map(int, re.findall("[0-9]+", place))
    line_start = len(raw) - len(raw.split(b"\n", line - 1)[-1])
    offset = len(raw[: max(0, line_start + column - 1)].decode(errors="ignore"))
    text = raw.decode(errors="replace")
    is_duplicate = reason.startswith("Detected duplicate key")
    if not (is_duplicate or reason == "number out of range"):
        return InvalidDocument([json_problem(reason, text, offset)])
    fault = ("duplicate-key", "a key appears twice") if is_duplicate else ("not-finite", _OVERFLOW)
    return _placed_fault(raw) or InvalidDocument([Problem(*fault, (), *position_at(text, offset))])


def _placed_fault(raw: bytes) -> InvalidDocument | None:
    """The first repeated key or overflowing number, with the pointer that jiter does not give."""
    import json

    def search(value: Any, location: Location) -> InvalidDocument | None:
        if type(value) in (int, float) and abs(value) > limits.MAX_NUMBER:
            return refusal("not-finite", _OVERFLOW, location)
        if type(value) not in (tuple, list):
            return None
        seen = set()
        for key, item in value if type(value) is tuple else enumerate(value):
            if key in seen:
                return duplicate_key(str(key), (*location, key))
            seen.add(key)
            if fault := search(item, (*location, key)):
                return fault
        return None

    def integer(digits: str) -> float:
        return int(digits) if len(digits) < 400 else float(digits)  # int() refuses thousands.

    with suppress(json.JSONDecodeError, RecursionError):
        text = raw.decode(errors="replace")
        return search(json.loads(text, object_pairs_hook=tuple, parse_int=integer), ())
    return None
