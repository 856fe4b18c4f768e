"""What the real buildlog's emissions add up to."""

import hashlib
import itertools

import pytest

from qortex import buildlog, graph
from tests.apps.rulebase.support import (
    add,
    command,
    edge,
    emit,
    hand_over,
    manifest,
    projected,
    proposals,
    write,
)
from tests.support import example, rule, seed

TEXT = "Give each call a deadline"
THEIRS = "qortex:" + hashlib.sha256(TEXT.encode()).hexdigest()[:8]


def emission(kind, node, session, *edges, **facts):
    concept = {"name": node, "domain": "experiential", "source_id": "buildlog:shop"}
    concept["properties"] = facts if kind == "session_summary" else facts | {"session_id": session}
    found = {"concepts": [concept], "edges": [edge(node, *each) for each in edges], "rules": []}
    return example(kind) | found, kind


def summary(session, outcome):
    uses = ("uses", THEIRS, 1)
    return emission("session_summary", f"session:{session}", session, uses, outcome=outcome)


def reward(session, relation, confidence):
    return emission("reward_signal", f"reward:{session}", session, (relation, THEIRS, confidence))


def mistake(name, session, *more):
    blame = ("challenges", THEIRS, 0.7)
    return emission("mistake_manifest", f"mistake:{name}", session, blame, *more)


NAMES_IT = ("supports", f"gauntlet_rule:{THEIRS}", 0.9)
CASES = {
    "accepted, shown only in the summary": ([summary("s", "accepted")], (1, 0)),
    "accepted, told twice": ([summary("s", "accepted"), reward("s", "supports", 1)], (1, 0)),
    "two accepted sessions": ([summary("s", "accepted"), summary("t", "accepted")], (2, 0)),
    "ended without a reward": ([summary("s", "revision"), reward("s", "challenges", 0)], (0, 0)),
    "a heavy revision": ([summary("s", "revision"), reward("s", "challenges", 0.4)], (0, 0.4)),
    "accepted despite mistakes": (
        [mistake("a", "s"), mistake("b", "s"), summary("s", "accepted")],
        (1, 1),
    ),
    "rejected for a mistake": ([mistake("a", "s"), summary("s", "rejected")], (0, 1)),
    "named as the remedy": (
        [mistake("a", "s", NAMES_IT), mistake("b", "s"), summary("s", "rejected")],
        (1, 0),
    ),
    "mistakes in no session": (
        [mistake(name, "no-session-20270102-064558", NAMES_IT) for name in "ab"],
        (2, 0),
    ),
}


@pytest.mark.parametrize(("emissions", "expected"), CASES.values(), ids=CASES)
def test_session_counts_once_whatever_the_order(emissions, expected, home, monkeypatch):
    for number, order in enumerate(itertools.permutations(emissions)):
        monkeypatch.setenv("QORTEX_ROOT", str(home / str(number)))
        add(seed(rule(TEXT)))
        for each in order:
            emit(*each)
        graph.ingest_emissions()
        assert [(each.supports, each.challenges) for each in graph.list_rules()] == [expected]


def test_evidence_finds_its_rule_under_an_earlier_wording_and_before_the_import():
    emit(*mistake("a", "s"))
    emit(manifest(edge("mistake:b", "supports", "rule:a")))
    graph.ingest_emissions()
    add(seed(rule(TEXT, id="rule:a")))
    add(seed(rule("New wording", id="rule:a")))
    row = command("rules", "list").stdout.splitlines()[1]
    assert row.split() == ["0.50", "1", "1", "io", "rule:a", "New", "wording"]


@pytest.mark.parametrize("prefix", ["wf", "sk"])
def test_promoted_lesson_is_found_without_its_prefix_and_in_any_category(prefix):
    hashed = hashlib.sha256(TEXT.lower().encode()).hexdigest()[:10]
    emit(seed(rule(TEXT, id=f"bl:wf-{hashed}")), "learned_rules")
    emit(manifest(edge("mistake:1", "supports", f"{prefix}-{hashed}")))
    assert proposals() == {TEXT: f"bl:wf-{hashed}"}
    assert graph.show_rule(f"{prefix}-{hashed}").supports == 1


def test_rule_is_judged_against_its_own_project():
    add(seed(*map(rule, ["Easy best", "Easy worst", "Hard best", "Hard worst"])))
    accepted = {"Easy best": 30, "Easy worst": 20, "Hard best": 10, "Hard worst": 0}
    for text, count in accepted.items():
        for n in range(30):
            verdict = ("supports" if n < count else "challenges", f"rule:{text}", 1)
            document, kind = emission("reward_signal", f"reward:{text}{n}", f"{text}{n}", verdict)
            document["metadata"]["project_id"] = text[:4]
            emit(document, kind)
    graph.ingest_emissions()
    assert projected() == ["Easy best", "Hard best", "Easy worst", "Hard worst"]


def test_evidence_outweighs_confidence_in_a_projection_and_its_top():
    add(
        seed(
            rule("Bad", confidence=0.9), rule("Untried", confidence=0.8), rule(TEXT, confidence=0.6)
        )
    )
    assert projected() == ["Bad", "Untried", TEXT]
    for n in range(8):
        emit(*summary(str(n), "accepted"))
        emit(manifest(edge(f"mistake:{n}", "challenges", "rule:Bad")))
    graph.ingest_emissions()
    assert projected() == [TEXT, "Untried", "Bad"]
    [best] = graph.project_seed(top=1)["rules"]
    assert best["provenance"]["evidence"] == {"supports": 8, "challenges": 0, "named": 0}


def test_sessions_of_two_projects_count_apart_under_one_id():
    add(seed(rule(id="rule:a")))
    for project in ("shop", "blog"):
        node = {"name": f"reward:{project}", "domain": "experiential", "source_id": project}
        node["properties"] = {"session_id": "1"}
        sent = manifest(edge(node["name"], "supports", "rule:a", 1), concepts=[node])
        emit(sent | {"metadata": sent["metadata"] | {"project_id": project}})
    graph.ingest_emissions()
    assert [each.supports for each in graph.list_rules()] == [2]


def test_evidence_that_comes_back_in_a_seed_is_not_counted_again():
    add(seed(rule(id="rule:a")))
    hand_over()
    buildlog.start_session()
    buildlog.end_session("accepted")
    hand_over()
    buildlog.buildlog_ingest_seeds()
    assert [each.supports for each in buildlog.rule_standings()] == [1]


def test_unreviewed_file_cannot_claim_evidence():
    boastful = rule()
    boastful["provenance"]["evidence"] = {"supports": 99, "challenges": 0, "named": 99}
    buildlog.buildlog_import_seed(write("found.json", seed(boastful)), approved=False)
    assert [each.supports for each in buildlog.rule_standings()] == [0]
