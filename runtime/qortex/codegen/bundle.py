"""Turns the sources into self-contained schemas, and lists them for the runtimes."""

import copy
from typing import Any

import jsonschema_rs

from qortex.codegen.sources import (
    ANNOTATIONS,
    UNIONS,
    ContractError,
    Schema,
    Sources,
    contract_name,
    definition_at,
    role_of,
    subschemas,
    type_name,
    types_of,
    version_of,
)


def bundle(sources: Sources, file: str) -> Schema:
    """The contract in `file`, holding a copy of every definition that it uses."""
    definitions: dict[str, Schema] = {}

    def localize(home: str, source: Schema) -> Schema:
        schema = copy.deepcopy({k: v for k, v in source.items() if k != "definitions"})
        for _, node in list(subschemas(schema)):
            _state_type(node)
            if "$ref" not in node:
                continue
            target, pointer, found = sources.resolve(home, node["$ref"])
            if name := definition_at(pointer):
                name = type_name(target, name)
                node["$ref"] = f"#/definitions/{name}"
                if name not in definitions:
                    definitions[name] = localize(target, found)
            else:
                del node["$ref"]
                node |= {k: v for k, v in localize(target, found).items() if k not in ANNOTATIONS}
        return schema

    schema = localize(file, sources.files[file])
    examples = schema.pop("examples")
    if definitions:
        schema["definitions"] = dict(sorted(definitions.items()))
    return schema | {"examples": examples}


def _state_type(node: Schema) -> None:
    """Give an enum or const its type, by which a runtime tells the members of a union apart."""
    types = types_of(node)
    if "type" not in node and len(set(types) - {"null"}) <= 1 <= len(types):
        node["type"] = types[0] if len(types) == 1 else types


def index(bundles: dict[str, Schema]) -> dict[str, dict[str, Any]]:
    """What a runtime in any language needs to know of each contract before it opens the schema."""
    return {
        contract_name(file): {
            "file": file,
            "type": type_name(file, schema["title"]),
            "version": version_of(file),
            "role": role_of(schema),
            "counts_rules": counts_rules(schema),
        }
        for file, schema in bundles.items()
    }


def counts_rules(bundled: Schema) -> bool:
    """Whether the contract has a list `rules` and a number `metadata.rule_count`."""
    try:
        schema = jsonschema_rs.dereference(bundled, offline=True)
    except ValueError as error:
        raise ContractError(f"{bundled['title']}: {error}; split or flatten the contract") from None
    has_count = not {"integer", "number"}.isdisjoint(_types_at(schema, "metadata", "rule_count"))
    return has_count and "array" in _types_at(schema, "rules")


def _types_at(node: Schema, *path: str) -> list[str]:
    if members := [member for key in UNIONS for member in node.get(key, ())]:
        return [name for member in members for name in _types_at(member, *path)]
    if not path:
        return types_of(node)
    return _types_at(node.get("properties", {}).get(path[0], {}), *path[1:])
