import hashlib
import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from qortex import buildlog, graph
from qortex._rulebase.projects import find_project
from tests.apps.rulebase.support import (
    add,
    command,
    git,
    hand_over,
    learn,
    publish,
    repository,
    served,
    worktree,
)
from tests.support import fork, join, rule, seed


@pytest.fixture
def two_rules():
    add(seed(rule("a", id="a", domain="a"), rule("b", id="b", domain="b")))
    hand_over()


def evidence():
    """For and against each rule, on which the two ends must agree."""
    here = {each.id: (each.supports, each.challenges) for each in buildlog.rule_standings()}
    graph.ingest_emissions()
    there = {
        each.rule.provenance.id: (each.supports, each.challenges) for each in graph.list_rules()
    }
    assert here == there
    return here


def start_elsewhere(**options):
    assert join(fork(lambda: buildlog.start_session(**options))) == 0


@pytest.mark.usefixtures("two_rules")
@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        (["accepted"], (1, 0)),
        (["rejected"], (0, 1)),
        (["revision"], (0, 0)),
        (["revision", "--distance", "0.1"], (0.8, 0)),
        (["revision", "--distance", "0.75"], (0, 0.5)),
    ],
)
def test_outcome_counts_for_the_rules_that_were_shown(ending, expected):
    buildlog.start_session(domains=["a"])
    command("buildlog", "session", "end", *ending)
    assert evidence() == {"a": expected, "b": (0, 0)}


@pytest.mark.usefixtures("two_rules")
def test_rule_that_corrected_a_mistake_takes_no_blame():
    buildlog.start_session()
    buildlog.log_mistake("any", "one", corrected_by_rule="a", resolution_action="Follow a")
    buildlog.log_mistake("any", "two")
    buildlog.end_session("rejected")
    assert evidence() == {"a": (1, 0), "b": (0, 1)}


@pytest.mark.usefixtures("two_rules")
def test_two_agents_in_one_checkout_keep_their_own_sessions(monkeypatch):
    for name in "ab":
        start_elsewhere(domains=[name], session=f"agent-{name}")
    command("buildlog", "log-mistake", "any", "a's", "--session", "agent-a")
    monkeypatch.setenv("QORTEX_SESSION", "agent-b")
    command("buildlog", "session", "end", "accepted")
    assert evidence() == {"a": (0, 1), "b": (1, 0)}


@pytest.mark.usefixtures("two_rules")
def test_call_that_could_mean_either_session_touches_neither():
    for name in "ab":
        start_elsewhere(session=name)
    mistake = buildlog.log_mistake("any", "whose?")
    assert mistake.session_id is None
    assert "without a session" in mistake.warnings[0]
    refused = command("buildlog", "session", "end", "accepted", status=1)
    assert refused.stderr.endswith("choose one with --session: a, b\n")
    assert evidence() == {"a": (0, 0), "b": (0, 0)}


def test_call_means_the_session_of_its_thread_or_else_of_its_process():
    start_elsewhere()
    mine = buildlog.start_session()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(buildlog.log_mistake, "a", "b").result().session_id == mine.id
        its = pool.submit(buildlog.start_session).result()
        assert buildlog.end_session("accepted").id == mine.id
        assert pool.submit(buildlog.end_session, "accepted").result().id == its.id


def test_stale_session_expires(monkeypatch):
    start_elsewhere(session="forgotten")
    tomorrow = time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    start_elsewhere(session="fresh")
    assert buildlog.end_session("accepted").id == "fresh"
    with pytest.raises(buildlog.NoSession):
        buildlog.end_session("accepted")


@pytest.mark.usefixtures("two_rules")
def test_reused_id_is_a_new_session_each_time(monkeypatch):
    monkeypatch.setenv("QORTEX_SESSION", "ci")
    buildlog.start_session()
    for _ in range(3):
        assert buildlog.start_session(domains=["a"]).id == "ci"
        buildlog.end_session("accepted")
    assert evidence() == {"a": (3, 0), "b": (0, 0)}
    assert buildlog.make_report().open_sessions == []


@pytest.mark.usefixtures("two_rules")
def test_session_takes_one_outcome_even_after_it_was_closed():
    session = buildlog.start_session(domains=["a"]).id
    buildlog.end_session(None)
    buildlog.end_session("accepted", session=session)
    assert buildlog.end_session(None, session=session).outcome == "accepted"
    with pytest.raises(buildlog.NoSession, match="has ended already"):
        buildlog.end_session("rejected", session=session)
    assert evidence()["a"] == (1, 0)


def test_mistyped_rule_is_named_and_the_mistake_is_kept(caplog):
    publish(rule(id="rule:ack-last"))
    served()
    command("buildlog", "log-mistake", "lost", "An order", "--rule", "rule:ack-lsat")
    assert "did you mean rule:ack-last?" in caplog.text
    assert "An order" in command("buildlog", "mistakes").stdout


