import json

import pytest

from qortex import buildlog, interop
from qortex.contracts import Edge
from tests.apps.rulebase.support import command, served, write
from tests.support import Emissions, fork, join, qortex, rule, seed

EVERYTHING = {
    "corrected_by_rule": "rule:fix",
    "related_concepts": ["ports", "ports"],
    "relation_to_prior": {"id": "m-1", "type": "escalation"},
    "resolution_action": "Read the port from the config",
    "context": "deploying",
    "severity": "high",
}


def emitted():
    found = []
    interop.consume_emissions(lambda delivery: found.append(delivery.data))
    return found


def edges(manifest):
    keys = ("relation_type", "target_id", "confidence")
    return [
        (edge["source_id"].partition(":")[0], *map(edge.get, keys)) for edge in manifest["edges"]
    ]


@pytest.fixture
def settings(home):
    (home / ".buildlog").mkdir()
    return home / ".buildlog/emissions.yaml"


def test_all_six_mappers_fire():
    interop.write_seed_to_pending(seed(rule(id="rule:active")), "p", "d")
    buildlog.buildlog_ingest_seeds()
    buildlog.start_session()
    mistake = buildlog.log_mistake("config", "Wrong port", **EVERYTHING)
    [manifest] = emitted()
    assert edges(manifest) == [
        ("mistake", "uses", "ports", 0.8),
        ("mistake", "uses", "ports", 0.8),
        ("mistake", "refines", "mistake:m-1", 0.75),
        ("resolution", "implements", mistake.node, 0.8),
        ("resolution", "supports", "rule:fix", 0.7),
        ("mistake", "challenges", "rule:active", 0.7),
        ("mistake", "supports", "rule:fix", 0.9),
    ]
    origin = {
        "id": f"bl:{mistake.id}",
        "domain": "experiential",
        "derivation": "explicit",
        "confidence": 0.6,
    }
    assert manifest["rules"] == [
        {"rule": EVERYTHING["resolution_action"], "category": "config", "provenance": origin}
    ]
    facts = manifest["concepts"][0]["properties"]
    assert (facts["severity"], facts["context"], facts["was_repeat"]) == (
        "high",
        "deploying",
        False,
    )


def test_empty_optional_fields_fire_no_mapper_and_a_repeat_is_noticed():
    empty = {
        "corrected_by_rule": "",
        "related_concepts": [],
        "relation_to_prior": {},
        "resolution_action": "",
    }
    repeats = [
        buildlog.log_mistake("a", text, **empty).was_repeat
        for text in ("It broke", "it  broke", "Other")
    ]
    assert repeats == [False, True, False]
    assert [(each["edges"], each["rules"]) for each in emitted()] == [([], [])] * 3


@pytest.mark.parametrize(
    ("chain", "relation"),
    [
        ("escalation", "refines"),
        ("same_pattern", "similar_to"),
        ("regression", "contradicts"),
        ("caused_by", "requires"),
        ("part_of", "part_of"),
        ("duplicate_of", "similar_to"),
    ],
)
def test_chain_type_gives_its_relation(chain, relation):
    buildlog.log_mistake("a", "b", relation_to_prior={"id": "mistake:m-1", "type": chain})
    assert edges(*emitted()) == [("mistake", relation, "mistake:m-1", 0.75)]


@pytest.mark.parametrize(
    "fields",
    [
        {"severity": "awful"},
        {"related_concepts": "ports"},
        {"relation_to_prior": {"type": "part_of"}},
        {"context": "\udcff"},
    ],
)
def test_invalid_argument_is_named_and_stores_nothing(fields):
    with pytest.raises(buildlog.InvalidArgument, match=next(iter(fields))):
        buildlog.log_mistake("a", "b", **fields)
    assert not buildlog.log_mistake("a", "b").was_repeat


def test_config_disables_mappers_and_an_unknown_name_is_reported(settings, caplog):
    settings.write_text("disabled_mappers: [resolution_edges, concept_involvement, rule_suport]\n")
    buildlog.log_mistake("a", "b", **EVERYTHING)
    assert [edge[1] for edge in edges(*emitted())] == ["refines", "supports"]
    assert "no mapper is called 'rule_suport'; did you mean rule_support?" in caplog.text


