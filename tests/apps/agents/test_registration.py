"""`qortex mcp --install`."""

import json
import os
import shutil
import sys
import tomllib
from pathlib import Path
from unittest.mock import ANY

import pytest

from qortex import agents
from tests.apps.agents.support import connected, store, write
from tests.apps.rulebase.support import command

FILES = {
    "claude": ".mcp.json",
    "cursor": ".cursor/mcp.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
}


def install(client, *options, status=0):
    return command("mcp", "--install", client, *options, status=status)


def servers(client):
    text = Path(FILES[client]).read_text(encoding="utf-8-sig")
    return (
        tomllib.loads(text)["mcp_servers"] if client == "codex" else json.loads(text)["mcpServers"]
    )


def test_entry_starts_a_server_for_the_project_without_our_environment(shop, home, monkeypatch):
    monkeypatch.setenv("QORTEX_ROOT", str(home / "elsewhere"))
    store("A")
    install("cursor")
    entry = servers("cursor")["qortex"]
    arguments = [each.replace("${workspaceFolder}", str(shop)) for each in entry["args"]]
    with connected(home, [entry["command"], *arguments]) as agent:
        status = agent("status")
    assert (status["folder"], status["report"]["rules"]) == (str(shop), 1)


def start(home, **environment):
    entry = servers("claude")["qortex"]
    words = [shutil.which(entry["command"]), *entry["args"]]
    return connected(".", words, HOME=str(home), **entry.get("env", {}), **environment)


@pytest.fixture
def another_qortex(tmp_path):
    """A PATH whose `qortex` has no command `mcp`, like that of the knowledge graph."""
    write(tmp_path / "bin/qortex", "#!/bin/sh\nexit 2").chmod(0o755)
    return f"{tmp_path}/bin:/usr/bin:/bin"


def test_entry_starts_our_server_behind_another_qortex(home, another_qortex, monkeypatch):
    monkeypatch.setenv("QORTEX_PROJECT", "acme")
    store({"rule": "A", "projects": ["acme"]})
    write("qortex/cli.py", "raise SystemExit('a module of the project')")
    install("claude")
    with start(home, PATH=another_qortex) as agent:
        assert agent("gauntlet_rules")["total_rules"] == 1


def test_teammate_is_served_by_their_own_qortex_or_by_a_server_with_no_tools(
    tmp_path, another_qortex
):
    install("claude")
    for path, tools in [(f"{Path(sys.executable).parent}:/usr/bin", 10), (another_qortex, 0)]:
        with start(tmp_path / "teammate", PATH=path) as agent:
            assert len(agent.portal.call(agent.client.list_tools).tools) == tools


@pytest.mark.parametrize("client", FILES)
def test_entry_names_no_path_of_this_machine(client, home):
    install(client)
    text = Path(FILES[client]).read_text()
    assert [each for each in (str(home), sys.prefix) if each in text] == []


@pytest.mark.parametrize(
    ("client", "text"),
    [
        *((client, None) for client in FILES),
        ("gemini", '{\n  // mine\n  "theme": "dark"\n}\n'),
        ("codex", '# mine\r\nmodel = "m"\r\n'),
        ("codex", '[mcp_servers.other]\ncommand = "x"\n'),
    ],
)
def test_unregistering_undoes_registering(shop, client, text):
    if text:
        write(FILES[client], text)
    before = sorted(os.listdir())
    install(client)
    assert [agents.unregister_server(client, shop) for _ in range(2)] == [True, False]
    assert sorted(os.listdir()) == before
    assert not text or Path(FILES[client]).read_bytes().decode() == text


def test_problem_of_a_registration_is_named(shop, monkeypatch):
    assert "not registered" in agents.server_problem("claude", shop)
    write(".mcp.json", '{"mcpServers": {"qortex": {"command": "qortex", "args": ["mcp"]}}}')
    assert "out of date" in agents.server_problem("claude", shop)
    install("claude")
    assert agents.server_problem("claude", shop) is None
    monkeypatch.setattr(sys, "executable", "/elsewhere/python")
    assert "does not start this qortex" in agents.server_problem("claude", shop)


@pytest.mark.parametrize("client", FILES)
def test_second_install_changes_nothing(client):
    install(client)
    before = os.stat(FILES[client]).st_ino
    assert "already registered" in install(client).stdout
    assert os.stat(FILES[client]).st_ino == before


def test_json_keeps_its_other_settings_and_its_style():
    own = {"command": "old", "args": ["mcp", "--root", "a"], "env": {"A": "é"}}
    settings = {"z": [1.5], "mcpServers": {"other": {"url": "u"}, "qortex": own}}

    def saved():
        text = json.dumps(settings, indent="\t", ensure_ascii=False) + "\n"
        return "\ufeff" + text.replace("\n", "\r\n")

    path = write(".mcp.json", saved())
    install("claude")
    own |= {"command": "sh", "args": servers("claude")["qortex"]["args"]}
    assert path.read_bytes().decode() == saved()


@pytest.mark.parametrize(
    "text",
    [
        '# mine\nmodel  =  "m"  # why\n',
        '[mcp_servers.other]\r\ncommand = "x"\r\n\r\n[profiles.a]\r\nb = 1\r\n',
        '[mcp_servers.a]\ncommand = "x"\n[b]\nc = 1\n[mcp_servers.d]\ncommand = "y"',
        'mcp_servers = { other = { command = "x" } }\n',
        'mcp_servers.other.command = "x"\nmodel = "m"\n',
    ],
)
def test_toml_keeps_its_other_settings_and_comments(text):
    path = write(FILES["codex"], text)
    install("codex")
    after, before = tomllib.loads(path.read_text()), {"mcp_servers": {}} | tomllib.loads(text)
    assert after["mcp_servers"].pop("qortex")["args"][-1] == "mcp"
    assert after == before
    comments = [line for line in text.splitlines() if "#" in line]
    assert [line for line in path.read_text().splitlines() if "#" in line] == comments


@pytest.mark.parametrize(
    "text",
    [
        '[mcp_servers.qortex]\ncommand = "old"\nargs = ["mcp"]\n[b]\nc = 1\n[mcp_servers.qortex.env]\nA = "1"\n',
        'mcp_servers.qortex.env.A = "1"\nmcp_servers.qortex.args = ["run", "mcp"]\nb.c = 1\n',
        '[mcp_servers]\nqortex = { env = { A = "1" } }\n[b]\nc = 1\n',
    ],
)
def test_toml_entry_is_updated_and_keeps_its_other_keys(text):
    path = write(FILES["codex"], text)
    install("codex")
    entry = {"command": ANY, "args": ANY, "env_vars": ANY, "env": {"A": "1"}}
    assert tomllib.loads(path.read_text()) == {"mcp_servers": {"qortex": entry}, "b": {"c": 1}}


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("claude", '{"mcpServers": {},}'),
        ("claude", "[]"),
        ("cursor", '{"mcpServers": []}'),
        ("claude", '{"mcpServers": {"qortex": {"command": "qortex", "args": ["mcp-serve"]}}}'),
        ("codex", '[mcp_servers.qortex]\nurl = "https://example.org/mcp"'),
        ("codex", "model = "),
        ("codex", "mcp_servers = 1"),
    ],
)
def test_file_that_cannot_take_the_entry_is_left_alone(client, text):
    path = write(FILES[client], text)
    assert FILES[client] in install(client, status=1).stderr
    assert path.read_text() == text


def test_file_goes_to_the_top_of_the_repository(shop, monkeypatch):
    monkeypatch.chdir(write("src/a.py", "").parent)
    install("claude")
    assert (shop / ".mcp.json").exists()