def test_clones_and_worktrees_are_one_project_that_answers_to_buildlogs_id(home):
    url = "https://example.org/team/shop.git"
    main = repository("main", url)
    (main / "sub").mkdir()
    folders = [main / "sub", worktree(main, "branch"), repository("clone", url)]
    found = {(each.id, each.name) for each in map(find_project, folders)}
    assert found == {(hashlib.sha256(b"example.org/team/shop").hexdigest()[:12], "shop")}
    assert hashlib.sha256(url.encode()).hexdigest()[:12] in find_project(main).aliases
    local = repository("local")
    assert find_project(worktree(local, "local-branch")).id == find_project(local).id


def test_projects_have_sessions_of_their_own():
    shop, blog = repository("shop"), repository("blog")
    session = buildlog.start_session(folder=shop)
    with pytest.raises(buildlog.NoSession):
        buildlog.end_session("accepted", folder=blog)
    assert buildlog.end_session("accepted", folder=worktree(shop, "branch")).id == session.id


def test_project_keeps_its_lessons_when_it_gains_an_origin():
    shop = repository("shop")
    learn("Mine", folder=shop)
    git(shop, "remote", "add", "origin", "https://example.org/shop")
    assert learn("Mine", folder=shop).reinforced
    assert served(folder=shop) == ["Mine"]


def test_evidence_orders_the_rules_and_outlives_their_seed():
    publish(rule("Overrated", id="o", confidence=0.9), rule("Good", id="g", domain="good"))
    for _ in range(6):
        for domain, outcome in (("io", "rejected"), ("good", "accepted")):
            buildlog.start_session("leak", domains=[domain])
            buildlog.end_session(outcome)
    publish(rule("Overrated", id="o", confidence=0.9), rule("Better", id="g", domain="good"))
    assert served() == ["Better", "Overrated"]
    assert buildlog.start_session("a new class", k=1, rng=Random(1)).selected_rules == ["g"]


def test_new_member_starts_from_the_teams_evidence():
    proven = rule("Proven", confidence=0.5)
    proven["provenance"]["evidence"] = {"supports": 30, "challenges": 1, "named": 2}
    publish(rule("Untried", confidence=0.9), proven)
    assert served() == ["Proven", "Untried"]


def test_lesson_is_tried_beside_many_curated_rules():
    publish(*(rule(f"Curated {n}", confidence=1) for n in range(40)))
    learn("Fresh")
    chance = Random(3)
    shown = Counter(
        skill.rule for _ in range(30) for skill in buildlog.start_session(rng=chance).skills
    )
    assert shown["Fresh"] >= 3


def test_unreviewed_lessons_fill_only_the_slots_that_are_left_beyond_three():
    buildlog.learn_from_review([{"rule_learned": f"Lesson {n}"} for n in [*range(30)] * 2])
    for approved, expected in ((4, 6), (20, 3)):
        publish(*(rule(f"Curated {n}", confidence=0.1) for n in range(approved)))
        assert [each.approved for each in buildlog.start_session().skills].count(False) == expected


def test_session_starts_with_the_stored_rules_when_the_spool_cannot_be_read(home):
    learn("Stored")
    (home / ".qortex").touch()
    assert [each.rule for each in buildlog.start_session().skills] == ["Stored"]


def test_report_charts_the_weeks_and_names_the_best_and_the_suspects():
    publish(rule("Helps", domain="good"), rule("Harms", domain="bad"), rule("Untried"))
    for _ in range(6):
        buildlog.start_session(domains=["good"])
        buildlog.end_session("accepted")
        buildlog.start_session(domains=["bad"])
        buildlog.log_mistake("leak", "The same again")
        buildlog.end_session("rejected")
    report = json.loads(command("buildlog", "report", "--json").stdout)
    assert sum(week["repeats"] for week in report["weeks"]) == 5
    assert [each["rule"] for each in report["best"]] == ["Helps"]
    assert [each["rule"] for each in report["suspects"]] == ["Harms"]
    assert "#####----- 50%" in command("buildlog", "report").stdout


def test_session_can_be_given_its_rules():
    publish(*(rule(f"Rule {n}", id=f"r{n}") for n in range(20)))
    assert buildlog.start_session(k=1, rules=["r3", "unknown", "r7"]).selected_rules == ["r3", "r7"]


def test_order_can_leave_this_machines_evidence_out():
    publish(rule("First", id="a", confidence=0.9), rule("Second", id="b", confidence=0.8))
    buildlog.log_mistake("bug", "It broke", corrected_by_rule="b")
    assert served() == ["Second", "First"]
    assert served(local_evidence=False) == ["First", "Second"]


def test_path_in_a_nested_worktree_matches_as_in_its_own_checkout():
    shop = repository("shop")
    nested = worktree(shop, "shop/.claude/worktrees/x")
    publish(rule("For the source") | {"paths": ["src/**"]})
    assert served(paths=[str(nested / "src/a.py")], folder=shop) == ["For the source"]
