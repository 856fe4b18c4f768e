"""A team's contracts at run time: `parse` and `dump`, and life beside the built-in ones."""

import io
import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from qortex import interop
from qortex._codec.schema import Bundle
from qortex.contracts import Seed
from qortex.interop import InvalidDocument, UnknownContract, _contracts, dump, parse, parse_document
from tests.support import CHECKOUT, SEED_YAML, Emissions, Seeds, example, qortex, seed

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def record(**fields):
    return {"type": "object", "required": [*fields], "properties": fields}


SCHEMAS = {
    "event": record(title=TEXT),
    "seed": record(plant=TEXT),
    "learned_rules": record(lesson=TEXT),
    "order": record(item=TEXT),
    "order_paid": record(amount=NUMBER),
    "tick": record(type=TEXT, timestamp=TEXT),
    "left": record(twin=TEXT),
    "right": record(twin=TEXT),
    "names": {"type": "array", "items": TEXT, "minItems": 1},
}


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    for name, schema in SCHEMAS.items():
        (folder / f"{name}.json").write_text(json.dumps(schema))
    (folder / "codegen.toml").write_text('[output."out"]\npython_package = "team_contracts"\n')
    qortex("codegen", folder, "--output", folder / "out", "--language", "python")
    return folder / "out"


@pytest.fixture
def types(output, monkeypatch):
    """The generated module, which no setting names."""
    monkeypatch.syspath_prepend(output / "python")
    monkeypatch.setattr(_contracts, "_added", [])
    return import_module("team_contracts")


@pytest.fixture
def configured(output, types, tmp_path, monkeypatch):
    monkeypatch.setenv("QORTEX_CONTRACTS", str(output))
    monkeypatch.chdir(tmp_path)


def test_round_trip_keeps_unknown_fields_and_long_integers():
    document = seed() | {"trace": {"id": 1700000000123456789, "parent": None}}
    value = parse(Seed, json.dumps(document))
    assert value.rules[0].provenance.confidence == 0.5
    assert json.loads(dump("seed", value)) == document


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b'{\n"item": 1}', ("type", "/item", 2)),
        (b'{"item": "a", "item": "b"}', ("duplicate-key", "/item", 1)),
        (b'{"item": "a", "n": [1E+0999]}', ("not-finite", "/n/0", 1)),
        (b'{"item": "a", "n": 1%b}' % (b"0" * 309), ("not-finite", "/n", 1)),
        (b'{"item": "\xe9"}', ("encoding", "", 1)),
        ('{"item": "\ud800"}', ("encoding", "", 1)),
        (b"item: a", ("syntax", "", 1)),
    ],
)
def test_parse_refuses_with_the_place(types, data, expected):
    with pytest.raises(InvalidDocument) as raised:
        parse(types.Order, data)
    assert [(each.code, each.pointer, each.line) for each in raised.value.problems] == [expected]


def test_text_that_only_looks_like_an_overflow_is_taken(types):
    assert parse(types.Order, '\ufeff{"item": "1e999 ", "n": 1e-999}').item == "1e999 "


def test_generated_type_needs_no_setting_and_adds_no_name(types, home):
    (home / ".claude").mkdir()
    (home / ".claude/qortex-consumers.yaml").write_text("{ broken")
    assert dump(types.Event, parse(types.Event, b'{"title": "a"}')) == b'{"title":"a"}'
    assert interop.get_contract("event").role == "signal"
    with pytest.raises(InvalidDocument, match="title: expected text"):
        dump(types.Event, types.Event(title=1))


def test_root_that_is_no_class_is_found_and_validated(types):
    assert parse(types.Names, b'["a"]') == ["a"]
    with pytest.raises(InvalidDocument, match="must not be empty"):
        dump(types.Names, [])
    with pytest.raises(UnknownContract):
        parse(list[complex], b"[]")


def test_generated_type_is_published_and_consumed_with_no_setting(types):
    interop.publish_emissions([types.Order(item="a")], "order", "shop")
    seen = []
    interop.consume_emissions(lambda each: seen.append(each.document), types=[types.Order])
    assert seen == [types.Order(item="a")]


