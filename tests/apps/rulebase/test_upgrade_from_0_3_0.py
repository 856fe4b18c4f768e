"""Opens the stores that release 0.3.0 wrote. stores/make_0_3_0.py says what is in them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from qortex import buildlog, graph, interop
from qortex._rulebase import sweeping
from tests.apps.rulebase.support import (
    command,
    in_stores,
    install_stores,
    killed_at,
    learn,
    on_disk,
    proposals,
    repository,
    served,
)
from tests.support import Emissions, backdate

WRITTEN = Path(__file__).with_name("stores") / "0.3.0"
SECRET, GONE = "--password 'Xylo9Phone'", "--password '[redacted]'"
ENDS = [graph.Graph, buildlog.Buildlog]
FROM_THE_TEAM = {
    *("Acknowledge last", "Never force a push", "The local database takes --password 'postgres'")
}
IN_THE_SHOP = FROM_THE_TEAM | {
    *("Keep prices in cents", "From a file", "Run make", "Store times in UTC", "Use pnpm"),
    *("Still waiting", f"Deploy with {GONE}", f"Migrate with {GONE}"),
}


@pytest.fixture(autouse=True)
def shop(monkeypatch):
    install_stores("0.3.0")
    folder = repository("shop", "git@example.org:acme/shop.git")
    (folder / "AGENTS.md").write_text("- Run make\n")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def spools():
    """An emission and a projection that hold the secret."""
    for path in (WRITTEN / "spools").iterdir():
        spool = interop.EmissionSpool() if "learned" in path.name else interop.SeedSpool()
        spool.create()
        backdate(Path(shutil.copy(path, spool.processed)))


@pytest.mark.parametrize("end", ENDS)
def test_each_row_is_kept_and_only_those_with_the_secret_change(end):
    with closing(sqlite3.connect(end().path)) as db:
        query = """SELECT t.name, group_concat(c.name) FROM sqlite_master t, pragma_table_info(t.name) c
            WHERE t.type = 'table' AND t.name NOT LIKE 'rule_words%'
                AND c.name NOT IN ('is_indexed', 'git_state')
            GROUP BY 1"""
        tables = {table: f"SELECT {names} FROM {table}" for table, names in db.execute(query)}
        before = {table: {*db.execute(query)} for table, query in tables.items()}
    with end().open() as db:
        after = {table: {*map(tuple, db.execute(query))} for table, query in tables.items()}
    assert [table for table in tables if len(after[table]) < len(before[table])] == []
    changed = {
        table for table in tables for row in before[table] - after[table] if "Xylo" not in str(row)
    }
    # Two know a text only by its hash, and the upgrade has the spools pruned at once.
    assert changed <= {"settings", "sightings", "withdrawn"}


@pytest.mark.parametrize("is_projected", [False, True])
def test_all_that_was_served_is_served_once(is_projected):
    if is_projected:
        graph.Graph().sync()
    assert sorted(served()) == sorted(IN_THE_SHOP)


def test_other_project_keeps_its_choice():
    blog = repository("blog", "https://example.org/acme/blog.git")
    assert {*served(folder=blog)} == FROM_THE_TEAM


def test_pins_and_guards_hold():
    rules = buildlog.buildlog_gauntlet_rules()
    assert [each.rule for each in rules if each.pinned] == ["Acknowledge last"]
    assert {each.rule: each.guard["commands"] for each in rules if each.guard} == {
        "Never force a push": ["git push *--force*"],
        f"Deploy with {GONE}": ["TOKEN=abcd*"],
    }


def test_both_ends_keep_their_evidence():
    here = {each.rule: (each.supports, each.challenges) for each in buildlog.rule_standings()}
    there = {each.rule.rule: (each.supports, each.challenges) for each in graph.list_rules()}
    assert here["Acknowledge last"] == there["Acknowledge last"] == (4, 1)


@pytest.mark.parametrize(
    "text", ["use utc", "Skip the tests", "The door is Hunter2", f"Never mind {SECRET}"]
)
def test_decision_still_holds(text):
    learn(text)
    assert [each for each in [*served(), *proposals()] if each[:10] == text[:10]] == []


def test_redacted_lesson_is_known_when_it_is_learned_again():
    assert learn(f"Migrate with {SECRET}").new == []
    graph.ingest_emissions()
    counts = [each.count for each in graph.review_rules() if "Migrate" in each.rule.rule]
    assert sum(counts) == 3


def test_secret_is_in_no_byte_of_the_stores_and_is_not_sent():
    assert in_stores("Xylo")
    graph.list_rules(), buildlog.start_session()
    [path] = Emissions().spool.pending.glob("*.json")
    assert f"This stayed in the outbox with {GONE}" in path.read_text()
    assert on_disk("Xylo") == []


def test_upgrade_that_is_killed_while_it_redacts_is_made_again():
    with killed_at(sweeping, "_move_keys"):
        served()
    assert {*served()} == IN_THE_SHOP


def test_secret_is_not_rendered(shop):
    command("buildlog", "render", "--to", "agents")
    assert f"Deploy with {GONE}" in (shop / "AGENTS.md").read_text()


def test_new_stores_take_no_secret_from_an_old_spool(spools):
    for end in ENDS:
        Path(end().path).unlink()
    assert (f"Deploy with {GONE}" in served(), [*proposals()]) == (True, [f"Deploy with {GONE}"])
    assert in_stores("Xylo") == []


def test_first_chores_take_the_secret_out_of_the_spools(spools):
    served()
    graph.Graph().sync()
    assert on_disk("Xylo") == []


def test_old_backup_is_redacted_when_it_is_restored(tmp_path):
    graph.Graph().restore(shutil.copytree(WRITTEN, tmp_path / "backup"))
    assert ({*served()}, in_stores("Xylo")) == (IN_THE_SHOP, [])
