"""Writes the field reference, docs/fields.md."""

from qortex.codegen.bundle import DEFINITIONS
from qortex.codegen.languages import NOTICE
from qortex.codegen.sources import Schema, contract_name, type_name

_BOUNDS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "minLength": "length at least {}",
    "maxLength": "length at most {}",
    "minItems": "length at least {}",
    "maxItems": "length at most {}",
    "pattern": "matching the schema's pattern",
}


def reference(bundles: dict[str, Schema]) -> str:
    lines = [
        f"<!-- {NOTICE} -->",
        "",
        "# Field reference",
        "",
        "Each heading is also the name of the generated Python, TypeScript and Go type.",
        "",
        "## Contracts",
    ]
    shared: dict[str, Schema] = {}
    for file, schema in bundles.items():
        shared |= schema.get("definitions", {})
        origin = f"Contract `{contract_name(file)}`, in [{file}](../contracts/{file})."
        lines += _section(type_name(file, schema["title"]), schema, origin)
    lines += ["", "## Shared types"]
    for name, schema in sorted(shared.items()):
        lines += _section(name, schema)
    return "\n".join(lines) + "\n"


def _section(name: str, schema: Schema, origin: str = "") -> list[str]:
    lines = ["", f"### {name}", "", f"{schema['description']} {origin}".strip(), ""]
    if "properties" not in schema:
        return [*lines, f"Value: {_kind(schema)}."]
    lines += ["| Field | Value | Required | Meaning |", "|---|---|---|---|"]
    for field, value in schema["properties"].items():
        required = "yes" if field in schema.get("required", ()) else ""
        meaning = value["description"].replace("|", r"\|")
        lines.append(f"| `{field}` | {_kind(value)} | {required} | {meaning} |")
    return lines


def _kind(schema: Schema) -> str:
    if name := schema.get("$ref", "").removeprefix(DEFINITIONS):
        return f"[{name}](#{name.lower()})"
    if schema.get("not") == {}:
        return "not allowed"
    if "enum" in schema:
        return "one of " + ", ".join(f"`{value}`" for value in schema["enum"])
    types = schema.get("type", "anything")
    kind = types if isinstance(types, str) else " or ".join(types)
    if "items" in schema:
        kind = kind.replace("array", f"list of {_kind(schema['items'])}")
    bounds = [text.format(schema[key]) for key, text in _BOUNDS.items() if key in schema]
    return ", ".join([kind, *bounds])