@pytest.mark.soak
def test_parse_is_typed(tmp_path):
    (tmp_path / "use.py").write_text(
        "from typing import Any, assert_type\n"
        "from qortex.contracts import RuleFile, Seed\n"
        "from qortex.interop import dump, parse\n"
        "assert_type(parse(Seed, b''), Seed)\n"
        "assert_type(parse(list[Seed], b''), list[Seed])\n"
        "assert_type(parse(Seed | RuleFile, b''), Seed | RuleFile)\n"
        "assert_type(parse('seed', dump(Seed | RuleFile, {})), Any)\n"
    )
    command = [sys.executable, "-m", "mypy", tmp_path / "use.py"]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


@pytest.mark.usefixtures("configured")
class TestBesideOurs:
    def test_ours_keep_serving_the_protocol(self, direction):
        direction.publish(1)
        assert direction.drain() == [1]
        assert interop.check_file(direction.spool.log).problems == []

    def test_name_means_the_teams_contract(self, types):
        assert parse("event", b'{"title": "a"}') == types.Event(title="a")
        assert type(parse("qortex.seed", json.dumps(seed()))) is Seed

    def test_namesake_of_another_role_travels_as_an_emission(self):
        seen = []
        for name, document in {"event": {"title": "a"}, "seed": {"plant": "a"}}.items():
            interop.publish_emissions([document], name, "shop")
        interop.consume_emissions(lambda each: seen.append(each.contract.name))
        assert seen == ["event", "seed"]

    def test_namesake_of_our_emission_is_refused_by_the_spool(self, types):
        with pytest.raises(UnknownContract, match="rename it"):
            interop.consume_emissions(print, types=[types.LearnedRules])
        assert interop.emit_artifact(example("qortex.learned_rules"), "learned_rules", "shop")

    @pytest.mark.parametrize("project", ["shop", "paid", "paid_up"])
    def test_type_that_starts_another_keeps_its_own_files(self, project):
        interop.publish_emissions([{"item": "a"}], "order", project)
        interop.publish_emissions([{"amount": 1}], "order_paid", project)
        seen = []
        interop.consume_emissions(lambda each: seen.append(each.contract.name))
        assert seen == ["order", "order_paid"]
        assert [each["project_id"] for each in Emissions().logged("pending")] == [project] * 2

    @pytest.mark.parametrize(
        ("name", "text", "contract"),
        [
            ("order_rules.yaml", SEED_YAML, "seed"),
            ("order_paid.json", '{"amount": 1}', "order_paid"),
            ("a.yaml", "item: 1e3", "order"),
            ("a.json", '["a"]', "names"),
        ],
    )
    def test_file_is_taken_for_the_contract_that_it_fits(self, name, text, contract):
        assert parse_document(text.encode(), name).contract.name == contract

    def test_line_with_the_keys_of_buildlogs_is_still_the_teams(self):
        assert interop.check_file(io.BytesIO(b'{"type": "a", "timestamp": "b"}')).contract == "tick"

    def test_faulty_seed_does_not_pass_as_a_teams_document(self):
        with pytest.raises(InvalidDocument, match="confidence"):
            parse_document(SEED_YAML.replace("0.5", "85").encode() + b"title: a\n", "a.yaml")

    def test_two_contracts_that_fit_are_named_and_nothing_is_published(self):
        Path("a.json").write_text('{"twin": "a"}')
        assert "left and right" in qortex("emissions", "publish", "a.json", status=1).stderr
        assert Emissions().names("pending") == Seeds().names("pending") == []
        assert "/right_" in qortex("emissions", "publish", "--type", "right", "a.json").stdout


def test_optional_field_does_not_change_what_a_file_is_taken_for(monkeypatch):
    rule = {"rule": "Close it", "category": "io", "owner": "a", "team": "b", "due": "c"}
    raw = json.dumps({"persona": "p", "version": 1, "rules": [rule]}).encode()
    contract = interop.get_contract(Seed)
    schema = contract.read_schema()
    schema["definitions"]["Rule"]["properties"] |= dict.fromkeys(["owner", "team", "due"], TEXT)
    monkeypatch.setattr(contract, "root", Bundle(schema).root)
    assert parse_document(raw, "a.json").contract.name == "rule_file"
