"""Writes the field reference, in Markdown."""

import json
import re
from collections.abc import Iterator
from urllib.parse import quote

from qortex.codegen.sources import Schema, contract_name, format_of
from qortex.codegen.types import Model
from qortex.codegen.types.shapes import Shape
from qortex.codegen.writers import NOTICE, documentation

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
    "patternProperties": "with the schema's patterns for keys",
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
        path = model.sources.origin(file, "").partition("#")[0]
        link = f"[{_text(path)}]({quote(f'{sources}/{path}')})"
        origin = f"Contract `{contract_name(file)}`, in {link}."
        lines += _section(shape.name, shape, origin)
    roots = {shape.name for shape in model.contracts.values()}
    groups = {
        "Types": {name: each for name, each in model.types.items() if name not in roots},
        "Shared values": {
            name: each
            for name, each in model.definitions.items()
            if each.definition == name and name not in model.types
        },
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
    fields = {field.key: field for field in shape.fields}
    declared = shape.schema.get("properties", {})
    for key in dict.fromkeys([*fields, *declared]):
        field = fields.get(key)
        value, schema = (
            (_use(field.shape), field.schema) if field else ("not allowed", declared[key])
        )
        yield _row(_code(key), value, "yes" if field and field.required else "", _meaning(schema))
    if shape.has_map:
        yield _row("Any other", _use(shape.item), "", "")
    if limits := _limits(shape.schema):
        yield from ["", f"Value: an object, {', '.join(limits)}."]


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _use(shape: Shape, *, is_nested: bool = False) -> str:
    """A link to a type. One that is written inline is spelled out too, but only one level deep."""
    if shape.definition or not shape.name:
        return _link(shape.definition) if shape.definition else _structure(shape, is_nested)
    if is_nested or len(shape.words) == 1 or shape.kind == "record":
        return _link(shape.name)
    return f"{_link(shape.name)}: {_structure(shape, is_nested=True)}"


def _structure(shape: Shape, is_nested: bool = False) -> str:
    match shape.kind:
        case "any" | "never":
            return "anything" if shape.kind == "any" else "nothing"
        case "nullable":
            return f"{_use(shape.item, is_nested=is_nested)}, or null"
        case "enum":
            values = ", ".join(map(_code, shape.values))
            return f"one of {values}" if len(shape.values) > 1 else f"always {values}"
        case "union":
            return "; or ".join(
                _use(each.shape, is_nested=is_nested)
                + ("" if each.tag is None else f" if {_code(shape.tag)} is {_code(each.tag)}")
                for each in shape.members
            )
        case "list" | "map":
            written = f"{shape.kind} of {_item(shape.item, is_nested)}"
        case "tuple":
            items = [_item(field.shape, is_nested) for field in shape.fields]
            items += [f"any number of {_item(shape.inner, is_nested)}"] if shape.inner else []
            written = f"list of {' then '.join(items) or 'nothing'}"
        case _:
            written = shape.kind
    return ", ".join([written, *_limits(shape.schema)])


def _item(shape: Shape, is_nested: bool) -> str:
    written = _use(shape, is_nested=is_nested)
    return f"({written})" if ", " in written else written


def _limits(schema: Schema) -> list[str]:
    stated = schema.keys() - {"pattern"} if format_of(schema) else schema.keys()
    limits = [text.format(schema[key]) for key, text in _BOUNDS.items() if key in stated]
    if schema.get("uniqueItems"):
        limits.append("without repeats")
    if schema.get("additionalProperties") is False and "patternProperties" not in schema:
        limits.append("without other fields")
    if schema.keys() & {"if", "contains", "dependencies"} or (
        "not" in schema and "pattern" not in schema
    ):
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
    text = _text(" ".join(documentation(schema)))
    return f"**Deprecated.** {text}" if schema.get("deprecated") else text


def _text(text: str) -> str:
    return _CODE_OR_MARKUP.sub(lambda found: found[1] or f"\\{found[2]}", text)
