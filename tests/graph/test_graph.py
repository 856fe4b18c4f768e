import hashlib
import json
import sqlite3
from contextlib import closing
from typing import get_args

import pytest
import yaml

from qortex import graph, interop
from qortex.contracts import Relation
from tests.support import Emissions, example, fork, join, qortex, rule, seed


@pytest.fixture
def add(tmp_path):
    def add(document, **options):
        (tmp_path / "rules.json").write_text(json.dumps(document))
        return graph.import_rules([tmp_path / "rules.json"], **options)

    return add


def edge(source, relation, target, confidence=0.5, **fields):
    return {
        "source_id": source,
        "target_id": target,
        "relation_type": relation,
        "confidence": confidence,
        **fields,
    }


def manifest(*edges, **fields):
    return example("mistake_manifest") | {"edges": list(edges), "rules": []} | fields


def emit(document, kind="mistake_manifest"):
    return interop.emit_artifact(document, kind, "shop")


def texts(projected):
    return [each["rule"] for each in projected["rules"]]


def dump(home):
    with closing(sqlite3.connect(home / ".qortex/interop-graph.db")) as db:
        return [line for line in db.iterdump() if "files_read" not in line]


def test_curated_rules_get_stable_ids_and_a_domain(add):
    curated = example("rule_file")
    assert add(curated) == graph.Imported(1, 1, ["queue_reviewer"])
    [before] = graph.list_rules()
    curated["rules"].insert(0, {"rule": "A new first rule"})
    assert add(curated).changed == 1
    assert before in graph.list_rules()
    assert add(curated, domain="queues").domains == ["queues"]


def test_rules_that_share_an_id_are_all_kept(add):
    add(seed(rule("one", id="x"), rule("two", id="x"), rule("three", id="x", domain="other")))
    assert sorted(texts(graph.project_seed())) == ["one", "three", "two"]


def test_invalid_file_imports_nothing(tmp_path):
    (tmp_path / "good.json").write_text(json.dumps(seed()))
    (tmp_path / "bad.json").write_text(json.dumps(seed(version=0)))
    assert (
        "bad.json"
        in qortex("rules", "import", tmp_path / "good.json", tmp_path / "bad.json", status=1).stderr
    )
    assert graph.list_rules() == []


def test_removed_rule_leaves_the_projection(add):
    add(seed(rule("a", id="a"), rule("b", id="b")))
    qortex("rules", "remove", "a", "nothing", status=1)
    qortex("rules", "remove", "b")
    assert texts(graph.project_seed()) == ["a"]


def test_evidence_finds_its_rule_by_our_id_or_by_buildlogs(add):
    theirs = "team:" + hashlib.sha256(b"Old wording").hexdigest()[:8]
    emit(manifest(edge("mistake:1", "supports", "rule:a"), edge("mistake:1", "supports", theirs)))
    emit(
        manifest(
            edge("mistake:2", "challenges", theirs),
            edge("mistake:3", "challenges", f"gauntlet_rule:{theirs}"),
        )
    )
    emit(example("gauntlet_review") | {"rules_credited": ["rule:a"]}, "gauntlet_review")
    graph.ingest_emissions()
    add(seed(rule("Old wording", id="rule:a"), rule("Other", id="rule:b")))
    add(seed(rule("New wording", id="rule:a")))
    found = [(each.rule.rule, each.supports, each.challenges) for each in graph.list_rules("io")]
    assert found == [("New wording", 2, 2), ("Other", 0, 0)]
    assert qortex("rules", "list").stdout.splitlines()[1].split()[:5] == [
        "0.50",
        "2",
        "2",
        "io",
        "rule:a",
    ]


def test_ingest_reads_what_another_consumer_took_and_repeats_change_nothing(home):
    for kind in ("mistake_manifest", "reward_signal"):
        emit(example(kind), kind)
    interop.consume_emissions(lambda _: None)
    for kind in ("learned_rules", "session_summary"):
        emit(example(kind), kind)
    expected = graph.Intake(concepts=3, edges=3, rules=2, emissions=4)
    assert graph.ingest_emissions(dry_run=True) == expected
    assert (len(Emissions().names("processed")), (home / ".qortex").exists()) == (2, False)
    assert graph.ingest_emissions() == expected

    before = dump(home)
    emit(example("mistake_manifest"))
    assert graph.ingest_emissions() == graph.Intake()
    assert dump(home) == before
    assert texts(graph.project_seed("experiential")) == [
        "Keep prices in whole cents",
        "Store the order before the acknowledgement",
    ]


def test_file_that_buildlog_overwrote_in_processed_is_read_again(tmp_path):
    (tmp_path / "processed").mkdir()
    for text in ("first", "the second"):
        (tmp_path / "processed/learned_rules_a.json").write_text(json.dumps(seed(rule(text))))
        qortex("ingest", "emissions", "--dir", tmp_path)
    assert texts(graph.project_seed()) == ["first", "the second"]


