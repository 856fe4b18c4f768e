"""Problems are found, at the right place, in each kind of schema that codegen bundles."""

import pytest

from qortex._codec.schema import Bundle

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
TREE = {"$ref": "#/definitions/Tree"}


def record(**fields):
    return {"type": "object", "required": [*fields], "properties": fields}


def problems(schema, value):
    return [(each.code, each.pointer) for each in Bundle(schema).root.problems(value)]


KINDS = {
    "recursive root": (
        TREE | {"definitions": {"Tree": {"type": "array", "items": TREE}}},
        [[], [[1]]],
        [("type", "/1/0/0")],
    ),
    "allOf": (
        {"allOf": [record(a=TEXT), record(b=TEXT)]},
        {"a": 1},
        [("required", "/b"), ("type", "/a")],
    ),
    "tuple": (
        {"items": [TEXT, NUMBER], "additionalItems": TEXT},
        ["a", "b", "c", 4],
        [("type", "/1"), ("type", "/3")],
    ),
    "closed tuple": (
        {"items": [TEXT], "additionalItems": False},
        ["a", 2],
        [("additionalItems", "")],
    ),
    "patterns": (
        {"patternProperties": {"^\\p{Lu}": TEXT}, "additionalProperties": False},
        {"É": 1, "b": 1},
        [("additionalProperties", "/b"), ("type", "/É")],
    ),
    "no keys at all": ({"additionalProperties": False}, {"a": 1}, [("additionalProperties", "/a")]),
    "false": ({"properties": {"a": {"not": {}}}}, {"a": 1}, [("not", "/a")]),
    "condition": (
        {"if": record(a=TEXT), "then": record(b=TEXT), "else": record(c=TEXT)},
        {"a": "", "b": 1},
        [("type", "/b")],
    ),
    "dependencies": (
        {"dependencies": {"a": ["b"], "c": record(d=TEXT)}},
        {"a": 1, "c": 1, "d": 1},
        [("dependencies", "/b"), ("type", "/d")],
    ),
    "contains": ({"contains": TEXT}, [1], [("contains", "")]),
    "union of other types": ({"anyOf": [TEXT, {"const": 1}]}, [], [("type", "")]),
    "union with no tag": ({"anyOf": [record(a=TEXT), record(b=TEXT)]}, {"b": 1}, [("type", "/b")]),
    "union whose tag is optional": (
        {"anyOf": [{"properties": {"k": {"const": k}, "n": NUMBER}} for k in "ab"]},
        {"k": "b", "n": ""},
        [("type", "/n")],
    ),
    "union with no nearest member": (
        {"anyOf": [record(a=TEXT), record(b=TEXT)]},
        {},
        [("anyOf", "")],
    ),
    "tag that is no text": (
        {"oneOf": [record(kind={"const": "a"}), record(kind={"const": "b"})]},
        {"kind": []},
        [("enum", "/kind")],
    ),
    "two members fit": ({"oneOf": [record(a=TEXT), {}]}, {"a": ""}, [("oneOf", "")]),
    "union beside fields": (
        record(a=TEXT) | {"anyOf": [{"required": ["b"]}, {"required": ["c"]}]},
        {"a": 1, "c": 1},
        [("type", "/a")],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_problems_have_their_code_and_place(kind):
    schema, value, expected = KINDS[kind]
    assert problems(schema, value) == expected


def test_unions_nested_to_the_limit_are_followed_to_the_fault():
    members = [record(child=TREE, **{name: TEXT}) for name in "yz"]
    schema = TREE | {"definitions": {"Tree": {"anyOf": [*members, {"type": "null"}]}}}
    value = 1
    for _ in range(60):
        value = {"child": value, "z": ""}
    assert problems(schema, value) == [("type", "/child" * 60)]


def test_format_is_named_in_place_of_its_pattern():
    [problem] = Bundle({"pattern": "^[0-9-]+$", "$comment": "format: date"}).root.problems("May")
    assert problem.message == '"May" is not a valid date'
