import pytest
from jsonschema import Draft201909Validator

from tests.codegen.compat.schemas import (
    TEXT,
    changes_between,
    changes_of_verdicts,
    is_valid,
    mapping,
)


def changes(old, new):
    return changes_of_verdicts(mapping(f=old), mapping(f=new))


def variant(tag, **fields):
    return mapping(kind={"const": tag}, **fields) | {"required": ["kind"]}


def map_of(values):
    return {"type": "object", "additionalProperties": values}


def nullable(schema):
    return {"anyOf": [schema, {"type": "null"}]}


CLOSED = {"additionalProperties": False}
CONDITION = {"if": {"required": ["a"]}, "then": {"required": ["b"]}}


@pytest.mark.parametrize(
    ("wide", "narrow", "place", "narrowing", "widening"),
    [
        (
            mapping(a=TEXT),
            mapping(a=TEXT) | {"required": ["a"]},
            "/f/a",
            "required-added",
            "required-removed",
        ),
        ({"type": ["string", "null"]}, TEXT, "/f", "type-narrowed", "type-widened"),
        ({"type": "number"}, {"type": "integer"}, "/f", "type-narrowed", "type-widened"),
        ({"enum": ["a", "b"]}, {"enum": ["a"]}, "/f", "enum-narrowed", "enum-widened"),
        (
            {"type": "number", "maximum": 2},
            {"type": "number", "maximum": 1},
            "/f",
            "bound-tightened",
            "bound-loosened",
        ),
        (
            {"items": TEXT},
            {"items": TEXT | {"maxLength": 9}},
            "/f/*",
            "bound-tightened",
            "bound-loosened",
        ),
        (TEXT, TEXT | {"pattern": "^a"}, "/f", "pattern-tightened", "pattern-loosened"),
        (mapping(a=TEXT), mapping(a=TEXT) | CLOSED, "/f", "object-closed", "object-opened"),
        (mapping(a=TEXT) | CLOSED, mapping() | CLOSED, "/f/a", "field-removed", "field-added"),
        (mapping(), mapping() | CONDITION, "/f", "condition-added", "condition-removed"),
        (
            {"type": "array"},
            {"type": "array", "uniqueItems": True},
            "/f",
            "condition-added",
            "condition-removed",
        ),
        (
            mapping(title=True),
            mapping(title=False),
            "/f/title",
            "condition-added",
            "condition-removed",
        ),
        (mapping(), mapping(a=False), "/f/a", "condition-added", "field-removed"),
        (
            mapping() | {"required": ["a"]},
            mapping(a=TEXT) | {"required": ["a"]},
            "/f/a",
            "type-narrowed",
            "field-removed",
        ),
        (
            mapping() | {"patternProperties": {"^x": TEXT}},
            mapping(xa={"maxLength": 1}) | {"patternProperties": {"^x": TEXT}},
            "/f/xa",
            "condition-added",
            "field-removed",
        ),
        (TEXT, TEXT | {"format": "email"}, "/f", "format-added", "format-removed"),
        (nullable(TEXT), TEXT, "/f", "variant-removed", "variant-added"),
        (
            map_of(TEXT),
            map_of(TEXT | {"minLength": 1}),
            "/f/*",
            "bound-tightened",
            "bound-loosened",
        ),
        (
            {"oneOf": [variant("a"), variant("b")]},
            {"oneOf": [variant("b")]},
            "/f",
            "variant-removed",
            "variant-added",
        ),
        (
            {"oneOf": [variant("a"), variant("b", n={"type": "number"})]},
            {"oneOf": [variant("b", n={"type": "integer"}), variant("a")]},
            "/f/n",
            "type-narrowed",
            "type-widened",
        ),
    ],
)
def test_narrowing_breaks_and_its_reverse_widens(wide, narrow, place, narrowing, widening):
    [forward], [backward] = changes(wide, narrow), changes(narrow, wide)
    assert (forward.effect, forward.place, forward.kind) == ("breaking", place, narrowing)
    assert (backward.effect, backward.place, backward.kind) == ("widening", place, widening)
    assert is_valid(mapping(f=wide), forward.example)
    assert not is_valid(mapping(f=narrow), forward.example)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"enum": [1]}, {"enum": [True]}),
        ({"const": {"a": 0}}, {"const": {"a": False}}),
        (mapping(xa=True), mapping(xa=True) | {"patternProperties": {"^x": TEXT}}),
        (mapping() | CONDITION, mapping(b=TEXT) | CONDITION),
        (
            {"allOf": [mapping(a=TEXT), mapping()]},
            {"allOf": [mapping(a=TEXT), mapping(a={"maxLength": 1})]},
        ),
        ({"oneOf": [TEXT, {"type": "null"}]}, {"oneOf": [TEXT, {"type": ["null", "string"]}]}),
        ({"not": TEXT}, {"not": nullable(TEXT)}),
        ({"items": [TEXT]}, {"items": [TEXT], "additionalItems": False}),
    ],
)
def test_change_that_looks_harmless_breaks(old, new):
    [example, *_] = [each.example for each in changes(old, new) if each.effect == "breaking"]
    assert is_valid(mapping(f=old), example)
    assert not is_valid(mapping(f=new), example)


