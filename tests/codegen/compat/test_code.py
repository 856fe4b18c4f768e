"""Edits that lose no document, and what they do to code."""

import pytest

from qortex.codegen import LANGUAGES
from qortex.codegen.compat import compare
from tests.codegen.compat.schemas import (
    TEXT,
    changes_between,
    changes_of_verdicts,
    mapping,
    version,
)

NUMBER = {"type": "integer"}


def breaks(changes):
    return [(each.place, each.kind) for each in changes if each.effect == "breaking"]


def with_names(changes):
    return "\n".join(["[names]", *(line for each in changes for line in each.names)])


def enum(*values):
    return mapping(f={"enum": list(values)})


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def having(*keys, **more):
    return mapping(**dict.fromkeys(keys, TEXT), **more) | {"required": list(keys)}


@pytest.mark.parametrize(
    ("old", "new", "place", "kind"),
    [
        (mapping(f={"type": "object"}), mapping(f=mapping(a=TEXT)), "/f", "type-changed"),
        (
            mapping(f={"type": "object", "additionalProperties": TEXT}),
            mapping(f=mapping(a=TEXT) | {"additionalProperties": TEXT}),
            "/f",
            "type-changed",
        ),
        (having("a"), mapping(a=TEXT), "/a", "type-changed"),
        (
            mapping(n=NUMBER | {"minimum": 0, "maximum": 2**53 - 1}),
            mapping(n=NUMBER | {"minimum": 0, "maximum": 2**53}),
            "/n",
            "type-changed",
        ),
        (mapping(a=TEXT), mapping(a={"type": ["string", "null"]}), "/a", "type-changed"),
        (mapping(a=TEXT, b=TEXT), mapping(a=TEXT), "/b", "field-removed"),
        (enum("a", "b"), mapping(f=TEXT), "/f", "type-removed"),
        (
            mapping(f={"anyOf": [having("a"), having("b")]}),
            mapping(f={"anyOf": [having("b"), having("a")]}),
            "/f",
            "variants-overlap",
        ),
        (
            {"allOf": [ref("Base"), mapping(b=TEXT)], "$defs": {"Base": mapping(a=TEXT)}},
            mapping(a=TEXT, b=TEXT),
            "Base",
            "type-removed",
        ),
    ],
)
def test_edit_breaks_code_alone(old, new, place, kind):
    assert breaks(changes_between(old, new)) == [(place, kind)]
    assert breaks(changes_of_verdicts(old, new)) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (mapping(user_id=TEXT), mapping(user_id=TEXT, userId=TEXT)),
        (mapping(userId=TEXT), mapping(user_id=TEXT, userId=TEXT)),
        (enum("m", "M"), enum("M", "m")),
        (enum("c++", "go"), enum("c", "c++", "go")),
        (enum("a", "b"), mapping(f=ref("Letter")) | {"$defs": {"Letter": {"enum": ["a", "b"]}}}),
        (mapping(f=enum("a", "b")), mapping(f=enum("a", "b")) | {"title": "Another"}),
    ],
)
def test_name_that_moves_breaks_until_the_lines_shown_keep_it(old, new):
    changes = changes_between(old, new)
    assert len(breaks(changes)) == 1
    assert breaks(changes_between(old, new, settings=with_names(changes))) == []
    assert breaks(changes_of_verdicts(old, new)) == []


def test_new_file_with_a_clashing_type_gets_the_line_that_avoids_it():
    def holding(**fields):
        return mapping(to=ref("Address")) | {"$defs": {"Address": mapping(**fields)}}

    old = {"order.json": holding(street=TEXT)}
    new = old | {"mail.json": holding(host=TEXT)}
    changes = compare(version(old), version(new), LANGUAGES)
    assert breaks(changes) == [("/to", "type-renamed")]
    assert with_names(changes) == '[names]\n"order.json#/$defs/Address" = "Address"'
    named = version(new | {"codegen.toml": with_names(changes)})
    assert breaks(compare(version(old), named, LANGUAGES)) == []


