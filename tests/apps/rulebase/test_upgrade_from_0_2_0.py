"""Opens the stores that release 0.2.0 wrote. stores/make_0_2_0.py says what is in them."""

import ast
import sqlite3
import time
from contextlib import closing

import pytest

from qortex import buildlog, graph
from qortex._rulebase.identity import digest
from tests.apps.rulebase.support import (
    add,
    command,
    curated,
    hand_over,
    install_stores,
    learn,
    projected,
    proposals,
    publish,
    repository,
    served,
    write,
)
from tests.support import CHECKOUT, Emissions, rule

SHARED = {"Acknowledge last", "Store times in UTC", "From a file", "From a producer"}
IN_THE_SHOP = SHARED | {"Keep prices in cents", "Run make", "Still waiting"}


@pytest.fixture(autouse=True)
def shop(monkeypatch):
    install_stores("0.2.0")
    folder = repository("shop", "git@example.org:acme/shop.git")
    (folder / "AGENTS.md").write_text("- Run make\n")
    monkeypatch.chdir(folder)
    return folder


def test_clone_over_another_scheme_is_served_all_that_was_served():
    assert set(served()) == IN_THE_SHOP


def test_other_project_keeps_its_choice():
    assert served(folder=repository("blog", "https://example.org/acme/blog.git")) == [
        "Acknowledge last"
    ]


def test_next_projection_changes_nothing_but_leaves_the_instruction_files_to_the_checkout(shop):
    hand_over()
    assert sorted(served()) == sorted(IN_THE_SHOP)
    assert b"Run make" not in graph.render_seed(graph.project_seed())
    (shop / "AGENTS.md").write_text("- Run just\n")
    assert set(served()) == IN_THE_SHOP - {"Run make"} | {"Run just"}


def test_each_source_still_replaces_its_own_rules():
    add(curated({"rule": "Acknowledge late", "id": "rule:ack"}), "shop/team.json")
    buildlog.buildlog_import_seed(write("shop/local.json", curated("Edited", persona="local")))
    publish(rule("Older"), persona="theirs", version=2, source="wiki")
    assert "Older" not in served()
    publish(rule("Newer"), persona="theirs", version=4, source="wiki")
    hand_over()
    unchanged = {"Store times in UTC", "Run make", "Still waiting"}
    assert set(served()) == unchanged | {"Acknowledge late", "Edited", "Newer"}


def test_unchanged_file_is_no_change():
    ack = {"rule": "Acknowledge last", "id": "rule:ack", "x_team": "core"}
    cents = {"rule": "Keep prices in cents", "projects": ["shop"], "paths": ["billing/**"]}
    imported = add(curated(ack, cents), "shop/team.json")
    assert (imported.changed, imported.retired) == (0, [])


@pytest.mark.parametrize("is_projected", [False, True])
def test_both_ends_keep_their_evidence(is_projected):
    if is_projected:
        hand_over()
        served()
    here = {each.rule: (each.supports, each.challenges) for each in buildlog.rule_standings()}
    there = {each.rule.rule: (each.supports, each.challenges) for each in graph.list_rules()}
    assert here["Acknowledge last"] == there["Acknowledge last"] == (4, 1)
    assert here["Run make"] == there["Run make"] == (3, 2)
    assert here["From a file"] == (3, 2)


def test_proposals_keep_their_counts_and_gain_their_mistakes():
    found = {each.rule.rule: (each.count, each.mistakes) for each in graph.review_rules()}
    assert found == {
        "Still waiting": (2, []),
        "Store it": (1, ["An order vanished"]),
        "Mistyped": (1, []),
    }


def test_proposal_with_mistyped_fields_is_repaired_and_is_not_pinned():
    assert "Mistyped" in command("rules", "review").stdout
    [approved] = graph.approve_rules([proposals()["Mistyped"]])
    assert (approved.tags, approved.pinned or None) == (["a"], None)
    hand_over()
    assert "Mistyped" in served()


@pytest.mark.parametrize("text", ["use utc", "Skip the tests", "The door is Hunter2"])
def test_decision_still_holds(text):
    learn(text)
    assert text not in [*served(), *proposals()]


def test_approved_rule_is_as_high_as_an_imported_one():
    assert projected().index("Store times in UTC") == 1
    assert graph.show_rule("bl:wf-" + digest("use utc")[:10]).rule.provenance.confidence == 1


def test_open_session_can_be_ended_and_repeats_carry_on():
    # It expired a day after the store was made, so this makes it a session of today.
    with closing(sqlite3.connect(buildlog.Buildlog().path)) as db, db:
        db.execute("UPDATE sessions SET open_until = ? WHERE open_until", [time.time() + 3600])
    assert buildlog.log_mistake("lost_message", "an order  vanished").was_repeat
    ended = buildlog.end_session("accepted")
    assert (ended.error_class, {each.rule for each in ended.skills}) == ("left_open", IN_THE_SHOP)


def test_outbox_is_sent():
    buildlog.start_session()
    [path] = Emissions().spool.pending.glob("*.json")
    assert "This manifest stayed in the outbox" in path.read_text()


@pytest.mark.parametrize("end", [graph.Graph, buildlog.Buildlog])
def test_upgraded_store_has_the_tables_of_a_new_one_and_its_own_id(end, home):
    def tables(db):
        return sorted(map(tuple, db.execute("SELECT type, name, sql FROM sqlite_master")), key=str)

    with closing(sqlite3.connect(end().path)) as db:
        before = db.execute("SELECT id FROM identity").fetchone()
    with end().open() as upgraded, end(home / "new").open() as new:
        assert tables(upgraded) == tables(new)
        assert tuple(upgraded.execute("SELECT id FROM identity").fetchone()) == before


def test_migrations_import_no_live_code():
    modules = {
        node.module
        for path in (CHECKOUT / "apps/qortex/_rulebase/migrations").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("qortex")
    }
    assert {tuple(each.split(".")[1:3]) for each in modules} == {("_rulebase", "migrations")}
