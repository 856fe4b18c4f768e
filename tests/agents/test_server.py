"""The real `qortex mcp` process, driven by the official clients."""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from qortex import buildlog
from tests.agents.support import connected, served, write
from tests.ends.support import command
from tests.environments import run
from tests.support import QORTEX

CLIENT = Path(__file__).parent / "client"
LESSON = "Commit before you acknowledge"


@pytest.fixture(autouse=True)
def pending_seed(shop):
    command("rules", "import", write(shop / "AGENTS.md", "- Store first"))
    command("project", "buildlog", "--pending")


def approve(text):
    command("ingest", "emissions")
    proposals = json.loads(command("rules", "review", "--json").stdout)
    [rule] = [each["rule"] for each in proposals if each["rule"]["rule"] == text]
    command("rules", "approve", rule["provenance"]["id"])
    command("project", "buildlog", "--pending")


def test_two_agents_go_around_the_loop_each_in_its_project(shop, blog, home):
    with connected(shop) as ann, connected(home, CLAUDE_PROJECT_DIR=str(blog)) as bob:
        assert ann("ingest_seeds")["imported"][0]["rules"] == 1
        ours, theirs = ann("experiment_start"), bob("experiment_start")
        assert ([each["rule"] for each in ours["rules"]], theirs["rules"]) == (["Store first"], [])

        mistake = ann("log_mistake", error_class="a", description="b", resolution_action=LESSON)
        assert mistake["session_id"] == ours["session_id"]
        assert ann.raw("log_reward", outcome="fine").is_error
        assert bob("log_reward", outcome="rejected")["session_id"] == theirs["session_id"]
        assert ann("log_reward", outcome="accepted")["session_id"] == ours["session_id"]
        assert bob("gauntlet_rules")["rules"] == []

        approve(LESSON)
        assert [each["rule"] for each in bob("gauntlet_rules")["rules"]] == [LESSON]


def test_calls_at_once_are_all_stored(shop, home):
    with connected(home, [*QORTEX, "mcp", "--project", str(shop)]) as agent:

        def work(number):
            session = agent("experiment_start")["session_id"]
            agent("log_mistake", error_class="a", description=session, session_id=session)
            agent("log_reward", outcome="accepted", session_id=session)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    mistakes = buildlog.list_mistakes()
    assert [each.session_id == each.description for each in mistakes] == [True] * 8


@pytest.mark.parametrize("major", [1, 2])
def test_typescript_client_goes_around_the_loop(major, blog):
    if not ((CLIENT / "node_modules").exists() and shutil.which("node")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"run `npm ci` in {CLIENT}")
    results = json.loads(run("node", CLIENT / "loop.js", major, *QORTEX, "mcp", timeout=120))
    assert set(results.pop("tools")) == {f"buildlog_{name}" for name in results}
    assert [name for name, result in results.items() if "error" in result] == ["import_seed"]
    assert results["log_mistake"]["session_id"] == results["experiment_start"]["session_id"]
    approve(LESSON)
    assert set(served(blog)) == {LESSON}


def test_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "qortex-interop[mcp]" in command("mcp", status=1).stderr


def test_help_imports_neither_the_sdk_nor_the_markdown_parser():
    script = """if True:
        import sys
        from qortex.cli import qortex
        for group in ([], ["buildlog"], ["rules"], ["mcp"]):
            qortex([*group, "--help"], standalone_mode=False)
        print({"mcp", "anyio", "markdown_it"} & sys.modules.keys())
    """
    assert run(sys.executable, "-c", script).splitlines()[-1] == "set()"
