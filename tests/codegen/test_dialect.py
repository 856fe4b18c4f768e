"""Normalising changes no verdict, and leaves nothing but the dialect."""

import json
import random
from itertools import product

import jsonschema
import jsonschema_rs
import pytest

from qortex.codegen import ContractError
from qortex.codegen.dialect.patterns import PatternError, one_pattern, pattern_keywords
from qortex.codegen.reading import sources_from
from qortex.codegen.sources import ANNOTATIONS, subschemas
from tests.codegen.folders import program
from tests.codegen.kinds import DRAFT_4, DRAFT_7, DRAFT_2019, DRAFT_2020, KINDS, TEXT, WHOLE, fields
from tests.environments import run

DRAFT_7_KEYWORDS = {*jsonschema.Draft7Validator.META_SCHEMA["properties"], *ANNOTATIONS}


def read(**files):
    """`a_json=...` is the file a.json."""
    return sources_from(
        {name.replace("_", "."): json.dumps(each).encode() for name, each in files.items()}
    )


def normalised(schema):
    return read(a_schema_json=schema).files["a.v1.schema.json"]


def accepts(schema):
    options = jsonschema_rs.RegexOptions()
    return jsonschema_rs.Draft7Validator(schema, pattern_options=options, offline=True).is_valid


@pytest.mark.parametrize("kind", KINDS)
def test_verdicts_are_kept(kind):
    schema, valid, invalid = KINDS[kind]
    assert list(filter(accepts(normalised(schema)), valid + invalid)) == valid


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_dialect_is_left(kind):
    bundle = normalised(KINDS[kind][0])
    for _, node in subschemas(bundle):
        assert node.keys() <= DRAFT_7_KEYWORDS - {"format", "$id"}
        if "$ref" in node:
            assert node.keys() <= {"$ref", *ANNOTATIONS}
            assert node["$ref"].removeprefix("#/definitions/") in bundle["definitions"]
    assert normalised(bundle) == bundle


def test_bundle_of_a_later_version_keeps_its_names_when_it_is_read_again():
    order = fields(line={"$ref": "#/$defs/Line"}, to={"$ref": "parts.json#/$defs/Address"})
    parts = {"$defs": {"Address": fields(town=TEXT)}}
    sources = read(order_v2_json=order | {"$defs": {"Line": fields(sku=TEXT)}}, parts_json=parts)
    [bundle] = sources.files.values()
    assert list(bundle["definitions"]) == ["Address", "LineV2"]
    assert read(order_v2_json=bundle).files == sources.files


def test_definitions_of_one_name_stay_apart_and_the_contracts_own_keeps_it():
    order = fields(a={"$ref": "parts.json#/$defs/Line"}, b={"$ref": "#/$defs/Line"})
    sources = read(
        order_json=order | {"$defs": {"Line": TEXT}}, parts_json={"$defs": {"Line": WHOLE}}
    )
    assert sources.files["order.v1.schema.json"]["definitions"] == {
        "Line": TEXT,
        "parts_Line": WHOLE,
    }
    place = sources.origin("order.v1.schema.json", "/definitions/parts_Line")
    assert place == "parts.json#/$defs/Line"


def test_two_versions_that_share_an_id_each_mean_themselves():
    def version(label):
        own = {"$id": "https://depot.example/a", "$defs": {"Label": label}}
        return DRAFT_2020 | own | fields(label={"$ref": "https://depot.example/a#/$defs/Label"})

    files = read(a_json=version(TEXT), a_v2_json=version(WHOLE)).files
    assert [accepts(each)({"label": 1}) for each in files.values()] == [False, True]


def test_official_meta_schema_needs_no_network():
    is_valid = accepts(normalised(fields(shape={"$ref": DRAFT_2020["$schema"]})))
    assert is_valid({"shape": {"items": TEXT}})
    assert not is_valid({"shape": {"items": {"type": 1}}})


def test_references_to_fields_are_not_copied_without_end():
    below = [{"$ref": f"#/properties/f{n + 1}"} for n in range(40)]
    levels = {f"f{n}": fields(a=each, b=each) for n, each in enumerate(below)}
    assert len(json.dumps(normalised(DRAFT_7 | fields(**levels, f40=TEXT)))) < 500_000


def random_schema(chance, depth=0):
    def inner():
        return random_schema(chance, depth + 1)

    def some():
        return [inner() for _ in range(chance.randint(1, 2))]

    def name():
        return chance.choice("abc")

    if depth > 2 or (depth and chance.random() < 0.2):
        return chance.choice([True, False, TEXT, WHOLE, {"required": [name()]}])
    keywords = {
        **dict.fromkeys(("allOf", "anyOf", "oneOf", "prefixItems"), some),
        **dict.fromkeys(("if", "then", "else", "not", "items", "contains"), inner),
        **dict.fromkeys(
            ("additionalProperties", "unevaluatedProperties", "unevaluatedItems"), inner
        ),
        **dict.fromkeys(
            ("properties", "patternProperties", "dependentSchemas"), lambda: {name(): inner()}
        ),
    }
    return {keyword: keywords[keyword]() for keyword in chance.sample(list(keywords), 3)}


