"""`init`, `doctor`, and the hooks as the clients run them."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from qortex import hooks, interop
from qortex.buildlog import Buildlog
from qortex.graph import Graph
from tests.apps.hooks.support import Claude, Codex, Gemini, import_rules, repository
from tests.apps.rulebase.support import command

ALL = [f"--client={name}" for name in hooks.CLIENT_NAMES]
OWN_FILES = {
    ".claude/settings.json": '{\n\t"hooks": {\n\t\t"Stop": [{"hooks": [{"command": "say hi"}]}]\n\t},\n\t"model": "é"\n}\n',
    ".gemini/settings.json": '\ufeff{\r\n    // mine\r\n    "theme": "dark" // too\r\n}\r\n',
    ".codex/config.toml": '# mine\nmodel = "x"\n',
}


def files(folder):
    paths = [path for path in folder.rglob("*") if ".git" not in path.parts]
    return {str(x.relative_to(folder)): x.read_bytes() if x.is_file() else None for x in paths}


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode())


def run_hook(event, name="claude", **environment):
    """What the client gets from the command in its settings."""
    settings = json.loads(Path(hooks.CLIENTS[name].settings).read_text())
    line = settings["hooks"]["SessionStart"][-1]["hooks"][0]["command"]
    raw = event if isinstance(event, bytes) else json.dumps(event).encode()
    done = subprocess.run(
        ["sh", "-c", line], input=raw, capture_output=True, env=os.environ | environment, check=True
    )
    assert done.stderr == b""
    return done.stdout.decode()


def doctor(status=0):
    return json.loads(command("doctor", "--json", status=status).stdout)


def problems():
    return "\n".join(f"{each['what']}: {each['remedy']}" for each in doctor(1)["problems"])


def test_init_can_be_run_again_and_undone_to_the_byte(checkout, home):
    for name, text in OWN_FILES.items():
        write(name, text)
    before = files(checkout)
    assert "/hooks" in command("init", *ALL).stdout
    after = files(checkout)
    assert b"say hi" in after[".claude/settings.json"]
    assert [name for name, text in after.items() if os.fsencode(home) in (text or b"")] == []
    assert command("init", *ALL).stdout.count("already set up") == len(ALL)
    assert files(checkout) == after
    command("init", "--remove")
    assert files(checkout) == before


def test_init_trusts_nothing_for_the_person(checkout, home):
    command("init", *ALL)
    assert {path.name for path in home.iterdir()} == {".qortex", ".buildlog"}


def test_init_finds_the_clients_that_are_in_use(checkout, home, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.setattr("shutil.which", lambda name: None)
    write(home / ".claude/qortex-consumers.yaml", "{}")
    assert "--client" in command("init", status=1).stderr
    write(home / ".codex/config.toml", "")
    (checkout / ".gemini").mkdir()
    assert [each["client"] for each in json.loads(command("init", "--json").stdout)] == [
        "codex",
        "gemini",
    ]


@pytest.mark.parametrize(
    "text", ['{"a": 1,\n}', "[]", '{"hooks": []}', '{"hooks": {"AfterAgent": 1}}']
)
def test_a_broken_settings_file_stops_init_before_any_change(checkout, text):
    write(".gemini/settings.json", text)
    before = files(checkout)
    assert ".gemini/settings.json" in command("init", *ALL, status=1).stderr
    assert files(checkout) == before


def test_init_outside_a_repository_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "git repository" in command("init", *ALL, status=1).stderr


def test_the_graph_keeps_its_projection_current_until_the_last_removal(shop, tmp_path):
    blog = repository(tmp_path / "blog")
    hooks.set_up(["codex"], blog)
    hooks.take_down(folder=blog)
    hooks.take_down(["claude"])
    assert Graph().status().keeps_current
    hooks.take_down()
    assert not Graph().status().keeps_current


def test_a_repository_stays_set_up_when_it_gets_an_origin(shop):
    subprocess.run(["git", "remote", "add", "origin", "https://example.org/a/shop"], check=True)
    doctor()
    hooks.take_down()
    assert not Graph().status().keeps_current


def test_the_command_in_the_settings_serves_and_is_silent_without_qortex(shop, tmp_path):
    import_rules({"rule": "Never log a card number", "pinned": True})
    write("json.py", "raise SystemExit('the project has a module of this name')")
    start = Claude(shop).event("start")
    assert run_hook(start, HOME=str(tmp_path)) == ""
    assert "Never log a card number" in run_hook(start)


@pytest.mark.parametrize("raw", [b"", b"\xff", b"[]", b'{"hook_event_name": "Stop"}'])
def test_bad_input_stops_nothing_and_doctor_shows_it(shop, raw):
    assert run_hook(raw) == ""
    assert "a hook of Claude Code failed" in problems()
    command("init", *ALL)
    doctor()


def test_a_missing_transcript_and_an_unknown_event_are_no_failure(shop):
    agent = Codex(shop)
    agent.transcript.unlink()
    agent.send("after tool", **agent.shell("ls"), tool_response="x")
    agent.send("stop", transcript_path=None)
    assert agent.send("end") is agent.send("stop", hook_event_name="Other") is None


def test_a_damaged_store_stops_nothing(shop):
    Path(Buildlog().path).write_text("not a database" * 99)
    assert run_hook(Claude(shop).event("start")) == ""
    assert "qortex restore" in problems()


def test_a_hook_does_not_wait_long_for_a_locked_store(shop):
    with closing(sqlite3.connect(Buildlog().path)) as db:
        db.execute("BEGIN IMMEDIATE")
        assert run_hook(Claude(shop).event("prompt", prompt="remember: x y z")) == ""
    assert "locked" in problems()


@pytest.mark.soak
def test_a_hook_waits_for_a_slow_git(shop, tmp_path):
    write(tmp_path / "git", f'#!/bin/sh\nsleep 7\nexec {shutil.which("git")} "$@"\n')
    (tmp_path / "git").chmod(0o700)
    write("AGENTS.md", "- Run the linter\n")
    path = f"{tmp_path}:{os.environ['PATH']}"
    assert "Run the linter" in run_hook(Gemini(shop).event("start"), "gemini", PATH=path)


def test_doctor_says_what_each_client_is_served(shop):
    write("AGENTS.md", "- Run the linter\n- Write a test\n")
    import_rules("Keep money in cents", {"rule": "No", "pinned": True, "guard": {"paths": ["a"]}})
    Gemini(shop).start()
    found = doctor()
    counts = {
        each["client"]: (each["loads_itself"], each["pinned"], each["selected"], each["guards"])
        for each in found["clients"]
    }
    assert counts == {"claude": (2, 1, 1, 1), "codex": (2, 1, 1, 1), "gemini": (0, 1, 3, 1)}
    waiting = [each["what"].split(" has not")[0] for each in found["notes"]]
    assert waiting == ["Claude Code", "Codex"]
    assert "CLIENT" in command("doctor").stdout


def test_doctor_changes_nothing_where_nothing_is_set_up(checkout, home):
    assert "qortex init" in problems()
    assert files(home) == files(checkout) == {}


def edit_settings(change):
    path = Path(".claude/settings.json")
    settings = json.loads(path.read_text())
    change(settings)
    path.write_text(json.dumps(settings))


FAULTS = {
    "hooks are missing or out of date": lambda: edit_settings(lambda s: s["hooks"].pop("Stop")),
    "disableAllHooks": lambda: write(".claude/settings.local.json", '{"disableAllHooks": true}'),
    "not JSON": lambda: write(".codex/hooks.json", "{"),
    "not registered": lambda: os.unlink(".mcp.json"),
    "does not start this qortex": lambda: write(Path.home() / ".qortex/run", "exit 1"),
    "does not keep its projection current": lambda: Graph().keep_current(False),
}


@pytest.mark.parametrize("words", FAULTS)
def test_doctor_names_a_fault(shop, words):
    doctor()
    FAULTS[words]()
    assert words in problems()


def test_doctor_shows_the_backlog_of_the_relay(shop, monkeypatch):
    interop.consume_emissions(print, subscriber="relay-team")
    Claude(shop).prompt("remember: Write dates as ISO 8601")
    assert "the relay has yet to send 1" in doctor()["notes"][-1]["what"]
    monkeypatch.setattr("qortex.hooks.doctor._OLD_BACKLOG", -1)
    assert "qortex relay run member --watch" in problems()


def test_doctor_shows_a_stale_rendered_file(shop):
    import_rules("Keep money in cents")
    command("buildlog", "render", "--to", "agents")
    doctor()
    import_rules("Keep money in whole cents")
    assert "qortex buildlog render" in problems()
