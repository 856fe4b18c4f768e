import json
import subprocess
import sys
import tracemalloc
from contextlib import nullcontext

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from qortex.contracts import RuleFile, Seed
from qortex.interop import (
    InvalidDocument,
    get_contract,
    load_document,
    load_seed,
    parse_document,
    write_yaml,
)
from qortex.interop._formats.yaml_reader import read_yaml
from qortex.interop_schemas import EVENT_SCHEMA_VERSION, SEED_SCHEMA_VERSION
from tests.runtime.yaml_grammar import ODD
from tests.support import CHECKOUT, SEED_YAML, example, rule, seed

# fmt: off
TRICKY = [
    "no", "On", "y", "~", "null", "089", "1e3", "e3", "0o17", "1_000", "1:30", "2026-02-05", "<<", "=",
    " a", "a ", "a:", "a: b", "a #b", "- a", "? a", "[?a, :b]", "*a", "&a", "!a", "'", '"', "\\", "\\ud83d",
    "---", "\x85", "\u2028", "a\u2028  b", "\ufeff", "\x7f", "\0", "\U0010ffff", "\\U0010FFFE", "a\nb\n",
    "C:\tools\new", "C:\\tools", "\bword\b", "a \n b", "k" * 1100, "\x85" * 160, "\x85" * 200, "",
]
# fmt: on
texts = st.text() | st.sampled_from(TRICKY)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=12,
)


def parse(text, name="rules.yaml"):
    return parse_document(text if isinstance(text, bytes) else text.encode(), name, "seed").data


def problems(text, name="rules.yaml"):
    with pytest.raises(InvalidDocument) as refused:
        parse(text, name)
    return str(refused.value).splitlines()


@settings(max_examples=400)
@given(values)
def test_write_then_read_is_the_identity_for_pyyaml_and_both_of_our_readers(value):
    data = seed() | {"x": value}
    written = write_yaml(data)
    assert repr(yaml.safe_load(written)) == repr(parse(written)) == repr(data)
    assert repr(read_yaml(written.decode())) == repr(data)


@settings(max_examples=200)
@given(texts)
def test_what_we_write_has_no_typing_mistake(text):
    data = {"persona": "p", "version": 1, "rules": [{"rule": "Log once", "context": text}]}
    document = parse_document(write_yaml(data), "rules.yaml", proofread=True)
    assert (document.data, list(document.warnings)) == (data, [])


@settings(max_examples=200)
@given(st.lists(texts))
def test_any_text_that_pyyaml_writes_is_read_as_that_text(tags):
    data = seed(rule(tags=tags))
    assert (
        parse(yaml.dump(data))
        == parse(json.dumps(data))
        == parse(json.dumps(data), "a.json")
        == data
    )


@settings(max_examples=1000)
@given(
    st.binary() | st.lists(st.sampled_from(ODD)).map("".join).map(str.encode),
    st.integers(0, 220),
    st.sampled_from(["a.yaml", "a.json"]),
)
def test_arbitrary_bytes_give_a_document_or_invalid_document(noise, cut, name):
    whole = (SEED_YAML if name == "a.yaml" else json.dumps(seed())).encode()
    for raw in (noise, whole[:cut] + noise + whole[cut:]):
        try:
            result = parse_document(raw, name, proofread=cut % 2 == 0)
        except InvalidDocument as error:
            result = error
        assert result.problems if isinstance(result, InvalidDocument) else result.document


def test_no_truncation_of_a_seed_loses_a_rule_unnoticed():
    data = seed(rule("first"), rule("second"))
    whole = write_yaml(data)
    for cut in range(len(whole) - 1):
        with pytest.raises(InvalidDocument):
            parse_document(whole[:cut], "tester_2026-02-05T12-00-00.yaml")


@pytest.mark.parametrize(
    "text", ["no", "on", "4_04", "1:30", "7e10234", "12e4567", "1e3", "0o17", "089", "0b1"]
)
def test_bare_word_in_a_text_field_keeps_its_spelling(text):
    data = parse(
        SEED_YAML.replace('"rule:1"', text).replace("general", f"general\n    tags: [{text}]")
    )
    assert (data["rules"][0]["provenance"]["id"], data["rules"][0]["tags"]) == (text, [text])


