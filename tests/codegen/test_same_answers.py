"""The three packages choose the same variant, name the same fault, and change no number."""

import json
import random

import jsonschema_rs
import pytest

from tests.codegen.packages import Packages, exactly
from tests.conformance.test_any_schema import AWKWARD, some_schema, some_value

TEXT, INTEGER, NUMBER = ({"type": name} for name in ("string", "integer", "number"))
LARGE = 1700000000123456789
BASE_64 = "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"


def closed(*optional, **fields):
    required = [key for key in fields if key not in optional]
    return {"type": "object", "required": required, "properties": fields}


def union(keyword="oneOf", **members):
    return {
        keyword: [{"$ref": f"#/definitions/{name}"} for name in members],
        "definitions": members,
    }


def only(text):
    return {"enum": [text]}


# For each schema, documents with their variant, their fault, or None if they just come back.
CASES = {
    "payment": (
        union(
            Refund=closed(amount=INTEGER | {"exclusiveMaximum": 0}),
            Charge=closed(amount=INTEGER | {"minimum": 0}),
        ),
        [({"amount": 5}, "Charge"), ({"amount": -5}, "Refund"), ({"amount": "5"}, ("oneOf", ""))],
    ),
    "contact": (
        union(
            "anyOf",
            Mail=closed("name", to=TEXT | {"pattern": "@"}, name=TEXT),
            Phone=closed(to=TEXT | {"pattern": "^[0-9]"}),
            Fax=closed("dpi", to=TEXT | {"pattern": "^[0-9]"}, dpi=INTEGER),
        ),
        [
            ({"to": "1", "name": "a"}, "Phone"),
            ({"to": "1@", "name": "a"}, "Mail"),
            ({"to": "1", "dpi": 1}, "Fax"),
            ({"to": "1", "dpi": "x"}, "Phone"),
        ],
    ),
    "nested": (
        {
            "anyOf": [
                {"allOf": [{"$ref": "#/definitions/Code"}], "maxProperties": 0},
                {"$ref": "#/definitions/Either"},
                {"$ref": "#/definitions/Other"},
            ],
            "definitions": {
                "Either": {
                    "anyOf": [{"$ref": "#/definitions/Code"}, {"$ref": "#/definitions/Low"}]
                },
                "Code": closed(n=INTEGER | {"minimum": 0, "maximum": 9}),
                "Low": closed(n=INTEGER | {"maximum": -1}),
                "Other": closed(n=INTEGER),
            },
        },
        [({"n": 5}, "Code"), ({"n": -1}, "Low"), ({"n": 10}, "Other")],
    ),
    "reading": (
        union(
            Count=closed(unit=TEXT | {"maxLength": 0}, size=INTEGER),
            Weight=closed(unit=TEXT | {"minLength": 1}, size=NUMBER),
        ),
        [
            ({"unit": "", "size": LARGE}, "Count"),
            ({"unit": "g", "size": 1e23}, "Weight"),
            ({"unit": "", "size": 1e23}, ("inexact", "/size")),
        ],
    ),
    "step": (
        union(Edit=closed(kind=only("edit"), lines=INTEGER), Run=closed(kind=only("run"))),
        [
            ({"kind": "edit"}, ("required", "/lines")),
            ({"kind": "other"}, ("enum", "/kind")),
            ({"kind": ["run"]}, ("enum", "/kind")),
            ({"lines": 1}, ("required", "/kind")),
        ],
    ),
    "webhook": (
        union(
            Opened={"allOf": [closed(action=only("opened")), closed(title=TEXT)]},
            Person=closed(action=only("asked"), person=TEXT),
            Team=closed(action=only("asked"), team=TEXT),
            Ended={
                "type": "object",
                "oneOf": [
                    closed(action=only("closed"), how=only("merged"), sha=TEXT),
                    closed(action=only("closed"), how=only("dropped")),
                    closed(action=only("deleted"), by=TEXT),
                ],
            },
        ),
        [
            ({"action": "opened"}, ("required", "/title")),
            ({"action": "asked", "team": 1}, ("type", "/team")),
            ({"action": "asked"}, ("oneOf", "")),
            ({"action": "deleted"}, ("required", "/by")),
            ({"action": "closed"}, ("required", "/how")),
            ({"action": "closed", "how": "merged"}, ("required", "/sha")),
            ({"action": "lost"}, ("enum", "/action")),
        ],
    ),
    "event": (
        union(Public=closed(repo=TEXT, by=TEXT), Fork=closed(repo=TEXT, by=TEXT, fork=TEXT)),
        [({"repo": 1, "by": "a"}, ("type", "/repo"))],
    ),
    "beside": (
        {
            "anyOf": [
                {"description": "Only a union.", "anyOf": [closed(a=TEXT), closed(b=TEXT)]},
                {"required": ["id"], "anyOf": [closed(c=TEXT), closed(d=TEXT)]},
            ]
        },
        [({"b": 1}, ("type", "/b")), ({"c": "a"}, ("anyOf", ""))],
    ),
    "mark": (
        union(
            Bar=closed("kind", kind=only("bar"), width=INTEGER, height=INTEGER),
            Line=closed("kind", kind=only("line"), points=INTEGER),
        ),
        [({"kind": "line", "width": 1, "height": 1}, ("required", "/points"))],
    ),
    "numbers": (
        closed(
            *("count", "counts", "real", "both", "either", "anything"),
            count=INTEGER,
            counts={"type": "array", "items": {"anyOf": [INTEGER, {"type": "null"}]}},
            real=NUMBER,
            both={"allOf": [NUMBER, INTEGER]},
            either={"anyOf": [INTEGER, NUMBER]},
            anything={},
        ),
        [
            (b'{"count": 5.0, "counts": [1e3, 9007199254740991.0]}', None),
            (b'{"count": 9007199254740993}', None),
            (b'{"count": 9007199254740993.0}', ("inexact", "/count")),
            (b'{"count": -1e18}', ("inexact", "/count")),
            (b'{"counts": [null, 1e23]}', ("inexact", "/counts/1")),
            (b'{"both": 1e23}', ("inexact", "/both")),
            (b'{"real": 1e23, "either": 1e23, "anything": 1e23, "other": [1e18]}', None),
            (b'{"count": 1e23, "real": "1"}', ("type", "/real")),
        ],
    ),
    "blob": (
        TEXT | {"pattern": BASE_64},
        [("QUJD" * 2**20 + "QQ==", None), ("QUJD" * 2**20 + "Q", ("pattern", ""))],
    ),
    "doubled": (TEXT | {"pattern": "^a{02}$"}, [("aa", None), ("a{02}", ("pattern", ""))]),
    "sized": (
        TEXT | {"minLength": 2, "maxLength": 3},
        [("😀" * 3, None), ("😀", ("minLength", "")), ("😀abc", ("maxLength", ""))],
    ),
    "built": (
        closed("constructor", "valueOf", constructor=TEXT, valueOf=INTEGER)
        | {"additionalProperties": TEXT},
        [({}, None), ({"constructor": "a"}, None), ({"constructor": 1}, ("type", "/constructor"))],
    ),
}
DOCUMENTS = {name: [document for document, _ in rows] for name, (_, rows) in CASES.items()}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return Packages(
        tmp_path_factory.mktemp("same"), {k: schema for k, (schema, _) in CASES.items()}
    )


