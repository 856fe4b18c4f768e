"""The contracts in our dialect, and the places in the user's files that they come from."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from qortex._codec.limits import SAFE_INTEGER as SAFE_INTEGER
from qortex.codegen.errors import ContractError as ContractError
from qortex.codegen.settings import Settings

Schema = dict[str, Any]

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
FORMAT_NOTE = "format: "
CONTRACT_FILE = re.compile(r"(?P<name>[a-z][a-z0-9_]*)\.v(?P<version>[1-9][0-9]?)\.schema\.json")
ANNOTATIONS = frozenset(
    {"$schema", "$comment", "title", "description", "examples", "definitions"}
    | {"default", "deprecated", "readOnly", "writeOnly"}
)
ROLES = ("seed", "emission", "signal", "file")
UNIONS = ("anyOf", "oneOf")
OBJECT_KEYWORDS = frozenset({"properties", "patternProperties", "additionalProperties"})

_HOLDS_MAP = ("properties", "patternProperties", "dependencies", "definitions")
_HOLDS_OTHERS = {
    *("items", "additionalItems", "contains", "additionalProperties", "propertyNames"),
    *("allOf", *UNIONS, "not", "if", "then", "else"),
}
_FILE_NAME = re.compile(
    r"(?P<name>.*?)(?:\.schema(?=\.v))?(?:\.v(?P<version>[1-9][0-9]?)(?:\.0)?)?"
    r"(?:\.schema)?(?:\.json|\.ya?ml)?",
    re.IGNORECASE | re.DOTALL,
)
_JSON_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}


class Ref(NamedTuple):
    """A schema in a generated package: its file under schemas/, and a JSON Pointer into that."""

    file: str
    pointer: str = ""


@dataclass(frozen=True)
class Sources:
    """A set of contracts, each as one self-contained schema."""

    files: dict[str, Schema]
    """By a name such as order.v1.schema.json, whatever the user's own file is called."""
    origins: dict[str, dict[str, str]] = field(default_factory=dict)
    """By file and pointer, where a schema is written. What is inside it follows from that."""
    counts_rules: frozenset[str] = frozenset()
    """The files whose `metadata.rule_count` must be the number of their `rules`."""
    skipped: tuple[str, ...] = ()
    """Each file that was not used, with the reason."""
    refused: dict[str, str] = field(default_factory=dict)
    """The reason for each contract that a lenient reading left out."""
    warnings: tuple[str, ...] = ()
    style_faults: tuple[str, ...] = ()
    """What only a strict run minds, and only the user's own text shows."""
    settings: Settings = field(default_factory=Settings)
    shared: dict[str, str] = field(default_factory=dict)
    """For each contract that a package holds as a definition in a larger file, that file.

    The contracts of one such file all have the same object as their `definitions`.
    """

    def bundles(self) -> dict[str, Schema]:
        """The files that a package holds under schemas/."""
        bundles = {file: each for file, each in self.files.items() if file not in self.shared}
        for file, home in self.shared.items():
            bundles[home] = {"$schema": DRAFT_7, "definitions": self.files[file]["definitions"]}
        return bundles

    def ref(self, file: str, pointer: str = "") -> Ref:
        """Where a package holds the contract `file`, or the schema at `pointer` in it."""
        if file not in self.shared:
            return Ref(file, pointer)
        return Ref(self.shared[file], pointer or self.files[file]["$ref"].removeprefix("#"))

    def origin(self, file: str, pointer: str) -> str:
        """The user's file and the place in it, such as `order.yaml#/$defs/Item`."""
        known, outer = self.origins.get(file, {}), pointer
        if file in self.shared and definition_at("/".join(pointer.split("/")[:3])):
            known = self.origins.get(self.shared[file], {})
        while outer and outer not in known:
            outer = outer.rpartition("/")[0]
        return known.get(outer, f"{file}#") + pointer[len(outer) :]

    @property
    def contracts(self) -> list[str]:
        return list(self.files)


@dataclass(frozen=True)
class Place:
    """A schema, and where it is written."""

    sources: Sources
    file: str
    pointer: str
    node: Schema

    def at(self, *steps: str | int) -> "Place":
        node: Any = self.node
        for step in steps:
            node = node[step]
        return Place(self.sources, self.file, "/".join([self.pointer, *map(escaped, steps)]), node)

    def target(self) -> "Place":
        """What its `$ref` names."""
        root = Place(self.sources, self.file, "", self.sources.files[self.file])
        return root.at("definitions", target_name(self.node))

    @property
    def ref(self) -> Ref:
        return self.sources.ref(self.file, self.pointer)

    def __str__(self) -> str:
        return self.sources.origin(self.file, self.pointer)


