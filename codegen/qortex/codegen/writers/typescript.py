"""Writes TypeScript declarations, and a value for each contract that a library can be handed."""

import json
import re
from collections.abc import Iterable, Iterator

from qortex.codegen.sources import Schema, contract_name, version_of
from qortex.codegen.types import Model
from qortex.codegen.types.shapes import SAFE_INTEGER, Shape
from qortex.codegen.writers import NOTICE, as_json, documentation

_IDENTIFIER = re.compile("[A-Za-z_][A-Za-z0-9_]*")
_WIDTH = 100


def package(model: Model, name: str) -> dict[str, str]:
    blocks = ["\n".join(_declaration(shape)) for shape in model.types.values()]
    code = "\n\n".join([f"// {NOTICE}", *blocks, "\n".join(_by_contract(model))]) + "\n"
    manifest = {
        "name": name,
        "description": NOTICE,
        "version": "1.0.0",
        "private": True,
        "type": "module",
        "main": "index.js",
        "types": "index.d.ts",
    }
    values = "\n".join(_values(model)) + "\n"
    return {"index.d.ts": code, "index.js": values, "package.json": as_json(manifest)}


def _declaration(shape: Shape) -> Iterator[str]:
    yield from _comment(shape.schema)
    if shape.kind != "record" or not (shape.fields or shape.inner):
        options = _structure(shape)
        line = f"export type {shape.name} = {' | '.join(options)};"
        if len(line) > _WIDTH and len(options) > 1:
            line = "\n  | ".join([f"export type {shape.name} =", *options]) + ";"
        yield line
        return
    yield f"export interface {shape.name} {{"
    for field in shape.fields:
        yield from _comment(field.schema, "  ")
        yield f"  {_key(field.key)}{'' if field.required else '?'}: {_use(field.shape)};"
    if shape.inner and shape.prefixes:
        yield from (
            f"  [key: `{start}${{string}}`]: {_use(shape.inner)};" for start in shape.prefixes
        )
    # Most objects may hold other fields, but an index signature would let a misspelt one compile.
    elif shape.has_map or not shape.fields:
        values = _options([shape.item, *(field.shape for field in shape.fields)])
        if values != ["unknown"] and not all(field.required for field in shape.fields):
            values.append("undefined")
        yield f"  [key: string]: {' | '.join(values)};"
    yield "}"


def _use(shape: Shape) -> str:
    return " | ".join(_options([shape]))


def _options(shapes: Iterable[Shape]) -> list[str]:
    """The types between the bars of a union of `shapes`."""
    found = (text for each in shapes for text in ([each.name] if each.name else _structure(each)))
    options = list(dict.fromkeys(found))
    return ["unknown"] if "unknown" in options else options


def _structure(shape: Shape) -> list[str]:
    match shape.kind:
        case "any":
            return ["unknown"]
        case "integer":
            low, high = shape.bounds
            return ["number"] if max(-low, high) <= SAFE_INTEGER else ["number", "bigint"]
        case "enum":
            return [_literal(value) for value in shape.values]
        case "nullable":
            return [*_options([shape.item]), "null"]
        case "union":
            return _options(member.shape for member in shape.members)
        case "list":
            return [f"{_operand(shape.item)}[]"]
        case "tuple":
            items = [_use(f.shape) if f.required else f"{_operand(f.shape)}?" for f in shape.fields]
            rest = [f"...{_operand(shape.inner)}[]"] if shape.inner else []
            return [f"[{', '.join(items + rest)}]"]
        case "map":
            return [f"{{ [key: string]: {_use(shape.item)} }}"]
        case "record":
            return ["{ [key: string]: never }"]
    return [shape.kind]


def _operand(shape: Shape) -> str:
    options = _options([shape])
    return options[0] if len(options) == 1 else f"({' | '.join(options)})"


def _literal(value: object) -> str:
    is_big = type(value) is int and abs(value) > SAFE_INTEGER
    return f"{value}n" if is_big else json.dumps(value)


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
    for file, shape in model.contracts.items():
        yield f"\n/** The contract `{contract_name(file)}`, for `parse`, `dump` and `consume`. */"
        yield f"export declare const {shape.name}: {{"
        yield f"  readonly name: {json.dumps(contract_name(file))};"
        yield "  readonly schemas: string;"
        yield f'  readonly "~type"?: {shape.name};'
        yield "};"


def _values(model: Model) -> Iterator[str]:
    yield f"// {NOTICE}\n"
    # A contract may be called URL.
    yield 'const schemas = new globalThis.URL("./schemas/", import.meta.url).href;\n'
    for file, shape in model.contracts.items():
        yield f"export const {shape.name} = {{ name: {json.dumps(contract_name(file))}, schemas }};"


def _key(key: str) -> str:
    return key if _IDENTIFIER.fullmatch(key) else json.dumps(key)


def _comment(schema: Schema, indent: str = "") -> list[str]:
    # The compiler obeys @ts-ignore and its like even in the middle of a description.
    lines = [re.sub(r"\*/|@(?=ts-)", _defused, line) for line in documentation(schema)]
    lines += ["@deprecated"] if schema.get("deprecated") else []
    if len(lines) <= 1:
        return [f"{indent}/** {line} */" for line in lines]
    return [f"{indent}/**", *(f"{indent} * {line}".rstrip() for line in lines), f"{indent} */"]


def _defused(found: re.Match[str]) -> str:
    return r"\@" if found[0] == "@" else r"*\/"
