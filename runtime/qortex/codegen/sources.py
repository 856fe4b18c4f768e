"""The hand-written schema files, and the references between them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

SHARED = "definitions.json"
CONTRACT_FILE = re.compile(r"(?P<name>[a-z][a-z0-9_]*)\.v(?P<version>[1-9][0-9]*)\.schema\.json")
ANNOTATIONS = frozenset({"$schema", "$comment", "title", "description", "examples", "definitions"})

_HOLDS_ONE = ("items", "additionalProperties", "not", "if", "then", "else", "propertyNames")
_HOLDS_LIST = ("allOf", "anyOf", "oneOf")
_HOLDS_MAP = ("properties", "patternProperties", "definitions")


class ContractError(Exception):
    """The contracts break a rule. Each line of the message names a place and its fault."""


@dataclass(frozen=True)
class Sources:
    """Every schema of a contracts folder, by file name."""

    files: dict[str, Schema]

    @classmethod
    def read(cls, folder: Path) -> "Sources":
        return cls({path.name: _parse(path) for path in sorted(folder.glob("*.json"))})

    @property
    def contracts(self) -> list[str]:
        return [file for file in self.files if file != SHARED]

    def resolve(self, file: str, ref: str) -> tuple[str, str, Schema]:
        """The file, pointer and schema that `ref` names when it is written in `file`."""
        target, _, pointer = ref.partition("#")
        target = target or file
        node = self.files[target]
        for step in pointer.split("/")[1:]:
            node = node[step]
        return target, pointer, node


def contract_name(file: str) -> str:
    """`seed` for seed.v1.schema.json, and `seed.v2` for its successor."""
    return file.removesuffix(".schema.json").removesuffix(".v1")


def type_name(file: str, name: str) -> str:
    """The name of a generated type. Later versions get a suffix so that both can be used."""
    match = CONTRACT_FILE.fullmatch(file)
    return f"{name}V{match['version']}" if match and match["version"] != "1" else name


def subschemas(node: Schema, pointer: str = "") -> Iterator[tuple[str, Schema]]:
    """`node` and every schema inside it, each with its JSON Pointer."""
    yield pointer, node
    children = [(key, node.get(key)) for key in _HOLDS_ONE]
    children += [(f"{key}/{i}", c) for key in _HOLDS_LIST for i, c in enumerate(node.get(key, []))]
    children += [(f"{key}/{n}", c) for key in _HOLDS_MAP for n, c in node.get(key, {}).items()]
    for step, child in children:
        if isinstance(child, dict):
            yield from subschemas(child, f"{pointer}/{step}")


def _parse(path: Path) -> Schema:
    def without_repeats(pairs: list[tuple[str, Any]]) -> Schema:
        keys = [key for key, _ in pairs]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise ContractError(f"{path.name}: the key {repeated[0]!r} appears twice in one object")
        return dict(pairs)

    try:
        schema = json.loads(path.read_bytes(), object_pairs_hook=without_repeats)
    except ValueError as error:
        raise ContractError(f"{path.name}: not JSON: {error}") from None
    if not isinstance(schema, dict):
        raise ContractError(f"{path.name}: a contract is a JSON object")
    return schema
