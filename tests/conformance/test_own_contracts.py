"""`qortex conformance run --contracts`, as a team uses it."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from tests.codegen.folders import codegen, program, record, write
from tests.conformance.languages import TOOLS
from tests.conformance.test_runner import report, run
from tests.environments import run as shell
from tests.support import CHECKOUT

ORDER = record(["id"], id={"type": "integer"}, note={"type": ["string", "null"]})
ADAPTER = """
import json, os, sys, jsonschema
folder = os.environ["QORTEX_CONTRACTS"]
validator = jsonschema.Draft7Validator(json.load(open(f"{folder}/go/schemas/order.v1.schema.json")))
for request in map(json.loads, sys.stdin):
    reply = {"name": "theirs", "profiles": [sys.argv[1]]}
    if request["op"] != "hello":
        value = json.load(open(request["path"]))
        reply = {"problems": [{}]}
        if validator.is_valid(value):
            text = json.dumps(eval(sys.argv[2]))
            reply = {"text": text} if request["op"] == "round_trip" else {"value": json.loads(text)}
    print(json.dumps(reply), flush=True)
"""


def theirs(gives="value", profile="round-trip"):
    return ["--", sys.executable, "-c", ADAPTER, profile, gives]


def failed(found):
    return {
        each["id"].rpartition("/")[2] for each in found["results"] if each["status"] != "passed"
    }


@pytest.fixture
def output(tmp_path):
    folder = write(tmp_path / "contracts", order=ORDER)
    codegen(folder, tmp_path / "out", "-l", "go", "--draft-cases", tmp_path / "cases")
    return tmp_path / "out"


def test_page_goes_from_a_pydantic_export_to_a_green_run_in_three_languages(tmp_path, monkeypatch):
    for name in ("npm", "go"):
        program(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name, value in TOOLS.items():
        monkeypatch.setenv(name, value)
    page = (CHECKOUT / "docs/three-languages.md").read_text()
    shell(sys.executable, "-c", re.search("```python\n(.*?)```", page, re.DOTALL)[1])
    output = shell("bash", "-ec", re.search("```sh\n(.*?)```", page, re.DOTALL)[1])
    assert re.search(r"generated: go, python, typescript\n.*\n  round-trip .* earned\n", output)


@pytest.mark.parametrize(
    ("gives", "case"),
    [
        ("{key: value[key] for key in value if key in ('id', 'note')}", "document-unknown-field"),
        ("{key: item for key, item in value.items() if item is not None}", "note-null"),
        ("{key: item for key, item in value.items() if item != ''}", "note-empty"),
        ("value | {'id': float(value['id'])}", "id-large"),
        ("value | {'id': abs(value['id'])}", "id-negative"),
    ],
)
def test_type_that_loses_something_fails_the_case_for_it(output, gives, case):
    assert failed(report("--contracts", output, *theirs(gives), status=1)) == {case}


def test_failure_shows_the_document_and_a_command_that_repeats_it(output):
    text = run(
        "--contracts", output, *theirs("value | {'id': float(value['id'])}"), status=1
    ).stdout
    assert '{ "id": 1700000000123456789 }' in text
    assert f"--contracts={output} --id documents/order/valid/id-large" in text


def test_adapter_without_the_operation_is_tested_on_verdicts(output):
    found = report("--contracts", output, *theirs(profile="emission-documents"))
    assert found["complete"]
    assert not found["profiles"]["round-trip"]["earned"]


def test_drafted_folder_takes_a_case_of_the_team(output, tmp_path):
    index = tmp_path / "cases/index.json"
    mine = {
        "id": "mine",
        "level": 1,
        "requirement": "DOC-1",
        "file": "mine.json",
        "contract": "order",
    }
    index.write_text(json.dumps([*json.loads(index.read_text()), mine | {"problem": {}}]))
    index.with_name("mine.json").write_text('{"id": 1}')
    found = report("--contracts", output, "--cases", index.parent, *theirs(), status=1)
    assert failed(found) == {"mine"}


def test_folder_that_was_not_generated_is_named(tmp_path):
    assert f"{tmp_path}: holds no contracts" in run("--contracts", tmp_path, status=1).stderr