def python_answer(package, contract, document):
    try:
        value = package.parse(
            contract, document if type(document) is bytes else json.dumps(document)
        )
    except package.InvalidDocument as error:
        return {"code": error.problems[0].code, "pointer": error.problems[0].pointer}
    return {"value": json.loads(package.dump(contract, value)), "variant": type(value).__name__}


@pytest.fixture(scope="module", params=["python", "typescript", "built typescript", "go"])
def answers(request, packages):
    if request.param == "python":
        return {
            name: [python_answer(packages.python, name, each) for each in listed]
            for name, listed in DOCUMENTS.items()
        }
    if request.param == "go":
        return packages.go_answers(DOCUMENTS)
    return packages.typescript_answers(DOCUMENTS, built=request.param != "typescript")


@pytest.mark.parametrize("contract", CASES)
def test_document_comes_back_as_its_variant_or_has_its_fault(answers, contract):
    for (document, expected), answer in zip(CASES[contract][1], answers[contract], strict=True):
        if isinstance(expected, tuple):
            assert (answer.get("code"), answer.get("pointer")) == expected, str(document)[:200]
            continue
        value = json.loads(document) if type(document) is bytes else document
        assert exactly(answer.get("value", answer)) == exactly(value)
        # A TypeScript value does not know its variant.
        if expected and "variant" in answer:
            assert answer["variant"] == expected, document


