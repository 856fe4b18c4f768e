"""The shapes that real schemas have: each gets a precise type, which gives its documents back."""

import copy
import json
import sys
from dataclasses import dataclass, field

import jsonschema_rs
import msgspec
import pytest

from qortex import contracts
from qortex.codegen.writers import reference
from qortex.interop import InvalidDocument, json_value
from tests.codegen.folders import codegen, program, write
from tests.codegen.packages import Packages, exactly, model_of
from tests.environments import run

TEXT, INTEGER, NUMBER = ({"type": name} for name in ("string", "integer", "number"))
DIGIT = INTEGER | {"minimum": 0, "maximum": 9}
SELF = {"$ref": "#"}
NANOSECONDS = 1700000000123456789
AWKWARD = [
    "",
    "-",
    "a/b",
    "a,b",
    "a`b",
    'a"b',
    "a\\b",
    "a\nb",
    "名前",
    "ﬁ",
    "fi",
    "__proto__",
    "class",
]
AWKWARD += ["list", "str", "field", "self", "other_fields", "MarshalJSON", "id", "ID", "$id", "🚀"]
HOSTILE = "*/ \"\"\" ''' \\N{x} `\n@ts-expect-error\n//go:embed x\u2028\x00\ufeff [a]: https://b \\"


def record(required=(), **fields):
    return {"type": "object", "required": list(required), "properties": fields}


def closed(required=(), **fields):
    return record(required, **fields) | {"additionalProperties": False}


def list_of(item):
    return {"type": "array", "items": item}


@dataclass
class Kind:
    schema: dict
    documents: list
    wrong: list = field(default_factory=list)
    """Documents that the TypeScript type must refuse."""
    undeclared: list = field(default_factory=list)
    """Valid documents that TypeScript takes at run time, but not as literals."""


KINDS = {
    "tree": Kind(
        record(
            ["name"], name=TEXT, children=list_of(SELF), next={"anyOf": [SELF, {"type": "null"}]}
        ),
        [{"name": "a", "children": [{"name": "b", "next": None}], "next": {"name": "c"}}],
        wrong=[{"name": "a", "children": [{"name": 1}]}],
        undeclared=[
            {"name": "a", "Name": 1, "children": [{"name": "b", "x": {"id": NANOSECONDS}}]}
        ],
    ),
    "nested": Kind(
        {"anyOf": [TEXT, list_of(SELF), {"type": "object", "additionalProperties": SELF}]},
        ["a", [], {}, [{"a": [["b"]]}]],
        wrong=[[{"a": [1]}]],
    ),
    "endless": Kind(
        record(loop={"$ref": "#/definitions/Loop"})
        | {"definitions": {"Loop": record(["again"], again={"$ref": "#/definitions/Loop"})}},
        [{}],
    ),
    "point": Kind(
        {"type": "array", "items": [NUMBER, TEXT], "minItems": 2, "additionalItems": False},
        [[0.5, "a"]],
        wrong=[["a", 0.5], [0.5], [0.5, "a", "b"]],
    ),
    "command": Kind(
        {"type": "array", "items": [TEXT, {"type": ["boolean", "null"]}], "additionalItems": DIGIT},
        [[], ["a"], ["a", None], ["a", True, 1, 2.0]],
        wrong=[["a", True, "b"]],
    ),
    "derived": Kind(
        {
            "allOf": [{"$ref": "#/definitions/Base"}, record(["size"], size=DIGIT, id=TEXT)],
            "definitions": {"Base": record(["id"], id={"type": ["string", "null"]}, note=TEXT)},
        },
        [{"id": "a", "size": 1}, {"id": "a", "size": 1.0, "note": ""}],
        wrong=[{"id": None, "size": 1}, {"id": "a"}],
    ),
    "source": Kind(
        {
            "anyOf": [
                record(["path"], path=TEXT),
                record(["path", "line"], path=TEXT, line=DIGIT),
                closed(["url"], url=TEXT),
                closed(["url"], url=list_of(TEXT)) | {"title": "Mirrors"},
                list_of(TEXT),
                list_of(DIGIT),
            ]
        },
        [{"path": "a"}, {"path": "a", "line": 1}, {"url": "a"}, {"url": []}, [], ["a"], [1]],
        wrong=[{}, ["a", 1]],
        undeclared=[{"path": "a", "line": None}, {"path": "a", "line": "1"}],
    ),
    "payment": Kind(
        record(["amount", "by"], amount=DIGIT)
        | {
            "oneOf": [
                {"properties": {"by": {"const": "card"}, "pan": TEXT}, "required": ["pan"]},
                {"properties": {"by": {"const": "cash"}}},
            ]
        },
        [{"amount": 1, "by": "card", "pan": "4"}, {"amount": 1, "by": "cash"}],
        wrong=[{"amount": 1, "by": "card"}, {"by": "cash"}],
    ),
    "scores": Kind(
        record(best=DIGIT) | {"additionalProperties": DIGIT},
        [{}, {"best": 1, "Best": 2, "other_fields": 3}],
        wrong=[{"a": "1"}],
    ),
    "headers": Kind(
        {
            "type": "object",
            "patternProperties": {"^x-": closed(a=TEXT)},
            "additionalProperties": False,
        },
        [{}, {"x-a": {"a": "b"}}],
        wrong=[{"x-a": "b"}],
    ),
    "extended": Kind(
        closed(name=TEXT) | {"patternProperties": {"^x-": DIGIT}},
        [{"name": "a", "x-b": 1}],
        wrong=[{"nmae": 1}, {"x-b": "a"}],
    ),
    "batch": Kind(
        record(items=list_of(record(share=NUMBER))),
        [],
        undeclared=[
            {"x": 1, "items": [{"share": 1}] * 20 + [last]}
            for last in ({}, {"y": 2}, {"share": 2**60})
        ],
    ),
    "bag": Kind({"type": "object", "additionalProperties": {}}, [{"a": [None, {"b": 0.1}]}]),
    "awkward": Kind(
        record(**{key: {"type": ["array", "null"], "items": TEXT} for key in AWKWARD}),
        [{key: [key] for key in AWKWARD}, dict.fromkeys(AWKWARD)],
    ),
    "mixed": Kind(
        {"enum": ["a", "A", HOSTILE, 1, True, None], "description": HOSTILE, "default": HOSTILE},
        ["a", "A", HOSTILE, 1, 1.0, True, None],
        wrong=[False, 0, "b"],
    ),
    "numbers": Kind(
        record(
            signed=INTEGER, unsigned=INTEGER | {"minimum": 0, "maximum": 2**64 - 1}, real=NUMBER
        ),
        [{"signed": 1e15, "real": 2.0**60}, {"real": 1e-300}],
        undeclared=[{"signed": -(2**63), "unsigned": 2**64 - 1, "real": 2**60, "x": [10**30]}],
    ),
    "maybe": Kind(record(a=TEXT) | {"type": ["object", "null"]}, [None, {"a": "b"}], wrong=["a"]),
    "untyped": Kind({"properties": {"a": TEXT}}, [{"a": "b"}, "a", 1, [], None], wrong=[{"a": 1}]),
    "word": Kind(
        TEXT | {"description": "[a]: https://a [b]: https://b"}, ["", '"\\\n\x01<é🚀'], wrong=[1]
    ),
    "anything": Kind({"minLength": 1}, [None, "a", {"a": [1]}, False]),
    "nil": Kind({"type": "null"}, [None], wrong=[0]),
    "impossible": Kind({"not": {}}, [], wrong=[None]),
    "settings": Kind(
        record(["tags"], tags=list_of(TEXT), retries=DIGIT | {"default": 3}), [{"tags": []}]
    ),
}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return Packages(tmp_path_factory.mktemp("shapes"), {name: KINDS[name].schema for name in KINDS})


