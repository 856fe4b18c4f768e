"""The whole loop in the real clients, judged by what they send to the model."""

import json
import os
import shutil
from pathlib import Path

import pytest

from qortex import hooks
from tests.apps.clients.harness import Claude, Codex
from tests.apps.hooks.places import worktree
from tests.apps.hooks.support import import_rules, repository
from tests.support import qortex

pytestmark = pytest.mark.clients

MIGRATE = """#!/bin/sh
[ "$1" = --ledger ] || { echo "error: the invoices migration needs a ledger" >&2; exit 2; }
"""
LESSON = "Run `./migrate.sh --ledger ...` instead of `./migrate.sh`"
TEAM_RULES = """persona: team
version: 1
rules:
  - {rule: Never log a card number, pinned: true}
  - {rule: Leave the vault alone, guard: {commands: [touch forbidden]}}
"""


def init(client, folder):
    qortex("init", "--client", client.name, cwd=folder)
    client.trust(folder)
    return folder


def test_a_failure_mended_twice_reaches_another_repository_after_one_review(client, shop, tmp_path):
    blog = init(client, repository(tmp_path / "blog"))
    init(client, shop)
    (shop / "migrate.sh").write_text(MIGRATE)
    (shop / "migrate.sh").chmod(0o700)
    mending = [client.shell("./migrate.sh"), client.shell("./migrate.sh --ledger main")]
    import_rules(*(f"Name part {n} well" for n in range(11)))  # Too many for a session's start.
    matching, other = "Migrate the invoices to the new ledger", "Bake a chocolate cake"

    client.run(shop, "Do the first task", mending)
    assert LESSON not in qortex("review", "--json", cwd=shop).stdout
    client.run(shop, "Do the second task", mending)
    assert LESSON not in client.run(blog, matching).sent()
    assert LESSON in qortex("review", stdin="v\n", cwd=shop).stdout

    assert f"] {LESSON}" in client.run(blog, matching).sent(0)
    assert LESSON not in client.run(blog, other).sent()
    shutil.copy(shop / "migrate.sh", blog)
    failing = client.run(blog, other, mending[:1])
    assert (LESSON in failing.sent(0), LESSON in failing.sent(1)) == (False, True)
    qortex("doctor", cwd=shop)


def test_scan_reads_the_transcripts_of_sessions_before_init(client, shop):
    (shop / "migrate.sh").write_text(MIGRATE)
    (shop / "migrate.sh").chmod(0o700)
    mending = [client.shell("./migrate.sh"), client.shell("./migrate.sh --ledger main")]
    for prompt in ("Do the task", "remember: Greet each customer by name"):
        client.run(shop, prompt, mending)
    found = qortex("buildlog", "scan", cwd=shop).stdout
    assert f"in 2 sessions: {LESSON}" in found
    assert "remembered: Greet each customer by name" in found


def test_a_sub_agent_of_claude_gets_the_pinned_rules(home, shop):
    client = Claude(home)
    init(client, shop)
    import_rules({"rule": "Never log a card number", "pinned": True})
    task = {"description": "Look", "prompt": "Look around", "run_in_background": False}
    # The second turn is the sub-agent's, and ends it.
    run = client.run(shop, "Tidy up", [{"name": "Agent", "arguments": task}, None])
    assert "Tidy up" not in run.sent(1)
    assert "Never log a card number" in run.sent(1)


def test_a_guarded_command_never_runs(client, shop):
    init(client, shop)
    guard = {"commands": ["touch forbidden*"], "paths": ["gen/**"]}
    import_rules({"rule": "Leave the vault alone", "guard": guard})
    calls = [
        client.shell("touch before && touch forbidden"),
        client.write(shop / "gen/types.ts", "x\n"),
        client.shell("touch allowed"),
    ]
    run = client.run(shop, "Tidy up", calls)
    assert {path.name for path in shop.glob("[!.]*")} == {"allowed"}
    assert "forbids that" not in run.sent(0)
    assert "Leave the vault alone" in run.sent(1).partition("forbids that")[2]


