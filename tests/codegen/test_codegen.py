import json
import os
import shutil
import sys

import pytest

from qortex.codegen.checks import check
from qortex.codegen.sources import ContractError, Sources
from tests.environments import run
from tests.support import CHECKOUT, JS_CONSUMER, adapter, qortex

SEED = "seed.v1.schema.json"
TEXT = {"description": "Text.", "type": "string"}


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(
        CHECKOUT / "contracts", tmp_path / "contracts", ignore=shutil.ignore_patterns("codegen")
    )
    shutil.copytree(CHECKOUT / "generated/python", tmp_path / "generated/python")
    (tmp_path / "docs").mkdir()
    shutil.copy(CHECKOUT / "docs/fields.md", tmp_path / "docs")
    return tmp_path


def codegen(checkout, *arguments, status=0):
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT / "contracts")}
    command = [sys.executable, "-m", "codegen", "python", "--root", checkout, *arguments]
    return run(*command, status=status, env=environment)


def with_its_types(checkout, code):
    return run(
        sys.executable,
        "-c",
        code,
        env=os.environ | {"PYTHONPATH": str(checkout / "generated/python")},
    )


def edit(path, change):
    schema = json.loads(path.read_text())
    change(schema)
    path.write_text(json.dumps(schema))


def test_committed_output_is_what_the_contracts_give(checkout):
    assert codegen(checkout) == ""


def test_new_field_takes_one_edit_and_one_command(checkout):
    field = {"ticket": TEXT | {"maxLength": 3}}
    edit(
        checkout / "contracts/event.v1.schema.json",
        lambda schema: schema["properties"].update(field),
    )
    codegen(checkout, "--check", status=1)
    codegen(checkout)
    codegen(checkout, "--check")
    code = """
from qortex.interop import ProjectionEvent
from qortex.interop_schemas import validate_event
event = ProjectionEvent(ticket="long", ts="2026-01-01T00:00:00Z")
print(event.ticket, validate_event(event.to_dict()))"""
    assert with_its_types(checkout, code).startswith("long ['ticket: ")
    assert "`ticket`" in (checkout / "docs/fields.md").read_text()


def test_new_emission_type_takes_one_file_and_leaves_with_it(checkout):
    source = checkout / "contracts/note.v1.schema.json"
    note = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Note",
        "description": "A note.",
    }
    source.write_text(
        json.dumps(note | {"type": "object", "properties": {"text": TEXT}, "examples": [{}]})
    )
    codegen(checkout)
    code = """
from qortex.interop import consume_emissions, emit_artifact
emit_artifact({"text": "hi"}, "note", "shop")
consume_emissions(lambda delivery: print(delivery.document))"""
    assert with_its_types(checkout, code) == "Note(text='hi')\n"

    source.unlink()
    assert "removed" in codegen(checkout)
    outputs = [
        path for path in (checkout / "generated").rglob("*") if path.suffix in (".py", ".json")
    ]
    assert not [path for path in outputs if "note" in path.name or "Note" in path.read_text()]


def test_second_version_lives_beside_the_first(checkout):
    second = shutil.copy(checkout / "contracts" / SEED, checkout / "contracts/seed.v2.schema.json")
    edit(second, lambda schema: schema["definitions"]["Rule"]["required"].append("tags"))
    codegen(checkout)
    code = f"""
from qortex.interop import InvalidDocument, load_document
path = {str(CHECKOUT / "docs/examples/queue_rules.yaml")!r}
print(type(load_document(path).document).__name__)
try:
    load_document(path, "seed.v2")
except InvalidDocument as error:
    print(error.problems[0].pointer)"""
    assert with_its_types(checkout, code) == "Seed\n/rules/1/tags\n"


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ({"type": "string"}, 'give it a "description"'),
        (TEXT | {"type": "text"}, "not a draft-07 schema"),
        (TEXT | {"format": "date-time"}, '"format" is not portable'),
        (TEXT | {"default": ""}, '"default" is not portable'),
        (TEXT | {"x-go-type": "T"}, '"x-go-type" is not a draft-07 keyword'),
        (TEXT | {"type": "integer"}, "give an integer a minimum and a maximum"),
        (TEXT | {"type": "number", "const": 1}, 'an integer "const"'),
        (TEXT | {"type": ["string", "number"]}, "union of types"),
        (TEXT | {"minimum": 1}, '"minimum" needs "type": "number"'),
        (TEXT | {"pattern": "a(?=b)"}, "RE2"),
        (TEXT | {"pattern": r"\u00e9"}, "RE2"),
        (TEXT | {"pattern": r"[\d]"}, "differ between languages"),
        (TEXT | {"pattern": "a.b"}, "differ between languages"),
        (TEXT | {"pattern": "("}, "not a regular expression"),
        (TEXT | {"pattern": "^a$"}, "final newline"),
        ({"description": "x", "$ref": "#/definitions/Nothing"}, "leads to nothing"),
        ({"description": "x", "$ref": "https://example.org/a.json"}, "leads to nothing"),
        ({"description": "x", "$ref": "#"}, "may not be recursive"),
        (TEXT | {"$ref": "#/definitions/Rule"}, 'beside "$ref"'),
    ],
)
def test_unportable_field_is_refused_with_its_place(field, message):
    sources = Sources.read(CHECKOUT / "contracts")
    sources.files[SEED]["properties"]["new"] = field
    with pytest.raises(ContractError) as refused:
        check(sources)
    assert f"{SEED}#/properties/new" in str(refused.value)
    assert message in str(refused.value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda seed: seed.update({"$schema": "https://json-schema.org/draft/2020-12/schema"}),
            "plain Ajv",
        ),
        (lambda seed: seed.pop("examples"), 'give it "examples"'),
        (lambda seed: seed["examples"][0].update(version=0), "examples/0: $.version"),
        (lambda seed: seed["examples"][0].update(rules=[]), "rule_count is 1"),
        (lambda seed: seed.update(title="Event"), "the type name Event is taken"),
    ],
)
def test_faulty_contract_is_refused(change, message):
    sources = Sources.read(CHECKOUT / "contracts")
    change(sources.files[SEED])
    with pytest.raises(ContractError) as refused:
        check(sources)
    assert message in str(refused.value)


def test_plain_ajv_compiles_every_exported_schema_without_a_warning(tmp_path):
    adapter("js")
    paths = qortex("interop", "schema", "--output", tmp_path).stdout.split()
    script = """
        const Ajv = require("ajv");
        console.warn = console.log;
        for (const path of process.argv.slice(1)) {
          const validate = new Ajv().compile(require(path));
          console.log(validate(require(path).examples[0]), validate([]));
        }"""
    assert run("node", "-e", script, *paths, cwd=JS_CONSUMER) == "true false\n" * len(paths)
