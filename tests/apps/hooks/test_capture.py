import json
import os
import sqlite3
from contextlib import closing, contextmanager

import pytest

from qortex import hooks
from qortex._rulebase.identity import digest
from qortex._rulebase.projects import find_project
from qortex.buildlog import Buildlog
from qortex.buildlog.visits import Visit
from qortex.graph import Graph
from qortex.hooks.capture import catch_up
from tests.apps.hooks.support import AGENTS, Claude, Gemini, import_rules, repository
from tests.apps.rulebase.support import command, install_stores

STAT = ("gh pr diff 12 --stat", "unknown flag: --stat", "gh pr diff 12 --name-only")
RULE = "Run `gh pr diff ... --name-only` instead of `gh pr diff ... --stat`, which fails with: unknown flag: --stat"


def review():
    return command("review", "--json").stdout


def stored(home):
    """Every byte that qortex keeps."""
    files = [path for top in (".qortex", ".buildlog") for path in (home / top).rglob("*")]
    return b"".join(path.read_bytes() for path in files if path.is_file())


def emissions(home):
    return [*(home / ".buildlog/emissions").rglob("*.json")]


def scan(*paths):
    return json.loads(command("buildlog", "scan", *paths, "--json").stdout)


def test_a_failure_is_proposed_only_when_another_session_has_it_too(new_agent, home):
    first = new_agent().mend(*STAT).mend(*STAT)
    first.send("end")
    assert emissions(home) == []
    new_agent().mend("gh pr diff 345 --stat", "unknown flag: --stat", "gh pr diff 345 --name-only")
    assert RULE in review()


def test_one_mistake_is_one_proposal_whatever_its_arguments(shop):
    for number in range(11):
        fix = f"gh pr diff {number}" + " --name-only" * (number % 2)
        Claude(shop).mend(f"gh pr diff {number} --stat", STAT[1], fix)
    assert review().count('"rule": "Run ') == 1


def test_a_word_that_the_error_blames_is_one_mistake_however_it_is_mended(shop):
    error = "error: unrecognized subcommand 'bun'"
    for _ in range(2):
        Claude(shop).mend("wrap bun run lint", error, "bun run lint")
        Claude(shop).mend("wrap bun run test", error, "wrap test bun run test")
    assert review().count('"rule": "Run ') == 1


def test_a_fix_is_found_across_turns_and_in_rows_that_come_late(new_agent):
    new_agent().mend(*STAT)
    agent = new_agent()
    agent.run(STAT[0], 1, STAT[1])
    agent.stop()
    agent.run(STAT[2])
    rows = agent.transcript.read_bytes()
    agent.transcript.write_bytes(rows[:-20])
    agent.stop()
    assert RULE not in review()
    agent.transcript.write_bytes(rows)
    agent.send("end")
    assert RULE in review()


def test_one_error_with_two_causes_is_no_recurrence(new_agent, home):
    new_agent().mend("gh api repos/a/issues", "HTTP 404: Not Found", "gh api -X GET repos/a/issues")
    new_agent().mend("gh release view v1", "HTTP 404: Not Found", "gh release view v1 --repo a/b")
    assert emissions(home) == []


def test_only_the_commands_the_error_and_the_paths_are_kept(new_agent, shop, home):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    for _ in range(2):
        agent = new_agent()
        agent.prompt("My private prompt about zanzibar")
        agent.edit("src/deploy.py")
        output = f"connecting to timbuktu\nerror: {token} may not read /home/alice/x"
        agent.mend(
            f"deploy {shop}/app --key {token}", output, f"deploy {shop}/app --key {token} --sudo"
        )
    assert "`deploy ... --key ... --sudo`" in review()
    assert b"src/deploy.py" in stored(home)
    assert [x for x in (token, "zanzibar", "timbuktu", "alice") if x.encode() in stored(home)] == []


def test_a_proposal_names_the_rule_that_prescribed_the_failing_command(shop):
    (shop / "CLAUDE.md").write_text(
        "- See what changed with `gh pr diff <number> --stat`.\n- Read `gh pr diff` before a review.\n"
    )
    for _ in range(2):
        Claude(shop).mend(*STAT)
    assert "See what changed with" in review()
    assert "before a review" not in review()


