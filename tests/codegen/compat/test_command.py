import json
import re
import shutil

import pytest

from qortex.interop_schemas import validate_seed
from tests.environments import run
from tests.support import CHECKOUT, qortex

TEXT, NUMBER = '{"type": "string"}', '{"type": "number"}'


def commit(repository):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Add the contracts"]):
        run("git", *command, cwd=repository)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def contracts(tmp_path):
    """A copy of the contracts, committed in a repository of its own."""
    folder = shutil.copytree(CHECKOUT / "contracts", tmp_path / "repository/my contracts")
    commit(folder.parent)
    return folder


def test_breaking_change_against_a_commit_shows_a_seed_that_was_valid(contracts):
    edit(contracts / "seed.v1.schema.json", ', "causal"]', "]")
    done = qortex("interop", "compat", contracts, "--against", "HEAD", "--json", status=1)
    changes = {(each["contract"], each["place"]): each for each in json.loads(done.stdout)}
    change = changes["seed.v1", "/rules/*/provenance/derivation"]
    assert change["example"]["rules"][0]["provenance"]["derivation"] == "causal"
    assert validate_seed(change["example"]) == []


def test_renamed_definition_breaks_the_code_that_uses_its_type(contracts):
    for file in contracts.glob("*.json"):
        file.write_text(re.sub(r'(?<=["/])Provenance(?=["/])', "Origin", file.read_text()))
    lines = qortex(
        "interop", "compat", contracts, "--against", "HEAD", status=1
    ).stdout.splitlines()
    assert (
        "breaking: learned_rules.v1 /rules/*/provenance: type-renamed: code that uses Provenance must now say Origin"
        in lines
    )


def test_widening_fails_only_on_request(contracts):
    edit(contracts / "seed.v1.schema.json", '"causal"]', '"causal", "guessed"]')
    command = ("interop", "compat", contracts, "--against", "HEAD")
    assert "enum-widened" in qortex(*command).stdout
    assert "widening changes" in qortex(*command, "--fail-on", "widening", status=1).stderr


@pytest.mark.parametrize("ref", ["no-such-branch", "--help"])
def test_unknown_commit_is_an_error(contracts, ref):
    assert ref in qortex("interop", "compat", contracts, "--against", ref, status=1).stderr


def test_folder_that_the_commit_lacks_holds_only_added_contracts(contracts):
    added = shutil.copytree(CHECKOUT / "docs/examples/contracts", contracts.parent / "added")
    done = qortex("interop", "compat", added, "--against", "HEAD")
    assert done.stdout.splitlines()[::2] == ["compatible: deploy.v1: contract-added: a new file"]


def test_own_contracts_count_as_installed(tmp_path, monkeypatch):
    own = CHECKOUT / "docs/examples/contracts"
    qortex("codegen", own, "--output", tmp_path, "--language", "go")
    monkeypatch.setenv("QORTEX_CONTRACTS", str(tmp_path))
    assert "deploy" not in qortex("interop", "compat", own).stdout


def test_sources_and_their_bundles_are_the_same_contracts():
    assert qortex("interop", "compat", CHECKOUT / "contracts").stdout == "no changes\n"


def test_edit_of_a_shared_definition_names_each_contract_and_place(tmp_path):
    new = shutil.copytree(CHECKOUT / "contracts", tmp_path / "new")
    seed = new / "seed.v1.schema.json"
    seed.write_text(seed.read_text().replace(', "causal"]', "]"))
    (new / "event.v1.schema.json").rename(new / "event.v2.schema.json")
    (new / "emission_signal.v1.schema.json").unlink()
    lines = qortex("interop", "compat", CHECKOUT / "contracts", new, status=1).stdout.splitlines()
    for name in ("seed", "learned_rules", "mistake_manifest"):
        assert (
            f'breaking: {name}.v1 /rules/*/provenance/derivation: enum-narrowed: no longer allows ["causal"]'
            in lines
        )
    assert "breaking: event.v1: contract-removed: its file is gone" in lines


def versions(tmp_path, old, new):
    """Two folders, each from the text of its files."""
    for folder, files in (("old", old), ("new", new)):
        for name, text in files.items():
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).write_text(text)
    return tmp_path / "old", tmp_path / "new"


@pytest.mark.parametrize("file", ["orders.schema.json", "billing/x.v1.schema.json", "Order.yaml"])
def test_file_is_compared_whatever_it_is_called_and_the_others_are_named(tmp_path, file):
    old, new = versions(tmp_path, {file: TEXT}, {file: NUMBER, "notes.json": "[]"})
    done = qortex("interop", "compat", old, new, status=1)
    assert "type-narrowed" in done.stdout
    assert "notes.json: skipped" in done.stderr


def test_two_files_are_versions_of_one_contract(tmp_path):
    old, new = versions(tmp_path, {"before.json": TEXT}, {"after.json": TEXT})
    assert (
        qortex("interop", "compat", old / "before.json", new / "after.json").stdout
        == "no changes\n"
    )


def test_file_outside_the_folder_is_read_from_the_commit_too(contracts):
    folder, shared = contracts.with_name("orders"), contracts.with_name("id.json")
    folder.mkdir()
    (folder / "order.json").write_text('{"properties": {"id": {"$ref": "../id.json"}}}')
    shared.write_text(TEXT)
    commit(contracts.parent)
    shared.write_text(NUMBER)
    for path in (folder, folder / "order.json"):
        done = qortex("interop", "compat", path, "--against", "HEAD", status=1)
        assert done.stdout.startswith("breaking: order.v1 /id: type-narrowed")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (TEXT, "{", "not JSON"),
        ('{"$ref": "#/no"}', TEXT, "#/no"),
        ('{"$defs": {"A": {"type": "string"}}}', "{", "not JSON"),
    ],
)
def test_file_that_cannot_be_judged_is_not_called_breaking(tmp_path, old, new, cause):
    folders = versions(tmp_path, {"a.schema.json": old}, {"a.schema.json": new})
    done = qortex("interop", "compat", *folders, status=1)
    assert done.stdout.startswith("unknown: a.v1: ")
    assert cause in done.stdout
    assert "breaking" not in done.stdout + done.stderr


def test_folder_without_a_contract_is_an_error(tmp_path):
    assert "holds no" in qortex("interop", "compat", tmp_path, status=1).stderr
