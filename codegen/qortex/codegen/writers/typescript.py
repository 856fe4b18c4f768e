"""Writes TypeScript declarations, and a value for each contract that a library can be handed."""

import json
import re
from collections.abc import Iterable, Iterator

from qortex.codegen.sources import Schema, contract_name, version_of
from qortex.codegen.types import Model
from qortex.codegen.types.shapes import SAFE_INTEGER, Field, Shape
from qortex.codegen.writers import NOTICE, Identifier, as_json, documentation

_IDENTIFIER = re.compile("[A-Za-z_][A-Za-z0-9_]*")
_OBJECT_METHODS = (
    *("constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable"),
    *("toLocaleString", "toString", "valueOf"),
)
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


def identifiers(shape: Shape, model: Model) -> Iterator[Identifier]:
    """A named type, and then its fields, values or members."""
    if shape.kind == "record":
        yield Identifier(shape.name, "struct")
        for name, kind, field in _properties(shape):
            whole = f"{kind} | undefined" if field and not field.required else kind
            yield Identifier(f"{shape.name}.{name}", whole, field.key if field else None)
    elif shape.values:
        yield Identifier(shape.name, shape.json_type)
        for value in shape.values:
            yield Identifier(f"{shape.name}.{_literal(value)}", shape.name, value=value)
    elif shape.members:
        yield Identifier(shape.name, "union")
        yield from (Identifier(f"{shape.name}.{option}", option) for option in _structure(shape))
    else:
        yield Identifier(shape.name, " | ".join(_structure(shape)))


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
    for name, kind, field in _properties(shape):
        yield from _comment(field.schema if field else {}, "  ")
        yield f"  {name}{'?' if field and not field.required else ''}: {kind};"
    yield "}"


def _properties(record: Shape) -> Iterator[tuple[str, str, Field | None]]:
    """The name and type of each field of an interface, and then of each index signature."""
    for field in record.fields:
        yield _key(field.key), " | ".join([_use(field.shape), *_inherited([field])]), field
    if record.inner and record.prefixes:
        for start in record.prefixes:
            yield f"[key: `{start}${{string}}`]", _use(record.inner), None
    # Most objects may hold other fields, but an index signature would let a misspelt one compile.
    elif record.has_map or (record.inner and not record.fields):
        values = _options([record.item, *(field.shape for field in record.fields)])
        if values != ["unknown"] and not all(field.required for field in record.fields):
            values += [*_inherited(record.fields), "undefined"]
        yield "[key: string]", " | ".join(values), None


def _inherited(fields: list[Field]) -> list[str]:
    """The types of the methods that an object has in place of those fields, if they are absent."""
    keys = (field.key for field in fields if not field.required and field.shape.kind != "any")
    return [f'globalThis.Object["{key}"]' for key in keys if key in _OBJECT_METHODS]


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