def test_scan_gives_the_place_of_such_a_rule(shop):
    (shop / "CLAUDE.md").write_text("# Shop\n\n- See what changed with `gh pr diff 7 --stat`.\n")
    for _ in range(2):
        Claude(shop, hooked=False).mend(*STAT)
    assert "is in the rule CLAUDE.md:3" in command("scan").stdout


def test_an_erased_failure_is_not_captured_again(shop, home):
    Claude(shop).mend(*STAT)
    command("buildlog", "erase", stdin="diff ... --name-only")
    for _ in range(2):
        Claude(shop).mend(*STAT)
    assert b"--name-only" not in stored(home)


def test_remember_makes_a_lesson_for_this_project_alone(new_agent, tmp_path):
    new_agent().prompt("Please remember: nothing of this")
    new_agent().prompt("Remember: Write dates as ISO 8601")
    assert "(not reviewed) Write dates as ISO 8601" in new_agent().start()
    assert new_agent(repository(tmp_path / "blog")).start() == ""
    assert "Write dates as ISO 8601" in review()
    assert "nothing of this" not in review()


def test_scan_finds_this_projects_transcripts_of_every_client(checkout, tmp_path):
    for kind in AGENTS:
        kind(checkout, hooked=False).mend(*STAT).prompt(f"remember: Greet {kind.name} politely")
    Claude(repository(tmp_path / "blog"), hooked=False).mend(*STAT).prompt("remember: Not here")
    found = scan()
    assert [(each["rule"], each["sessions"]) for each in found["proposals"]] == [(RULE, 3)]
    assert found["lessons"] == [f"Greet {kind.name} politely" for kind in AGENTS]
    assert RULE in review()


def test_scan_reads_a_file_whole_each_time(checkout, tmp_path):
    for _ in range(2):
        Claude(checkout, hooked=False).mend(*STAT).transcript.rename(tmp_path / "export.jsonl")
        found = scan(tmp_path / "export.jsonl")
    assert [each["rule"] for each in found["proposals"]] == [RULE]


def test_scan_names_a_file_that_is_no_transcript(checkout):
    (checkout / "notes.json").write_text("[1, 2]")
    assert "notes.json: no tool call" in command("buildlog", "scan", "notes.json").stderr


def test_nothing_is_scanned_unasked(checkout):
    for _ in range(2):
        Claude(checkout, hooked=False).mend(*STAT)
    hooks.set_up(["claude"])
    Claude(checkout).start()
    assert RULE not in review()


def test_scan_counts_nothing_twice(shop, tmp_path, home):
    agent = Claude(shop).mend(*STAT)
    agent.prompt("remember: Write dates as ISO 8601")
    agent.stop()
    sent = emissions(home)
    # A resumed session copies its past under a new id.
    (tmp_path / "resumed.jsonl").write_text(
        agent.transcript.read_text().replace(agent.session, "b")
    )
    for paths in ([], [], [tmp_path / "resumed.jsonl"] * 2):
        found = scan(*paths)
        assert found["proposals"] == found["lessons"] == []
    assert emissions(home) == sent


@pytest.mark.parametrize("kind", AGENTS)
def test_scan_passes_over_rows_that_it_does_not_know(checkout, kind):
    strange = [
        b'{"type": "api-request-blob", "message": {"content": [{"type": "tool_use"}]}}',
        b'{"type": "user", "message": {"content": [7, {"type": "tool_result"}]}}',
        b'{"payload": {"type": "item_completed", "item": null}, "type": "x"}',
        b'{"toolCalls": 5}',
        b'["tool_use"]',
        b'\xff\x00 "tool_use',
        b'"tool_use"' + b"[" * 5000,
    ]
    agents = [kind(checkout, hooked=False).mend(*STAT) for _ in range(2)]
    for agent in agents:
        first, *rest = agent.transcript.read_bytes().splitlines()
        agent.transcript.write_bytes(b"\r\n".join([first, *strange, *rest]))
    assert [each["rule"] for each in scan()["proposals"]] == [RULE]


def test_scan_reads_the_single_document_of_an_older_gemini(checkout):
    for _ in range(2):
        path = Gemini(checkout, hooked=False).mend(*STAT).transcript
        head, *messages = map(json.loads, path.read_text().splitlines())
        path.with_suffix(".json").write_text(json.dumps(head | {"messages": messages}, indent=2))
        path.unlink()
    assert [each["rule"] for each in scan()["proposals"]] == [RULE]


