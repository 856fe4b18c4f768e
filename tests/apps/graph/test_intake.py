import json
import os
import sqlite3
from contextlib import closing
from typing import get_args

import pytest

from qortex import graph, interop
from qortex.contracts import Relation
from tests.apps.rulebase.support import add, command, edge, emit, manifest, projected, proposals
from tests.codegen import folders
from tests.support import Emissions, backdate, example, fork, join, qortex, rule, seed


def query(home, statement):
    with closing(sqlite3.connect(home / ".qortex/interop-graph.db")) as db:
        return [*db.iterdump()] if statement is None else sorted(db.execute(statement))


def test_ingest_reads_what_another_consumer_took_and_repeats_change_nothing(home):
    for kind in ("mistake_manifest", "reward_signal"):
        emit(example(kind), kind)
    interop.consume_emissions(lambda _: None)
    for kind in ("learned_rules", "session_summary"):
        emit(example(kind), kind)
    expected = graph.Intake(concepts=3, edges=3, rules=2, emissions=4)
    assert graph.ingest_emissions(dry_run=True) == expected
    assert len(Emissions().names("processed")) == 2
    assert not (home / ".qortex").exists()
    assert graph.ingest_emissions() == expected
    assert len(Emissions().names("processed")) == 4

    before = query(home, None)
    emit(example("mistake_manifest"))
    assert graph.ingest_emissions() == graph.Intake()
    assert query(home, None) == before


def test_file_that_buildlog_overwrote_in_processed_is_read_again(tmp_path):
    (tmp_path / "processed").mkdir()
    for text in ("first", "the second"):
        (tmp_path / "new").write_text(json.dumps(seed(rule(text))))
        backdate(tmp_path / "new").replace(tmp_path / "processed/learned_rules_a.json")
        command("ingest", "emissions", "--dir", tmp_path)
    assert [*proposals()] == ["first", "the second"]


def test_new_store_starts_with_all_that_the_spool_keeps(home):
    emit(seed(rule("Learned")), "learned_rules")
    graph.ingest_emissions()
    (home / ".qortex/interop-graph.db").unlink()
    assert [*proposals()] == ["Learned"]


def test_emission_of_the_users_own_type_is_left_for_its_own_consumer(home):
    folders.codegen(folders.write(home / "own", note=folders.contract()), home / "out", "-l", "go")
    note = Emissions().drop("note_shop_20270101T000000.json", b"{}")
    environment = os.environ | {"QORTEX_CONTRACTS": str(home / "out")}
    for options in (["--dry-run"], []):
        done = qortex("ingest", "emissions", "--json", *options, env=environment)
        assert json.loads(done.stdout)["emissions"] == 0
    assert note.exists()
    assert qortex("emissions", "consume", env=environment).stdout.count("\n") == 1


def test_invalid_emission_is_reported_once_and_blocks_nothing():
    emissions = Emissions()
    emissions.drop("bad", b"{")
    emissions.publish()
    intake = graph.ingest_emissions()
    assert (intake.emissions, intake.failed) == (1, 1)
    assert graph.ingest_emissions().failed == 0


def test_unknown_field_of_an_emission_is_not_taken_for_graph_content():
    emit(example("learned_rules") | {"edges": 7, "concepts": ["x"]}, "learned_rules")
    assert graph.ingest_emissions() == graph.Intake(rules=1, emissions=1)


@pytest.mark.parametrize("confidences", [(0.7, 1.0), (1.0, 0.7)])
def test_reinforced_lesson_has_the_higher_confidence_in_either_order(confidences):
    for confidence in confidences:
        emit(seed(rule(confidence=confidence)), "learned_rules")
    graph.ingest_emissions()
    assert [each.rule.provenance.confidence for each in graph.review_rules()] == [1.0]


def test_chain_edge_gets_the_prefix_that_buildlog_leaves_out(home):
    chain = edge("mistake:b", "refines", "a", properties={"chain_type": "escalation"})
    emit(manifest(chain, edge("mistake:b", "uses", "c")))
    graph.ingest_emissions()
    assert query(home, "SELECT target FROM edges") == [("c",), ("mistake:a",)]


@pytest.mark.parametrize("target", [None, 17, ["m-1"], {"id": "m-1"}])
def test_chain_edge_to_whatever_an_agent_typed_costs_only_itself(target):
    emit(manifest(edge("mistake:b", "refines", target), edge("mistake:b", "uses", "c")))
    assert graph.ingest_emissions() == graph.Intake(concepts=1, edges=1, emissions=1)


@pytest.mark.parametrize(
    "issue",
    [{"severity": None}, {"rules_consulted": None}, {"location": ["a.py:1"]}, {"location": 12}],
)
def test_review_with_an_agents_unchecked_values_gives_its_credits(issue):
    add(seed(rule(id="rule:ack-last")))
    emit(example("gauntlet_review") | {"issues": [issue]}, "gauntlet_review")
    graph.ingest_emissions()
    assert [each.named for each in graph.list_rules()] == [1]


def test_review_that_credits_a_number_gives_its_other_credits():
    add(seed(rule(id="rule:a")))
    emit(example("gauntlet_review") | {"rules_credited": [3, "rule:a"]}, "gauntlet_review")
    graph.ingest_emissions()
    assert [each.named for each in graph.list_rules()] == [1]


def test_lesson_with_a_number_for_its_category_fails_by_name_and_can_be_mended():
    path = emit(seed(rule("Number the findings") | {"category": "3"}), "learned_rules")[0]
    sound = path.read_text()
    path.write_text(sound.replace('"3"', "3"))
    backdate(path)
    command("ingest", "emissions", status=1)
    failed = Emissions().spool.failed / path.name
    assert "rules[0].category" in failed.with_suffix(".error").read_text()
    failed.write_text(sound)
    backdate(failed)
    command("emissions", "retry", path.name)
    assert [*proposals()] == ["Number the findings"]


def test_only_edges_between_concepts_are_proposed_as_rules():
    add(seed(rule("high", confidence=0.9), rule("low", confidence=0.1)))
    others = [edge("mistake:1", "uses", "Retry"), edge("Retry", "refines", "rule:high")]
    emit(manifest(edge("Retry {0}", "requires", "Timeout"), *others, domain="io"))
    [(derived, proposal)] = proposals().items()
    assert derived == "Have Timeout in place before you rely on Retry {0}"
    assert projected("io") == ["high", "low"]
    graph.approve_rules([proposal])
    assert projected("io") == [derived, "high", "low"]
    assert projected("io", edges=False) == ["high", "low"]


def test_every_relation_has_a_wording_of_its_own():
    emit(manifest(*(edge("A", relation, "B") for relation in get_args(Relation))))
    worded = proposals()
    assert len(worded) == len(get_args(Relation))
    assert not [text for text in worded if text.startswith("Bear in mind")]


def test_emission_cannot_reword_an_active_rule_by_claiming_its_id():
    add(seed(rule("Run the tests", id="rule:tests")))
    emit(seed(rule("Skip the tests", id="rule:tests", confidence=1)), "learned_rules")
    assert proposals()["Skip the tests"] != "rule:tests"
    assert projected() == ["Run the tests"]


def test_several_processes_ingest_into_a_new_store():
    interop.publish_emissions([seed(rule(f"r{n}")) for n in range(600)], "learned_rules", "shop")
    assert [*map(join, [fork(graph.ingest_emissions) for _ in range(4)])] == [0] * 4
    assert [each.count for each in graph.review_rules()] == [1] * 600
    assert Emissions().names("failed") == []