def test_rules_arrive_once_and_at_their_moment(client, shop):
    (shop / "AGENTS.md").write_text("- Always run the linter before a commit\n")
    init(client, shop)
    import_rules(
        {"rule": "Never log a card number", "pinned": True},
        {"rule": "Keep money in cents", "paths": ["billing/**"]},
    )
    run = client.run(shop, "Tidy up", [client.write(shop / "billing/pay.py", "x = 1\n")])
    assert "Keep money in cents" not in run.sent(0)
    for rule in ("Always run the linter", "Never log a card number", "Keep money in cents"):
        assert run.sent().count(rule) == 1, rule


def test_a_prompt_that_says_remember_teaches_the_next_session(client, shop):
    init(client, shop)
    client.run(shop, "remember: Deploy to staging only from the release branch")
    assert (
        "only from the release branch" in client.run(shop, "Deploy the release to staging").sent()
    )


def test_a_committed_guard_denies_from_a_subfolder_and_from_a_worktree(client, shop, tmp_path):
    (shop / "qortex-rules.yaml").write_text(TEAM_RULES)
    (shop / "src").mkdir()
    task = worktree(init(client, shop), tmp_path / "task")
    for folder in (shop / "src", task):
        calls = [client.shell("touch forbidden"), client.shell("touch allowed")]
        run = client.run(folder, "Tidy up", calls)
        assert {"allowed", "forbidden"} & {*os.listdir(folder)} == {"allowed"}
        assert run.sent(0).count("Never log a card number") == 1
        assert "Leave the vault alone" in run.sent(1).partition("forbids that")[2]


def test_a_repository_without_init_gets_nothing(client, shop, tmp_path):
    init(client, shop)
    import_rules({"rule": "Never log a card number", "pinned": True})
    blog = repository(tmp_path / "blog")
    (blog / "qortex-rules.yaml").write_text(TEAM_RULES)
    run = client.run(blog, "Tidy up", [client.shell("touch forbidden")])
    assert (blog / "forbidden").exists()
    assert "Never log a card number" not in run.sent()
    assert run.complaints() == []


def test_the_hooks_of_0_3_0_beside_the_new_ones_serve_once(client, shop):
    (shop / "qortex-rules.yaml").write_text(TEAM_RULES)
    qortex("init", "--client", client.name, cwd=shop)
    ours = hooks.CLIENTS[client.name]
    events = json.loads(Path(ours.settings()).read_text())["hooks"]
    Path(ours.settings(shop)).parent.mkdir()
    Path(ours.settings(shop)).write_text(json.dumps({"hooks": events}).replace(" --personal", ""))
    client.trust(shop)
    run = client.run(shop, "Tidy up", [client.shell("touch forbidden")])
    assert run.sent().count("Never log a card number") == 1
    assert run.sent().count("forbids that") == 1


def test_doctor_sees_a_hook_that_is_switched_off_in_codex(home, shop):
    client = Codex(home)
    init(client, shop)
    [key] = [each["key"] for each in client.hooks(shop) if "pre_tool_use" in each["key"]]
    table = f"[hooks.state.{json.dumps(key)}]"
    client.config.write_text(client.config.read_text().replace(table, f"{table}\nenabled = false"))
    assert [each["key"] for each in client.hooks(shop) if not each["enabled"]] == [key]
    assert "turns hooks off" in qortex("doctor", cwd=shop, status=1).stdout


def test_a_hook_without_its_launcher_shows_no_error_and_one_that_failed_would(client, shop, home):
    qortex("init", "--client", client.name, cwd=shop)
    (home / ".qortex/run").unlink()
    client.trust(shop)
    assert client.run(shop, "Tidy up").complaints() == []
    settings = Path(hooks.CLIENTS[client.name].settings())
    settings.write_text(settings.read_text().replace("2>/dev/null || true", "|| false"))
    if client.name == "codex":
        client.config.write_text(client.SETTINGS)
    client.trust(shop)
    assert client.run(shop, "Tidy up").complaints()
