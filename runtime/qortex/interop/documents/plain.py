"""Turns a caller's Python objects into plain JSON values, within the limits."""

import os
from collections.abc import Mapping
from typing import Any

import msgspec

from qortex.interop import limits
from qortex.interop.errors import InvalidDocument, Location, Problem


def to_plain(value: Any, *, convert: bool) -> tuple[Any, list[Problem]]:
    """A copy of `value` with None for whatever JSON cannot hold, and a problem for each of those.

    With `convert`, generated types, dates, paths and the like become their JSON form.
    """
    problems: list[Problem] = []
    nodes = characters = 0

    def refuse(code: str, message: str, location: Location) -> None:
        if len(problems) <= limits.MAX_PROBLEMS:
            problems.append(Problem(code, message, location))

    def copy(value: Any, location: Location) -> Any:
        nonlocal nodes, characters
        nodes += 1
        kind = type(value)
        if nodes > limits.MAX_NODES:
            raise InvalidDocument([limits.TOO_MANY_NODES])
        if kind is str:
            characters += len(value)
            if characters > limits.MAX_DOCUMENT_BYTES:
                raise InvalidDocument([limits.TOO_LARGE])
            if value.isascii() or value.encode(errors="replace").decode() == value:
                return value
            refuse("encoding", "holds half of a surrogate pair, which UTF-8 cannot", location)
        elif value is None or kind is bool:
            return value
        elif kind is int or kind is float:
            if abs(value) <= limits.MAX_NUMBER:
                return value
            refuse("not-finite", "not a finite number", location)
        elif kind is dict or isinstance(value, list | tuple | Mapping):
            if len(location) == limits.MAX_DEPTH:
                raise InvalidDocument([limits.TOO_DEEP])
            if isinstance(value, list | tuple):
                return [copy(item, (*location, index)) for index, item in enumerate(value)]
            return {
                key(name, location): copy(v, (*location, str(name))) for name, v in value.items()
            }
        elif (convert or isinstance(value, str | int | float)) and (form := _json_form(value)):
            nodes -= 1
            return copy(form[0], location)
        else:
            hint = "; put it in quotes" if kind.__module__ == "datetime" else ""
            refuse(
                "type", f"found a Python {kind.__name__}, which JSON cannot hold{hint}", location
            )
        return None

    def key(name: Any, location: Location) -> str:
        if isinstance(name, str):
            return copy(name, location) or ""
        refuse(
            "type", f"the key {name!r:.40} is not text; put it in quotes", (*location, str(name))
        )
        return str(name)

    return copy(value, ()), problems


def _json_form(value: Any) -> tuple[Any] | None:
    def other(value: Any) -> Any:
        if isinstance(value, str | int | float):
            return next(kind(value) for kind in (str, int, float) if isinstance(value, kind))
        return os.fspath(value)

    try:
        return (msgspec.to_builtins(value, enc_hook=other),)
    except (TypeError, RecursionError):
        return None
