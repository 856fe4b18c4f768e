"""The MCP server, in the requests that the real clients send."""

import json
import shutil

import pytest

from qortex import agents, buildlog
from tests.apps.agents.support import store
from tests.apps.clients.harness import Claude
from tests.support import qortex

pytestmark = pytest.mark.clients

FIRST_LINE = "Before each coding task, call buildlog_experiment_start"


@pytest.fixture(autouse=True)
def registered(client, shop):
    """Registered, and with all that a person must allow in their client."""
    agents.register_server(client.name, shop)
    client.trust(shop)
    if client.name == "claude":
        client.allowed.append("mcp__qortex")
    if client.name == "gemini":
        path = shop / ".gemini/settings.json"
        settings = json.loads(path.read_text())
        settings["mcpServers"]["qortex"]["trust"] = True
        path.write_text(json.dumps(settings))


def test_server_is_in_the_first_request_and_serves_the_project_of_the_environment(client, shop):
    store({"rule": "Store first", "projects": ["acme"]})
    client.environment["QORTEX_PROJECT"] = "acme"
    run = client.run(shop, "Mend the queue", [client.mcp("buildlog_experiment_start")])
    assert FIRST_LINE in run.sent(0)
    assert "Store first" in run.sent()


def test_verdict_in_a_resumed_conversation_counts_for_its_session(client, shop):
    store("Store first")
    client.run(shop, "Mend the queue", [client.mcp("buildlog_experiment_start", task="The queue")])
    verdict = client.mcp("buildlog_log_reward", outcome="accepted")
    resuming = {"claude": ["--continue"], "codex": ["resume", "--last"], "gemini": ["--resume"]}
    if client.name == "codex":
        client.command = lambda *_: ["exec"]
    client.run(
        shop, "Good", [verdict], [*resuming[client.name], *["Good"] * (client.name == "codex")]
    )
    assert [each.outcome for each in buildlog.Buildlog().recent_sessions(folder=shop)] == [
        "accepted"
    ]


def test_with_hooks_the_work_is_one_session_and_no_rule_is_served_twice(client, shop):
    texts = [f"Name part {n} well" for n in range(14)]
    store(*({"rule": text, "pinned": n < 3} for n, text in enumerate(texts)))
    qortex("init", "--client", client.name, cwd=shop)
    if client.name == "codex":
        client.config.write_text(client.SETTINGS)  # Its trust must be given anew, for the hooks.
    client.trust(shop)
    calls = [
        client.mcp("buildlog_experiment_start", task="Name the parts", select_k=14),
        client.mcp("buildlog_log_reward", outcome="accepted"),
    ]
    run = client.run(shop, "Mend the queue", calls)
    assert 0 < sum(text in run.sent(0) for text in texts) < len(texts)
    assert [run.sent().count(text) for text in texts] == [1] * len(texts)
    sessions = buildlog.Buildlog().recent_sessions(folder=shop)
    assert [(each.client, each.outcome) for each in sessions] == [(client.name, "accepted")]


def test_client_of_a_teammate_without_qortex_does_not_complain(client, shop, home):
    shutil.rmtree(home / ".qortex")
    client.path = client.path.partition(":")[2]
    run = client.run(shop, "Mend the queue")
    assert "mcp" not in (run.stdout + run.stderr).lower()
    assert "buildlog" not in run.sent()


def test_largest_result_reaches_the_model_whole(client, shop):
    store(*(f"<{n}> " + "規則を守る。" * 20 for n in range(100)))
    run = client.run(shop, "Review", [client.mcp("buildlog_gauntlet_rules")])
    shown = [n for n in range(100) if f"<{n}>" in run.sent()]
    assert shown == [*range(len(shown))]
    assert f"offset={len(shown)} for more" in run.sent()


@pytest.mark.parametrize("client", [Claude], indirect=True)
def test_rules_can_be_read_in_plan_mode(client, shop):
    store("Store first")
    calls = [client.mcp("buildlog_experiment_start"), client.mcp("buildlog_gauntlet_rules")]
    run = client.run(shop, "Plan", calls, arguments=["--permission-mode", "plan"])
    assert run.sent().count("Store first") == 2
