"""The roll-out of a second major version, with each language on each side."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.conformance.languages import LANGUAGES, LIBRARIES, TOOLS, spool_of, started
from tests.environments import run
from tests.support import CHECKOUT, JS_CONSUMER, Emissions, adapter, qortex

EXAMPLES = CHECKOUT / "docs/examples"
ONE = {"service": "cart", "outcome": "live"}
TWO = {"services": ["cart", "search"], "outcome": "live"}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """A folder with the output `old`, the output `new`, and the programs that use `new`."""
    for library in LIBRARIES:
        adapter(library)
    folder = tmp_path_factory.mktemp("team")
    shutil.copytree(Path(__file__).parent / "rollout", folder, dirs_exist_ok=True)
    shutil.copytree(EXAMPLES / "contracts", folder / "contracts")
    qortex("codegen", folder / "contracts", "--output", folder / "old")
    shutil.copy(EXAMPLES / "deploy.v2.schema.json", folder / "contracts")
    qortex("codegen", folder / "contracts", "--output", folder / "new")
    for name, document in (("one.json", ONE), ("two.json", TWO)):
        (folder / name).write_text(json.dumps(document))
    (folder / "node_modules").mkdir()
    (folder / "node_modules/qortex-consumer").symlink_to(JS_CONSUMER)
    (folder / "node_modules/ajv").symlink_to(JS_CONSUMER / "node_modules/ajv")
    tools = {"cwd": folder, "env": TOOLS | os.environ}
    run("go", "work", "init", "new/go", JS_CONSUMER.parent / "go", **tools)
    run("go", "build", "-ldflags=-s -w", "upgraded.go", **tools)
    return folder


def upgraded(team, language, job, subscriber=None):
    """The documents that a program with both versions prints."""
    if language == "python":
        arguments = {
            "publish": [team / "two.json", team / "one.json"],
            "consume": ["--type", "deploy", "--type", "deploy.v2"],
        }[job] + (["--subscriber", subscriber] if subscriber else [])
        variables = os.environ | {"QORTEX_CONTRACTS": str(team / "new")}
        printed = qortex("emissions", job, *arguments, env=variables).stdout
    else:
        program = ["node", team / "upgraded.mjs"] if language == "js" else [team / "upgraded"]
        printed = run(*program, job, *filter(None, [subscriber]))
    return [*map(json.loads, printed.splitlines())] if job == "consume" else None


def not_upgraded(team, language):
    request = {"op": "consume", "spool": spool_of(Emissions()), "lease": 30, "delay": 0}
    with started([language], {"QORTEX_CONTRACTS": str(team / "old")}) as adapters:
        return [call["value"] for call in adapters[language].ask(request)["handled"]]


@pytest.mark.parametrize("consumer", LANGUAGES)
@pytest.mark.parametrize("producer", LANGUAGES)
def test_old_consumer_leaves_version_two_for_a_new_one(team, producer, consumer):
    upgraded(team, producer, "publish")
    assert not_upgraded(team, consumer) == [ONE]
    assert upgraded(team, consumer, "consume") == [TWO]
    processed = Emissions().spool.processed
    folders = [Path(event["path"]).parent for event in Emissions().logged("processed")]
    assert folders == [processed, processed / "v2"]
    assert Emissions().logged("failed") == []


@pytest.mark.parametrize("library", LIBRARIES)
def test_subscriber_gets_both_versions_once_and_oldest_first(team, library):
    upgraded(team, library, "publish")
    assert upgraded(team, library, "consume") == [TWO, ONE]
    assert upgraded(team, library, "consume", "audit") == [TWO, ONE]
    assert upgraded(team, "python", "consume", "audit") == []
