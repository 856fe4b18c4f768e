"""Secrets are redacted on the way in, and a text that a person erases is gone for good."""

import json

import pytest

from qortex import buildlog, graph
from tests.apps.rulebase.support import (
    add,
    command,
    curated,
    edge,
    emit,
    hand_over,
    in_stores,
    learn,
    manifest,
    proposals,
    publish,
    served,
    write,
)
from tests.support import rule, seed

# Of no form that redaction knows, and of one that it does.
WORD = "Xylo9Phone"
URL = f"postgres://app:{WORD}@db"


def mistake(**fields):
    return buildlog.log_mistake(**{"error_class": "bug", "description": "It broke"} | fields)


def node(**properties):
    return [{"name": "mistake:1", "domain": "io", "properties": properties}]


WAYS_IN = {
    "description": lambda text: mistake(description=f"Ran it with {text} twice"),
    "error class": lambda text: mistake(error_class=text),
    "context": lambda text: mistake(context=text),
    "resolution": lambda text: mistake(resolution_action=f"Use {text} here"),
    "concept": lambda text: mistake(related_concepts=[text]),
    "named rule": lambda text: mistake(corrected_by_rule=text),
    "prior": lambda text: mistake(relation_to_prior={"id": text}),
    "lesson": lambda text: learn(f"Connect with {text} only"),
    "lesson's category": lambda text: learn("Connect once", text),
    "review's source": lambda text: learn("Connect once", source=text),
    "notes": lambda text: buildlog.start_session(notes=text),
    "session's class": lambda text: buildlog.start_session(text).end("accepted"),
    "agent's file": lambda text: buildlog.buildlog_import_seed(
        write("found.json", curated({"rule": "Connect", "rationale": text})), approved=False
    ),
}
EMISSIONS = {
    "emitted rule": lambda text: emit(seed(rule("Connect", tags=[text])), "learned_rules"),
    "free property": lambda text: emit(manifest(concepts=node(event=text))),
    "property's name": lambda text: emit(manifest(concepts=node(**{text: 1}))),
    "edge": lambda text: emit(manifest(edge(text, "uses", "Pool"))),
}


@pytest.mark.parametrize("way", WAYS_IN | EMISSIONS)
def test_well_known_secret_is_never_stored(way):
    (WAYS_IN | EMISSIONS)[way](URL)
    graph.ingest_emissions()
    assert in_stores(WORD) == []


@pytest.mark.parametrize("way", WAYS_IN)
def test_well_known_secret_is_never_emitted(way, home):
    WAYS_IN[way](URL)
    assert [each for each in home.glob(".buildlog/**/*.json*") if WORD in each.read_text()] == []


@pytest.mark.parametrize("way", WAYS_IN | EMISSIONS)
def test_erased_text_is_in_no_byte_of_either_store_and_does_not_come_back(way):
    add(curated("Stays"))
    for _ in range(2):
        (WAYS_IN | EMISSIONS)[way](WORD)
        graph.approve_rules(proposals().values())
        hand_over()
        buildlog.start_session(task="Connect to it").end()
        if not _:
            assert in_stores(WORD)
            assert buildlog.erase_texts([WORD[1:-1].upper()]).removed
        assert in_stores(WORD) == []
    assert "Stays" in served()


def test_erasing_says_what_it_removed_and_where_copies_remain(home):
    add(curated(f"Log in with {WORD}", "Stays"))
    mistake(description=WORD)
    hand_over()
    served()
    counted = json.loads(command("buildlog", "erase", "--dry-run", "--json", stdin=WORD).stdout)
    assert counted["removed"] == {"rule": 2, "concept": 1, "history item": 1, "mistake": 1}
    done = command("buildlog", "erase", stdin=WORD)
    assert done.stdout == "erased the text from 2 rules, 1 concept, 1 history item, 1 mistake\n"
    assert command("buildlog", "erase", stdin=WORD).stdout.startswith("nothing")


def test_seed_that_was_on_its_way_does_not_bring_an_erased_rule_back():
    learn(f"Log in with {WORD}")
    [rule_id] = proposals().values()
    graph.approve_rules([rule_id])
    hand_over()
    command("rules", "reject", rule_id, "--erase")
    publish(rule(f"Another producer has {WORD} too"), rule(f"Log in with {WORD}"))
    assert served() == [f"Another producer has {WORD} too"]


def test_graph_that_is_made_later_does_not_take_an_erased_text_from_the_spool():
    learn(f"Log in with {WORD}")
    buildlog.erase_texts([WORD])
    assert (proposals(), in_stores(WORD)) == ({}, [])


def test_clean_wording_of_an_erased_proposal_stays_approved():
    learn(f"Log in with {WORD}")
    graph.approve_rules(proposals().values(), text="Log in with the vault's key")
    graph.Graph().erase_texts([WORD])
    hand_over()
    assert served() == ["Log in with the vault's key"]


@pytest.mark.parametrize("text", ["accepted", "explicit", "category", "high", "00:00"])
def test_erasing_a_word_that_the_records_use_leaves_them_readable(text):
    add(curated("Stays"))
    hand_over()
    session = buildlog.start_session()
    session.log_mistake("bug", "It broke", severity="high", resolution_action="Mend it")
    session.end("accepted")
    graph.ingest_emissions()
    buildlog.erase_texts([text])
    assert (served(), [*proposals()]) == (["Stays"], ["Mend it"])
    assert buildlog.list_mistakes()[0].severity == "high"
    assert buildlog.Buildlog().session(session.id).outcome == "accepted"


@pytest.mark.parametrize("text", ["", " \n", "the"])
def test_text_too_short_to_mean_one_thing_is_refused(text):
    learn("Run the tests")
    assert "at least 4 characters" in command("buildlog", "erase", stdin=text, status=1).stderr
    assert served() == ["Run the tests"]
