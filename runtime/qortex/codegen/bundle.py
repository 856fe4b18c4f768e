"""Turns the sources into self-contained schemas: one for each contract, and one for the types."""

import copy
from typing import Any

from qortex.codegen.sources import ANNOTATIONS, Schema, Sources, contract_name, subschemas, type_name

DEFINITIONS = "#/definitions/"
_SHAPE = {"description", "type", "properties", "required", "items", "enum", "$ref"}


def bundle(sources: Sources, file: str) -> Schema:
    """The contract in `file`, holding a copy of every definition that it uses."""
    definitions: dict[str, Schema] = {}

    def localize(home: str, source: Schema) -> Schema:
        schema = copy.deepcopy({k: v for k, v in source.items() if k != "definitions"})
        for _, node in list(subschemas(schema)):
            if "$ref" not in node:
                continue
            target, pointer, found = sources.resolve(home, node["$ref"])
            if pointer.rpartition("/")[0] == "/definitions":
                name = type_name(target, pointer.rpartition("/")[2])
                node["$ref"] = DEFINITIONS + name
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


def index(bundles: dict[str, Schema]) -> dict[str, dict[str, Any]]:
    """What a runtime in any language needs to know of each contract before it opens the schema."""
    return {
        contract_name(file): {
            "file": file,
            "type": type_name(file, schema["title"]),
            "role": schema.get("$comment", "role: emission").removeprefix("role: "),
            "counts_rules": "rule_count" in _field(schema, "metadata").get("properties", {}),
        }
        for file, schema in bundles.items()
    }


def shapes(bundles: dict[str, Schema]) -> Schema:
    """Every type in one schema, without bounds: the contract gives the verdict, not the type."""
    named: dict[str, Schema] = {}
    for file, schema in bundles.items():
        named |= schema.get("definitions", {})
        named[type_name(file, schema["title"])] = schema
    types = {name for name, schema in named.items() if "properties" in schema or "enum" in schema}

    def shape(schema: Schema) -> Schema:
        target = schema.get("$ref", "").removeprefix(DEFINITIONS)
        if target and target not in types:
            return shape(named[target] | {k: v for k, v in schema.items() if k != "$ref"})
        kept = {key: value for key, value in schema.items() if key in _SHAPE}
        if "items" in kept:
            kept["items"] = shape(kept["items"])
        if "properties" in kept:
            kept["properties"] = {
                name: shape(field)
                for name, field in kept["properties"].items()
                if field.get("not") != {}
            }
        return kept

    return {"definitions": {name: shape(named[name]) for name in sorted(types)}}


def _field(schema: Schema, name: str) -> Schema:
    field: Schema = schema.get("properties", {}).get(name, {})
    if "$ref" in field:
        field = schema["definitions"][field["$ref"].removeprefix(DEFINITIONS)]
    return field
