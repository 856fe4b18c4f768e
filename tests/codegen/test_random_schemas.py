"""Seeded schemas that mix every keyword: each valid document must come back from its type."""

import random
import sys

import jsonschema_rs
import pytest

from tests.codegen.folders import program
from tests.codegen.packages import Packages, exactly
from tests.environments import run

KEYS = ["a", "A", "b", "kind", "x-1", "list", 'q"', ""]
TYPES = ["object", "array", "string", "integer", "number", "boolean", "null"]
SCALARS = [None, True, False, 0, 1, 1.0, 0.5, 2**60, "", "a", "b"]
NAMES = ["Left", "Right"]


def some(chance, population, most=3):
    return chance.sample(population, chance.randint(1, most))


def schema(chance, depth, references=NAMES):
    """`references` are the definitions that may stand for this very value, which rules out loops."""
    if references and chance.random() < 0.2:
        return {"$ref": f"#/definitions/{chance.choice(references)}"}
    if depth == 0:
        return chance.choice([{}, {"type": chance.choice(TYPES)}, {"const": chance.choice("ab")}])

    def inner():
        return schema(chance, chance.randrange(depth))

    def same():
        return schema(chance, depth - 1, references)

    makers = [
        lambda: {"type": some(chance, TYPES)},
        lambda: {"type": "object", "properties": {key: inner() for key in some(chance, KEYS)}},
        lambda: {"properties": {key: inner() for key in some(chance, KEYS)}},
        lambda: {"required": some(chance, KEYS, 1)},
        lambda: {"required": ["kind"], "properties": {"kind": {"const": chance.choice("ab")}}},
        lambda: {"additionalProperties": chance.choice([False, inner()])},
        lambda: {"patternProperties": {key: inner() for key in some(chance, ["^x-", "a", ""], 2)}},
        lambda: {"type": "array", "items": inner()},
        lambda: {"items": [inner(), inner()], "additionalItems": chance.choice([False, inner()])},
        lambda: {chance.choice(["minItems", "maxItems"]): chance.randrange(3)},
        lambda: {"enum": some(chance, [*SCALARS[:5], *SCALARS[6:], [], {"a": 1}], 4)},
        lambda: {chance.choice(["anyOf", "oneOf", "allOf"]): [same(), same()]},
        lambda: {"anyOf": [same(), same(), same()]},
        lambda: {"if": same(), "then": same(), "else": same()},
        lambda: {"not": chance.choice([same(), {"type": "null"}])},
    ]
    return {key: value for make in some(chance, makers) for key, value in make().items()}


def value(chance, depth):
    if depth == 0 or chance.random() < 0.25:
        return chance.choice(SCALARS)
    size = chance.randrange(4)
    if chance.random() < 0.35:
        return [value(chance, chance.randrange(depth)) for _ in range(size)]
    return {key: value(chance, chance.randrange(depth)) for key in chance.sample(KEYS, size)}


def generate(seed, count, folder):
    chance = random.Random(seed)
    values = SCALARS + [value(chance, 3) for _ in range(400)]
    schemas, documents = {}, {}
    for number in range(count):
        definitions = {name: schema(chance, 2, NAMES[:at]) for at, name in enumerate(NAMES)}
        root = {"allOf": [schema(chance, 3)], "definitions": definitions}
        schemas[f"random{number}"] = root
        valid = filter(jsonschema_rs.Draft7Validator(root).is_valid, values)
        documents[f"random{number}"] = list(valid)[:150]
    assert sum(map(len, documents.values())) > 20 * count
    return Packages(folder, schemas), documents


def test_python_gives_back_every_valid_document(tmp_path):
    packages, documents = generate(0, 60, tmp_path)
    for name, each in documents.items():
        assert exactly(packages.through_python(name, each)) == exactly(each), name


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(1, 4))
def test_every_language_compiles_and_gives_back_every_valid_document(seed, tmp_path):
    packages, documents = generate(seed, 400, tmp_path)
    from_go = packages.through_go(documents)
    for name, each in documents.items():
        assert exactly(packages.through_python(name, each)) == exactly(each), name
        assert exactly(from_go[name]) == exactly(each), name
    assert run(program("gofmt"), "-l", packages.output / "go") == ""
    packages.go("vet", ".")
    packages.check_typescript("")
    run(sys.executable, "-m", "mypy", "--strict", "contracts", cwd=packages.output / "python")


def test_member_of_a_recursive_union_of_tuples_is_chosen_by_its_schema(tmp_path):
    def pair(name, bound):
        first = {
            "type": "object",
            "required": ["n"],
            "properties": {"n": {"type": "integer"} | bound},
        }
        tree = {"type": "array", "items": [{"$ref": f"#/definitions/{name}"}], "minItems": 1}
        return tree | {"additionalItems": {"$ref": "#"}}, {name: first}

    (low, lows), (high, highs) = pair("Low", {"maximum": 0}), pair("High", {"minimum": 1})
    packages = Packages(tmp_path, {"tree": {"oneOf": [low, high], "definitions": lows | highs}})
    tree = packages.typed("tree", [{"n": 1}, [{"n": 0}, [{"n": 2}, [{"n": 3}]]]])
    firsts = [tree[0], tree[1][0], tree[1][1][0], tree[1][1][1][0]]
    assert [type(each).__name__ for each in firsts] == ["High", "Low", "High", "High"]
