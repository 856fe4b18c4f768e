"""Reads a set of contracts from a folder, or from what a git commit holds of that folder."""

import json
import re
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any

import jsonschema_rs

from qortex.codegen.bundle import bundle
from qortex.codegen.model import type_names
from qortex.codegen.sources import ANNOTATIONS, ContractError, Schema, Sources

_CONTRACT = re.compile(r"(.+\.v[0-9]+)(\.0)?\.schema\.json")
# An exported schema of another tool may also have these three, which codegen refuses.
_ANNOTATIONS = ANNOTATIONS | {"$id", "$defs", "default"}
_NAMED_SCHEMAS = ("properties", "patternProperties", "dependencies")
_DATA = ("enum", "const", "required")
# Draft-07 would pass over these, and so over every change to them.
_OF_LATER_DRAFTS = {
    *("prefixItems", "unevaluatedItems", "minContains", "maxContains"),
    *("unevaluatedProperties", "dependentRequired", "dependentSchemas"),
}


class Folder:
    """The JSON files of a folder of contracts, whether written by hand or exported."""

    def __init__(self, origin: str, contents: dict[str, bytes]) -> None:
        self.origin = origin
        self.files = {name: self._parse(name, raw) for name, raw in contents.items()}
        self.contracts = {
            found[1]: name for name in contents if (found := _CONTRACT.fullmatch(name))
        }
        """The file of each contract, by a name such as `seed.v1`."""

    @classmethod
    def read(cls, path: Path) -> "Folder":
        folder = cls(str(path), {file.name: file.read_bytes() for file in path.glob("*.json")})
        if not folder.contracts:
            raise ContractError(f"{path} holds no <name>.v<number>.schema.json")
        return folder

    @classmethod
    def read_at(cls, path: Path, commit: str) -> "Folder":
        """The folder as it was at `commit`. It is empty if it has been added since."""
        names = _git(path, "ls-tree", "-z", "--name-only", "--end-of-options", commit).split(b"\0")
        files = [name.decode() for name in names if name.endswith(b".json")]
        contents = {file: _git(path, "cat-file", "blob", f"{commit}:./{file}") for file in files}
        return cls(f"{commit}:{path}", contents)

    def schema(self, contract: str) -> Schema:
        return self.files[self.contracts[contract]]

    def constraints(self, contract: str) -> Schema:
        """The contract with its references written out and its annotations left out."""
        place = f"{self.origin}/{self.contracts[contract]}"
        try:
            whole = jsonschema_rs.dereference(
                self.schema(contract), retriever=lambda uri: self.files[uri.rpartition("/")[2]]
            )
        except (ValueError, jsonschema_rs.ReferencingError):
            raise ContractError(f"{place}: a $ref leads nowhere") from None
        constraints: Schema = _without_annotations(whole, place)
        return constraints

    def type_names(self, contract: str) -> dict[str, str]:
        """The generated type of each place. There are none where codegen would refuse."""
        file = self.contracts[contract]
        try:
            return type_names(file, bundle(Sources(self.files), file))
        except (ContractError, KeyError):
            return {}

    @cached_property
    def all_type_names(self) -> set[str]:
        return {name for each in self.contracts for name in self.type_names(each).values()}

    def _parse(self, name: str, raw: bytes) -> Schema:
        try:
            schema = json.loads(raw)
        except (ValueError, RecursionError) as error:
            raise ContractError(f"{self.origin}/{name}: not JSON: {error}") from None
        if _CONTRACT.fullmatch(name) and not isinstance(schema, dict):
            raise ContractError(f"{self.origin}/{name}: a contract is a JSON object")
        return schema if isinstance(schema, dict) else {}


def _without_annotations(node: Any, place: str) -> Any:
    if isinstance(node, list):
        return [_without_annotations(item, place) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        raise ContractError(f"{place}: {node['$ref']} leads in a circle")
    if later := node.keys() & _OF_LATER_DRAFTS:
        raise ContractError(f'{place}: "{min(later)}" is not a draft-07 keyword')
    kept = {}
    for key, child in node.items():
        if key in _NAMED_SCHEMAS and isinstance(child, dict):
            kept[key] = {name: _without_annotations(each, place) for name, each in child.items()}
        elif key not in _ANNOTATIONS:
            kept[key] = child if key in _DATA else _without_annotations(child, place)
    return kept


def _git(folder: Path, *arguments: str) -> bytes:
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    if done.returncode:
        raise ContractError(f"{folder}: git: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