def target_name(node: Schema) -> str:
    """The name of the definition that the `$ref` of `node` leads to."""
    return str(node["$ref"]).removeprefix("#/definitions/")


def resolved(node: Schema, definitions: Mapping[str, Schema]) -> Schema:
    """`node`, or the schema at the end of its references."""
    while "$ref" in node:
        node = definitions[target_name(node)]
    return node


def escaped(step: str | int) -> str:
    """One step of a JSON Pointer."""
    return str(step).replace("~", "~0").replace("/", "~1")


def bundle_name(path: str) -> str:
    """The name of a contract's file in the output: order_paid.v1.schema.json for OrderPaid.yaml."""
    parts = _FILE_NAME.fullmatch(PurePosixPath(path).name)
    assert parts
    spaced = re.sub("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", parts["name"])
    letters = (c for c in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(c))
    spelled = "".join(c if c.isascii() or not c.isalnum() else f"_u{ord(c):x}" for c in letters)
    name = re.sub("[^a-z0-9_]+", "_", spelled.lower().lstrip("._-$@ ").rstrip(".-) "))
    name = name if name[:1].isalpha() else f"schema_{name}".removesuffix("_")
    return f"{name}.v{parts['version'] or 1}.schema.json"


def in_ascii(name: str) -> str:
    """`name` as the key of a definition, with `_U004F4F` for the letter 住."""
    return "".join(c if c.isascii() or not c.isalnum() else f"_U{ord(c):06X}" for c in name)


def from_ascii(key: str) -> str:
    return re.sub("_U(0[0-9A-F]{5})", lambda found: chr(int(found[1], 16)), key)


def contract_name(file: str) -> str:
    """`seed` for seed.v1.schema.json, and `seed.v2` for its successor."""
    return file.removesuffix(".schema.json").removesuffix(".v1")


def version_of(file: str) -> int:
    match = CONTRACT_FILE.fullmatch(file)
    return int(match["version"]) if match else 1


def role_of(contract: Schema) -> str:
    """What a `$comment` such as `role: signal` says. Any other comment is free text."""
    return next((role for role in ROLES if contract.get("$comment") == f"role: {role}"), "emission")


def format_of(node: Schema) -> str | None:
    """The `format` that the user's schema gave."""
    note = str(node.get("$comment"))
    return note.removeprefix(FORMAT_NOTE) if note.startswith(FORMAT_NOTE) else None


def type_name(file: str, name: str) -> str:
    """The name of a generated type. Later versions get a suffix so that both can be used."""
    return name if version_of(file) == 1 else f"{name}V{version_of(file)}"


def definition_at(pointer: str) -> str | None:
    """The name of the definition that `pointer` leads to, if it leads to a whole one."""
    parent, _, name = pointer.rpartition("/")
    return name if parent == "/definitions" else None


def listed_values(node: Schema) -> list[Any]:
    """The values that a `const` or an `enum` allows."""
    return [node["const"]] if "const" in node else list(node.get("enum", ()))


def json_type(value: Any) -> str:
    return _JSON_TYPES[type(value)]


def types_of(node: Schema) -> list[str]:
    """The types that `node` states, or else those of the values that it lists."""
    declared = node.get("type", [*dict.fromkeys(map(json_type, listed_values(node)))])
    return [declared] if isinstance(declared, str) else declared


def children(node: Schema) -> Iterator[tuple[str, Schema]]:
    """Each schema directly inside `node` that is no boolean, with the steps that lead there."""
    for key, value in node.items():
        if key in _HOLDS_MAP:
            named = ((name, each) for name, each in value.items() if isinstance(each, dict))
            yield from ((f"{key}/{escaped(name)}", each) for name, each in named)
        elif key in _HOLDS_OTHERS and isinstance(value, list):
            yield from ((f"{key}/{index}", each) for index, each in enumerate(value))
        elif key in _HOLDS_OTHERS and isinstance(value, dict):
            yield key, value


def subschemas(node: Schema, pointer: str = "") -> Iterator[tuple[str, Schema]]:
    """`node` and every schema inside it, each with its JSON Pointer."""
    yield pointer, node
    for step, child in children(node):
        yield from subschemas(child, f"{pointer}/{step}")
