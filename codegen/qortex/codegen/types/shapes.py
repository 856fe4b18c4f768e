"""The shape of a value. Shapes form a graph, which has a cycle wherever a schema is recursive."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from qortex.codegen.sources import SAFE_INTEGER as SAFE_INTEGER
from qortex.codegen.sources import Ref, Schema, escaped

Kind = Literal[
    "any", "never", "null", "string", "integer", "number", "boolean", "enum",
    "list", "tuple", "map", "record", "union", "nullable",
]  # fmt: skip
Words = tuple[str, ...]
Branches = tuple[Ref, ...]

_JSON_TYPES = {
    "integer": "number",
    "list": "array",
    "tuple": "array",
    "map": "object",
    "record": "object",
}
_VALUE_KINDS: dict[type, Kind] = {str: "string", bool: "boolean", int: "integer", float: "number"}


class Widening(NamedTuple):
    """A warning that a type allows more than its schema does."""

    text: str
    language: str | None = None
    """The one language in which it does, or None for all."""


@dataclass(eq=False, repr=False)
class Shape:
    """The type of a value. It has a `name` if each language declares a type for it."""

    kind: Kind
    schema: Schema = field(default_factory=dict)
    """The keywords that apply to the value, for its bounds and its description."""
    origin: str = ""
    """The place of the schema in its author's file."""
    words: Words = ()
    """What its name is made of: a definition's name, and a word for each step from there."""
    name: str = ""
    place: str = ""
    """The key under [names] of a shape that has a name. No other shape has the same."""
    definition: str = ""
    """The definition that it stems from, which for text or a number declares no type."""
    values: tuple[Any, ...] = ()
    """Of an enum. They have one JSON type."""
    constants: dict[str, Any] = field(default_factory=dict)
    """The `values` by name."""
    fields: list["Field"] = field(default_factory=list)
    """Of a record, or the positions of a tuple."""
    inner: "Shape | None" = None
    """An item, a map's value, or what a nullable holds.

    In a record or a tuple it is whatever may come beside the `fields`, or None if nothing may.
    """
    prefixes: tuple[str, ...] = ()
    """If there are any, each other field of a record starts with one, and no declared one does."""
    members: list["Member"] = field(default_factory=list)
    """Of a union. None is a union itself, and only a contract's own union has a null member."""
    tag: str = ""
    """The field that tells the records of a union apart, if one does."""
    warnings: list[Widening] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name or self.origin}>"

    @property
    def item(self) -> "Shape":
        """`inner`, of a kind that always has one."""
        assert self.inner is not None
        return self.inner

    @property
    def not_null(self) -> "Shape":
        return self.item if self.kind == "nullable" else self

    @property
    def allows_null(self) -> bool:
        return self.kind in ("nullable", "null", "any")

    @property
    def base(self) -> Kind:
        """`kind`, or for an enum that of its values."""
        kinds = {_VALUE_KINDS[type(value)] for value in self.values}
        return "number" if len(kinds) > 1 else next(iter(kinds), self.kind)

    @property
    def json_type(self) -> str:
        """What a reader can tell of a value before it looks inside."""
        return _JSON_TYPES.get(self.base, self.base)

    @property
    def bounds(self) -> tuple[float, float]:
        """Of an integer, or of an enum of them."""
        if self.values:
            return min(self.values), max(self.values)
        get, endless = self.schema.get, float("inf")
        return (
            max(get("minimum", -endless), get("exclusiveMinimum", -endless) + 1),
            min(get("maximum", endless), get("exclusiveMaximum", endless) - 1),
        )

    @property
    def is_ambiguous(self) -> bool:
        """Whether only the schema can tell some members of a union apart."""
        return any(member.conforms_to for member in self.members)

    def constant_place(self, value: Any) -> str:
        """The key under [names] of the constant for one of its `values`."""
        text = value if isinstance(value, str) else json.dumps(value)
        return f"{self.place}/enum/{escaped(text)}"

    @property
    def has_map(self) -> bool:
        """Whether the schema of a record speaks of its other fields, and not just allows them."""
        is_typed = self.inner is not None and self.inner.kind != "any"
        return is_typed or (self.inner is not None and "patternProperties" in self.schema)

    def parts(self) -> Iterator["Shape"]:
        yield from (each.shape for each in self.fields)
        yield from (each.shape for each in self.members)
        if self.inner:
            yield self.inner


@dataclass
class Field:
    key: str
    schema: Schema
    shape: Shape
    required: bool
    place: str = ""
    """Its key under [names]."""
    word: str = ""
    """The name that [names] gives it, which each language spells in place of its key."""


@dataclass
class Member:
    """One of the things that a union can hold. `tag` is the value that chooses a variant."""

    shape: Shape
    tag: str | None = None
    conforms_to: tuple[Branches, ...] = ()
    """A value is this member if it conforms to all the schemas of one of these.

    It is empty where the JSON type or the tag already tells this member from the others.
    """


def reachable(starts: Iterable[Shape]) -> list[Shape]:
    """`starts` and every shape inside them, each once, the nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for shape in found:
        for part in shape.parts():
            if part not in seen:
                seen.add(part)
                found.append(part)
    return found
