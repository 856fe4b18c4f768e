"""Writes TypeScript declarations."""

import json
from collections.abc import Iterator

from qortex.codegen.model import Model
from qortex.codegen.shapes import Shape, documentation
from qortex.codegen.sources import Schema, contract_name, version_of
from qortex.codegen.writers import NOTICE, as_json

_SCALARS = {"any": "unknown", "integer": "number"}


def package(model: Model, name: str) -> dict[str, str]:
    blocks = ["\n".join(_declaration(shape)) for shape in model.types.values()]
    code = "\n\n".join([f"// {NOTICE}", *blocks, "\n".join(_by_contract(model))]) + "\n"
    manifest = {
        "name": name,
        "description": NOTICE,
        "version": "1.0.0",
        "private": True,
        "types": "index.d.ts",
    }
    return {"index.d.ts": code, "package.json": as_json(manifest)}


def _declaration(shape: Shape) -> Iterator[str]:
    yield from _comment(shape.schema)
    if not shape.fields:
        yield f"export type {shape.name} = {_structure(shape)};"
        return
    # Documents may hold unknown fields, but an index signature would let a misspelt one compile.
    yield f"export interface {shape.name} {{"
    for field in shape.fields:
        yield from _comment(field.schema, "  ")
        yield f"  {_key(field.name)}{'' if field.required else '?'}: {_use(field.shape)};"
    yield "}"


def _use(shape: Shape) -> str:
    written = shape.name or _structure(shape)
    return f"{written} | null" if shape.nullable else written


def _structure(shape: Shape) -> str:
    match shape.kind:
        case "enum":
            return " | ".join(map(json.dumps, shape.values))
        case "list":
            return f"({_use(shape.item)})[]" if shape.item.nullable else f"{_use(shape.item)}[]"
        case "map":
            return f"{{ [key: string]: {_use(shape.item)} }}"
        case "record":
            return "{ [key: string]: never }"
        case "union":
            return " | ".join(_use(member.shape) for member in shape.members)
    return _SCALARS.get(shape.kind, shape.kind)


def _by_contract(model: Model) -> Iterator[str]:
    yield "/** The type of each contract, by the contract's name. */"
    yield "export interface Documents {"
    for file, shape in model.contracts.items():
        yield f"  {_key(contract_name(file))}: {shape.name};"
    yield "}\n"
    emissions = [file for file in model.with_role("emission") if version_of(file) == 1]
    names = " | ".join(json.dumps(contract_name(file)) for file in emissions)
    yield "/** The name of version 1 of any emission type. */"
    yield f"export type EmissionType = {names or 'never'};"


def _key(name: str) -> str:
    return name if name.isidentifier() else json.dumps(name)


def _comment(schema: Schema, indent: str = "") -> list[str]:
    lines = [line.replace("*/", r"*\/") for line in documentation(schema)]
    lines += ["@deprecated"] if schema.get("deprecated") else []
    if len(lines) <= 1:
        return [f"{indent}/** {line} */" for line in lines]
    return [f"{indent}/**", *(f"{indent} * {line}".rstrip() for line in lines), f"{indent} */"]