def test_malformed_config_holds_the_manifest_until_it_is_mended(settings, caplog):
    settings.write_text("disabled_mappers: [resolution_rule\n")
    registry = buildlog.EdgeMapperRegistry()
    team = Edge(source_id="mistake:x", target_id="team", relation_type="belongs_to", confidence=1)
    registry.register(lambda _: [team], "custom")
    buildlog.log_mistake("a", "b", resolution_action="secret", registry=registry)
    assert "emissions.yaml:" in caplog.text
    assert len(buildlog.list_mistakes()) == 1
    buildlog.learn_from_review([{"rule_learned": "Not held up"}])
    assert [each["rules"][0]["rule"] for each in emitted()] == ["Not held up"]

    settings.write_text("disabled_mappers: [resolution_rule]\n")
    buildlog.start_session()
    [manifest] = emitted()
    assert manifest["rules"] == []
    assert [edge[1] for edge in edges(manifest)] == ["implements", "belongs_to"]


def test_emission_too_large_to_send_is_tried_once_and_delays_nothing(caplog):
    buildlog.log_mistake("a", "\u00e9" * 3_000_000)
    assert "can never be sent" in caplog.text
    caplog.clear()
    later = buildlog.log_mistake("a", "small")
    assert [each["metadata"]["mistake_id"] for each in emitted()] == [later.id]
    assert caplog.records == []
    assert len(buildlog.list_mistakes()) == 2


def test_custom_mapper_adds_edges_and_a_faulty_one_costs_only_its_own(caplog):
    def mapper(confidence):
        return lambda m: [
            Edge(
                source_id=m.node,
                target_id="team",
                relation_type="belongs_to",
                confidence=confidence,
            )
        ]

    registry = buildlog.EdgeMapperRegistry()
    registry.register(lambda _: 1 / 0, "raises")
    registry.register(lambda _: ["text"], "wrong_type")
    registry.register(mapper(7), "overconfident")
    registry.register(mapper(1), "team")
    buildlog.log_mistake("a", "b", registry=registry)
    assert edges(*emitted()) == [("mistake", "belongs_to", "team", 1)]
    assert len(caplog.records) == 3


def test_learnings_are_emitted_when_new_and_when_reinforced():
    def issue(text):
        return {
            "severity": "major",
            "category": "workflow",
            "description": "d",
            "rule_learned": text,
        }

    first = buildlog.learn_from_review([issue("Review twice"), issue(" ")])
    second = buildlog.learn_from_review([issue("review twice "), issue("Ship small")], "PR 2")
    assert (len(first.new), first.skipped, len(second.new), len(second.reinforced)) == (1, 1, 1, 1)
    assert buildlog.learn_from_review([]) == buildlog.Review([], [], 0)
    found = [
        [(r["rule"], r["provenance"]["confidence"]) for r in each["rules"]] for each in emitted()
    ]
    assert found == [[("Review twice", 0.7)], [("Review twice", 1.0), ("Ship small", 0.7)]]


@pytest.mark.parametrize(
    ("typed", "fault"),
    [
        ("[}", "<stdin>:1:2"),
        ('[{"rule_learned": 1}]', "$[0].rule_learned"),
        (r'[{"rule_learned": "Cut \ud83d"}]', "surrogate"),
    ],
)
def test_learn_command_names_the_fault_in_its_input(typed, fault):
    assert fault in qortex("buildlog", "learn", "-", stdin=typed, status=1).stderr


@pytest.mark.parametrize(
    "review",
    [
        [{"severity": None, "category": None, "rule_learned": "Caf\u00e9 first"}],
        {"issues": [{"location": 3, "rule_learned": "Caf\u00e9 first"}]},
        [{"rule_learned": "Caf\u00e9 first"}, {"rule_learned": "Cafe\u0301 first"}],
    ],
    ids=["nulls", "wrapped", "two Unicode forms"],
)
def test_review_as_agents_write_it_is_learned(review):
    command("buildlog", "learn", write("review.json", review))
    assert served() == ["Caf\u00e9 first"]


def test_emission_that_could_not_be_written_is_sent_by_a_later_call(settings, caplog):
    obstacle = settings.with_name("emissions")
    obstacle.touch()
    first = buildlog.log_mistake("a", "one")
    assert buildlog.learn_from_review([{"rule_learned": "two"}]).new
    assert "was not sent" in caplog.text
    obstacle.unlink()
    buildlog.log_mistake("a", "three")
    everything = json.dumps(emitted())
    assert (len(Emissions().names("processed")), first.id in everything, "two" in everything) == (
        3,
        True,
        True,
    )


def test_several_processes_log_into_a_new_store_and_emit_each_mistake_once():
    def log_many():
        for n in range(25):
            buildlog.log_mistake("a", str(n))

    assert [*map(join, [fork(log_many) for _ in range(4)])] == [0] * 4
    ids = [manifest["metadata"]["mistake_id"] for manifest in emitted()]
    assert len(ids) == len(set(ids)) == 100
