"""`qortex mcp --install`."""

import json
import os
import sys
import tomllib
from pathlib import Path
from unittest.mock import ANY

import pytest

from tests.agents.support import connected, store, write
from tests.ends.support import command

FILES = {"claude": ".mcp.json", "cursor": ".cursor/mcp.json", "codex": ".codex/config.toml"}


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


@pytest.mark.parametrize("client", FILES)
def test_entry_names_no_path_when_qortex_is_installed_for_every_shell(client, home, monkeypatch):
    write(home / "bin/qortex", "").chmod(0o755)
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    install(client)
    assert "/" not in json.dumps(servers(client)["qortex"])


def test_entry_names_the_virtual_environment_that_alone_has_qortex(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    assert "others may not have" in install("claude").stderr
    assert servers("claude")["qortex"]["command"] == str(Path(sys.executable).with_name("qortex"))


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
    own |= {"command": servers("claude")["qortex"]["command"], "args": ["mcp"]}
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
    assert after["mcp_servers"].pop("qortex")["args"] == ["mcp"]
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
    entry = {"command": ANY, "args": ["mcp"], "env": {"A": "1"}}
    assert tomllib.loads(path.read_text()) == {"mcp_servers": {"qortex": entry}, "b": {"c": 1}}


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("claude", '{"mcpServers": {} // mine\n}'),
        ("claude", "[]"),
        ("cursor", '{"mcpServers": []}'),
        ("cursor", '{"mcpServers": {"a": {}, "a": {}}}'),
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
