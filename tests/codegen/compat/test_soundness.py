"""Edits random schemas at random, and looks for a document that contradicts the verdict."""

import copy
import random
from collections import Counter

import jsonschema_rs
import pytest
from msgspec import UNSET

from tests.codegen.compat.schemas import changes_of_verdicts

NAMES = ["a", "b", "xa"]
SCALARS = [None, True, False, 0, 1, 2, 1.5, "", "a", "ab", "b", "a@b.example"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
HOLDS_ONE = [
    "items",
    "additionalItems",
    "additionalProperties",
    "unevaluatedProperties",
    "contains",
    "not",
    "if",
    "then",
]
HOLDS_LIST = ["anyOf", "oneOf", "allOf"]
HOLDS_MAP = ["properties", "patternProperties", "definitions"]


def is_valid(schema, value):
    """By the schema as written. `jsonschema` gets this draft's `unevaluatedProperties` wrong."""
    return jsonschema_rs.is_valid(schema, value, validate_formats=True)


def keyword(draw, depth):
    def inner():
        return schema(draw, depth - 1)

    def variant(tag):
        fields = {"kind": {"const": tag}, draw.choice(NAMES): inner()}
        return {"type": "object", "required": ["kind"], "properties": fields}

    flat = [
        lambda: {"type": draw.choice(TYPES)},
        lambda: {"type": draw.sample(TYPES, 2)},
        lambda: {"enum": draw.sample(SCALARS, 2)},
        lambda: {"const": draw.choice(SCALARS)},
        lambda: {draw.choice(["minimum", "maximum", "minLength", "maxItems"]): draw.randint(0, 2)},
        lambda: {"pattern": draw.choice(["^a", "b"])},
        lambda: {"format": "email"},
        lambda: {"required": draw.sample(NAMES, 1)},
        lambda: {"propertyNames": {"enum": ["kind", *draw.sample(NAMES, 2)]}},
    ]
    nested = [
        lambda: {draw.choice(HOLDS_ONE): inner()},
        lambda: {"if": inner(), "then": inner()},
        lambda: {draw.choice(HOLDS_LIST): [inner(), inner()]},
        lambda: {"anyOf": [inner(), {"type": "null"}]},
        lambda: {"oneOf": [variant("a"), variant("b")]},
        lambda: {"items": [inner()], "additionalItems": inner()},
        lambda: {"properties": {draw.choice(NAMES): {"allOf": [{"$ref": "#/definitions/shared"}]}}},
        lambda: {"patternProperties": {"^x": inner()}},
        lambda: {"allOf": [{"properties": {}}, {"additionalProperties": schema(draw, 0)}]},
        *[lambda: {"properties": {name: inner() for name in draw.sample(NAMES, 2)}}] * 3,
    ]
    return draw.choice(flat + nested * 2 if depth else flat)()


def schema(draw, depth):
    if draw.random() < 0.1:
        return draw.random() < 0.5
    return {k: v for _ in range(draw.randint(1, 2)) for k, v in keyword(draw, depth).items()}


def children(node):
    for held in (node[key] for key in HOLDS_ONE if key in node):
        yield from held if isinstance(held, list) else [held]
    yield from (child for key in HOLDS_LIST for child in node.get(key, ()))
    yield from (child for key in HOLDS_MAP for child in node.get(key, {}).values())


def nodes(node):
    if isinstance(node, dict) and "$ref" not in node:
        yield node
        yield from (each for child in children(node) for each in nodes(child))


def edited(draw, original):
    result = copy.deepcopy(original)
    node, roll = draw.choice(list(nodes(result))), draw.random()
    if roll < 0.25 and (keys := [key for key in node if key not in ("definitions", "$schema")]):
        del node[draw.choice(keys)]
    elif roll < 0.5:
        node.setdefault("properties", {})[draw.choice(NAMES)] = schema(draw, 0)
    else:
        node.update(keyword(draw, draw.randint(0, 1)))
    return result


def document(draw, node, depth=3):
    """A value that often has the shape which `node` asks for."""
    node = draw.choice([node, *children(node)]) if isinstance(node, dict) else {}
    roll = draw.random()
    if not depth or roll < 0.35:
        return draw.choice(SCALARS)
    if roll < 0.5:
        return [document(draw, node, depth - 1) for _ in range(draw.randint(0, 2))]
    tag = {"kind": draw.choice("ab")} if draw.random() < 0.5 else {}
    names = draw.sample(NAMES, draw.randint(0, 3))
    return tag | {name: document(draw, node, depth - 1) for name in names}


def objects(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from objects(item)


def within_the_limit(old, value, name):
    """`value` without the key `name` wherever `old` would take it for any unknown key.

    That is the documented limit: a new optional field passes, though a document could have used it.
    """
    value = copy.deepcopy(value)
    for holder in (each for each in objects(value) if name in each):
        item, verdicts = holder.pop(name), []
        for key, other in [("other", None), *((name, each) for each in [*SCALARS, [], {}])]:
            holder[key] = other
            verdicts.append(is_valid(old, value))
            del holder[key]
        if not all(verdicts):
            holder[name] = item
    return value


def check(seed, tally):
    draw = random.Random(seed)
    old = keyword(draw, 2) | keyword(draw, 2) | {"definitions": {"shared": keyword(draw, 1)}}
    old["$schema"] = "https://json-schema.org/draft/2019-09/schema"
    new = edited(draw, old)
    changes = changes_of_verdicts(old, new)
    effects = {change.effect for change in changes}
    for change in (each for each in changes if each.example is not UNSET):
        assert is_valid(old, change.example), (seed, change)
        assert not is_valid(new, change.example), (seed, change)
    for _ in range(60):
        value = document(draw, draw.choice([old, new]))
        if not effects & {"breaking", "widening"}:
            assert is_valid(old, value) or not is_valid(new, value), (seed, value)
        for change in (each for each in changes if each.effect == "compatible"):
            value = within_the_limit(old, value, change.place.rpartition("/")[2])
        if is_valid(old, value) and not is_valid(new, value):
            assert "breaking" in effects, (seed, value)
            has_example = any(change.example is not UNSET for change in changes)
            tally["shown" if has_example else "not shown"] += 1
            break
    tally.update(effects)


@pytest.mark.parametrize("edits", [200, pytest.param(10_000, marks=pytest.mark.soak)])
def test_no_document_contradicts_the_verdict(edits):
    tally = Counter()
    for seed in range(edits):
        check(seed, tally)
    assert min(tally[effect] for effect in ("breaking", "widening", "compatible")) > edits / 50
    assert tally["not shown"] <= tally["shown"] / 20
