import json
import re
import shutil

import pytest

from qortex.interop_schemas import validate_seed
from tests.environments import run
from tests.support import CHECKOUT, qortex


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def contracts(tmp_path):
    """A copy of the contracts, committed in a repository of its own."""
    folder = shutil.copytree(CHECKOUT / "contracts", tmp_path / "repository/my contracts")
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Add the contracts"]):
        run("git", *command, cwd=folder.parent)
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
        "breaking: seed.v1 /rules/*/provenance: type-renamed: code that uses Provenance must now say Origin"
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
    assert done.stdout == "compatible: deploy.v1: contract-added: a new file\n"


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


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not JSON"),
        ('{"$ref": "#/no"}', "leads nowhere"),
        ('{"type": 3}', "not a valid"),
        ('{"items": {"$ref": "#"}}', "in a circle"),
        ('{"prefixItems": []}', "not a draft-07 keyword"),
    ],
)
def test_unreadable_contract_is_an_error(tmp_path, text, cause):
    assert "holds no" in qortex("interop", "compat", tmp_path, status=1).stderr
    (tmp_path / "seed.v1.schema.json").write_text(text)
    assert cause in qortex("interop", "compat", tmp_path, status=1).stderr
