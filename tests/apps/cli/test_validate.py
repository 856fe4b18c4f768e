import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from qortex.cli import qortex
from tests.support import CHECKOUT, SEED_YAML, example

NEAR_MISS = SEED_YAML.replace("general", "general\n    contxt: io")
NEAR_MISS_MESSAGE = "rules[0].contxt: unknown key; did you mean context?"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(text, *options, name="a.yaml", command=("interop", "validate")):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    result = CliRunner().invoke(qortex, [*command, *options, name], catch_exceptions=False)
    return result.exit_code, result.stdout, result.stderr


def hook(text, name):
    hooks = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    [settings] = [each for each in hooks if each["id"] == "qortex-validate"]
    return run(text, name=name, command=shlex.split(settings["entry"])[1:])[0]


def test_warning_leaves_a_seed_valid():
    warning = f"a.yaml:6:13: warning: {NEAR_MISS_MESSAGE}\n"
    assert run(NEAR_MISS) == (0, "a.yaml: valid seed\n", warning)


def test_plain_file_is_checked_without_importing_pyyaml_or_the_spool():
    Path("a.yaml").write_text(SEED_YAML)
    command = [sys.executable, "-X", "importtime", "-m", "qortex.cli", "interop", "validate"]
    done = subprocess.run([*command, "a.yaml"], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"yaml", "yaml_rs", "qortex.interop._spool"} == {"yaml_rs"}


def test_strict_makes_a_warning_an_error():
    assert run(NEAR_MISS, "--strict") == (1, f"a.yaml:6:13: {NEAR_MISS_MESSAGE}\n", "")


def test_document_on_one_line_of_stdin_is_proofread_too():
    line = json.dumps(yaml.safe_load(NEAR_MISS))
    result = CliRunner().invoke(qortex, ["interop", "validate", "--strict"], input=line)
    assert result.stdout.endswith(f"{NEAR_MISS_MESSAGE}\n")


def test_json_lists_warnings_apart():
    [report] = json.loads(run(NEAR_MISS, "--format", "json")[1])
    assert (report["valid"], report["problems"]) == (True, [])
    assert [each["pointer"] for each in report["warnings"]] == ["/rules/0/contxt"]


def test_github_format_annotates_a_warning():
    annotation = f"::warning file=a.yaml,line=6,col=13::{NEAR_MISS_MESSAGE}\n"
    assert run(NEAR_MISS, "--format", "github") == (0, annotation, "")


def test_github_format_keeps_names_and_text_from_becoming_commands():
    text = SEED_YAML.replace("explicit", '"5%0A\\n::x"')
    status, output, _ = run(text, "--format", "github", name="a,b::c\n.yaml")
    [line] = output.splitlines()
    assert status == 1
    assert line.startswith(
        '::error file=a%2Cb%3A%3Ac%0A.yaml,line=6,col=56::rules[0].provenance.derivation: "5%250A\\n'
    )


@pytest.mark.parametrize("options", [["--type", "sed"], ["--json", "--format", "github"]])
def test_wrong_usage_is_status_2(options):
    assert run(SEED_YAML, *options)[0] == 2


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (SEED_YAML.replace("provenance", "provenence").replace("metadata", "meta_data"), "a.yaml"),
        (SEED_YAML.replace("persona", "name"), "a.yaml"),
        (SEED_YAML.replace("Close", "*Close"), "a.yaml"),
        (SEED_YAML.encode("utf-16"), "a.yaml"),
        ("version: 1\nrules:\n  - rule: Log once\n", "a.yaml"),
        (json.dumps(example("mistake_manifest"))[:-1], "a.json"),
        ("{}", "mistake_manifest_shop_1.json"),
    ],
)
def test_hook_refuses_a_faulty_document(text, name):
    assert hook(text, name) == 1


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (SEED_YAML, "a.yaml"),
        ('[{"id": 1, "name": "a", "category": "staff", "metadata": {}}]', "users.json"),
        ('{"users": []} // not even JSON', "users.json"),
        ("version: 2\nrules:\n  - port: 22\n", "firewall.yml"),
        ("admin:\n  born: <%= 30.years.ago %>\n---\n", "users.yml"),
        ("co2: [1, 2]\n", "emissions.yaml"),
    ],
)
def test_hook_passes_a_valid_or_unrelated_file(text, name):
    assert hook(text, name) == 0


def test_command_that_validates_nothing_imports_no_validator_or_yaml_parser():
    code = "import sys, qortex.cli.contracts; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"jsonschema_rs", "jsonschema", "yaml"} & set(modules) == set()
