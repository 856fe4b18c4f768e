"""Writes the field reference, in Markdown."""

import json
import re
from collections.abc import Iterator
from urllib.parse import quote

from qortex.codegen.model import Model
from qortex.codegen.shapes import Shape, documentation
from qortex.codegen.sources import Schema, contract_name
from qortex.codegen.writers import NOTICE

_BOUNDS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "above {}",
    "exclusiveMaximum": "below {}",
    "multipleOf": "a multiple of {}",
    "minLength": "length at least {}",
    "maxLength": "length at most {}",
    "minItems": "length at least {}",
    "maxItems": "length at most {}",
    "minProperties": "with at least {} keys",
    "maxProperties": "with at most {} keys",
    "pattern": "matching the schema's pattern",
    "propertyNames": "with the schema's rule for keys",
}
_CODE_OR_MARKUP = re.compile(r"(`[^`]*`)|([\\<\[])")


def page(model: Model, sources: str) -> str:
    """`sources` is the path from the page to the folder of the contracts."""
    lines = [
        f"<!-- {NOTICE} -->",
        "",
        "# Field reference",
        "",
        "Each heading under Contracts and Types is also the name of the generated Python,",
        "TypeScript and Go type.",
        "",
        "## Contracts",
    ]
    for file, shape in model.contracts.items():
        origin = f"Contract `{contract_name(file)}`, in [{file}]({quote(sources)}/{file})."
        lines += _section(shape.name, shape, origin)
    roots = {shape.name for shape in model.contracts.values()}
    groups = {
        "Types": {name: each for name, each in model.types.items() if name not in roots},
        "Shared values": {name: each for name, each in model.definitions.items() if not each.name},
    }
    for heading, shapes in groups.items():
        lines += ["", f"## {heading}"] if shapes else []
        for name in sorted(shapes):
            lines += _section(name, shapes[name])
    return "\n".join(lines) + "\n"


def _section(name: str, shape: Shape, origin: str = "") -> Iterator[str]:
    yield from ["", f"### {name}", ""]
    if introduction := f"{_meaning(shape.schema)} {origin}".strip():
        yield from [introduction, ""]
    if shape.kind != "record":
        yield f"Value: {_structure(shape)}."
        return
    yield from ["| Field | Value | Required | Meaning |", "|---|---|---|---|"]
    fields = {field.name: field for field in shape.fields}
    for key, schema in shape.schema.get("properties", {}).items():
        field = fields.get(key)
        value = _use(field.shape) if field else "not allowed"
        cells = [f"`{key}`", value, "yes" if field and field.required else "", _meaning(schema)]
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
    if limits := _limits(shape.schema):
        yield from ["", f"Value: an object, {', '.join(limits)}."]


def _use(shape: Shape) -> str:
    name = shape.name or shape.definition
    if shape.name and not shape.definition and shape.kind != "record":
        written = f"{_link(name)}: {_structure(shape)}"
    else:
        written = _link(name) if name else _structure(shape)
    return f"{written}, or null" if shape.nullable else written


def _structure(shape: Shape) -> str:
    match shape.kind:
        case "any":
            return "anything"
        case "enum":
            values = ", ".join(map(_code, shape.values))
            return f"one of {values}" if len(shape.values) > 1 else f"always {values}"
        case "union":
            return "; or ".join(
                _use(each.shape)
                + ("" if each.tag is None else f" if `{shape.tag}` is {_code(each.tag)}")
                for each in shape.members
            )
        case "list" | "map":
            item = _use(shape.item)
            written = f"{shape.kind} of {f'({item})' if ', ' in item else item}"
        case _:
            written = shape.kind
    return ", ".join([written, *_limits(shape.schema)])


def _limits(schema: Schema) -> list[str]:
    limits = [text.format(schema[key]) for key, text in _BOUNDS.items() if key in schema]
    if schema.get("uniqueItems"):
        limits.append("without repeats")
    if schema.get("additionalProperties") is False:
        limits.append("without other fields")
    if schema.keys() & {"if", "allOf"} or ("not" in schema and "pattern" not in schema):
        limits.append("under the schema's conditions")
    return limits


def _link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def _code(value: object) -> str:
    is_plain = isinstance(value, str) and value.isprintable() and value.strip(" `") == value != ""
    text = str(value) if is_plain else json.dumps(value)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{text}{fence}"


def _meaning(schema: Schema) -> str:
    text = " ".join(documentation(schema))
    text = _CODE_OR_MARKUP.sub(lambda found: found[1] or f"\\{found[2]}", text)
    return f"**Deprecated.** {text}" if schema.get("deprecated") else text
