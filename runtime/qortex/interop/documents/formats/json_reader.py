"""Reads JSON with msgspec, and adds the checks that msgspec leaves out."""

import math
import re
from contextlib import suppress
from typing import Any

import msgspec

from qortex.interop import limits
from qortex.interop.documents.formats.syntax import json_problem
from qortex.interop.errors import InvalidDocument, Location, Problem, duplicate_key, refusal

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode


def read_json(text: str) -> Any:
    if len(text) > limits.MAX_NODES and _has_too_many_nodes(text):
        raise InvalidDocument([limits.TOO_MANY_NODES])
    try:
        data = _decode(text)
    except RecursionError:
        raise InvalidDocument([limits.TOO_DEEP]) from None
    except msgspec.DecodeError as error:
        if isinstance(error, msgspec.ValidationError):
            _raise_placed_fault(text)
        raise InvalidDocument([_decode_problem(error, text)]) from None
    if limits.is_too_deep(data):
        raise InvalidDocument([limits.TOO_DEEP])
    # msgspec keeps the last of two equal keys, and the member that it drops takes a colon along.
    # Only an escaped colon could make up for that.
    if text.count(":") != _encode(data).count(b":") or ("\\" in text and "\\u003" in text):
        _raise_placed_fault(text)
    return data


def _has_too_many_nodes(text: str) -> bool:
    def nodes(structure: str) -> int:
        return 1 + sum(map(structure.count, ",:[{"))

    if nodes(text) <= limits.MAX_NODES:
        return False
    unescaped = text.replace("\\\\", "").replace('\\"', "")
    if unescaped.count('"') > 2 * limits.MAX_NODES:
        return True
    outside = "s".join(unescaped.split('"')[::2]).translate(dict.fromkeys(b" \t\r\n"))
    return nodes(outside) - outside.count("[]") - outside.count("{}") > limits.MAX_NODES


def _decode_problem(error: msgspec.DecodeError, text: str) -> Problem:
    if found := re.fullmatch(r"JSON is malformed: (.*) \(byte ([0-9]+)\)", str(error)):
        offset = len(text.encode()[: int(found[2])].decode(errors="ignore"))
        return json_problem(found[1], text, offset)
    return json_problem("it ends too early", text, len(text))


def _raise_placed_fault(text: str) -> None:
    """Raise for the first repeated key or overflowing number, whose place msgspec cannot tell."""
    import json

    def visit(value: Any, location: Location) -> None:
        if type(value) is float and math.isinf(value):
            raise refusal("not-finite", "too large for a 64-bit float", location)
        if type(value) not in (tuple, list):
            return
        seen = set()
        for key, item in value if type(value) is tuple else enumerate(value):
            if key in seen:
                raise duplicate_key(str(key), (*location, key))
            seen.add(key)
            visit(item, (*location, key))

    with suppress(json.JSONDecodeError, RecursionError):
        visit(json.loads(text, object_pairs_hook=tuple, parse_int=float), ())
