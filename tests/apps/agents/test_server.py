"""The real `qortex mcp` process, driven by the official clients."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from qortex import buildlog
from tests.apps.agents.support import CLIENT, connected, node, served, write
from tests.apps.rulebase.support import command
from tests.environments import run
from tests.support import QORTEX

LESSON = "Commit before you acknowledge"


@pytest.fixture(autouse=True)
def pending_seed(shop):
    command("rules", "import", write(shop / "AGENTS.md", "- Store first"))
    command("project", "buildlog", "--pending")


def approve(text):
    command("ingest", "emissions")
    proposals = json.loads(command("rules", "review", "--json").stdout)
    [rule] = [each["rule"] for each in proposals if each["rule"]["rule"] == text]
    command("rules", "approve", rule["provenance"]["id"], "--everywhere")
    command("project", "buildlog", "--pending")


def test_two_agents_go_around_the_loop_each_in_its_project(shop, blog, home):
    with connected(shop) as ann, connected(home, CLAUDE_PROJECT_DIR=str(blog)) as bob:
        assert ann("ingest_seeds")["imported"] != []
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


def test_verdict_goes_to_the_session_of_a_server_that_has_exited_and_not_of_a_live_one(shop):
    with connected(shop) as first:
        session = first("experiment_start")["session_id"]
    with connected(shop) as live, connected(shop) as resumed:
        live("experiment_start")
        assert resumed("log_mistake", error_class="a", description="b")["session_id"] is None
        assert resumed("log_reward", outcome="accepted")["session_id"] == session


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
    results = json.loads(node(CLIENT / "loop.js", major, *QORTEX, "mcp"))
    assert set(results.pop("tools")) == {f"buildlog_{name}" for name in results}
    assert [name for name, result in results.items() if "error" in result] == ["import_seed"]
    assert results["log_mistake"]["session_id"] == results["experiment_start"]["session_id"]
    approve(LESSON)
    assert set(served(blog)) == {LESSON}


def exchange(*messages):
    """The server's answers to these lines."""
    lines = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages]
    done = subprocess.run(
        [*QORTEX, "mcp"], input=b"\n".join(lines), capture_output=True, check=True
    )
    return [*map(json.loads, done.stdout.splitlines())]


def request(id_, method, **params):
    return {"jsonrpc": "2.0", "id": id_, "method": method, "params": params}


def test_bad_messages_get_errors_and_the_server_goes_on():
    answers = exchange(
        b"{",
        b'"\xff"',
        b"[]",
        request(1, "resources/list"),
        request(2, "tools/call", name=3),
        request(3, "tools/list", _meta={"io.modelcontextprotocol/protocolVersion": "2099-01-01"}),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        [request("a", "ping")],
    )
    assert answers.pop() == [{"jsonrpc": "2.0", "id": "a", "result": {}}]
    assert [(each["id"], each["error"]["code"]) for each in answers] == [
        (None, -32700),
        (None, -32700),
        (None, -32600),
        (1, -32601),
        (2, -32602),
        (3, -32022),
    ]


def test_handshake_agrees_on_a_revision_that_both_know():
    answers = exchange(*(request(1, "initialize", protocolVersion=v) for v in ("2024-11-05", "x")))
    assert [each["result"]["protocolVersion"] for each in answers] == ["2024-11-05", "2025-11-25"]


def test_session_whose_start_was_cancelled_gets_no_reward():
    answers = exchange(
        request(1, "tools/call", name="buildlog_experiment_start"),
        request(2, "tools/call", name="buildlog_experiment_start"),
        {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}},
        request(3, "tools/call", name="buildlog_log_reward", arguments={"outcome": "accepted"}),
    )
    seen, cancelled, rewarded = (
        each["result"]["structuredContent"]["session_id"] for each in answers
    )
    assert rewarded == seen != cancelled


def test_help_does_not_import_the_markdown_parser():
    script = """if True:
        import sys
        from qortex.cli import qortex
        for group in ([], ["buildlog"], ["rules"], ["mcp"]):
            qortex([*group, "--help"], standalone_mode=False)
        print({"markdown_it"} & sys.modules.keys())
    """
    assert run(sys.executable, "-c", script).splitlines()[-1] == "set()"