def test_invalid_emission_is_reported_once_and_blocks_nothing():
    emissions = Emissions()
    emissions.drop("bad", b"{")
    emissions.publish()
    (emissions.spool.processed / "reward_signal_x.json").write_text("[]")
    intake = graph.ingest_emissions()
    assert (intake.emissions, intake.failed, graph.ingest_emissions().failed) == (1, 2, 0)


def test_unknown_field_of_an_emission_is_not_taken_for_graph_content():
    emit(example("learned_rules") | {"edges": 7, "concepts": ["x"]}, "learned_rules")
    assert graph.ingest_emissions() == graph.Intake(rules=1, emissions=1)


@pytest.mark.parametrize("confidences", [(0.7, 1.0), (1.0, 0.7)])
def test_reinforced_rule_wins_in_either_order(confidences):
    for confidence in confidences:
        emit(seed(rule(confidence=confidence)), "learned_rules")
    graph.ingest_emissions()
    assert [each.rule.provenance.confidence for each in graph.list_rules()] == [1.0]


def test_chain_edge_gets_the_prefix_that_buildlog_leaves_out(home):
    emit(
        manifest(
            edge("mistake:b", "refines", "a", properties={"chain_type": "escalation"}),
            edge("mistake:b", "uses", "c"),
        )
    )
    graph.ingest_emissions()
    with closing(sqlite3.connect(home / ".qortex/interop-graph.db")) as db:
        assert sorted(db.execute("SELECT target FROM edges")) == [("c",), ("mistake:a",)]


def test_only_edges_between_concepts_become_rules_and_all_are_ordered_by_confidence(add):
    add(
        seed(
            rule("high", confidence=0.9),
            rule("low", confidence=0.1),
            rule("elsewhere", domain="other"),
        )
    )
    others = [edge("mistake:1", "uses", "Retry"), edge("Retry", "supports", "rule:high")]
    emit(manifest(edge("Retry {0}", "requires", "Timeout"), *others, domain="io"))
    graph.ingest_emissions()
    derived = "Have Timeout in place before you rely on Retry {0}"
    assert texts(graph.project_seed("io")) == ["high", derived, "low"]
    assert texts(graph.project_seed("io", top=2)) == ["high", derived]
    assert texts(graph.project_seed("io", edges=False)) == ["high", "low"]


def test_every_relation_has_a_wording_of_its_own():
    emit(manifest(*(edge("A", relation, "B") for relation in get_args(Relation))))
    graph.ingest_emissions()
    worded = set(texts(graph.project_seed()))
    assert len(worded) == len(get_args(Relation))
    assert not [text for text in worded if text.startswith("Bear in mind")]


def test_project_flags(add, tmp_path):
    add(seed(rule(x_team="core")))
    printed = yaml.safe_load(qortex("project", "buildlog", "-p", "mine", "--no-enrich").stdout)
    assert (printed["persona"], printed["rules"]) == ("mine", [rule(x_team="core")])
    qortex("project", "buildlog", "-d", "io", "-o", tmp_path / "out.yaml")
    assert interop.load_seed(tmp_path / "out.yaml").rules[0].tags == ["io", "general"]
    qortex("project", "buildlog", "--pending", "--no-emit")
    qortex("project", "buildlog", "--pending")
    assert (
        len(interop.list_pending_seeds()),
        [event.domain for event in interop.read_signals()],
    ) == (2, ["io"])


def test_unknown_domain_lists_the_known_ones(add):
    add(seed(rule(domain="net"), rule(domain="disk")))
    assert (
        "the known domains are disk, net"
        in qortex("project", "buildlog", "-d", "nte", status=1).stderr
    )


@pytest.mark.parametrize(
    ("lengths", "cause", "top"),
    [
        ([9] * 501, "501 rules", 500),
        ([10_000] * 110, "bytes", 102),
        ([9, 9, 10_001], "10,001 characters", 2),
    ],
)
def test_seed_that_buildlog_would_refuse_is_not_published(add, lengths, cause, top):
    add(seed(*(rule("x" * length, id=f"r{n:03}") for n, length in enumerate(lengths))))
    message = qortex("project", "buildlog", "--pending", status=1).stderr
    assert (cause in message, f"--top {top} " in message, interop.list_pending_seeds()) == (
        True,
        True,
        [],
    )
    qortex("project", "buildlog", "--pending", "--top", top)
    [path] = interop.list_pending_seeds()
    assert path.stat().st_size <= 2**20


def test_several_processes_ingest_into_a_new_store():
    for n in range(100):
        emit(seed(rule(str(n))), "learned_rules")
    assert [*map(join, [fork(graph.ingest_emissions) for _ in range(4)])] == [0] * 4
    assert (len(graph.list_rules()), Emissions().names("failed")) == (100, [])
