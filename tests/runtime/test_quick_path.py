"""The quick path accepts only what the schema does, and gives the value that the slow path gives."""

import collections
import enum
import json
import random
import re
from unittest.mock import Mock

import jsonschema_rs
import msgspec
import pytest

from qortex._codec import limits, typed
from qortex._codec.json_reader import read_json
from qortex._codec.package import Package
from qortex._codec.quick import QuickPath
from qortex._codec.schema import Bundle
from qortex._codec.twins import DECLINED
from qortex.contracts import Reference, Seed
from qortex.interop import InvalidDocument, dump, get_contract, json_value, parse, parse_document
from tests.codegen import test_random_schemas as any_keywords
from tests.codegen.folders import codegen, write
from tests.codegen.packages import exactly
from tests.runtime.packages import imported
from tests.support import seed

KEYS = ["a", "b", "kind", "x-1", "c:d", "other_fields", "<other fields>"]
TEXTS = ["", "a", "b", "ab", "a:b", "é😀", "a\n", "abcd"]
NUMBERS = [0, 1, -1, 2, 3, 1.0, 0.5, 2.5, -0.0, 2**53 - 1, 2**53 + 1, 2**63, 1e18, 10**30, 1e300]
SCALARS = [None, True, False, *TEXTS, *NUMBERS]
NAMES = ["Left", "Right"]


def some(chance, population, most=3):
    return chance.sample(population, chance.randint(0, most))


def bounded(chance, kind, **choices):
    return {"type": kind} | {
        key: chance.choice(choices[key]) for key in some(chance, [*choices], 2)
    }


def schema(chance, depth, references=NAMES):
    """As people write them: mostly with a type, so that the quick path has much to decide."""

    def inner():
        return schema(chance, chance.randrange(depth))

    def same():
        return schema(chance, depth - 1, references)

    def number():
        words = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
        choices = {word: [0, 1, 0.5, 2.5, 2**53, -(10**30)] for word in words}
        return bounded(chance, chance.choice(["integer", "number"]), multipleOf=[2], **choices)

    def record(**fixed):
        fields = {key: inner() for key in some(chance, KEYS)} | {"b": inner()} | fixed
        rare = bounded(
            chance,
            "object",
            additionalProperties=[False, False, inner()],
            patternProperties=[{"^[ax]": inner()}],
            dependencies=[{"a": ["b"]}],
            minProperties=[1, 2],
            propertyNames=[{"maxLength": 3}],
        )
        required = [*{*some(chance, [*fields], 1), *fixed}]
        common = {"type": "object", "properties": fields, "required": sorted(required)}
        return common | (rare if chance.random() < 0.5 else {})

    def variants():
        tags = chance.choices("abc", k=chance.randint(1, 3))
        return [record(kind=chance.choice([{"const": tag}, {"enum": [tag]}])) for tag in tags]

    def union(members):
        return {chance.choice(["anyOf", "oneOf"]): members}

    makers = [
        number,
        lambda: bounded(chance, "string", minLength=[1, 2], maxLength=[0, 2], pattern=["^a", "b$"]),
        lambda: {"type": chance.sample(["string", "integer", "number", "boolean", "null"], 2)},
        lambda: {"enum": chance.sample([None, True, 0, 1, 2, 0.5, "a", "b", "ab"], 3)},
        lambda: {"enum": ["a", "b", "ab"]} | chance.choice([{}, {"maxLength": 1}]),
        lambda: {"$ref": f"#/definitions/{chance.choice(references)}"} if references else {},
        dict,
    ]
    nested = [
        *[record] * 4,
        lambda: (
            bounded(chance, "array", minItems=[1], maxItems=[1, 2], uniqueItems=[True])
            | {"items": inner()}
        ),
        lambda: (
            bounded(chance, "object", minProperties=[1], maxProperties=[1])
            | {"additionalProperties": inner()}
        ),
        lambda: union(variants()),
        lambda: union([union(variants()), *variants()]),
        lambda: record() | union(variants()),
        lambda: union([same(), same()]),
        lambda: union([same(), {"type": "null"}]),
        lambda: union([same()] * 2),
        lambda: {"allOf": [same(), same()]},
        lambda: record() | {"if": same(), "then": same()},
        lambda: same() | {"not": same()},
    ]
    return chance.choice(nested if depth and chance.random() < 0.8 else makers)()


def near(chance, node, root, depth=5):
    """A value that is often valid, and otherwise only just not."""
    if not depth or not isinstance(node, dict) or chance.random() < 0.03:
        return chance.choice([*SCALARS, [], {}, [{"a": [1]}]])
    if "$ref" in node:
        return near(chance, root["definitions"][node["$ref"].rpartition("/")[2]], root, depth)
    members = [each for word in ("anyOf", "oneOf", "allOf") for each in node.get(word, ())]
    chosen = near(chance, chance.choice(members), root, depth) if members else None
    if "properties" in node:
        wanted = [key for key in node["properties"] if chance.random() < 0.6]
        wanted += [key for key in node.get("required", ()) if chance.random() < 0.95]
        wanted += [chance.choice(KEYS)] * (chance.random() < 0.05)
        own = {key: near(chance, node["properties"].get(key), root, depth - 1) for key in wanted}
        return own | (chosen if isinstance(chosen, dict) else {})
    if members:
        return chosen
    if "enum" in node or "const" in node:
        return chance.choice(node.get("enum") or [node["const"]])
    if "items" in node:
        return [near(chance, node["items"], root, depth - 1) for _ in range(chance.randrange(4))]
    if "additionalProperties" in node:
        inner = node["additionalProperties"]
        return {key: near(chance, inner, root, depth - 1) for key in some(chance, KEYS, 2)}
    kind = node.get("type")
    return chance.choice(TEXTS if kind == "string" else NUMBERS if type(kind) is str else SCALARS)


