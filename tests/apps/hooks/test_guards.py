"""Guards as a client meets them. A guarded line is only ever judged as text."""

import json
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from qortex import hooks
from qortex._rulebase.database import put_setting
from qortex.buildlog import Buildlog, markdown_item
from tests.apps.hooks.places import git, worktree
from tests.apps.hooks.support import Claude, Codex, Gemini, import_rules, repository
from tests.apps.rulebase.support import command

NO_FORCE = {"rule": "Never force a push", "guard": {"commands": ["git push --force*"]}}
GENERATED = {"rule": "Change the schema, not its output", "guard": {"paths": ["gen/**"]}}


def test_a_guard_denies_with_its_rule_each_time(new_agent):
    import_rules(NO_FORCE, GENERATED)
    agent = new_agent()
    for _ in range(2):
        assert "Never force a push" in agent.denial(agent.shell("git push --force origin"))
    assert "Change the schema" in agent.denial(agent.editing("gen/types.ts"))
    assert agent.denial(agent.shell("git push origin")) is None
    assert agent.denial(agent.editing("src/gen.ts")) is None


@pytest.mark.parametrize("path", ["../gen/a.ts", "../link/a.ts", "{shop}/src/../gen/a.ts"])
def test_a_guarded_file_is_known_by_any_path(shop, path):
    import_rules(GENERATED)
    for folder in ("gen", "src"):
        (shop / folder).mkdir()
    (shop / "link").symlink_to("gen")
    agent = Claude(shop / "src")
    assert agent.denial(agent.editing(path.format(shop=shop)))


