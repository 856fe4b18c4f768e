"""The ways to meet a keyword that leaves a choice, such as `anyOf`, `if` or `not`.

Each way is a schema that steers the guesses. It need not be exact, since a validator has the last
word.
"""

from collections.abc import Iterator
from itertools import combinations

from qortex.codegen.samples.structure import NOTHING, Step, holding, schema_at, tuple_length
from qortex.codegen.samples.texts import text_for
from qortex.codegen.sources import UNIONS, Schema, types_of

TYPES = ("string", "integer", "number", "boolean", "null", "array", "object")
CHOICES = ("anyOf", "oneOf", "not", "if", "then", "else", "dependencies")

# For each bound: the type that it applies to, the bound of what it refuses, and their distance.
_OPPOSITES = {
    "minimum": ("number", "exclusiveMaximum", 0),
    "maximum": ("number", "exclusiveMinimum", 0),
    "exclusiveMinimum": ("number", "maximum", 0),
    "exclusiveMaximum": ("number", "minimum", 0),
    "minLength": ("string", "maxLength", -1),
    "maxLength": ("string", "minLength", 1),
    "minItems": ("array", "maxItems", -1),
    "maxItems": ("array", "minItems", 1),
    "minProperties": ("object", "maxProperties", -1),
    "maxProperties": ("object", "minProperties", 1),
}


def choices_in(schema: Schema) -> Iterator[Schema]:
    """Each choice as a schema of its own."""
    yield from ({key: schema[key]} for key in (*UNIONS, "not") if key in schema)
    if "if" in schema:
        yield {key: schema.get(key, {}) for key in ("if", "then", "else")}
    for name, needed in schema.get("dependencies", {}).items():
        then = {"required": needed} if isinstance(needed, list) else needed
        yield {"if": holding(name, {}), "then": then, "else": {}}


def ways_to_meet(choice: Schema) -> Iterator[Schema]:
    """`choice` is one of `choices_in`, and not a `not`."""
    if "if" in choice:
        yield _all(choice["if"], choice["then"])
        yield _all({"not": choice["if"]}, choice["else"])
    yield from choice.get("anyOf", ())
    for member in (members := choice.get("oneOf", ())):
        yield _all(member, *({"not": other} for other in members if other is not member))


def ways_to_break(schema: Schema) -> Iterator[Schema]:
    if "type" in schema:
        yield from ({"type": name} for name in TYPES if name not in types_of(schema))
    for name in schema.get("required", ()):
        yield {"type": "object", "properties": {name: NOTHING}}
    for keyword, (kind, opposite, distance) in _OPPOSITES.items():
        if keyword in schema and (not distance or schema[keyword] + distance >= 0):
            yield {"type": kind, opposite: schema[keyword] + distance}
    if schema.keys() & {"enum", "const", "pattern", "multipleOf"}:
        yield {}
    if schema.get("uniqueItems"):
        yield {"type": "array", "minItems": 2}
    if "contains" in schema:
        yield {"type": "array", "items": {"not": schema["contains"]}}
    if "propertyNames" in schema:
        yield {
            "type": "object",
            "minProperties": 1,
            "propertyNames": {"not": schema["propertyNames"]},
        }
    for step in _steps_of(schema):
        if inner := schema_at(schema, step):
            yield holding(step, {"not": inner})
    yield from ({"not": part} for part in schema.get("allOf", ()))
    for choice in choices_in(schema):
        yield from _ways_to_break_a_choice(choice)


def _ways_to_break_a_choice(choice: Schema) -> Iterator[Schema]:
    if "not" in choice:
        yield choice["not"]
    elif "if" in choice:
        yield from ways_to_meet(choice | {key: {"not": choice[key]} for key in ("then", "else")})
    else:
        [members] = choice.values()
        yield _all(*({"not": member} for member in members))
        yield from (_all(*pair) for pair in combinations(choice.get("oneOf", ()), 2))


def _steps_of(schema: Schema) -> Iterator[Step]:
    yield from schema.get("properties", ())
    yield from map(text_for, schema.get("patternProperties", ()))
    yield from ("unknown", "?")
    yield from range(tuple_length([schema]) + 1)


def _all(*schemas: Schema) -> Schema:
    return {"allOf": list(schemas)}