def test_characters_that_libyaml_would_misread_are_text():
    odd = "a\u2028b\x85\x7f\U0010ff00"
    escapes = r'"\ud83d\ude80 \\ud83d \U0010FE01 \udbff\udd01"'
    text = f"x: &careful [{odd}, {escapes}, '\\ud83d']\ny: *careful\n"
    assert parse(SEED_YAML + text)["y"] == [odd, "🚀 \\ud83d \U0010fe01 \U0010fd01", "\\ud83d"]


def test_bare_exponent_in_a_number_field_is_a_number():
    assert (
        parse(SEED_YAML.replace("0.5", "5e-1") + "x: 1_0\n")["rules"][0]["provenance"]["confidence"]
        == 0.5
    )


def test_aliased_values_are_separate_copies():
    data = parse(SEED_YAML + "a: &shared [1]\nb: *shared\n")
    data["a"].append(2)
    assert data["b"] == [1]


def test_every_problem_is_reported_once_with_its_place_and_remedy():
    text = SEED_YAML.replace("0.5", "85").replace("category", "catagory").replace("explicit", "7")
    assert problems(text.replace("count: 1", "count: 8") + "  source_version: 1.0\n") == [
        'rules.yaml:4:5: rules[0].category: this required field is missing; is "catagory" meant to be "category"?',
        "rules.yaml:6:56: rules[0].provenance.derivation: expected text, found the number 7; put it in quotes",
        "rules.yaml:6:71: rules[0].provenance.confidence: 85 is above the maximum of 1",
        "rules.yaml:10:19: metadata.source_version: expected text, found the number 1.0; put it in quotes",
        "rules.yaml:9:15: metadata.rule_count: says 8 but the number of rules is 1",
    ]


@pytest.mark.parametrize(
    ("text", "name", "start"),
    [
        (
            SEED_YAML + "version: 2\n",
            "a.yaml",
            "a.yaml:10:1: version: the key 'version' appears twice",
        ),
        (
            '{"a": {"b": 1,\n "b": "\\u003a"}}',
            "a.json",
            "a.json:1:13: a.b: the key 'b' appears twice",
        ),
        ('{"a": 1,\n}', "a.json", "a.json:2:1: not JSON: trailing comma"),
        (SEED_YAML.replace("  source", "\tsource"), "a.yaml", "a.yaml:8:1: not YAML: found a tab"),
        (
            SEED_YAML.replace("version: ", "version:\xa0"),
            "a.yaml",
            "a.yaml:2:9: not YAML: found a no-break",
        ),
        (f"```yaml\n{SEED_YAML}```", "a.yaml", "a.yaml:1:1: not YAML: remove the Markdown fence"),
        ('{"a": NaN}', "a.json", "a.json:1:7: not JSON: NaN and Infinity"),
        ("// ours\n{}", "a.json", "a.json:1:1: not JSON: it cannot hold comments"),
        (
            '{"é": "\\ud83d"}',
            "a.json",
            r"a.json:1:8: not JSON: \ud83d gives half of a surrogate pair",
        ),
        ('["\\ud83d\\ude00\\ude00"]', "a.json", r"a.json:1:15: not JSON: \ude00 gives half"),
        ('["\\ud83d\\u0041"]', "a.json", r"a.json:1:3: not JSON: \ud83d gives half"),
        ('x: "\\ud83d"', "a.yaml", r"a.yaml:1:4: a \u escape gives half of a surrogate pair"),
        ('{"a": "C:\\Users"}', "a.json", "a.json:1:11: not JSON: a backslash starts an escape"),
        ("{'a': 1}", "a.json", "a.json:1:2: not JSON: keys and text need straight double quotes"),
        ('{"a": [1,', "a.json", "a.json:1:10: not JSON: it ends too early"),
        (f'{{"a": [{10**400}]}}', "a.json", "a.json:1:8: a[0]: too large for a 64-bit float"),
        (f'{{"a": -{"9" * 5000}}}', "a.json", "a.json:1:7: a: too large for a 64-bit float"),
        ('{"a": 1e999}', "a.json", "a.json:1:7: a: too large for a 64-bit float"),
        (f"a: {'9' * 250}.0e+99", "a.yaml", "a.yaml:1:4: a: 9999"),
        (
            yaml.dump({"a": "one\u2028two"}, allow_unicode=True),
            "a.yaml",
            "a.yaml:1:8: the spaces after U+2028 are text in YAML 1.2",
        ),
        ("", "a.yaml", "a.yaml: the file is empty"),
        (SEED_YAML + "x: \0 the rest\n", "a.yaml", "a.yaml:10:4: the control character U+0000"),
        (
            SEED_YAML.encode("utf-16"),
            "a.yaml",
            "a.yaml:1:1: byte 0xff is not UTF-8; save the file as UTF-8",
        ),
        (json.dumps(seed(version=0), indent=1), "a.json", "a.json:3:13: version: 0 is below"),
        (
            SEED_YAML + '"\\e[2J": !x 1\n',
            "a.yaml",
            r"a.yaml:10:10: \x1b[2J: the tag !x is not allowed",
        ),
    ],
)
def test_refusal_names_the_line_and_the_cause(text, name, start):
    [message] = problems(text, name)
    assert message.startswith(start)


