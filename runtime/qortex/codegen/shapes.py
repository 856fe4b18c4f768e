"""The types of a contract, in a form that no language colours, and the names that they get."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from qortex.codegen.sources import Schema

Kind = Literal[
    "any", "string", "integer", "number", "boolean", "enum", "list", "map", "record", "union"
]

_WORD = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_JOINERS = "\u200c\u200d"
_INITIALISMS = ("ID", "URL", "TS")


@dataclass(frozen=True)
class Shape:
    """The type of a value. It has a `name` if each language declares a type for it."""

    kind: Kind
    schema: Schema
    """The schema that it stems from, for its bounds and its description."""
    name: str = ""
    nullable: bool = False
    values: tuple[Any, ...] = ()
    """Of an enum, less null."""
    inner: "Shape | None" = None
    fields: tuple["Field", ...] = ()
    members: tuple["Member", ...] = ()
    tag: str = ""
    """The field that tells the records of a union apart, if it has several."""
    origin: str = ""
    """The file and pointer of `schema`."""
    definition: str = ""
    """The name of the definition that it stems from, which for text or a number is no type."""

    @property
    def item(self) -> "Shape":
        """An item of a list, or a value of a map."""
        return self.inner or ANY

    @property
    def json_type(self) -> str:
        """What a reader can tell of a value before it looks inside."""
        if self.kind == "enum":
            return {str: "string", int: "number", bool: "boolean"}[type(self.values[0])]
        other = {"integer": "number", "list": "array", "map": "object", "record": "object"}
        return other.get(self.kind, self.kind)


@dataclass(frozen=True)
class Field:
    name: str
    schema: Schema
    shape: Shape
    required: bool

    @property
    def may_be_absent_or_null(self) -> bool:
        return not self.required and (self.shape.nullable or self.shape.kind == "any")


@dataclass(frozen=True)
class Member:
    """One of the things that a union can hold. `tag` is the value that chooses a variant."""

    label: str
    shape: Shape
    tag: str | None


ANY = Shape("any", {})


def camel_case(text: str) -> str:
    """`SourceID` for source_id. Whatever is no ASCII letter or digit is left out."""
    return "".join(
        word.upper() if word.upper() in _INITIALISMS else word[0].upper() + word[1:]
        for word in _WORD.findall(text)
    )


def exported(text: str) -> str:
    """`text` as the name of a field in Go, which must start with a capital."""
    name = camel_case(text)
    return name if name[:1].isalpha() else f"Field{name}"


def constants(enum: Shape) -> dict[str, Any]:
    """By name, each value of an enum that can be spelled as one. The first keeps a shared name."""
    found: dict[str, Any] = {}
    for value in enum.values:
        spelled = value if isinstance(value, str) else str(value).replace("-", "minus ")
        if suffix := camel_case(spelled):
            found.setdefault(enum.name + suffix, value)
    return found


def documentation(schema: Schema) -> list[str]:
    """The lines of a description, without characters that could end a comment or hide in one."""
    lines = str(schema.get("description", "")).strip().splitlines()
    return [
        "".join(c if c.isprintable() or c in _JOINERS else " " for c in line).strip()
        for line in lines
    ]
