"""The rules of style that a strict run enforces, for readers and for stock validators."""

import re
from collections.abc import Iterator

from qortex.codegen.sources import (
    ROLES,
    SAFE_INTEGER,
    Schema,
    Sources,
    definition_at,
    format_of,
    listed_values,
    subschemas,
    types_of,
)

_CAMEL_CASE = re.compile("[A-Z][A-Za-z0-9]*")
_NEEDS_TYPE = {
    "string": ("pattern", "minLength", "maxLength"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    "array": ("items", "contains", "minItems", "maxItems", "uniqueItems"),
    "object": (
        *("properties", "patternProperties", "additionalProperties", "required", "dependencies"),
        *("propertyNames", "minProperties", "maxProperties"),
    ),
}
_APPLIED_IN_PLACE = re.compile(r"/(not|if|then|else|(allOf|anyOf|oneOf)/[0-9]+)$")
_CONDITION = re.compile(r"(?<!/properties)/(not|if|then|else)(/|$)")
_NO_NEWLINE = {"type": "string", "pattern": r"\n"}


def style_faults(sources: Sources) -> list[str]:
    """Each fault once, with its place and its remedy."""
    faults = list(sources.style_faults)
    seen: dict[str, str] = {}
    for file, schema in sources.files.items():
        # Contracts may share one table of definitions, which is large.
        is_new = seen.setdefault(sources.ref(file).file, file) == file
        nodes = dict(subschemas(schema if is_new else schema | {"definitions": {}}))
        for pointer, node in nodes.items():
            types = _types_at(nodes, pointer)
            found = [*_reader_faults(pointer, node), *_validator_faults(node, types)]
            faults += (f"{sources.origin(file, pointer)}: {fault}" for fault in found)
    return list(dict.fromkeys(faults))


def _reader_faults(pointer: str, node: Schema) -> Iterator[str]:
    name = definition_at(pointer)
    is_field = pointer.rpartition("/")[0].endswith("/properties") and not _CONDITION.search(pointer)
    if (name or is_field or not pointer) and not node.get("description"):
        yield 'give it a "description"'
    if name and not _CAMEL_CASE.fullmatch(name):
        yield "name a definition in CamelCase, as it names the generated type"
    if not pointer and not _CAMEL_CASE.fullmatch(node.get("title", "")):
        yield 'give it a "title" in CamelCase, which names the generated type'
    if not pointer and not node.get("examples"):
        yield 'give it "examples", with at least one valid document'
    if not pointer and re.match(f"role: (?!({'|'.join(ROLES)})$)", node.get("$comment", "")):
        yield f'after "role: ", write one of {", ".join(ROLES)}'
    if "integer" in types_of(node) and not listed_values(node) and not _is_bounded(node):
        yield (
            f"give an integer a minimum and a maximum within {SAFE_INTEGER} of zero, "
            "which a JavaScript number holds exactly, or write in codegen.toml: "
            "safe_integers = true"
        )


def _is_bounded(node: Schema) -> bool:
    low = max(node.get(key, float("-inf")) for key in ("minimum", "exclusiveMinimum"))
    high = min(node.get(key, float("inf")) for key in ("maximum", "exclusiveMaximum"))
    return bool(max(-low, high) <= SAFE_INTEGER)


def _types_at(nodes: dict[str, Schema], pointer: str) -> set[str]:
    if "type" in nodes[pointer]:
        return set(types_of(nodes[pointer]))
    if pointer.endswith("/propertyNames"):
        return {"string"}
    outer = _APPLIED_IN_PLACE.sub("", pointer)
    return _types_at(nodes, outer) if outer != pointer and outer in nodes else set()


def _validator_faults(node: Schema, types: set[str]) -> Iterator[str]:
    if "type" in node and len(types - {"null"}) > 1:
        yield 'plain Ajv warns of a union of types other than with "null"; use "anyOf"'
    families = {"number" if name == "integer" else name for name in types}
    for family, keywords in _NEEDS_TYPE.items():
        for keyword in keywords:
            if keyword in node and family not in families:
                yield f'"{keyword}" needs "type": "{family}" beside it, or plain Ajv warns'
    if node.get("multipleOf", 1) % 1:
        yield 'stock validators round a fractional "multipleOf" differently; use a smaller unit'
    has_end = re.search(r"(?<!\\)\$(?![^\[]*\])", node.get("pattern", "")) and not format_of(node)
    if has_end and {"type": "string"} | node.get("not", {}) != _NO_NEWLINE:
        yield (
            "in Python's own validators, $ also matches before a final newline; "
            r'add "not": {"type": "string", "pattern": "\\n"}'
        )