def test_optional_field_with_the_name_of_a_method_may_be_left_out_in_typescript(packages):
    packages.check_typescript("""
        const values: c.Built[] = [{}, { constructor: "a", valueOf: 1, other: "b" }];
        // @ts-expect-error
        const wrong: c.Built = { constructor: 1 };
        // @ts-expect-error
        values[0].constructor?.toUpperCase();
    """)


def test_built_package_answers_as_the_plain_one_does(tmp_path):
    draw = random.Random(28)
    schemas = {f"random{n}": some_schema(draw) for n in range(40)}
    documents = {name: [some_value(draw) for _ in range(40)] for name in schemas}
    schemas["wide"] = {"properties": {f"p{n}": {"items": TEXT} for n in range(150)}}
    documents["wide"] = [{"p149": ["a"]}, {"p149": [1]}]
    for name, (schema, texts) in AWKWARD.items():
        schemas[name], documents[name] = schema, [text.encode() for text in texts]
    packages = Packages(tmp_path, schemas)
    plain = packages.typescript_answers(documents)
    assert len({each.get("code") for answers in plain.values() for each in answers}) > 15
    assert packages.typescript_answers(documents, built=True) == plain


def some_member(draw):
    fields = [
        *(TEXT, INTEGER, only("a"), only("b"), TEXT | {"minLength": 2}),
        *(INTEGER | {"minimum": 1}, INTEGER | {"maximum": 1}, {"type": ["string", "null"]}),
    ]
    keys = draw.sample("wxyz", draw.randint(1, 3))
    member = closed(
        *draw.sample(keys, draw.randint(0, len(keys))), **{key: draw.choice(fields) for key in keys}
    )
    return member | draw.choice([{}, {}, {"additionalProperties": False}, {"maxProperties": 2}])


def test_random_union_has_one_variant_and_one_fault_in_every_language(tmp_path):
    draw, values = random.Random(29), ["a", "b", "ab", 0, 1, 2, None]
    schemas = {
        f"random{n}": union(
            draw.choice(["anyOf", "oneOf"]), **{f"M{n}x{at}": some_member(draw) for at in range(3)}
        )
        for n in range(30)
    }
    listed = [
        {key: draw.choice(values) for key in draw.sample("wxyz", draw.randint(0, 4))}
        for _ in range(60)
    ]
    packages, documents = Packages(tmp_path, schemas), dict.fromkeys(schemas, listed)
    go, typescript = packages.go_answers(documents), packages.typescript_answers(documents)
    for name, schema in schemas.items():
        for document, in_go, in_typescript in zip(listed, go[name], typescript[name], strict=True):
            try:
                variant = type(packages.python.parse(name, json.dumps(document))).__name__
            except packages.python.InvalidDocument as error:
                faults = [{"code": each.code, "pointer": each.pointer} for each in error.problems]
                assert in_go in faults, (schema, document)
                assert in_typescript in faults, (schema, document)
                continue
            assert jsonschema_rs.is_valid(schema["definitions"][variant], document)
            assert in_go == {"value": document, "variant": variant}, schema
            assert in_typescript == {"value": document}
