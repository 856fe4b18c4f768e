"""The quick path: msgspec alone reads and writes a document that a twin of its type vouches for.

Each method says yes or gives `DECLINED`. Every refusal comes from the schema.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from qortex._codec import limits
from qortex._codec.json_reader import has_too_many_nodes
from qortex._codec.plain import OTHER_FIELDS_KEY
from qortex._codec.schema import Node
from qortex._codec.twins import DECLINED, FOR_READING, FOR_WRITING, REFUSALS, Twin, may_be_too_deep

_encode = msgspec.json.Encoder().encode
_BACKSLASH = ord("\\")
_ESCAPED_COLON = re.compile(rb"\\u003[aA]")
_OTHER_FIELDS = OTHER_FIELDS_KEY.encode()


class QuickPath:
    """For one type and its schema. It also declines a value in which `faults` finds any."""

    def __init__(self, hint: Any, node: Node, faults: Callable[[Any], object] | None) -> None:
        self._reading = Twin(FOR_READING, hint, node)
        self._writing = Twin(FOR_WRITING, hint, node)
        self._may_be_deep = may_be_too_deep(hint)
        self._faults = faults

    def convert(self, data: Any) -> Any:
        """The typed form of plain data, which is known to be within the limits."""
        return DECLINED if self._faults and self._faults(data) else self._reading.convert(data)

    def parse(self, raw: bytes) -> Any:
        """The typed form of a JSON document."""
        # Decoding would turn it into a colon, which upsets the count below. `rfind` is quickest.
        if _BACKSLASH in raw and raw.rfind(b"\\u003") >= 0 and _ESCAPED_COLON.search(raw):
            return DECLINED
        if len(raw) > limits.MAX_NODES and _is_too_large(raw):
            return DECLINED
        decoder, check = self._reading.decoder, self._reading.check
        try:
            value = decoder.decode(raw)
            if self._may_be_deep and limits.is_too_deep(msgspec.to_builtins(value)):
                return DECLINED
            if (check and not check(value)) or (self._faults and self._faults(value)):
                return DECLINED
        except REFUSALS:
            return DECLINED
        # msgspec keeps the last of a repeated key, so the value then has fewer keys than the text.
        again = _encode(value)
        return value if again == raw or again.count(b":") == raw.count(b":") else DECLINED

    def dump(self, value: Any) -> Any:
        """The JSON of a typed or plain value."""
        try:
            # A mapping that holds itself, or one part many times over, must not be copied.
            if type(value) is dict and self._writing.convert(value) is DECLINED:
                return DECLINED
            data = msgspec.to_builtins(value)
            if self._writing.convert(data) is DECLINED or (self._faults and self._faults(data)):
                return DECLINED
            raw = _encode(data)
        except (*REFUSALS, TypeError):
            return DECLINED
        if raw.rfind(_OTHER_FIELDS) >= 0 or (len(raw) > limits.MAX_NODES and _is_too_large(raw)):
            return DECLINED
        return DECLINED if self._may_be_deep and limits.is_too_deep(data) else raw


def _is_too_large(raw: bytes) -> bool:
    return len(raw) > limits.MAX_DOCUMENT_BYTES or has_too_many_nodes(raw)