def valid(name):
    documents = KINDS[name].documents + KINDS[name].undeclared
    assert all(map(jsonschema_rs.Draft7Validator(KINDS[name].schema).is_valid, documents))
    return documents


@pytest.mark.parametrize("name", KINDS)
def test_python_gives_each_document_back(packages, name):
    assert exactly(packages.through_python(name, valid(name))) == exactly(valid(name))


def test_go_gives_each_document_back_or_refuses_a_number(packages):
    sent = {name: valid(name) for name in KINDS}
    expected = copy.deepcopy(sent)
    for key, number in {"signed": 2**63, "unsigned": 2**64, "real": NANOSECONDS}.items():
        sent["numbers"] = [*sent["numbers"], {key: number}]
        expected["numbers"].append({"refused": f"/{key}"})
    assert exactly(packages.through_go(sent)) == exactly(expected)


def test_go_types_are_precise_and_write_what_a_program_builds(packages):
    assert packages.run_go("shapes").splitlines() == [
        '{"tags":[]}',
        '{"best":1,"worst":0}',
        '[0.5,"a"]',
        "/0: the item is not set, but a later one is",
        "/best: contracts.Scores has a field of its own for this key",
        "set one member of contracts.Source, not 0",
        "WithLinePath",
        "Mirrors",
    ]
    assert run(program("gofmt"), "-l", packages.output / "go") == ""
    packages.go("vet", "-trimpath", ".")


def test_typescript_takes_the_valid_documents_and_not_the_wrong_ones(packages):
    lines = ["({ signed: 1n, real: 1 }) satisfies c.Numbers;"]
    for name, kind in KINDS.items():
        for document in kind.documents + kind.wrong:
            lines += ["// @ts-expect-error"] * any(document is each for each in kind.wrong)
            lines.append(f"({json.dumps(document)}) satisfies c.{packages.type_name(name)};")
    packages.check_typescript("\n".join(lines))


def test_python_passes_strict_mypy(packages):
    run(sys.executable, "-m", "mypy", "--strict", "contracts", cwd=packages.output / "python")


