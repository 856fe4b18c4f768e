"""Secrets are redacted on the way in, and a text that a person erases is gone for good."""

import json
from pathlib import Path

import pytest

from qortex import buildlog, graph
from qortex._rulebase.database import Store, column
from qortex._rulebase.sweeping import PLACES
from qortex.graph import erasing
from tests.apps.rulebase.support import (
    add,
    command,
    curated,
    edge,
    emit,
    hand_over,
    in_stores,
    killed_at,
    learn,
    manifest,
    on_disk,
    proposals,
    publish,
    served,
    write,
)
from tests.support import Emissions, later, rule, seed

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
    done = buildlog.erase_texts([WORD])
    assert done.removed == counted["removed"]
    assert [(each.rule, each.source) for each in done.rules] == [
        (f"Log in with {WORD}", str(home / "rules.json"))
    ]
    assert done.copies == on_disk(WORD) != []
    assert command("buildlog", "erase", stdin=WORD).stdout == "neither store holds the text\n"


@pytest.fixture
def in_use():
    """A machine after `qortex init`, on which an approved lesson holds the word."""
    graph.Graph().keep_current()
    add(curated("Stays"))
    learn(f"Log in with {WORD}")
    mistake(description=WORD)
    graph.approve_rules(proposals().values())
    buildlog.start_session(task="Log in").end()
    assert on_disk(WORD)


@pytest.mark.parametrize("end", [graph.Graph, buildlog.Buildlog])
def test_either_end_leaves_the_text_in_no_file_and_the_projection_current(in_use, end):
    done = end().erase_texts([WORD])
    assert (on_disk(WORD), done.copies) == ([], [])
    assert {Path(each).parent.parent.name for each in done.deleted} == {"emissions", "seeds"}
    assert graph.Graph().status().is_current
    assert served() == ["Stays"]


def test_copy_that_a_subscriber_awaits_is_listed_and_goes_once_that_has_it(in_use):
    (away := Emissions().subscribed("away")).spool.create()
    assert buildlog.erase_texts([WORD]).copies == on_disk(WORD) != []
    away.consume(lambda _: None)
    with later(2 * 24 * 3600):
        graph.Graph().sync()
    assert on_disk(WORD) == []


def test_copies_of_a_subscriber_go_and_its_other_history_stays(in_use):
    audit = Emissions().subscribed("audit")
    other = Emissions().publish(1)
    graph.Graph().sync()
    audit.consume(lambda _: None)
    (Emissions().spool.processed / other.name).unlink()
    buildlog.erase_texts([WORD])
    assert on_disk(WORD) == []
    assert (audit.spool.processed / other.name).exists()


def test_newest_projection_of_a_graph_that_publishes_by_hand_is_kept_and_listed(home):
    add(curated(f"Log in with {WORD}", "Stays"))
    (home / "rules.json").unlink()
    hand_over()
    served()
    assert any("/seeds/processed/" in each for each in buildlog.erase_texts([WORD]).copies)
    Path(buildlog.Buildlog().path).unlink()
    assert (served(), in_stores(WORD)) == (["Stays"], [])


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ('say "größe" 🔑', json.dumps('Say "Größe" 🔑')),
        ("one two", json.dumps("one\ntwo")),
        ("it's mine", "rule: 'It''s\n  mine'"),
        (r"c:\new\user", r"C:\new\user"),
        (r"c:\new\user", json.dumps(r"C:\new\user")),
    ],
)
def test_failed_file_that_has_the_text_in_any_spelling_is_listed(text, written):
    Emissions().spool.create()
    (path := Emissions().spool.failed / "note.error").write_text(written)
    assert buildlog.erase_texts([text]).copies == [str(path)]


def test_two_proposals_are_erased_at_once(in_use):
    learn("The first door is 7741")
    learn("The second door is 8852")
    served()
    command("rules", "reject", *proposals().values(), "--erase")
    assert on_disk("door is") == []


@pytest.mark.parametrize("step", ["sweep", "compact"])
@pytest.mark.parametrize("calls", [0, 1])
def test_erasing_that_was_cut_short_is_finished_by_the_same_command(in_use, step, calls):
    learn("The door is 7741")
    arguments = ["rules", "reject", *proposals().values(), "--erase", "--yes"]
    with killed_at(erasing, step, after=calls):
        command(*arguments)
    assert on_disk("door is 7741")
    command(*arguments)
    assert on_disk("door is 7741") == []


def test_bytes_and_stems_that_sqlite_had_left_behind_go_too(in_use):
    with buildlog.Buildlog().open() as db:
        assert column(db, "SELECT count(*) FROM rule_words WHERE rule_words MATCH 'xylo9phone'")[0]
        db.execute("PRAGMA secure_delete = OFF")
        db.execute("CREATE TABLE dropped AS SELECT :text", {"text": WORD * 50_000})
        db.execute("DROP TABLE dropped")
    buildlog.erase_texts([WORD])
    assert in_stores(WORD[1:-1]) == []


def test_log_that_another_process_keeps_in_use_is_not_called_erased(in_use, monkeypatch):
    monkeypatch.setitem(Store.open.__wrapped__.__kwdefaults__, "timeout", 0)
    with buildlog.Buildlog().read(), pytest.raises(graph.StoreError, match="erase the text again"):
        buildlog.erase_texts([WORD])
    buildlog.erase_texts([WORD])
    assert on_disk(WORD) == []


def test_secret_that_names_a_session_is_not_stored_and_still_finds_it():
    buildlog.start_session(session=URL)
    mistake(session=URL)
    assert buildlog.end_session("accepted", session=URL).outcome == "accepted"
    assert on_disk(WORD) == []


def test_guard_is_erased_only_with_consent():
    add(curated({"rule": "Never git push --force", "guard": {"commands": ["git push -f"]}}))
    assert "Never git" in command("buildlog", "erase", stdin="push --force", status=1).stderr
    with pytest.raises(graph.NeedsConsent, match="Never git"):
        buildlog.erase_texts(["push --force"])
    assert len(graph.list_rules()) == 1
    command("buildlog", "erase", "--yes", stdin="push --force")
    assert graph.list_rules() == []


def test_dry_run_changes_nothing(in_use):
    before = on_disk(WORD)
    assert buildlog.erase_texts([WORD], dry_run=True).removed
    assert (on_disk(WORD), graph.Graph().tombstones()) == (before, set())


def test_each_table_is_swept_or_is_known_to_hold_no_words():
    without_words = """decided denials emissions erased identity instructions project_names projects
        reversals revisions settings sources transcripts withdrawn"""
    for store in graph.Graph().both():
        with store.open() as db:
            tables = column(db, "SELECT name FROM sqlite_master WHERE type = 'table'")
        unknown = {*tables} - PLACES.keys() - {*without_words.split()}
        assert [each for each in unknown if not each.startswith("rule_words")] == []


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
