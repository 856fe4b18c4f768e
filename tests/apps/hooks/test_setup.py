"""`init`, `doctor`, and the hooks as the clients run them."""

import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from qortex import hooks, interop
from qortex._rulebase.identity import digest
from qortex._rulebase.projects import id_from
from qortex.agents.clients import ALL_CLIENTS
from qortex.buildlog import Buildlog
from qortex.graph import Graph
from qortex.hooks.running import reply_to
from qortex.hooks.settings import hook_command
from tests.apps.hooks.places import doctor, git, problems, worktree
from tests.apps.hooks.support import Claude, Codex, Gemini, import_rules, repository
from tests.apps.rulebase.support import command

ALL = [f"--client={name}" for name in ALL_CLIENTS]
CLAUDE = hooks.CLIENTS["claude"]
PINNED = {"rule": "Never log a card number", "pinned": True}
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


def run_hook(event, name="claude", folder=None, **environment):
    """What the client gets from the command in the person's settings, or in a checkout's."""
    settings = json.loads(Path(hooks.CLIENTS[name].settings(folder)).read_text())
    line = settings["hooks"]["SessionStart"][-1]["hooks"][0]["command"]
    raw = event if isinstance(event, bytes) else json.dumps(event).encode()
    done = subprocess.run(
        ["sh", "-c", line], input=raw, capture_output=True, env=os.environ | environment, check=True
    )
    assert done.stderr == b""
    return done.stdout.decode()


def outside_the_stores(home):
    """All but the two stores and their spools, which hold the person's rules."""
    kept = (".buildlog", ".qortex/interop-graph", ".qortex/seeds", ".qortex/signals")
    return {name: text for name, text in files(home).items() if not name.startswith(kept)}


def test_init_can_be_run_again_and_undone_to_the_byte(checkout, home):
    for name, text in OWN_FILES.items():
        write(home / name, text)
    before = files(home) | {".qortex": None}
    said = command("init", *ALL).stdout
    assert "/hooks" in said
    assert "your own settings" in said
    after = outside_the_stores(home)
    assert b"say hi" in after[".claude/settings.json"]
    assert files(checkout).keys() == {".cursor", ".cursor/mcp.json"}
    assert command("init", *ALL).stdout.count("already set up") == len(ALL)
    assert outside_the_stores(home) == after
    command("init", "--remove")
    assert (outside_the_stores(home), files(checkout)) == (before, {})


def test_init_trusts_nothing_for_the_person(checkout, home):
    command("init", "--client", "codex")
    assert os.listdir(home / ".codex") == ["hooks.json"]


def test_hooks_act_only_where_init_ran_for_that_client(checkout, tmp_path):
    blog = repository(tmp_path / "blog")
    hooks.set_up(["claude"])
    hooks.set_up(["codex"], blog)
    import_rules(PINNED)
    (checkout / "deep").mkdir()
    folders = [checkout / "deep", worktree(checkout, tmp_path / "task"), blog, tmp_path]
    assert [bool(Claude(each).start()) for each in folders] == [True, True, False, False]
    Claude(blog).prompt("remember: Greet each customer")
    assert Graph().status().proposals == 0


def test_hooks_act_whether_or_not_the_project_is_overridden(checkout, monkeypatch):
    hooks.set_up(["claude"])
    import_rules(PINNED)
    monkeypatch.setenv("QORTEX_PROJECT", "Acme/Shop")
    assert Claude(checkout).start()
    hooks.set_up(["codex"])
    monkeypatch.delenv("QORTEX_PROJECT")
    assert Codex(checkout).start()


def test_hooks_stay_until_the_last_repository_that_exists_is_removed(shop, home, tmp_path):
    for name in ("blog", "deleted"):
        hooks.set_up(["claude"], repository(tmp_path / name))
    shutil.rmtree(tmp_path / "deleted")
    import_rules(PINNED)
    hooks.take_down()
    assert run_hook(Claude(shop).event("start")) == ""
    assert "card" in run_hook(Claude(tmp_path / "blog").event("start"))
    assert not (home / ".codex").exists()
    hooks.take_down(folder=tmp_path / "blog")
    assert not (home / ".claude/settings.json").exists()
    assert not (home / ".qortex/run").exists()


def test_the_launcher_stays_for_a_server_that_was_installed_by_hand(shop, home, tmp_path):
    command("mcp", "--install", "claude", "--project", repository(tmp_path / "blog"))
    hooks.take_down()
    assert (home / ".qortex/run").exists()


def test_another_root_leaves_these_hooks_alone(shop, home, tmp_path, monkeypatch):
    before = (home / ".claude/settings.json").read_text()
    monkeypatch.setenv("QORTEX_ROOT", str(tmp_path / "demo"))
    hooks.set_up(["claude"])
    assert (home / ".claude/settings.json").read_text().count("hook claude") == 2 * before.count(
        "hook claude"
    )
    hooks.take_down()
    assert (home / ".claude/settings.json").read_text() == before


def test_a_timeout_on_our_entry_stays(shop, home):
    def add(settings):
        [group] = settings["hooks"]["PreToolUse"]
        group["hooks"][0]["timeout"] = 9

    edit_settings(add)
    doctor()
    edit_settings(lambda settings: settings["hooks"]["PreToolUse"][0].update(matcher="Bash"))
    command("init", "--client", "claude")
    doctor()
    assert (home / ".claude/settings.json").read_text().count('"timeout": 9') == 1


