"""Takes a schema apart: its fields, its variants, and the parts that judge the same value."""

from collections.abc import Iterator
from itertools import chain, combinations

from qortex.codegen.compat.proofs import as_mapping, both, is_empty, spelling, validator
from qortex.codegen.sources import Schema

_UNIONS = ("anyOf", "oneOf")


def parts_of(schema: Schema) -> Iterator[Schema]:
    """`schema`, and each schema within it that judges the same value."""
    yield schema
    parts = [schema[key] for key in ("not", "if", "then", "else") if key in schema]
    parts += [part for key in ("allOf", *_UNIONS) for part in schema.get(key, ())]
    for each in schema.get("dependencies", {}).values():
        parts.append({"required": each} if isinstance(each, list) else each)
    for part in parts:
        yield from parts_of(as_mapping(part))


def names_in(schema: Schema) -> list[str]:
    return [
        name for key in ("required", "properties", "dependencies") for name in schema.get(key, ())
    ]


def field_of(schema: Schema, name: str) -> Schema:
    """All that the keywords of an object ask of its key `name`."""
    parts = [schema["properties"][name]] if name in schema.get("properties", {}) else []
    for pattern, part in schema.get("patternProperties", {}).items():
        if validator({"pattern": pattern}).is_valid(name):
            parts.append(part)
    parts = parts or [schema.get("additionalProperties", True)]
    return as_mapping(parts[0]) if len(parts) == 1 else {"allOf": parts}


def variants_of(schema: Schema, keyword: str | None = None) -> list[Schema]:
    """The variants of a union, or none if a value's fate cannot be told from each by itself."""
    keyword = keyword or next(iter(schema))
    if keyword not in _UNIONS or keyword not in schema:
        return []
    shared = {key: schema[key] for key in ("type", "required") if key in schema}
    variants = [shared | as_mapping(each) for each in schema[keyword]]
    is_apart = (is_empty(both(*pair)) for pair in combinations(variants, 2))
    return variants if keyword == "anyOf" or all(is_apart) else []


def alternatives(schema: Schema) -> list[Schema]:
    return (variants_of(schema) if len(schema) == 1 else []) or [schema]


def successor(variant: Schema, old: list[Schema], new: list[Schema]) -> Schema | None:
    """The new form of a variant: an equal one, or else the first changed one with its label."""
    unchanged = set(map(spelling, old))
    equal = (each for each in new if spelling(each) == spelling(variant))
    changed = (each for each in new if spelling(each) not in unchanged)
    return next(chain(equal, (each for each in changed if label(each) == label(variant))), None)


def label(variant: Schema) -> str:
    tags = []
    for name, field in variant.get("properties", {}).items():
        match field:
            case {"const": tag} | {"enum": [tag]} if name in variant.get("required", ()):
                tags.append(f"{name} is {spelling(tag)}")
    tags = tags or [f"type is {spelling(variant.get('type', 'any'))}"]
    return f"the variant whose {' and '.join(tags)}"
