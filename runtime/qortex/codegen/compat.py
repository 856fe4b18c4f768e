"""Compares two versions of the contracts, place by place."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import jsonschema_rs
from msgspec import Struct

from qortex.interop import InteropError
from qortex.interop.documents import SCHEMAS, Schema
from qortex.interop.system import printable, shorten

Effect = Literal["breaking", "widening", "compatible"]

_FILE = re.compile(r"(.+\.v[0-9]+)(\.0)?\.schema\.json")
_ANNOTATIONS = {
    *("$schema", "$id", "$comment", "title", "description", "examples", "default", "format"),
    *("definitions", "$defs"),
}
_NAMED_SCHEMAS = ("properties", "patternProperties", "dependencies")
_DATA = ("enum", "const", "required")
# Keywords that mean something only together.
_GROUPS = (("if", "then", "else"), ("additionalProperties", "patternProperties"))
_BOUND = ("bound-tightened", "bound-loosened")
_KINDS = {
    "type": ("type-narrowed", "type-widened"),
    "enum": ("enum-narrowed", "enum-widened"),
    "pattern": ("pattern-tightened", "pattern-loosened"),
    "additionalProperties": ("object-closed", "object-opened"),
}


class Change(Struct, frozen=True):
    """`breaking`: a valid document no longer is. `widening`: old consumers refuse some new ones.

    `place` is a JSON Pointer into documents, with `*` for each item of a list.
    """

    effect: Effect
    contract: str
    place: str
    kind: str
    detail: str

    def __str__(self) -> str:
        where = f"{self.contract} {self.place}".strip()
        return printable(f"{self.effect}: {where}: {self.kind}: {self.detail}")


def compare_folders(old_folder: Path, new_folder: Path | None = None) -> list[Change]:
    """Every change that affects a verdict. The folders hold sources or exported schemas."""
    old, new = _read_folder(old_folder), _read_folder(new_folder or SCHEMAS)
    changes = []
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            changes.append(Change("breaking", name, "", "contract-removed", "its file is gone"))
        elif name not in old:
            changes.append(Change("compatible", name, "", "contract-added", "a new file"))
        else:
            try:
                changes += _compare(name, "", old[name], new[name])
            except (ValueError, TypeError, AttributeError) as error:
                reason = shorten(str(error).partition("\n")[0], 200)
                raise InteropError(f"{name}: not a valid JSON Schema: {reason}") from None
    return changes


def _compare(contract: str, place: str, old_node: Any, new_node: Any) -> Iterator[Change]:
    old, new = _as_mapping(old_node), _as_mapping(new_node)
    if old == new:
        return
    was_required, is_required = old.get("required", []), new.get("required", [])
    for name in is_required:
        if name not in was_required:
            yield Change("breaking", contract, f"{place}/{name}", "required-added", "now required")
    for name in was_required:
        if name not in is_required:
            yield Change(
                "widening", contract, f"{place}/{name}", "required-removed", "now optional"
            )

    for group in _keyword_groups(old, new):
        before, after = _only(old, group), _only(new, group)
        if before != after:
            is_bound = re.search("min|max|multiple", group[0], re.IGNORECASE)
            others = _BOUND if is_bound else ("condition-added", "condition-removed")
            narrowed, widened = _KINDS.get(group[0], others)
            detail = _difference(before, after)
            if not _covers(_in_context(after, new), old):
                yield Change("breaking", contract, place, narrowed, detail)
            elif not _covers(_in_context(before, old), new):
                yield Change("widening", contract, place, widened, detail)

    old_fields, new_fields = old.get("properties", {}), new.get("properties", {})
    for name in old_fields | new_fields:
        inside = f"{place}/{name}"
        if name in old_fields and name in new_fields:
            yield from _compare(contract, inside, old_fields[name], new_fields[name])
        elif name in old_fields:
            is_kept = _covers(_as_mapping(new.get("additionalProperties", {})), old_fields[name])
            effect: Effect = "widening" if is_kept else "breaking"
            yield Change(effect, contract, inside, "field-removed", "no longer declared")
        elif (others := old.get("additionalProperties", True)) not in (True, {}):
            yield from _added_beside(contract, inside, others, new_fields[name])
        elif name not in is_required:
            yield Change("compatible", contract, inside, "field-added", "a new optional field")
    if not isinstance(old.get("items"), list) and not isinstance(new.get("items"), list):
        yield from _compare(contract, f"{place}/*", old.get("items", {}), new.get("items", {}))


def _added_beside(contract: str, place: str, others: Any, field: Any) -> Iterator[Change]:
    """A new field of an object that had a rule for its undeclared keys."""
    if others is False:
        yield Change("widening", contract, place, "field-added", "a new key of a closed object")
    else:
        yield from _compare(contract, place, others, field)


def _keyword_groups(old: Schema, new: Schema) -> Iterator[tuple[str, ...]]:
    apart = {"properties", "required", "items", *(key for group in _GROUPS for key in group)}
    yield from ((key,) for key in old | new if key not in apart)
    yield from _GROUPS
    if isinstance(old.get("items"), list) or isinstance(new.get("items"), list):
        yield ("items", "additionalItems")


def _only(schema: Schema, keywords: tuple[str, ...]) -> Schema:
    return {key: schema[key] for key in keywords if key in schema}


def _in_context(part: Schema, whole: Schema) -> Schema:
    if "additionalProperties" not in part:
        return part
    return part | {"properties": dict.fromkeys(whole.get("properties", ()), True)}


def _covers(wide: Any, narrow: Any) -> bool:
    """Whether `wide` accepts all that `narrow` does. What cannot be proven counts as no."""
    one, other = (
        jsonschema_rs.canonicalize(each, draft=jsonschema_rs.Draft7, offline=True)
        for each in (wide, narrow)
    )
    return one.covers(other) == jsonschema_rs.canonical.Containment.YES


def _difference(before: Schema, after: Schema) -> str:
    if "enum" in before and "enum" in after:
        lost = [value for value in before["enum"] if value not in after["enum"]]
        gained = [value for value in after["enum"] if value not in before["enum"]]
        return (
            f"no longer allows {json.dumps(lost)}" if lost else f"also allows {json.dumps(gained)}"
        )
    old, new = (shorten(json.dumps(each)[1:-1], 100) or "nothing" for each in (before, after))
    return f"from {old} to {new}"


def _as_mapping(schema: Any) -> Schema:
    return {} if schema is True else {"not": {}} if schema is False else schema


def _read_folder(folder: Path) -> dict[str, Schema]:
    """Each contract with its references written out and its annotations left out."""

    def inline(file: str, node: Any, *, is_map: bool = False) -> Any:
        if isinstance(node, list):
            return [inline(file, item) for item in node]
        if not isinstance(node, dict):
            return node
        if is_map:
            return {name: inline(file, child) for name, child in node.items()}
        if "$ref" in node:
            target, _, pointer = node["$ref"].partition("#")
            node = read(target or file)
            for step in pointer.split("/")[1:]:
                node = node[step]
            return inline(target or file, node)
        return {
            key: child if key in _DATA else inline(file, child, is_map=key in _NAMED_SCHEMAS)
            for key, child in node.items()
            if key not in _ANNOTATIONS
        }

    def read(file: str) -> Any:
        return json.loads((folder / Path(file).name).read_bytes())

    contracts = {}
    for path in folder.iterdir():
        if named := _FILE.fullmatch(path.name):
            try:
                contracts[named[1]] = inline(path.name, read(path.name))
            except ValueError as error:
                raise InteropError(f"{path}: not JSON: {error}") from None
            except (LookupError, TypeError, AttributeError, RecursionError):
                raise InteropError(f"{path}: a $ref leads nowhere, or in a circle") from None
    if not contracts:
        raise InteropError(f"{folder} holds no <name>.v<number>.schema.json")
    return contracts
