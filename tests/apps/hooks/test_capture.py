import json
import sqlite3
from contextlib import closing

import pytest

from qortex import hooks
from qortex.buildlog import Buildlog
from tests.apps.hooks.support import AGENTS, Claude, Gemini, repository
from tests.apps.rulebase.support import command

STAT = ("gh pr diff 12 --stat", "unknown flag: --stat", "gh pr diff 12 --name-only")
RULE = "Run `gh pr diff 12 --name-only` instead of `gh pr diff 12 --stat`, which fails with: unknown flag: --stat"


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
    new_agent().mend("gh pr diff 345 --stat", "unknown flag: --stat", "gh pr diff 345")
    assert review().count('"rule": "Run ') == 1
    assert RULE in review()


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
    new_agent().mend(
        "gh api -X GET repos/a/issue", "HTTP 404: Not Found", "gh api -X GET repos/a/issues"
    )
    new_agent().mend("gh api -X GET org/b", "HTTP 404: Not Found", "gh api -X GET orgs/b")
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
    assert "`deploy ./app --key [redacted] --sudo`" in review()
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


def test_an_erased_failure_is_not_captured_again(shop, home):
    Claude(shop).mend(*STAT)
    command("buildlog", "erase", stdin="diff 12 --name-only")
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


def test_a_failure_is_not_lost_when_its_capture_fails(shop):
    Claude(shop).mend(*STAT)
    agent = Claude(shop)
    with closing(sqlite3.connect(Buildlog().path)) as db:
        db.execute(
            "CREATE TRIGGER full BEFORE INSERT ON outbox BEGIN SELECT raise(FAIL, 'full'); END"
        )
        with pytest.raises(Exception, match="full"):
            agent.mend(*STAT)
        db.execute("DROP TRIGGER full")
    agent.stop()
    assert RULE in review()
