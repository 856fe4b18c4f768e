"""The hand-written schema files, and the references between them."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

SHARED = "definitions.json"
CONTRACT_FILE = re.compile(r"(?P<name>[a-z][a-z0-9_]*)\.v(?P<version>[1-9][0-9]?)\.schema\.json")
ANNOTATIONS = frozenset(
    {"$schema", "$comment", "title", "description", "examples", "definitions"}
    | {"deprecated", "readOnly", "writeOnly"}
)
ROLES = ("seed", "emission", "signal", "file")
UNIONS = ("anyOf", "oneOf")

_HOLDS_ONE = ("items", "additionalProperties", "not", "if", "then", "else", "propertyNames")
_HOLDS_LIST = ("allOf", *UNIONS)
_HOLDS_MAP = ("properties", "patternProperties", "definitions")
_JSON_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}


class ContractError(Exception):
    """The contracts cannot be used. Each line of the message names a place and its fault."""


@dataclass(frozen=True)
class Sources:
    """Every schema of a contracts folder, by file name."""

    files: dict[str, Schema]

    @classmethod
    def read(cls, folder: Path) -> "Sources":
        paths = sorted(path for path in folder.glob("*.json") if not path.name.startswith("."))
        return cls({path.name: read_json(path) for path in paths})

    @property
    def contracts(self) -> list[str]:
        return [file for file in self.files if file != SHARED]

    def resolve(self, file: str, ref: str) -> tuple[str, str, Schema]:
        """The file, pointer and schema that `ref` names when it is written in `file`.

        Raises `KeyError` if it names no schema.
        """
        target, _, pointer = ref.partition("#")
        target = target.removeprefix("./") or file
        node, reached = self.files[target], ""
        while reached != pointer:
            for step, child in children(node):
                if isinstance(child, dict) and f"{pointer}/".startswith(f"{reached}/{step}/"):
                    node, reached = child, f"{reached}/{step}"
                    break
            else:
                raise KeyError(ref)
        return target, pointer, node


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
        return Place(self.sources, self.file, "/".join([self.pointer, *map(str, steps)]), node)

    def target(self) -> "Place":
        """What its `$ref` names."""
        return Place(self.sources, *self.sources.resolve(self.file, self.node["$ref"]))

    def resolved(self) -> "Place":
        return self.target().resolved() if "$ref" in self.node else self

    def __str__(self) -> str:
        return f"{self.file}#{self.pointer}"


def contract_name(file: str) -> str:
    """`seed` for seed.v1.schema.json, and `seed.v2` for its successor."""
    return file.removesuffix(".schema.json").removesuffix(".v1")


def version_of(file: str) -> int:
    match = CONTRACT_FILE.fullmatch(file)
    return int(match["version"]) if match else 1


def role_of(contract: Schema) -> str:
    return str(contract.get("$comment", "role: emission")).removeprefix("role: ")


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


def children(node: Schema) -> Iterator[tuple[str, Any]]:
    """What stands in each place of `node` that holds a schema, with the steps that lead there."""
    yield from ((key, node[key]) for key in _HOLDS_ONE if key in node)
    for key in _HOLDS_LIST:
        yield from ((f"{key}/{index}", child) for index, child in enumerate(node.get(key, ())))
    for key in _HOLDS_MAP:
        yield from ((f"{key}/{name}", child) for name, child in node.get(key, {}).items())


def subschemas(node: Schema, pointer: str = "") -> Iterator[tuple[str, Schema]]:
    """`node` and every schema inside it, each with its JSON Pointer."""
    yield pointer, node
    for step, child in children(node):
        if isinstance(child, dict):
            yield from subschemas(child, f"{pointer}/{step}")


def read_json(path: Path) -> Schema:
    def without_repeats(pairs: list[tuple[str, Any]]) -> Schema:
        found: Schema = {}
        for key, value in pairs:
            if key in found:
                raise ContractError(f"{path.name}: the key {key!r} appears twice in one object")
            found[key] = value
        return found

    def finite(text: str) -> float:
        if not math.isfinite(number := float(text)):
            raise ValueError(f"{text} is not a finite number")
        return number

    try:
        schema = json.loads(
            path.read_bytes(),
            object_pairs_hook=without_repeats,
            parse_float=finite,
            parse_constant=finite,
        )
        json.dumps(schema, ensure_ascii=False).encode()
    except UnicodeError:
        raise ContractError(f"{path.name}: not Unicode text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise ContractError(f"{path.name}: not JSON: {error}") from None
    if not isinstance(schema, dict):
        raise ContractError(f"{path.name}: a contract is a JSON object")
    return schema
