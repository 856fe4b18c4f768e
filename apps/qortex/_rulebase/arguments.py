"""Checks what a caller passes, before anything is stored."""

from typing import Any, TypeVar

import msgspec

from qortex._rulebase.errors import InvalidArgument as InvalidArgument
from qortex.interop import InvalidDocument, json_value

T = TypeVar("T")


def argument(value: Any, kind: type[T], name: str) -> T:
    """A caller's `value` as `kind`. Raises `InvalidArgument`."""
    try:
        return msgspec.convert(json_value(value), kind)
    except InvalidDocument as error:
        raise InvalidArgument(f"{name}: {error.problems[0]}") from None
    except msgspec.ValidationError as error:
        raise InvalidArgument(f"{name}: {error}") from None