def spelled(chance, value):
    """JSON text, at times with what a decoder could pass over or change."""
    separators = chance.choice([(",", ":"), (", ", ": "), (" ,\n", " : ")])
    text = json.dumps(value, separators=separators, ensure_ascii=chance.random() < 0.5)
    edits = [
        (r'"[^"]*" ?: ?("[^"]*"|[-\w.+]+)', r"\g<0>,\g<0>"),
        (r'"[^"]*" ?:', r"\g<0>0,\g<0>"),
        (r'"kind" ?: ?"\w"', '"b":null'),
        ("a:b", r"a\\u003Ab"),
        ("c:d", r"c\\u003ad"),
        ('"a"', r'"\\u0061"'),
        ('"ab"', r'"\\ud800"'),
        (r"(?<![\w.+-])\d+(?![\w.])", chance.choice([r"\g<0>.0", r"\g<0>e0", "1e999", "9" * 400])),
        (r"\Z", chance.choice([" ", ",", "\0"])),
    ]
    for pattern, replacement in chance.sample(edits, chance.choice([0, 0, 1, 2, 4])):
        text = re.sub(pattern, replacement, text, count=1)
    return text.encode()


class Colour(enum.Enum):
    A = "a"


def damaged(chance, value):
    """A typed or plain value, with something in it that a program might put there."""
    odd = [float("nan"), float("inf"), "\ud800", {1: 2}, (1,), {"a"}, b"a", Colour.A, object()]
    odd += [Reference(url="a", title="b", other_fields={"a": 1}), msgspec.UNSET, *SCALARS]
    if isinstance(value, msgspec.Struct) and value.__struct_fields__:
        name = chance.choice(value.__struct_fields__)
        return msgspec.structs.replace(value, **{name: damaged(chance, getattr(value, name))})
    if type(value) is dict and value and chance.random() < 0.8:
        key = chance.choice([*value])
        return value | {key: damaged(chance, value[key])}
    if type(value) is list and value and chance.random() < 0.8:
        return [damaged(chance, value[0]), *value[1:]]
    return chance.choice(odd)


def readers_alone(codec, monkeypatch):
    """What types a document with no help from msgspec."""
    monkeypatch.setattr(typed, "_LONG_LIST", limits.MAX_NODES)
    read = typed._Readers(codec.catalog).of(codec.hint)
    return lambda data: read(data, {})


def same(one, other):
    """Equal, and of the same classes throughout. The sign of a zero is no part of its value."""
    return repr(one).replace("-0.0", "0.0") == repr(other).replace("-0.0", "0.0")


def compare(codec, root, chance, rounds, monkeypatch):
    is_valid, slowly = (
        jsonschema_rs.Draft7Validator(root).is_valid,
        readers_alone(codec, monkeypatch),
    )
    counts = collections.Counter()
    for _ in range(rounds):
        plain = near(chance, root, root)
        raw = spelled(chance, plain)
        if (value := codec.quick.parse(raw)) is not DECLINED:
            counts["parsed"] += 1
            assert is_valid(data := read_json(raw)), raw
            assert same(value, slowly(data)), raw
            assert exactly(json_value(value)) == exactly(data), raw
        if (converted := codec.quick.convert(plain)) is not DECLINED:
            assert is_valid(plain), plain
            assert same(converted, slowly(plain)), plain
        counts["invalid"] += not is_valid(plain)
        for given in (plain, value, damaged(chance, plain), damaged(chance, value)):
            if (written := codec.quick.dump(given)) is not DECLINED:
                counts["dumped"] += 1
                assert written == codec.dump_slowly(given), given
    return counts


def differential(number, count, folder, monkeypatch):
    chance, roots = random.Random(number), {}
    for at in range(count):
        make = any_keywords.schema if at % 5 == 0 else schema
        definitions = {name: make(chance, 2, NAMES[:n]) for n, name in enumerate(NAMES)}
        roots[f"random{at}"] = {"allOf": [make(chance, 3)], "definitions": definitions}
    codegen(write(folder / "contracts", **roots), folder / "out", "--language", "python")
    counts = collections.Counter()
    with imported(folder / "out") as module:
        package = Package(module.__name__)
        for name, root in roots.items():
            counts += compare(package.codec(name), root, chance, 150, monkeypatch)
    # The test must not pass for want of documents on either side.
    assert min(counts[key] for key in ("parsed", "dumped", "invalid")) > 15 * count