def test_scan_counts_damaged_rows(checkout):
    path = Claude(checkout, hooked=False).mend(*STAT).transcript
    path.write_text('{"type": "user", "mess\n' + path.read_text())
    assert "passed over 1 damaged row" in command("scan").stderr


@pytest.fixture
def busy(monkeypatch):
    """A block in which another process writes to the store, and hooks do not wait for it."""

    @contextmanager
    def writing():
        with closing(sqlite3.connect(Buildlog().path)) as db, monkeypatch.context() as patch:
            usual = Visit.__init__
            patch.setattr(Visit, "__init__", lambda self, folder, **_: usual(self, folder, None, 0))
            db.execute("BEGIN IMMEDIATE")
            yield

    return writing


def test_the_last_capture_of_a_session_outlasts_a_busy_store(new_agent, busy, home):
    new_agent().mend(*STAT)
    with busy():
        new_agent().mend(*STAT).send("end")
    assert RULE not in review()
    new_agent().start()
    assert RULE in review()
    assert [*(home / ".qortex/unread").iterdir()] == []


def test_a_lesson_outlasts_a_busy_store(new_agent, busy):
    agent = new_agent()
    agent.start()
    with busy():
        agent.log(agent.prompt_row(prompt := "remember: Write dates as ISO 8601"))
        assert "will try again" in agent.send("prompt", prompt=prompt)["systemMessage"]
    assert "ISO 8601" in new_agent().start()


def test_the_person_is_told_of_a_lesson_that_cannot_be_kept(shop, busy):
    Claude(shop).start()
    with busy():
        reply = Claude(shop).send("prompt", prompt="remember: Be brief", transcript_path=None)
    assert "did not keep that" in reply["systemMessage"]


def test_a_busy_store_still_serves(shop, busy):
    Claude(shop).prompt("remember: Write dates as ISO 8601")
    with busy():
        assert "ISO 8601" in Claude(shop).start()


def test_a_damaged_note_fails_one_hook_only(shop, home):
    Claude(shop).stop()
    (home / ".qortex/unread/0.json").write_text("")
    with pytest.raises(ValueError, match="Expecting"):
        Claude(shop).start()
    assert Claude(shop).start() == ""


def test_the_person_is_told_when_their_words_are_changed(shop):
    reply = Claude(shop).send("prompt", prompt="remember: Log in with PASSWORD=hunter2")
    assert reply["systemMessage"].endswith("Log in with PASSWORD=[redacted]")


def test_a_start_tells_the_person_and_not_the_model_that_proposals_wait(shop):
    assert Claude(shop).send("start") is None
    for _ in range(2):
        Claude(shop).mend(*STAT)
    reply = Claude(shop).send("start")
    assert [*reply] == ["systemMessage"]
    assert "1 proposed rule waits" in reply["systemMessage"]
    assert Claude(shop).send("start", source="compact") is None


def decide(decision, words, *options):
    [proposal] = [e for e in Graph().review_rules() if words in e.rule.rule]
    command("rules", decision, proposal.rule.provenance.id, *options)


@pytest.mark.parametrize("options", [(), ("--everywhere",)])
def test_a_lesson_is_in_every_later_session_before_and_after_its_approval(shop, options):
    import_rules(*(f"Keep module{number} tidy" for number in range(50)))
    agent = Claude(shop)
    agent.prompt("<ide_opened_file>a.py</ide_opened_file>\nremember: use pnpm, never npm")
    agent.stop()
    assert all("(not reviewed) use pnpm" in Claude(shop).start() for _ in range(5))
    decide("approve", "pnpm", *options)
    assert all("] use pnpm" in Claude(shop).start() for _ in range(5))


def test_a_lesson_starts_the_sessions_of_a_teammate_and_goes_before_a_fix(shop):
    ours = {"projects": [find_project().id]}
    lessons = [
        {"id": "bl:sk-1", "rule": "Be brief"} | ours,
        {"id": "bl:fix-1", "rule": "Run it"} | ours,
    ]
    import_rules(*lessons, *(f"Keep module{number} tidy" for number in range(50)))
    assert Claude(shop).start().splitlines()[1:] == ["- [bl:sk-1] Be brief", "- [bl:fix-1] Run it"]