@pytest.fixture
def old(checkout, home, tmp_path):
    """A repository as 0.3.0 set it up, beside one that this release has."""
    hooks.set_up(["claude"], repository(tmp_path / "blog"))
    Buildlog().read_instructions(True)
    write(home / ".qortex/set-up" / digest(id_from(checkout))[:16], "")
    hook = {"type": "command", "command": "~/.qortex/run hook claude 2>/dev/null || true"}
    events = {"SessionStart": [{"hooks": [hook | {"timeout": 9}]}], "Stop": [{"hooks": [hook]}]}
    write(".claude/settings.json", json.dumps({"model": "x", "hooks": events}))
    import_rules(PINNED, {"rule": "No force", "guard": {"commands": ["git push -f"]}})
    return checkout


def lines_that_act(folder):
    """Which of the repository's line and the person's own serve, and which deny."""
    push = Claude(folder).event("before tool", **Claude(folder).shell("git push -f"))
    return [
        [is_personal for is_personal in (False, True) if reply_to(CLAUDE, event(), is_personal)]
        for event in (lambda: Claude(folder).event("start"), lambda: push)
    ]


def test_the_hooks_of_0_3_0_work_alone_until_init_moves_them(old, home):
    assert lines_that_act(old) == [[False], [False]]
    assert "card" in run_hook(Claude(old).event("start"), folder=old)
    assert "0.3.0" in problems()
    committed = Path(".claude/settings.json").read_text()
    command("init", "--client", "claude")
    assert json.loads(Path(".claude/settings.json").read_text()) == {"model": "x"}
    doctor()
    write(".claude/settings.json", committed)  # Another branch still has them.
    assert lines_that_act(old) == [[True], [True]]


def test_a_timeout_moves_with_the_hooks(old, home):
    command("init", "--client", "claude")
    assert (home / ".claude/settings.json").read_text().count('"timeout": 9') == 1


def test_the_launcher_stays_for_the_hooks_of_0_3_0(old, home, tmp_path):
    hooks.take_down(folder=tmp_path / "blog")
    assert "card" in run_hook(Claude(old).event("start"), folder=old)
    hooks.take_down()
    assert json.loads(Path(".claude/settings.json").read_text()) == {"model": "x"}
    assert not (home / ".qortex/run").exists()


def test_a_launcher_that_leads_nowhere_tells_the_person_at_the_start(shop, home):
    launcher = home / ".qortex/run"
    launcher.write_text(launcher.read_text().replace(sys.executable, "/gone/python"))
    assert "guards are off" in json.loads(run_hook(Claude(shop).event("start")))["systemMessage"]
    assert run_hook(Claude(shop).event("stop")) == ""
    assert "does not start this qortex" in problems()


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
def test_a_broken_settings_file_stops_init_before_any_change(checkout, home, text):
    write(home / ".gemini/settings.json", text)
    before = files(home.parent)
    assert ".gemini/settings.json" in command("init", *ALL, status=1).stderr
    assert files(home.parent) == before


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
    git(shop, "remote", "add", "origin", "https://example.org/a/shop")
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
    assert "qortex doctor" in run_hook(Claude(shop).event("start"))
    assert "qortex restore" in problems()


def test_a_hook_does_not_wait_long_for_a_locked_store(shop):
    with closing(sqlite3.connect(Buildlog().path)) as db:
        db.execute("BEGIN IMMEDIATE")
        assert "locked" in run_hook(Claude(shop).event("prompt", prompt="remember: x y z"))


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
    path = Path.home() / ".claude/settings.json"
    settings = json.loads(path.read_text())
    change(settings)
    path.write_text(json.dumps(settings))


def gemini_hooks(**settings):
    write(".gemini/settings.json", json.dumps({"hooksConfig": settings}))


def guard(**globs):
    import_rules({"rule": "No", "guard": globs})


def change_an_imported_file():
    guard(commands=["git push *--force*", "!git push *--force-with-lease*"], paths=["/gen/**"])
    doctor()
    file = Path.home() / "team.json"
    file.write_text(file.read_text().replace("/gen/", "/out/"))


def test_doctor_sees_that_managed_settings_allow_no_hooks_of_ours(shop, tmp_path, monkeypatch):
    monkeypatch.setattr("qortex.agents.clients.claude._MANAGED", [tmp_path])
    write(tmp_path / "managed-settings.json", '{"allowManagedHooksOnly": true}')
    assert "allowManagedHooksOnly" in problems()


def test_doctor_does_not_blame_a_store_for_a_full_disk(shop):
    done = subprocess.run(
        [sys.executable, "-B", "-m", "qortex.cli", "doctor"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert "keep the file" in done.stdout
    assert "delete" not in done.stdout


FAULTS = {
    "hooks are missing or out of date": lambda: edit_settings(lambda s: s["hooks"].pop("Stop")),
    "disableAllHooks": lambda: write(".claude/settings.local.json", '{"disableAllHooks": true}'),
    "features.hooks": lambda: write(Path.home() / ".codex/config.toml", "features.hooks = false"),
    "pre_tool_use:0:0": lambda: write(
        Path.home() / ".codex/config.toml",
        f'[hooks.state."{Path.home()}/.codex/hooks.json:pre_tool_use:0:0"]\nenabled = false',
    ),
    "hooksConfig.enabled": lambda: gemini_hooks(enabled=False),
    "hooksConfig.disabled": lambda: gemini_hooks(disabled=[hook_command(hooks.CLIENTS["gemini"])]),
    "not JSON": lambda: write(Path.home() / ".codex/hooks.json", "{"),
    "not registered": lambda: hooks.set_up(["cursor"]) and os.unlink(".cursor/mcp.json"),
    "has changed since its import": change_an_imported_file,
    "forbids nothing": lambda: guard(commands=["!ls"]),
    "matched alone": lambda: guard(commands=["curl * | sh"]),
    "has no quotes": lambda: guard(commands=["git commit -m 'wip*"]),
    "starts at the top": lambda: guard(paths=["~/.ssh/**"]),
    "past the limits": lambda: guard(paths=["{a,b}" * 11]),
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