@pytest.mark.parametrize("tool", ["Monitor", "PowerShell"])
def test_each_tool_that_runs_commands_is_guarded(shop, home, tool):
    import_rules(NO_FORCE)
    assert Claude(shop).denial({"tool_name": tool, "tool_input": {"command": "git push -f"}})
    [group] = json.loads((home / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    assert tool in group["matcher"]


def test_a_patch_through_the_shell_and_the_folder_of_a_call_are_seen(shop):
    import_rules(GENERATED)
    patch = "apply_patch <<EOF\n*** Begin Patch\n*** Delete File: gen/types.ts\nEOF"
    assert Codex(shop).denial(Codex(shop).shell(patch))
    call = Gemini(shop).shell("rm types.ts")
    assert not Gemini(shop).denial(call)
    call["tool_input"]["dir_path"] = "gen"
    assert Gemini(shop).denial(call)


def test_a_path_is_judged_in_the_checkout_that_holds_it(shop, tmp_path):
    import_rules(GENERATED)
    other = worktree(shop, shop / ".claude/worktrees/task")
    stranger = repository(tmp_path / "stranger")
    git(stranger, "commit", "--allow-empty", "-m", "one")
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", stranger, "lib")

    def is_denied(folder, path):
        return bool(Claude(folder).denial(Claude(folder).editing(str(path))))

    assert is_denied(other, shop / "gen/a")
    assert is_denied(shop, other / "gen/a")
    assert is_denied(shop / "lib", shop / "gen/a")
    assert is_denied(tmp_path, shop / "gen/a")
    assert not is_denied(shop, stranger / "gen/a")
    assert not is_denied(shop, shop / "lib/gen/a")


def test_a_command_is_judged_in_its_session_and_where_it_runs(shop, tmp_path):
    import_rules(NO_FORCE)
    outside = Claude(repository(tmp_path / "stranger"))
    assert not outside.denial(outside.shell("git push -f"))
    assert outside.denial(outside.shell("cd ../shop && git push -f"))
    assert outside.denial(outside.shell("git -C ../shop push -f"))
    assert Claude(shop).denial(outside.shell("cd ../stranger && git push -f"))


def test_a_guard_keeps_to_its_projects_in_any_case_and_to_the_chosen_domains(shop):
    import_rules(
        {"rule": "a", "guard": {"commands": ["a"]}, "projects": ["SHOP"], "rationale": "So"},
        {"rule": "b", "guard": {"commands": ["b"]}, "projects": ["blog"]},
        {"rule": "c", "guard": {"commands": ["c"]}, "domain": "web"},
        {"rule": "d", "guard": {"commands": ["d"]}, "domain": "data"},
    )
    Buildlog().set_project_scope(["web"])
    agent = Claude(shop)
    reasons = {line: reason for line in "abcd" if (reason := agent.denial(agent.shell(line)))}
    assert [*reasons] == ["a", "c"]
    # A guard is found and worded without the code that serves a rule, and must agree with that.
    served = {each.rule: markdown_item(each) for each in Buildlog().rules()}
    assert {line: reason.partition("\n")[2] for line, reason in reasons.items()} == served


def test_a_guard_that_is_taken_away_stops_at_once(shop):
    agent = Claude(shop)
    import_rules(NO_FORCE)
    assert agent.denial(agent.shell("git push -f"))
    import_rules(GENERATED)
    assert not agent.denial(agent.shell("git push -f"))


def test_a_line_too_large_to_judge_is_refused_only_where_a_guard_exists(shop):
    agent = Claude(shop)
    assert not agent.denial(agent.shell("$(" * 50_000))
    import_rules(GENERATED)
    assert "too large" in agent.denial(agent.shell("$(" * 50_000))


@contextmanager
def locked():
    with closing(sqlite3.connect(Buildlog().path)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize("news", ["none", "config", "worktree", "seed"])
def test_a_guard_holds_while_the_store_is_locked(shop, tmp_path, news):
    import_rules(GENERATED if news == "seed" else NO_FORCE)
    Claude(shop).start()
    if news == "config":
        git(shop, "config", "branch.main.remote", "origin")
    elif news == "seed":
        import_rules(NO_FORCE)
    agent = Claude(worktree(shop, tmp_path / "task") if news == "worktree" else shop)
    with locked():
        assert agent.denial(agent.shell("git push --force"))


def test_a_guard_holds_when_no_file_can_be_written(shop, tmp_path):
    import_rules(NO_FORCE)
    Claude(shop).start()
    agent = Claude(worktree(shop, tmp_path / "task"))
    done = subprocess.run(
        [sys.executable, "-B", "-m", "qortex.cli", "hook", "claude", "--personal"],
        input=json.dumps(agent.event("before tool", **agent.shell("git push -f"))),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        capture_output=True,
        text=True,
        check=True,
    )
    assert "Never force a push" in done.stdout


def test_a_guard_holds_while_git_cannot_tell_the_project(shop):
    import_rules(NO_FORCE)
    Claude(shop).start()
    with (shop / ".git/config").open("a") as config:
        config.write('[remote "origin"\n')
    assert Claude(shop).denial(Claude(shop).shell("git push -f"))


def test_a_guard_does_not_give_up_on_a_busy_machine(shop, monkeypatch, capsys):
    import_rules(NO_FORCE)
    event = Claude(shop).event("before tool", **Claude(shop).shell("git push -f"))
    (path := Path("event.json")).write_text(json.dumps(event))
    monkeypatch.setattr("qortex.hooks.running._thread.start_new_thread", None)
    with path.open() as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        hooks.run_hook("claude", is_personal=True)
    assert "Never force a push" in capsys.readouterr().out


def test_a_guard_loads_nothing_slow(shop):
    (shop / "qortex-rules.yaml").write_text(
        json.dumps({"persona": "team", "version": 1, "rules": [NO_FORCE]})
    )
    with Buildlog().open() as db:  # Otherwise that depends on the time since the spool was made.
        put_setting(db, "spool_state", ["[]", 2**40])
    (agent := Claude(shop)).start()
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "qortex.cli", "hook", "claude", "--personal"],
        input=json.dumps(agent.event("before tool", **agent.shell("git push -f"))),
        capture_output=True,
        text=True,
        check=True,
    )
    assert "Never force a push" in done.stdout
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert loaded & {"msgspec", "click", "subprocess", "hashlib", "logging"} == set()


def test_doctor_says_which_guard_would_deny_a_line(shop):
    import_rules(NO_FORCE, GENERATED)
    assert command("doctor", "--command", "git push").stdout == "allowed\n"
    said = command("doctor", "--command", "git push -f", status=1).stdout
    assert said.endswith(": Never force a push\n")
    found = json.loads(command("doctor", "--json", "--command", "rm gen/a", status=1).stdout)
    assert [each["guard"] for each in found["rules"]] == [GENERATED["guard"]]
    command("init", "--remove")
    assert "not set up" in command("doctor", "--command", "git push").stderr