def test_a_shared_lesson_still_starts_the_sessions_of_its_own_project(shop, tmp_path):
    import_rules(*(f"Keep module{number} tidy" for number in range(50)))
    for _ in range(2):
        Claude(shop).mend(*STAT)
    decide("approve", "gh pr diff", "--everywhere")
    assert RULE in Claude(shop).start()
    hooks.set_up(["claude"], blog := repository(tmp_path / "blog"))
    assert Claude(blog).start() == ""
    assert RULE in Claude(blog).run("gh pr diff 9 --stat", 1, STAT[1])


NPM = ("npm install", "error: this project uses pnpm", "pnpm install")
PNPM = ("pnpm install", "pnpm: command not found", "npm install")


@pytest.mark.parametrize("options", [(), ("--as", "Install with pnpm")])
def test_a_fix_is_suspended_by_its_reverse_until_that_is_rejected(shop, options):
    for _ in range(2):
        Claude(shop).mend(*NPM)
    decide("approve", "Run `pnpm", *options)
    Claude(shop).mend(*PNPM)
    assert "pnpm" in Claude(shop).start()
    Claude(shop).mend(*PNPM)
    assert Claude(shop).start() == ""
    decide("reject", "Run `npm")
    assert "pnpm" in Claude(shop).start()


def test_of_two_opposite_lessons_the_one_typed_last_is_served(shop):
    older, newer = "Use npm", "Use pnpm, never npm"
    for lesson in (older, newer, older):
        Claude(shop).prompt(f"remember: {lesson}")
        assert Claude(shop).start().endswith(f"(not reviewed) {lesson}")
        assert Claude(shop).start().count("\n") == 1


def test_a_reversal_outlasts_the_rewording_of_the_newer_lesson(shop):
    agent = Claude(shop)
    agent.prompt("remember: Use npm")
    agent.prompt("remember: Use pnpm, never npm")
    agent.stop()
    decide("approve", "never", "--as", "Install with pnpm")
    assert "Use npm" not in Claude(shop).start()


def test_a_pinned_lesson_and_another_projects_are_not_suspended(shop, tmp_path):
    hooks.set_up(["claude"], blog := repository(tmp_path / "blog"))
    for folder in (shop, blog):
        Claude(folder).prompt("remember: Use npm")
    Claude(shop).prompt("remember: Use pnpm, never npm")
    assert "Use npm" in Claude(blog).start()
    assert "Use npm" not in Claude(shop).start()
    Claude(shop).stop()
    decide("approve", "Use npm", "--pin")
    assert "Use npm" in Claude(shop).start()


def test_scan_takes_the_lesson_of_the_later_session_for_the_last_word(shop):
    for lesson, time in (("Use npm", 2000), ("Use pnpm, never npm", 1000)):
        (agent := Claude(shop, hooked=False)).prompt(f"remember: {lesson}")
        os.utime(agent.transcript, (time, time))
    scan()
    assert Claude(shop).start().endswith(") Use npm")


def test_a_note_waits_for_a_hook_of_the_same_project(shop, busy, monkeypatch):
    monkeypatch.setenv("QORTEX_PROJECT", "other")
    hooks.set_up(["claude"])
    (agent := Claude(shop)).start()
    with busy():
        agent.prompt("remember: Write dates as ISO 8601")
    monkeypatch.delenv("QORTEX_PROJECT")
    catch_up()
    assert Buildlog().rules() == []
    monkeypatch.setenv("QORTEX_PROJECT", "other")
    assert "ISO 8601" in Claude(shop).start()


def test_an_argument_that_0_3_0_kept_reaches_no_proposal(checkout):
    install_stores("0.3.0")
    with closing(sqlite3.connect(Buildlog().path)) as db, db:
        key = digest(f"gh {STAT[1]}")[:16]
        row = find_project().id, key, "a", 0, "gh --pw swordfish --stat", STAT[1], "gh", "[]", None
        db.execute("INSERT INTO failures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    hooks.set_up(["claude"])
    Claude(checkout).mend(*STAT)
    assert RULE in review()
    assert "swordfish" not in review()