def test_python_values_have_precise_types(packages):
    types, typed = packages.python, packages.typed
    assert typed("point", [1, "a"]) == (1.0, "a")
    assert typed("source", {"path": "a", "line": 1}) == types.SourceWithLinePath(path="a", line=1)
    assert typed("source", {"url": ["a"]}) == types.SourceMirrors(url=["a"])
    assert typed("payment", {"amount": 1, "by": "cash"}) == types.PaymentCash(amount=1)
    assert typed("scores", {"a": 1.0}) == types.Scores(other_fields={"a": 1})
    assert typed("headers", {"x-a": {}}) == {"x-a": types.HeadersValue()}
    assert type(typed("derived", {"id": "a", "size": 1.0}).size) is int


def test_python_keeps_an_integer_that_a_float_would_change(packages):
    assert packages.typed("numbers", {"real": NANOSECONDS}).real == NANOSECONDS


def test_default_is_documented_and_never_filled_in(packages):
    assert packages.typed("settings", {"tags": []}).retries is msgspec.UNSET
    for file in (
        "python/contracts/__init__.py",
        "typescript/index.d.ts",
        "go/types.go",
        "fields.md",
    ):
        assert "Default: 3." in (packages.output / file).read_text()


def test_format_is_documented():
    page = reference.page(model_of(note=record(at=TEXT | {"format": "date-time"})), ".")
    assert "| `at` | string |  | Format: date-time. |" in page


def test_undeclared_field_may_not_stand_in_for_a_declared_one():
    source = contracts.Reference(url="u", title="t")
    source.other_fields["url"] = "v"
    with pytest.raises(InvalidDocument, match="url: is both a field and in other_fields"):
        json_value(source)


def test_members_that_differ_only_after_their_children_are_chosen_at_once(tmp_path):
    members = [record(["child", "z"], child=SELF, z=kind) for kind in (TEXT, DIGIT)]
    packages, document = Packages(tmp_path, {"deep": {"anyOf": [*members, TEXT]}}), "leaf"
    for _ in range(60):
        document = {"child": document, "z": 1}
    assert packages.through_python("deep", [document]) == [document]
    assert packages.through_go({"deep": [document]}) == {"deep": [document]}


@pytest.mark.parametrize("beside", [{}, {"type": "integer"}, record(a=TEXT)])
def test_unions_that_multiply_are_generated_at_once(beside):
    definitions = {"A30": NUMBER, "B30": record(b=TEXT)}
    for level in range(30):
        members = [{"$ref": f"#/definitions/{side}{level + 1}"} for side in "AB"]
        definitions |= {f"{side}{level}": {"anyOf": members} for side in "AB"}
    root = beside | {"allOf": [{"$ref": "#/definitions/A0"}], "definitions": definitions}
    assert len(model_of(deep=root).types) < 5000


@pytest.mark.parametrize(
    ("schema", "language", "warning"),
    [
        ({"properties": {"a": TEXT}}, "go", 'it has no "type"'),
        ({"enum": [[1], [2]]}, "go", "no type can list objects or lists"),
        ({"enum": [0.5, 1]}, "python", "no literal type for fractions"),
        ({"enum": [2**70]}, "go", "too large to list"),
        ({"not": TEXT}, "go", "only conditions say what it is"),
        (record(a=TEXT) | {"if": record(["a"]), "then": record(b=TEXT)}, "go", "a type to 'b'"),
        (
            record(a={"type": "object"}) | {"if": record(["b"]), "then": record(a=record(c=TEXT))},
            "go",
            "only conditions give fields to 'a'",
        ),
        (
            record(a=TEXT, b=TEXT) | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
            "go",
            "cannot say which of 'a', 'b' are required",
        ),
        ({"type": "array", "if": {"minItems": 2}, "then": list_of(TEXT)}, "go", "give its items"),
        ({"type": "object", "patternProperties": {"^a": TEXT}}, "go", "the pattern of its key"),
        (record(a=TEXT) | {"additionalProperties": DIGIT}, "typescript", "types of its fields too"),
        (
            record(**dict.fromkeys(map(str, range(50)), TEXT))
            | {"oneOf": [{"properties": {"0": {"const": str(n)}}} for n in range(50)]},
            "go",
            "too many combinations",
        ),
        (record(**{'"': TEXT}), "python", "among `other_fields`"),
    ],
)
def test_wider_type_gives_a_warning_with_its_place(schema, language, warning):
    [found] = model_of(note=record(x=schema)).warnings([language])
    assert found.startswith("note.schema.json#/properties/x: ")
    assert warning in found


def test_precise_types_give_no_warning(packages):
    warned = {
        line.split()[1].partition(".")[0]
        for line in packages.messages.splitlines()
        if line.startswith("warning")
    }
    assert warned == {"awkward", "mixed", "untyped"}  # Two values of `mixed` want one constant.


def test_warning_of_one_language_stops_only_a_strict_run_for_it(tmp_path):
    fields = record(a={"description": "A share.", "type": "number", "enum": [0.5]})
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Note"}
    folder = write(tmp_path, note=head | fields | {"description": "A note.", "examples": [{}]})
    codegen(folder, tmp_path / "out", "--strict", "-l", "go")
    assert "fractions" in codegen(folder, tmp_path / "out", "--strict", "-l", "python", status=1)
