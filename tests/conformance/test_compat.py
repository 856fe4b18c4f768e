import json
import shutil

import pytest

from qortex.codegen.compat import compare_folders
from tests.support import CHECKOUT, qortex

TEXT = {"type": "string"}


def mapping(**fields):
    return {"type": "object", "properties": fields}


def write(folder, schema):
    folder.mkdir()
    (folder / "thing.v1.schema.json").write_text(json.dumps(mapping(f=schema)))
    return folder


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
    ],
)
def test_narrowing_breaks_and_its_reverse_widens(
    tmp_path, wide, narrow, place, narrowing, widening
):
    wide, narrow = write(tmp_path / "wide", wide), write(tmp_path / "narrow", narrow)
    [forward], [backward] = compare_folders(wide, narrow), compare_folders(narrow, wide)
    assert (forward.effect, forward.contract, forward.place, forward.kind) == (
        "breaking",
        "thing.v1",
        place,
        narrowing,
    )
    assert (backward.effect, backward.place, backward.kind) == ("widening", place, widening)


@pytest.mark.parametrize(
    ("old", "new", "effects"),
    [
        (mapping(), mapping(a=TEXT), ["compatible"]),
        (TEXT, TEXT | {"description": "Text.", "minLength": 0}, []),
        ({"enum": ["a", "b"]}, {"enum": ["b", "a"]}, []),
    ],
)
def test_harmless_edit_passes(tmp_path, old, new, effects):
    changes = compare_folders(write(tmp_path / "old", old), write(tmp_path / "new", new))
    assert [change.effect for change in changes] == effects


def test_sources_and_their_bundles_are_the_same_contracts():
    assert qortex("interop", "compat", CHECKOUT / "contracts").stdout == "no changes\n"


def test_edit_of_a_shared_definition_names_each_contract_and_place(tmp_path):
    new = shutil.copytree(
        CHECKOUT / "contracts", tmp_path / "new", ignore=shutil.ignore_patterns("codegen")
    )
    seed = new / "seed.v1.schema.json"
    seed.write_text(seed.read_text().replace(', "causal"]', "]"))
    (new / "event.v1.schema.json").rename(new / "event.v2.schema.json")
    (new / "emission_signal.v1.schema.json").unlink()
    lines = qortex("interop", "compat", CHECKOUT / "contracts", new, status=1).stdout.splitlines()
    for name in ("seed", "learned_rules", "mistake_manifest"):
        assert (
            f'breaking: {name}.v1 /rules/*/provenance/derivation: enum-narrowed: no longer allows ["causal"]'
            in lines
        )
    assert "breaking: event.v1: contract-removed: its file is gone" in lines


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "not JSON"), ('{"$ref": "#/no"}', "leads nowhere"), ('{"type": 3}', "not a valid")],
)
def test_unreadable_contract_is_an_error(tmp_path, text, cause):
    assert "holds no" in qortex("interop", "compat", tmp_path, status=1).stderr
    (tmp_path / "seed.v1.schema.json").write_text(text)
    assert cause in qortex("interop", "compat", tmp_path, status=1).stderr
