"""Opens the stores that release 0.1.0 wrote. stores/make_0_1_0.py says what is in them."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from qortex import buildlog, graph
from qortex._rulebase.projects import id_from
from tests.apps.rulebase.support import (
    add,
    command,
    curated,
    emit,
    hand_over,
    install_stores,
    learn,
    manifest,
    projected,
    proposals,
    publish,
    repository,
    served,
    worktree,
    write,
)
from tests.support import Emissions, qortex, rule, seed

SHOP, BLOG = "0123456789ab", "ba9876543210"
CURATED = {"Acknowledge last", "Make handlers idempotent", "Indent with 2 spaces"}
SECRET = "export DATABASE_URL=postgres://invented"


@pytest.fixture(autouse=True)
def stores(monkeypatch):
    install_stores("0.1.0")
    monkeypatch.setenv("QORTEX_PROJECT", SHOP)


def alter(store, *statements, **values):
    """Change a store as 0.1.0 would have, before this release first opens it."""
    [path] = Path.home().glob(f".*/interop-{store}.db")
    with closing(sqlite3.connect(path)) as db, db:
        for statement in statements:
            db.execute(statement, values)


def test_imported_rules_stay_active_with_their_unknown_fields():
    rules = {each["rule"]: each for each in graph.project_seed()["rules"]}
    assert rules.keys() == CURATED
    assert rules["Acknowledge last"]["x_team"] == "core"
    assert rules["Make handlers idempotent"]["paths"] == ["src/**"]


def test_rules_that_came_in_emissions_become_proposals():
    assert {each.rule.rule: each.kind for each in graph.review_rules()} == {
        "Cap redeliveries": "lesson",
        "Escape the title": "lesson",
        SECRET: "resolution",
        "Have Timeout in place before you rely on Retry": "edge",
    }
    assert graph.review_rules()[0].count == 3


def test_no_unreviewed_text_is_served_outside_its_project(monkeypatch):
    assert set(served()) == CURATED | {"Cap redeliveries"}
    monkeypatch.setenv("QORTEX_PROJECT", BLOG)
    assert set(served()) == CURATED | {"Escape the title"}


def test_projection_of_0_1_0_that_is_still_in_the_spool_brings_no_resolution_back():
    leaked = rule(SECRET, id="bl:mistake-1", domain="experiential")
    publish(leaked, rule("Curated"), source="qortex", source_version="0.1.0")
    assert set(served()) == CURATED | {"Cap redeliveries", "Curated"}


def test_both_ends_keep_their_evidence():
    here = {each.rule: (each.supports, each.challenges) for each in buildlog.rule_standings()}
    there = {each.rule.rule: (each.supports, each.challenges) for each in graph.list_rules()}
    assert there == {text: here[text] for text in CURATED}
    assert there["Acknowledge last"] == (4, 1)
    assert there["Indent with 2 spaces"] == (3, 2)


def test_open_session_can_be_ended():
    ended = buildlog.end_session("accepted")
    assert (ended.error_class, len(ended.skills)) == ("left_open", 3)
    assert buildlog.make_report().sessions == 6


def test_reinforcement_and_repeats_carry_on():
    assert [each.provenance.confidence for each in learn("Cap redeliveries").reinforced] == [1]
    assert buildlog.log_mistake("lost_message", "an order  vanished").was_repeat


def test_outbox_is_sent():
    buildlog.start_session()
    [path] = Emissions().spool.pending.glob("*.json")
    assert "This manifest stayed in the outbox" in path.read_text()


@pytest.mark.parametrize("used", ["shop", "worktree"])
def test_old_project_id_is_taken_over_by_its_repository(used, home, monkeypatch):
    monkeypatch.delenv("QORTEX_PROJECT")
    shop = repository("shop", "https://example.org/shop")
    worktree(shop, "worktree")
    # 0.1.0 hashed the checkout's path, which differs in every run.
    alter(
        "buildlog",
        "UPDATE sessions SET project = :new WHERE project = :old",
        "UPDATE learnings SET project = :new WHERE project = :old",
        "UPDATE mistakes SET body = replace(body, :old, :new)",
        old=SHOP,
        new=id_from(home / used),
    )
    assert "Cap redeliveries" in served(folder=shop)
    clone = repository("clone", "https://example.org/shop")
    assert buildlog.end_session("accepted", folder=clone).error_class == "left_open"
    assert len(buildlog.list_mistakes(folder=clone)) == 1


def test_first_import_adopts_a_files_rules_and_the_next_retires_them():
    assert add(curated("Indent with 2 spaces", persona="style")).changed == 0
    add(curated("Indent with 4 spaces", persona="style"))
    graph.remove_rules(["rule:ack", "rule:twice"])
    graph.reject_rules([proposals()["Cap redeliveries"]])
    hand_over()
    assert served() == projected() == ["Indent with 4 spaces"]


def test_upgrade_says_once_how_to_drop_the_rules_that_no_file_holds():
    path = write("style.json", curated("Indent with 4 spaces", persona="style"))
    assert "`qortex rules forget 0.1.0`" in qortex("rules", "import", path).stderr
    assert "0.1.0" not in qortex("rules", "import", path).stderr
    command("rules", "forget", "0.1.0")
    assert projected() == ["Indent with 4 spaces"]


def test_first_import_seed_of_an_edited_file_retires_its_old_rules():
    alter("buildlog", "UPDATE rules SET persona = 'style', body = json_remove(body, '$.context')")
    buildlog.buildlog_import_seed(write("s.json", curated("Indent with 4 spaces", persona="style")))
    assert [text for text in served() if "Indent" in text] == ["Indent with 4 spaces"]


def test_projection_retires_what_0_1_0_left_under_another_persona():
    graph.remove_rules(["rule:ack"])
    hand_over(persona="renamed")
    assert set(served()) == CURATED - {"Acknowledge last"} | {"Cap redeliveries"}


def test_filler_context_is_dropped():
    assert {skill.context for skill in buildlog.buildlog_gauntlet_rules()} == {""}


@pytest.mark.parametrize("is_read_first", [False, True])
def test_projection_of_0_1_0_in_the_spool_gives_way_to_the_upgraded_graph(is_read_first):
    filled = rule("Since removed") | {"context": "Work that touches io"}
    publish(filled, source="qortex", source_version="0.1.0")
    assert not is_read_first or "Since removed" in served()
    hand_over()
    assert set(served()) == CURATED | {"Cap redeliveries"}


def lesson_from(project, text, id):
    emission = seed(rule(text, id=id, domain="experiential"), source="buildlog")
    emit(emission | {"persona": f"buildlog_{project}"}, "learned_rules")


@pytest.mark.parametrize("graph_is_upgraded", [False, True])
def test_lesson_that_was_removed_in_0_1_0_is_neither_served_nor_proposed(
    graph_is_upgraded, monkeypatch
):
    monkeypatch.setenv("QORTEX_PROJECT", BLOG)
    alter("graph", "DELETE FROM rules WHERE body LIKE '%Escape the title%'")
    assert not graph_is_upgraded or graph.list_rules()
    assert set(served()) == CURATED
    learn("Escape the title")
    assert "Escape the title" not in proposals()


def test_emission_that_is_read_again_gives_its_project_and_counts_once():
    lesson_from(BLOG, "Escape the title", proposals()["Escape the title"])
    graph.ingest_emissions()
    [found] = [each for each in graph.review_rules() if each.rule.rule == "Escape the title"]
    assert (found.count, found.projects) == (1, [BLOG])


def test_rule_that_passed_for_imported_becomes_a_proposal_when_its_emission_is_read():
    emit(manifest(rules=[rule("Acknowledge last", id="rule:ack", domain="messaging")]))
    assert "Acknowledge last" in proposals()
    assert "Acknowledge last" not in projected()


def test_erasing_reaches_what_0_1_0_stored(home):
    graph.reject_rules([proposals()[SECRET]], erase=True)
    assert not [path for path in home.glob(".*/*.db*") if b"invented" in path.read_bytes()]


def test_imported_rule_with_the_confidence_of_an_emitted_one_stays_active():
    body = json.dumps(rule("Treat no as text", id="rule:i18n:2", domain="i18n", confidence=0.5))
    alter(
        "graph",
        "INSERT INTO rules VALUES ('i18n', 'rule:i18n:2', 0.5, 'explicit', :body)",
        body=body,
    )
    assert "Treat no as text" in projected()
