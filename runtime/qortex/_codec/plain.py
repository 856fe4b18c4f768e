"""Turns a caller's Python objects into plain JSON values, within the limits."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET

from qortex._codec import limits
from qortex._codec.errors import InvalidDocument, Location, Problem

OTHER_FIELDS = "other_fields"
"""The attribute in which a generated struct keeps the fields that its schema does not name."""
OTHER_FIELDS_KEY = "<other fields>"
"""The key under which msgspec's own functions write those, if there are any."""


def to_plain(value: Any, *, convert: bool) -> tuple[Any, list[Problem]]:
    """A copy of `value` with None for whatever JSON cannot hold, and a problem for each of those.

    With `convert`, generated types, dates, paths and the like become their JSON form.
    """
    copier = _Copier(convert)
    return copier.copy(value, ()), copier.problems


class _Layout(NamedTuple):
    """The JSON form of a struct."""

    tag: dict[str, Any]
    fields: list[tuple[str, str]]
    """The name and the key of each."""


@lru_cache(4096)
def _layout(struct: type[msgspec.Struct]) -> _Layout | None:
    """None unless it is an object with all of its fields, as a generated struct is."""
    config, names = struct.__struct_config__, struct.__struct_fields__
    if config.array_like or (config.omit_defaults and OTHER_FIELDS not in names):
        return None
    fields = zip(names, struct.__struct_encode_fields__, strict=True)
    return _Layout(
        {} if config.tag_field is None else {config.tag_field: config.tag},
        [(name, key) for name, key in fields if name != OTHER_FIELDS],
    )


class _Copier:
    def __init__(self, convert: bool) -> None:
        self.convert = convert
        self.problems: list[Problem] = []
        self.nodes, self.characters = 1, 0

    def copy(self, value: Any, location: Location) -> Any:
        kind = type(value)
        if kind is dict:
            return self._mapping(value, location)
        if kind is list:
            return self._list(value, location)
        if value is None or kind is bool:
            return value
        if kind is int or kind is float:
            if abs(value) <= limits.MAX_NUMBER:
                return value
            self._refuse("not-finite", "not a finite number", location)
        elif kind is str:
            self._count(0, len(value))
            if value.encode(errors="replace").decode() == value:
                return value
            self._refuse("encoding", "holds half of a surrogate pair, which UTF-8 cannot", location)
        elif self.convert and issubclass(kind, msgspec.Struct) and (layout := _layout(kind)):
            return self._mapping(self._fields(value, layout, location), location)
        elif isinstance(value, list | tuple):
            return self._list(value, location)
        elif isinstance(value, Mapping):
            return self._mapping(value, location)
        elif (self.convert or isinstance(value, str | int | float)) and (form := _json_form(value)):
            return self.copy(form[0], location)
        else:
            hint = "; put it in quotes" if kind.__module__ == "datetime" else ""
            message = f"found a Python {kind.__name__}, which JSON cannot hold{hint}"
            self._refuse("type", message, location)
        return None

    def _fields(self, struct: msgspec.Struct, layout: _Layout, location: Location) -> Any:
        """As `msgspec.to_builtins` would give them, but with the other fields among them."""
        fields = layout.tag.copy()
        for name, key in layout.fields:
            if (value := getattr(struct, name)) is not UNSET:
                fields[key] = value
        if not (others := getattr(struct, OTHER_FIELDS, None)):
            return fields
        if not isinstance(others, Mapping):
            return fields | {OTHER_FIELDS: others}
        for key in sorted(fields.keys() & others):
            message = f"is both a field and in {OTHER_FIELDS}"
            self._refuse("duplicate-key", message, (*location, key))
        return {**fields, **others}

    # Most keys and values are ASCII text, which these two loops take without a call.

    def _mapping(self, mapping: Mapping[Any, Any], location: Location) -> dict[str, Any]:
        if len(location) == limits.MAX_DEPTH:
            raise InvalidDocument([limits.TOO_DEEP])
        copied, characters = {}, 0
        for name, item in mapping.items():
            if type(name) is str and name.isascii():
                key = name
                characters += len(name)
            else:
                key = self._key(name, location)
            if type(item) is str and item.isascii():
                copied[key] = item
                characters += len(item)
            else:
                copied[key] = self.copy(item, (*location, key))
        self._count(2 * len(mapping), characters)
        return copied

    def _list(self, items: Sequence[Any], location: Location) -> list[Any]:
        if len(location) == limits.MAX_DEPTH:
            raise InvalidDocument([limits.TOO_DEEP])
        if len(items) > limits.MAX_NODES:
            raise InvalidDocument([limits.TOO_MANY_NODES])
        copied, characters = [*items], 0
        for index, item in enumerate(items):
            if type(item) is str and item.isascii():
                characters += len(item)
            else:
                copied[index] = self.copy(item, (*location, index))
        self._count(len(items), characters)
        return copied

    def _key(self, name: Any, location: Location) -> str:
        if isinstance(name, str):
            return self.copy(name, location) or ""
        message = f"the key {name!r:.40} is not text; put it in quotes"
        self._refuse("type", message, (*location, str(name)))
        return str(name)

    def _count(self, nodes: int, characters: int) -> None:
        self.nodes += nodes
        self.characters += characters
        if self.nodes > limits.MAX_NODES:
            raise InvalidDocument([limits.TOO_MANY_NODES])
        if self.characters > limits.MAX_DOCUMENT_BYTES:
            raise InvalidDocument([limits.TOO_LARGE])

    def _refuse(self, code: str, message: str, location: Location) -> None:
        if len(self.problems) <= limits.MAX_PROBLEMS:
            self.problems.append(Problem(code, message, location))


def _json_form(value: Any) -> tuple[Any] | None:
    def other(value: Any) -> Any:
        for kind in (str, int, float):
            if isinstance(value, kind):
                return kind(value)
        return os.fspath(value)

    try:
        return (msgspec.to_builtins(value, enc_hook=other),)
    except (TypeError, RecursionError):
        return None
