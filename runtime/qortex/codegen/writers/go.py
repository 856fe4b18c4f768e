"""Writes a Go package, laid out as gofmt would leave it."""

import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from qortex.codegen.model import Model
from qortex.codegen.shapes import Field, Shape, constants, documentation, exported
from qortex.codegen.sources import Schema
from qortex.codegen.writers import NOTICE

_SCALARS = {
    "any": "any",
    "string": "string",
    "integer": "int",
    "number": "float64",
    "boolean": "bool",
}
_BASES = {"string": "string", "number": "int", "boolean": "bool"}
_DECODED = {
    "string": "string",
    "number": "float64",
    "boolean": "bool",
    "array": "[]any",
    "object": "map[string]any",
}
_SCHEMAS = """package contracts

import "embed"

// Schemas holds schemas/index.json and every bundled contract that it lists.
//
//go:embed schemas
var Schemas embed.FS
"""


def package(model: Model) -> dict[str, str]:
    blocks = [block for shape in model.types.values() for block in _declarations(shape)]
    files = {
        "types.go": "\n\n".join(["package contracts", *blocks]) + "\n",
        "json.go": Path(__file__).with_name("json.go").read_text(encoding="utf-8"),
        "schemas.go": _SCHEMAS,
    }
    return {name: f"// {NOTICE}\n\n{code}" for name, code in files.items()}


def module(path: str) -> dict[str, str]:
    return {"go.mod": f"// {NOTICE}\n\nmodule {path}\n\ngo 1.24\n"}


def _declarations(shape: Shape) -> Iterator[str]:
    name = shape.name
    yield f"{_comment(shape.schema)}type {name} {_structure(shape)}"
    if values := constants(shape):
        yield "\n".join(f"const {key} {name} = {_literal(value)}" for key, value in values.items())
    if shape.kind in ("record", "union"):
        body = "return unmarshal(data, v)"
        yield f"func (v *{name}) UnmarshalJSON(data []byte) error {{\n\t{body}\n}}"
    marshal = f"func (v {name}) MarshalJSON() ([]byte, error) {{\n"
    if shape.kind == "union":
        yield f"{marshal}\treturn marshalMember(v)\n}}"
        yield "\n".join(_choice(shape))
    elif any(field.may_be_absent_or_null for field in shape.fields):
        yield f"{marshal}\ttype fields {name}\n\treturn marshalWithNulls(fields(v))\n}}"


def _use(shape: Shape, *, optional: bool = False) -> str:
    has_nil = shape.kind in ("any", "list", "map")
    is_pointer = shape.nullable or (optional and not has_nil)
    return "*" * is_pointer + (shape.name or _structure(shape))


def _structure(shape: Shape) -> str:
    match shape.kind:
        case "enum":
            return _BASES[shape.json_type]
        case "list":
            return f"[]{_use(shape.item)}"
        case "map":
            return f"map[string]{_use(shape.item)}"
        case "record":
            return _struct([each for field in shape.fields for each in _fields(field)])
        case "union":
            return _struct(
                [
                    f"\t// Set if this is the member in use.\n\t{each.label} "
                    + _use(each.shape, optional=True)
                    for each in shape.members
                ]
            )
    return _SCALARS[shape.kind]


def _struct(fields: list[str]) -> str:
    # With blank lines between the fields, gofmt aligns nothing.
    return "struct {\n" + "\n\n".join(fields) + "\n}" if fields else "struct{}"


def _fields(field: Field) -> Iterator[str]:
    name, kind = exported(field.name), _use(field.shape, optional=not field.required)
    options = "" if field.required else ",omitzero"
    yield _comment(field.schema, "\t") + f'\t{name} {kind} `json:"{field.name}{options}"`'
    if field.may_be_absent_or_null:
        meaning = f"Whether a nil {name} stands for null, and not for an absent field."
        yield f'\t// {meaning}\n\t{name}IsNull bool `json:"-" null:"{field.name}"`'


def _choice(union: Shape) -> Iterator[str]:
    yield f"func (v *{union.name}) member(value any) any {{"
    yield "\tswitch {"
    for member in union.members:
        if member.tag is None:
            yield f"\tcase is[{_DECODED[member.shape.json_type]}](value):"
        else:
            yield f"\tcase hasTag(value, {_literal(union.tag)}, {_literal(member.tag)}):"
        yield f"\t\treturn &v.{member.label}"
    yield "\t}\n\treturn nil\n}"


def _literal(value: object) -> str:
    # Go reads JSON's escapes, except surrogate pairs, and refuses a raw byte order mark.
    return json.dumps(value, ensure_ascii=False).replace("\ufeff", r"\ufeff")


def _comment(schema: Schema, indent: str = "") -> str:
    # One paragraph, because gofmt rewrites what looks like a list or a heading.
    # It also curls doubled quotes, and takes a line that starts with +build for a constraint.
    text = re.sub("``+", "`", " ".join(documentation(schema))).replace("''", '"')
    lines = textwrap.wrap(re.sub(r"(?<!\S)\+build", '"+build"', text), 90, break_long_words=False)
    if schema.get("deprecated"):
        lines += [*[""][: len(lines)], "Deprecated: new documents should not use it."]
    return "".join(f"{indent}// {line}".rstrip() + "\n" for line in lines)