@pytest.mark.parametrize("keyword", ["oneOf", "anyOf"])
@pytest.mark.parametrize("deleted", [0, 2, 3])
def test_deleted_tuple_variant_is_one_finding(keyword, deleted):
    def tagged(tag, *items):
        items = [{"const": tag}, *items]
        return {"type": "array", "items": items, "minItems": len(items), "additionalItems": False}

    def schema(variants):
        return mapping(f=ref("Sum")) | {"$defs": {"Sum": {keyword: variants}}}

    variants = [tagged("add", ref("Sum"), ref("Sum")), tagged("n", NUMBER)]
    variants += [tagged("neg", ref("Sum")), tagged("var", TEXT)]
    changes = changes_between(
        schema(variants), schema(variants[:deleted] + variants[deleted + 1 :])
    )
    assert [(each.place, each.kind) for each in changes] == [("/f", "variant-removed")]
    assert variants[deleted]["items"][0]["const"] in changes[0].detail


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (mapping(a=TEXT, b=NUMBER), mapping(b=NUMBER, c=TEXT, a=TEXT)),
        (enum("a", "b"), enum("c", "b", "a")),
        (mapping(n=NUMBER | {"maximum": 5}), mapping(n=NUMBER | {"maximum": 6})),
        (mapping(f={"type": ["string", "number"]}), mapping(f={"type": ["number", "string"]})),
        ({"oneOf": [having("a"), having("b")]}, {"oneOf": [having("b"), having("a")]}),
    ],
)
def test_edit_that_keeps_every_identifier_passes(old, new):
    assert breaks(changes_between(old, new)) == []


def test_only_the_languages_in_use_are_judged():
    old, new = enum("m", "M"), enum("M", "m")
    assert changes_between(old, new, ["python", "typescript"]) == []
    [change] = changes_between(old, new, ["go"])
    assert change.detail == 'Go\'s ThingFM stood for "m", and now stands for "M"'


def test_what_code_loses_is_listed_with_the_break_of_documents():
    [change] = changes_between(enum("a", "b", "c"), enum("a", "b"), ["go"])
    assert (change.kind, change.in_code) == ("enum-narrowed", ("Go's ThingFC is gone",))


def test_type_that_is_still_generated_is_not_called_renamed():
    known = {"$defs": {"Set": mapping(a=TEXT), "Input": {"allOf": [ref("Set"), mapping(b=TEXT)]}}}
    [change] = changes_between(mapping(f=ref("Set")) | known, mapping(f=ref("Input")) | known)[1:]
    assert (change.place, change.kind, change.names) == ("/f", "type-changed", ())


def test_renamed_base_gets_the_line_that_keeps_its_name():
    def schema(name):
        return {"allOf": [ref(name), mapping(b=TEXT)], "$defs": {name: mapping(a=TEXT)}}

    [change] = changes_between(schema("Old"), schema("New"))
    assert change.names == ('"thing.json#/$defs/New" = "Old"',)


def test_renamed_type_does_not_hide_another_break_inside_it():
    def schema(name, **fields):
        return mapping(f=ref(name)) | {"$defs": {name: mapping(a=TEXT, **fields)}}

    changes = changes_between(schema("Old", b=TEXT), schema("New"))
    assert sorted(breaks(changes)) == [("/f", "type-renamed"), ("/f/b", "field-removed")]


def test_contract_that_a_namesake_renames_still_has_its_documents_judged():
    old = version({"events/admin.json": having("a")})
    new = version({"events/admin.json": having("a", "b"), "plans/admin.json": having("c")})
    assert breaks(compare(old, new, ())) == [("/b", "required-added")]
    assert ("", "contract-renamed") in breaks(compare(old, new, LANGUAGES))


def test_two_types_that_become_one_get_no_line_that_could_not_keep_both():
    letter = {"enum": ["a", "b"]}
    new = mapping(f=ref("Letter"), g=ref("Letter")) | {"$defs": {"Letter": letter}}
    changes = changes_between(mapping(f=letter, g=letter), new)
    assert [(each.kind, each.names) for each in changes] == [("type-renamed", ())] * 2


def test_longer_tuple_moves_the_start_of_its_rest():
    old, new = ({"type": "array", "items": [TEXT] * n, "additionalItems": TEXT} for n in (1, 2))
    assert breaks(changes_between(old, new, ["go"])) == [("", "meaning-changed")]