def test_problem_has_a_code_and_a_pointer(tmp_path):
    (tmp_path / "a.yaml").write_text(SEED_YAML + "a/~b: [.nan]\n")
    with pytest.raises(InvalidDocument) as refused:
        load_seed(tmp_path / "a.yaml")
    [problem] = refused.value.problems
    assert (problem.code, problem.pointer, problem.line, problem.column) == (
        "not-finite",
        "/a~1~0b/0",
        10,
        8,
    )


def test_report_of_a_hundred_thousand_problems_is_capped():
    lines = problems(json.dumps(seed(*[{}] * 40_000)), "a.json")
    assert (len(lines), lines[-1]) == (101, "a.json: more problems follow the first 100")


BOMB = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 9)}]\n" for n in range(12))
HOSTILE = {
    "aliases.yaml": (BOMB, "too-many-nodes"),
    "merges.yaml": (
        "a0: &a0 {k: v}\n"
        + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(25)),
        "too-many-nodes",
    ),
    "text.yaml": (f"a: &a {'x' * 10**5}\nb: [{'*a, ' * 10**5}]", "too-large"),
    "odd-anchor.yaml": (f"x: &a\ufeff {'x' * 10**5}\ny: [{'*a, ' * 5000}]", "syntax"),
    "odd-anchor-text.yaml": (f"x: &a\ufeff{'x' * 10**5}\ny: [{'*a, ' * 5000}]", "syntax"),
    "chain.yaml": (
        "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99)),
        "too-deep",
    ),
    "dashes.yaml": ("- " * 10**5 + "a", "too-deep"),
    "keys.yaml": ("? " * 10**5 + "a", "too-deep"),
    "flow.yaml": ("a: " + "[" * 10**6, "too-deep"),
    "braces.yaml": ("{a: " * 10**5, "too-deep"),
    "indent.yaml": ("".join(f"{' ' * n}a:\n" for n in range(3000)), "too-deep"),
    "deep.json": ("[" * 500_000, "too-deep"),
    "wide.json": ("[" + "[]," * 5 * 10**6 + "0]", "too-many-nodes"),
    "digits.yaml": ("a: " + "9" * 10**6, "not-finite"),
    "large.yaml": ("#" * (2**24 + 1), "too-large"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_input_is_refused_by_name_in_little_memory(name, tmp_path):
    text, code = HOSTILE[name]
    (tmp_path / name).write_text(text)
    # In a process of its own, since the fault to rule out is a crash of the interpreter.
    command = [sys.executable, "-m", "qortex.cli", "interop", "validate", "--json", tmp_path / name]
    done = subprocess.run(command, capture_output=True, check=False, timeout=60)
    assert done.returncode == 1
    assert [problem["code"] for problem in json.loads(done.stdout)[0]["problems"]] == [code]
    tracemalloc.start()
    try:
        with pytest.raises(InvalidDocument):
            load_seed(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 150 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "text", [BOMB, "- " * 10**5, "[" * 10**5, ",:" * 10**6, "<<: !x .nan"], ids=len
)
def test_text_that_only_looks_hostile_is_fine(text):
    data = seed(rule(text))
    assert parse(write_yaml(data)) == parse(json.dumps(data), "a.json") == data


@pytest.mark.parametrize(
    "contract",
    [
        "seed",
        "event",
        "emission_signal",
        "rule_file",
        "consumers_config",
        "emissions_config",
        "mistake_manifest",
        "reward_signal",
        "session_summary",
        "gauntlet_review",
    ],
)
def test_contract_is_worked_out_from_the_content(contract):
    assert parse_document(write_yaml(example(contract)), "x.yaml").contract.name == contract


def test_generated_type_chooses_the_contract_and_narrows_the_result(tmp_path):
    (tmp_path / "a.yaml").write_text(SEED_YAML)
    (tmp_path / "use.py").write_text(
        "from typing import Any, assert_type\n"
        "from qortex.contracts import RuleFile, Seed\n"
        "from qortex.interop import load_document, parse_document\n"
        "assert_type(load_document('a', Seed).document, Seed)\n"
        "assert_type(load_document('a', Seed, RuleFile).document, Seed | RuleFile)\n"
        "assert_type(parse_document(b'', 'a', RuleFile, proofread=True).document, RuleFile)\n"
        "assert_type(load_document('a', 'seed').document, Any)\n"
    )
    assert type(load_document(tmp_path / "a.yaml", RuleFile, Seed).document) is Seed
    command = [sys.executable, "-m", "mypy", tmp_path / "use.py"]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def test_schema_versions_have_the_names_and_values_of_the_real_qortex():
    assert (SEED_SCHEMA_VERSION, EVENT_SCHEMA_VERSION) == ("1.0", "1.0")


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    ("value", "is_accepted"),
    [
        pytest.param(nested(63), True, id="deepest"),
        pytest.param(nested(64), False, id="too deep"),
        pytest.param(int(sys.float_info.max), True, id="largest"),
        pytest.param(int(sys.float_info.max) + 1, False, id="too large"),
        pytest.param(-(10**400), False, id="too small"),
        pytest.param(5e-324, True, id="tiniest"),
        pytest.param({"k" * 2000: {"<<": "?"}}, True, id="odd keys"),
        pytest.param(
            "".join(map(chr, range(0x10F000, 0x110000))) + " ?x \x85", True, id="private use"
        ),
    ],
)
@pytest.mark.parametrize("name", ["a.yaml", "a.json"])
def test_publishing_and_reading_give_one_verdict(value, is_accepted, name):
    data = seed() | {"x": value}
    written = write_yaml(data) if name == "a.yaml" else json.dumps(data)
    for verdict in (lambda: get_contract("seed").checked(data), lambda: parse(written, name)):
        with nullcontext() if is_accepted else pytest.raises(InvalidDocument):
            assert verdict() == data