def test_unevaluated_keywords_keep_the_verdicts_of_a_2020_validator():
    chance = random.Random(7)
    values = [*(list(each) for n in range(3) for each in product((1, "a"), repeat=n))]
    values += [dict(zip(keys, each, strict=False)) for each in values for keys in ("ab", "ca")]
    for _ in range(150):
        rest = chance.choice([False, TEXT])
        schema = random_schema(chance) | {"unevaluatedProperties": rest, "unevaluatedItems": rest}
        expected = filter(jsonschema.Draft202012Validator(schema).is_valid, values)
        assert [*filter(accepts(normalised(DRAFT_2020 | schema)), values)] == [*expected], schema


def test_javascript_checks_a_long_uri():
    script = """const uri = `data:text/plain,${"a".repeat(15e6)}`;
        console.log([uri, `${uri} `].map(each => RegExp(process.argv[1], "u").test(each)).join())"""
    assert (
        run(program("node"), "-e", script, normalised({"format": "uri"})["pattern"])
        == "true,false\n"
    )


def random_pattern(chance, depth=0):
    atoms = ["a", "b", "-", ".", r"\d", r"\W", r"\s", "[^a]", r"[\d-]", r"[^\S\n]", r"\u{1F600}", "[]", "[^]"]  # fmt: skip

    def term():
        kind = chance.random()
        if kind < 0.15:
            return chance.choice(["^", "$", r"\b", r"\B"])
        if kind < 0.35 and depth < 2:
            return f"{chance.choice(['(?=', '(?!'])}{random_pattern(chance, depth + 1)})"
        is_group = kind < 0.5 and depth < 2
        atom = f"({random_pattern(chance, depth + 1)})" if is_group else chance.choice(atoms)
        return atom + chance.choice(["", "", "", "*", "+?", "?", "{2}", "{0,2}"])

    branches = chance.choice([1, 1, 2])
    return "|".join("".join(term() for _ in range(chance.randint(1, 3))) for _ in range(branches))


def test_rewritten_patterns_match_what_javascript_matches(tmp_path):
    chance = random.Random(5)
    # Node also tries the middle of a surrogate pair for an empty match, so each has an anchor.
    patterns = [f"^{chance.choice(['', '[^]*'])}(?:{random_pattern(chance)})" for _ in range(80)]
    patterns += [f"^(?!{random_pattern(chance, 1)})a" for _ in range(20)]
    texts = ["".join(chance.choices("aab1- \né😀", k=chance.randint(0, 4))) for _ in range(60)]
    (tmp_path / "in.json").write_text(json.dumps([patterns, texts]))
    script = """const [patterns, texts] = require(process.argv[1]);
        console.log(JSON.stringify(patterns.map(p => texts.filter(t => RegExp(p, "u").test(t)))))"""
    expected = json.loads(run(program("node"), "-e", script, tmp_path / "in.json"))
    refused = 0
    for pattern, matches in zip(patterns, expected, strict=True):
        try:
            schemas = [pattern_keywords(pattern), {"pattern": one_pattern(pattern)}]
        except PatternError:
            refused += 1
            continue
        for schema in schemas:
            assert list(filter(accepts(schema), texts)) == matches, pattern
    assert refused < 5


def test_pointer_is_unescaped_only_once():
    schema = {"$defs": {"~1": TEXT, "/": WHOLE}, "$ref": "#/$defs/~01"}
    assert list(filter(accepts(normalised(schema)), ["a", 1])) == ["a"]


@pytest.mark.parametrize(("draft", "valid"), [(DRAFT_2019, []), (DRAFT_2020, [["a"]])])
def test_contains_evaluates_items_only_since_2020(draft, valid):
    schema = draft | {"contains": TEXT, "unevaluatedItems": False}
    assert list(filter(accepts(normalised(schema)), [["a"], ["a", 1]])) == valid


def test_count_in_a_pattern_loses_its_leading_zeros():
    assert one_pattern("^a{02}b{00,010}c{100}$") == "^a{2}b{0,10}c{100}$"


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        # Draft 4 spells an id without the dollar.
        (DRAFT_4 | {"definitions": {"a": TEXT | {"id": "#a"}}, "allOf": [{"$ref": "#a"}]}, "a", 1),
        # A keyword of 2019-09 checks nothing in draft-07.
        (DRAFT_7 | {"type": "object", "dependentRequired": {"a": ["b"]}}, {"a": 1}, 1),
        # Nor does additionalItems beside prefixItems.
        (DRAFT_2020 | {"prefixItems": [TEXT], "additionalItems": False}, ["a", 1], [1]),
        # Two patterns that come to be spelled alike both apply.
        ({"patternProperties": {"a{02}": WHOLE, "a{2}": {"minimum": 1}}}, {"aa": 1}, {"aa": 1.5}),
        # A branch of anyOf that fails evaluates nothing, and need not pass.
        (
            {"anyOf": [fields("a", a=TEXT), fields("b", b=TEXT)], "unevaluatedProperties": False},
            {"a": ""},
            {"a": "", "b": 1},
        ),
    ],
)
def test_rare_construct_keeps_its_verdicts(schema, valid, invalid):
    assert list(filter(accepts(normalised(schema)), [valid, invalid])) == [valid]


def test_dependency_that_leads_back_to_its_own_schema_is_refused():
    with pytest.raises(ContractError, match="a check would never end"):
        normalised({"dependencies": {"a": {"$ref": "#"}}})