@pytest.mark.parametrize("name", ["a", "type", "required"])
@pytest.mark.parametrize(
    ("around", "place"),
    [
        (lambda inner: inner, "/f"),
        (map_of, "/f/*"),
        (nullable, "/f"),
        (lambda inner: {"type": "array", "items": nullable(map_of(inner))}, "/f/*/*"),
        (lambda inner: {"oneOf": [variant("other", a={"type": "null"}), inner]}, "/f"),
        (lambda inner: {"type": "object", "oneOf": [variant("other"), inner]}, "/f"),
        (lambda inner: {"allOf": [mapping(other=TEXT), inner]}, "/f"),
    ],
)
def test_object_can_gain_an_optional_field_wherever_it_stands(around, place, name):
    [change] = changes(around(variant("one")), around(variant("one", **{name: TEXT})))
    assert (change.effect, change.place) == ("compatible", f"{place}/{name}")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TEXT, TEXT | {"description": "Text.", "minLength": 0, "deprecated": True}),
        ({"enum": ["a", "b"]}, {"enum": ["b", "a"]}),
        ({"type": ["string", "null"]}, nullable(TEXT)),
        ({"enum": ["a"]}, {"const": "a"}),
    ],
)
def test_respelling_is_no_change(old, new):
    assert changes(old, new) == []


def test_field_that_loses_its_generated_type_breaks_code_but_no_document():
    described = {"description": "A field."}
    old = mapping(f=mapping(a=TEXT | described) | described) | {"title": "Thing", "examples": []}
    found = changes_between(old, old | mapping(f=described))
    assert [(each.kind, each.detail) for each in found if each.effect == "breaking"] == [
        ("type-removed", "ThingF is no longer generated")
    ]


NUMBER = {"type": "integer"}


@pytest.mark.parametrize(
    "around",
    [
        lambda part: {"allOf": [part], "unevaluatedProperties": TEXT},
        lambda part: {"allOf": [part, map_of(TEXT)]},
        lambda part: {"allOf": [part, {"patternProperties": {"^n": TEXT}}]},
        lambda part: part | {"propertyNames": {"enum": ["a", "n"]}},
        lambda part: {"allOf": [part, {"propertyNames": {"pattern": "^[an]$"}}]},
        lambda part: part | {"enum": [{"n": "x"}]},
        lambda part: {"allOf": [map_of(part), map_of(mapping(n=TEXT))]},
        lambda part: {"type": "array", "items": part, "contains": mapping(n=TEXT)},
    ],
)
def test_new_field_breaks_where_the_old_contract_gave_its_name_a_use(around):
    draft = {"$schema": "https://json-schema.org/draft/2019-09/schema"}
    old, new = (draft | around(mapping(a=TEXT, **more)) for more in ({}, {"n": NUMBER}))
    [change] = [each for each in changes_of_verdicts(old, new) if each.effect == "breaking"]
    assert (change.place.rpartition("/")[2], change.kind) == ("n", "type-narrowed")
    assert Draft201909Validator(old).is_valid(change.example)
    assert not Draft201909Validator(new).is_valid(change.example)