def test_quick_path_agrees_with_the_schema_and_the_slow_path(tmp_path, monkeypatch):
    differential(0, 80, tmp_path, monkeypatch)


@pytest.mark.soak
@pytest.mark.parametrize("number", range(1, 9))
def test_quick_path_agrees_on_many_schemas(number, tmp_path, monkeypatch):
    differential(number, 400, tmp_path, monkeypatch)


@pytest.mark.parametrize("name", ["seed", "mistake_manifest", "rule_file", "session_summary"])
def test_our_own_examples_take_the_quick_path(name):
    contract = get_contract(name)
    value = contract.quick.parse(json.dumps(contract.schema["examples"][0]).encode())
    assert type(value) is contract.type
    assert contract.quick.dump(value) is not DECLINED


@pytest.mark.parametrize(
    "narrower",
    [
        {"required": ["year"]},
        {"properties": {"url": {}}, "additionalProperties": False},
        {"oneOf": [{"type": "object"}, {"required": ["url"]}]},
    ],
    ids=["required", "closed", "oneOf"],
)
def test_what_the_schema_asks_beyond_the_type_is_not_passed_over(narrower):
    raw = b'{"url": "a", "title": "b"}'
    assert QuickPath(Reference, Bundle({}).root, None).parse(raw) == Reference(url="a", title="b")
    assert QuickPath(Reference, Bundle(narrower).root, None).parse(raw) is DECLINED


def test_spool_types_json_on_the_quick_path(monkeypatch):
    raw = json.dumps(seed()).encode()
    first = parse_document(raw, "a.json", Seed).document
    monkeypatch.setattr(get_contract(Seed), "typed", None)
    assert parse_document(raw, "a.json", Seed).document == first


def test_quick_path_rests_during_a_run_of_declines_and_then_comes_back(monkeypatch):
    codec, slow = Package("qortex.contracts").codec(Reference), []
    monkeypatch.setattr(codec, "parse_slowly", slow.append)
    offer = Mock(wraps=codec.quick.parse)
    monkeypatch.setattr(codec.quick, "parse", offer)
    for _ in range(1000):
        codec.parse(b'{"url": "a", "title": "b", "year": 1}')
    assert offer.call_count < 60
    for _ in range(1000):
        codec.parse(b'{"url": "a", "title": "b"}')
    assert len(slow) <= 1030


def test_miscounted_rules_are_refused_on_each_path():
    wrong = seed()
    wrong["metadata"]["rule_count"] += 1
    raw = json.dumps(wrong).encode()
    for call in (
        lambda: parse(Seed, raw),
        lambda: parse_document(raw, "a.json", Seed),
        lambda: dump(Seed, wrong),
        lambda: dump(Seed, msgspec.convert(wrong, Seed)),
    ):
        with pytest.raises(InvalidDocument, match="the number of rules is"):
            call()


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder, text = tmp_path_factory.mktemp("limits"), {"type": "string"}
    variant = {"type": "object", "required": ["kind"]}
    one, two = (variant | {"properties": {"kind": {"const": it}, "a": text}} for it in "xy")
    schemas = {
        "tree": {"type": "object", "properties": {"next": {"$ref": "#"}}},
        "texts": {"type": "array", "items": text},
        "step": {
            "oneOf": [{"$ref": "#/definitions/One"}, two],
            "definitions": {"One": one},
        },
    }
    codegen(write(folder / "contracts", **schemas), folder / "out", "--language", "python")
    with imported(folder / "out") as module:
        yield module


def code_of(call, *arguments):
    with pytest.raises(ValueError, match=r".") as raised:
        call(*arguments)
    return raised.value.problems[0].code


def test_recursive_type_is_held_to_the_depth_limit(package):
    deepest = package.parse("tree", '{"next":' * 63 + "{}" + "}" * 63)
    assert code_of(package.parse, "tree", '{"next":' * 64 + "{}" + "}" * 64) == "too-deep"
    assert code_of(package.dump, "tree", package.Tree(next=deepest)) == "too-deep"
    deepest.next = deepest
    assert code_of(package.dump, "tree", deepest) == "too-deep"


@pytest.mark.parametrize(
    ("texts", "code"),
    [([""] * limits.MAX_NODES, "too-many-nodes"), (["a" * limits.MAX_DOCUMENT_BYTES], "too-large")],
    ids=["nodes", "bytes"],
)
def test_quick_path_is_held_to_the_size_limits(package, texts, code):
    assert code_of(package.parse, "texts", msgspec.json.encode(texts)) == code
    assert code_of(package.dump, "texts", texts) == code


def test_missing_tag_does_not_make_up_for_a_repeated_key(package):
    assert code_of(package.parse, package.One, '{"a": "", "a": ""}') == "duplicate-key"
    assert code_of(package.parse, package.One, '{"a": ""}') == "required"


def test_escaped_colon_does_not_make_up_for_a_repeated_key(package):
    raw = r'{"kind": "x", "a": "", "a": "\u003A"}'
    assert code_of(package.parse, package.Step, raw) == "duplicate-key"
