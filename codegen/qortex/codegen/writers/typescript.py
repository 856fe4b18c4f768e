"""Writes an npm package: the declarations, and a value for each contract and definition."""

import json
import re
from collections.abc import Iterable, Iterator

from qortex.codegen.sources import Schema, contract_name, subschemas, version_of
from qortex.codegen.types import Model
from qortex.codegen.types.shapes import SAFE_INTEGER, Field, Shape
from qortex.codegen.writers import NOTICE, Identifier, as_json, copied, documentation, spool_facts

_IDENTIFIER = re.compile("[A-Za-z_][A-Za-z0-9_]*")
_OBJECT_METHODS = (
    *("constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable"),
    *("toLocaleString", "toString", "valueOf"),
)
_RUNTIME = "typescript_runtime"
_CALLS = 'export { dump, InvalidDocument, parse } from "./runtime/index.js";'
# It lets a bundler leave out what is not imported.
_PURE = "/* @__PURE__ */"
_WIDTH = 100


def package(model: Model) -> dict[str, str]:
    types = ["\n".join(_declaration(shape)) for shape in model.types.values()]
    imports = f'import type {{ Contract as $Contract }} from "./runtime/index.js";\n{_CALLS}'
    files = {
        "index.d.ts": "\n\n".join([imports, *types, "\n".join(_by_contract(model))]) + "\n",
        "index.js": "\n".join(_values(model)) + "\n",
        "schemas.js": "\n".join(_schemas(model)) + "\n",
    }
    for file, code in copied(_RUNTIME, "*.js", "*.ts").items():
        files[f"runtime/{file}"] = code
    return {file: f"// {NOTICE}\n\n{code}" for file, code in files.items()}


def manifest(name: str, version: str) -> dict[str, str]:
    fields = {"name": name, "description": NOTICE, "version": version}
    fields |= json.loads(copied(_RUNTIME, "package.json")["package.json"])
    ignored = f"# {NOTICE}\n/dist/\n/node_modules/\n"
    return {"package.json": as_json(fields), ".gitignore": ignored}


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
    yield "}"
    if model.with_role("seed"):
        emissions = [file for file in model.with_role("emission") if version_of(file) == 1]
        names = " | ".join(json.dumps(contract_name(file)) for file in emissions)
        yield "\n/** The name of version 1 of any emission type. */"
        yield f"export type EmissionType = {names or 'never'};"
    for name, facts in _facts(model):
        kind = "definition" if "isDefinition" in facts else "contract"
        yield f"\n/** The {kind} `{facts['name']}`, for `parse` and `dump`. A Standard Schema. */"
        yield f"export declare const {name}: $Contract<{name}, {json.dumps(facts['name'])}>;"


def _values(model: Model) -> Iterator[str]:
    yield 'import { contract } from "./runtime/contract.js";'
    yield f'import * as schemas from "./schemas.js";\n\n{_CALLS}\n'
    for name, facts in _facts(model):
        schema = f"schemas.{_constant(*model.refs[name])}"
        yield f"export const {name} = {_PURE} contract({schema}, {json.dumps(facts)});"


def _facts(model: Model) -> Iterator[tuple[str, dict[str, object]]]:
    """The name of each contract's and definition's type, and what its value says of it."""
    families = sorted({file.split(".")[0] for file in model.with_role("emission")})
    for file, shape in model.contracts.items():
        facts = {"name": contract_name(file), **spool_facts(model.sources, file)}
        if longer := [each for each in families if each.startswith(f"{file.split('.')[0]}_")]:
            facts["longerNames"] = longer
        yield shape.name, facts
    for name in sorted(model.refs.keys() - {shape.name for shape in model.contracts.values()}):
        yield name, {"name": name, "isDefinition": True}


def _schemas(model: Model) -> Iterator[str]:
    """Each definition apart, so that a bundle holds only those that its contracts lead to."""
    yield 'import { compile } from "./runtime/compile.js";'
    yield 'import { Schema } from "./runtime/schema.js";\n'
    for file, bundle in model.sources.bundles().items():
        parts = {f"/definitions/{key}": each for key, each in bundle.get("definitions", {}).items()}
        parts[""] = {key: value for key, value in bundle.items() if key != "definitions"}
        for pointer, schema in parts.items():
            # As text, since a literal would round a bound of 64 bits.
            text = re.sub(r"[\\']", r"\\\g<0>", json.dumps(schema, separators=(",", ":")))
            targets = sorted({node["$ref"] for _, node in subschemas(schema) if "$ref" in node})
            links = ", ".join(f"{json.dumps(at)}: {_constant(file, at[1:])}" for at in targets)
            arguments = f"'{text}', compile" + f", () => ({{ {links} }})" * bool(links)
            yield f"export const {_constant(file, pointer)} = {_PURE} new Schema({arguments});"


def _constant(file: str, pointer: str) -> str:
    """The name of a schema in schemas.js, such as order$v1 or order$v1$Address."""
    key = re.sub(r"\W", lambda c: f"${ord(c[0]):x}$", pointer.rpartition("/")[2], flags=re.ASCII)
    return "$".join(filter(None, [*re.findall(r"\w+", file.removesuffix(".schema.json")), key]))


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