@pytest.mark.parametrize(
    "around",
    [
        lambda part: {"allOf": [part], "unevaluatedProperties": False},
        lambda part: {"allOf": [part, map_of(NUMBER)]},
        lambda part: part | {"propertyNames": {"enum": ["a"]}},
    ],
)
def test_new_field_passes_where_the_old_contract_left_its_name_no_other_use(around):
    draft = {"$schema": "https://json-schema.org/draft/2019-09/schema"}
    old, new = (draft | around(mapping(a=NUMBER, **more)) for more in ({}, {"n": NUMBER}))
    assert "breaking" not in [each.effect for each in changes_of_verdicts(old, new)]


@pytest.mark.parametrize("extended", [False, True])
def test_definition_can_be_extended_with_an_optional_field(extended):
    def tree(*parts):
        node = {"$ref": "#/$defs/Node"}
        child = {"allOf": [node, *parts]} if parts or extended else node
        return node | {"$defs": {"Node": mapping(a=TEXT, child=child)}}

    changes = changes_of_verdicts(tree(), tree(mapping(b=TEXT)))
    assert [(each.effect, each.place) for each in changes] == [("compatible", "/child/b")]
    [change] = changes_of_verdicts(tree(), tree(mapping(a={"maxLength": 1})))
    assert (change.effect, change.example) == ("breaking", {"child": {"a": "xx"}})


def test_another_role_breaks():
    [change] = changes_between(*(TEXT | {"$comment": f"role: {r}"} for r in ("emission", "file")))
    assert (change.effect, change.kind) == ("breaking", "role-changed")


@pytest.mark.parametrize(
    "draft", ["https://json-schema.org/draft/2020-12/schema", "https://vendor.example/schema"]
)
def test_naming_a_draft_is_no_change(draft):
    assert changes_between(mapping(a=TEXT), mapping(a=TEXT) | {"$schema": draft}) == []


def test_renamed_optional_field_breaks_the_code_that_reads_it():
    found = changes_between(mapping(amount=TEXT), mapping(total=TEXT))
    assert {(each.effect, each.place, each.kind) for each in found} == {
        ("breaking", "/amount", "field-removed"),
        ("compatible", "/total", "field-added"),
    }


def test_new_field_that_refuses_an_old_example_breaks_with_that_document():
    old = mapping(a=TEXT) | {"examples": [{"a": "x"}, {"note": 3}]}
    *_, change = changes_between(old, mapping(a=TEXT, note=TEXT))
    assert (change.effect, change.place, change.example) == ("breaking", "/note", {"note": 3})


def tree(name):
    node = {"$ref": "#/$defs/Node"}
    return node | {"$defs": {"Node": mapping(name=name, parent=nullable(node))}}


def test_recursive_schema_gets_one_finding_for_one_edit():
    assert changes_between(tree(TEXT), tree(TEXT)) == []
    [change] = changes_between(tree(TEXT), tree(TEXT | {"minLength": 1}))
    assert (change.effect, change.place, change.example) == ("breaking", "/name", {"name": ""})


@pytest.mark.parametrize("required", [[], list("abcde")])
def test_definitions_shared_on_many_levels_are_compared_once(required):
    def levels(last):
        refs = [{"$ref": f"#/definitions/Level{n}"} for n in range(21)]
        shared = [
            mapping(**dict.fromkeys("abcde", ref)) | {"required": required} for ref in refs[1:]
        ]
        return refs[0] | {
            "definitions": {f"Level{n}": each for n, each in enumerate([*shared, last])}
        }

    [change] = changes_between(levels({"type": "number"}), levels({"type": "integer"}))
    assert (change.kind, change.place) == ("type-narrowed", "/a" * 20)


def test_variant_that_is_a_definition_can_gain_a_field():
    def pets(**more):
        refs = [{"$ref": f"#/$defs/{name}"} for name in ("Cat", "Dog")]
        return {"oneOf": refs, "$defs": {"Cat": variant("cat", **more), "Dog": variant("dog")}}

    assert [each.effect for each in changes_between(pets(), pets(name=TEXT))] == ["compatible"]


def test_refused_example_is_reported_unless_a_break_at_its_place_explains_it():
    old = mapping(a=TEXT) | {"examples": [{"a": "xx"}, {"note": 3}]}
    changes = changes_of_verdicts(old, mapping(a=TEXT | {"maxLength": 1}, note=TEXT))
    assert [(each.place, each.kind) for each in changes if each.effect == "breaking"] == [
        ("/a", "bound-tightened"),
        ("/note", "example-refused"),
    ]