@pytest.mark.parametrize("spare", [0, -1])
def test_publishing_and_reading_count_nodes_alike(spare, monkeypatch):
    data = seed(rule(tags=["a", "é"]))  # 32 keys, scalars, mappings and lists.
    monkeypatch.setattr("qortex._codec.limits.MAX_NODES", 32 + spare)
    for verdict in (
        lambda: get_contract("seed").checked(data),
        lambda: parse(write_yaml(data)),
        lambda: parse(json.dumps(data), "a.json"),
    ):
        with pytest.raises(InvalidDocument, match="keys and values") if spare else nullcontext():
            assert verdict() == data


def test_contract_is_worked_out_from_the_name(tmp_path):
    (tmp_path / "learned_rules_shop_1.json").write_text(json.dumps(seed()))
    assert load_document(tmp_path / "learned_rules_shop_1.json").contract.name == "learned_rules"


def test_seed_without_its_metadata_is_not_mistaken_for_a_rule_file():
    with pytest.raises(InvalidDocument, match="metadata: this required field is missing"):
        parse_document(SEED_YAML.partition("metadata")[0].encode(), "x.yaml")


def test_escape_that_follows_another_is_written_so_that_it_is_read_back():
    text = "C:\b\tdir"
    raw = write_yaml({"persona": "p", "version": 1, "rules": [{"rule": text}]})
    assert parse_document(raw, "a.yaml", proofread=True).data["rules"] == [{"rule": text}]


@pytest.mark.parametrize("rule", ["- rule: a\n", "- rule: a\n  category: b\n"])
@pytest.mark.parametrize("count", [1, 5])
def test_rule_file_without_its_persona_is_asked_for_that_alone(rule, count):
    with pytest.raises(InvalidDocument) as raised:
        parse_document(f"version: 1\nrules:\n{rule * count}".encode(), "a.yaml", proofread=True)
    assert [each.pointer for each in raised.value.problems] == ["/persona"]


def test_file_with_metadata_is_a_seed_however_much_its_rules_lack():
    text = (
        "persona: p\nversion: 1\nmetadata: {source: s, rule_count: 3}\nrules:\n" + "- rule: a\n" * 3
    )
    with pytest.raises(InvalidDocument, match="provenance"):
        parse_document(text.encode(), "a.yaml", proofread=True)
