import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from qortex import buildlog, graph, interop
from qortex._rulebase import database
from qortex.buildlog.lessons import remember
from qortex.buildlog.visits import visit
from tests.apps.rulebase.support import (
    add,
    command,
    curated,
    hand_over,
    in_stores,
    install_stores,
    learn,
    projected,
    proposals,
    served,
)


@pytest.fixture
def folder(home):
    add(curated("Before"))
    hand_over()
    served()
    command("backup", home / "backup")
    return home / "backup"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_backup_is_two_private_files(folder):
    modes = {path.name: path.stat().st_mode & 0o777 for path in folder.iterdir()}
    assert modes == {"interop-graph.db": 0o600, "interop-buildlog.db": 0o600}


def test_restored_stores_read_again_what_came_since(folder):
    learn("Learned since")
    add(curated("After"))
    hand_over()
    served()
    command("restore", folder)
    assert (projected(), [*proposals()]) == (["Before"], ["Learned since"])
    assert served() == ["After", "Learned since"]
    hand_over()
    assert served() == ["Before", "Learned since"]


def test_graph_that_keeps_current_publishes_what_was_restored(folder):
    graph.Graph().keep_current()
    command("backup", folder)
    add(curated("After"))
    assert served() == ["After"]
    command("restore", folder)
    assert served() == ["Before"]


@pytest.mark.parametrize("loss", ["deleted", "damaged", "made anew"])
def test_lost_store_is_restored_and_leaves_no_subscriber_behind(folder, loss):
    path = Path(graph.Graph().path)
    path.unlink()
    if loss == "damaged":
        path.write_text("notes " * 100)
    elif loss == "made anew":
        graph.ingest_emissions()
    command("restore", folder)
    graph.ingest_emissions()
    assert projected() == ["Before"]
    assert len(interop.EmissionSpool().subscribers()) == 1


def test_backup_of_a_missing_store_is_kept(folder):
    before = contents(folder)
    Path(graph.Graph().path).unlink()
    assert "interop-graph.db" not in command("backup", folder).stdout
    assert contents(folder)["interop-graph.db"] == before["interop-graph.db"]


@pytest.mark.parametrize("loss", ["damaged", "made anew"])
def test_good_backup_is_not_replaced_by_a_lost_store(folder, loss):
    before, path = contents(folder), Path(graph.Graph().path)
    path.write_text("notes " * 100 if loss == "damaged" else "")
    if loss == "made anew":
        graph.ingest_emissions()
    command("backup", folder, status=1)
    assert contents(folder) == before


@pytest.mark.parametrize("fault", ["text", "the other store"])
def test_bad_copy_changes_neither_store(folder, fault):
    add(curated("After"))
    (folder / "interop-buildlog.db").write_text("notes " * 100)
    if fault == "the other store":
        shutil.copy(folder / "interop-graph.db", folder / "interop-buildlog.db")
    assert "backup/interop-buildlog.db" in command("restore", folder, status=1).stderr
    assert projected() == ["After"]


def test_text_that_was_erased_since_is_not_restored(folder):
    buildlog.erase_texts(["Before"])
    command("restore", folder)
    assert (served(), projected(), in_stores('"Before"')) == ([], [], [])


@pytest.mark.parametrize("lost", [".qortex", ".buildlog", "*/*.db", ".*"])
def test_erased_text_stays_erased_whatever_is_lost(folder, home, lost):
    buildlog.erase_texts(["Before"])
    for path in [each for each in home.glob(lost) if each.parent != folder]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    command("restore", folder)
    assert (served(), projected(), in_stores('"Before"')) == ([], [], [])


def test_erased_text_stays_out_of_a_backup_that_was_copied_elsewhere(folder, home):
    folder.rename(home / "moved")
    buildlog.erase_texts(["Before"])
    for store in graph.Graph().both():
        Path(store.path).unlink()
    command("restore", home / "moved")
    assert (served(), projected()) == ([], [])


def test_erasing_lists_the_backups_and_removes_what_a_killed_restore_left(folder, home):
    (home / "rules.json").unlink()
    shutil.copy(folder / "interop-graph.db", left := home / ".qortex/.interop-graph.db.0123abcd")
    copies = buildlog.erase_texts(["Before"]).copies
    assert {*map(str, folder.glob("*.db"))} <= {*copies}
    assert not left.exists()


@pytest.mark.parametrize("loss", [None, "before the lesson", "after the lesson"])
def test_own_lessons_return_and_those_of_other_machines_do_not(folder, home, loss):
    tool = buildlog.Buildlog()
    if loss == "before the lesson":
        Path(tool.path).unlink()
    learn("Mine")
    other = buildlog.Buildlog(home / "other")
    other.learn_from_review([{"rule_learned": "Theirs"}])
    for path in other.config().emissions.pending.glob("*.json"):
        shutil.copy(path, tool.config().emissions.pending)
    if loss == "after the lesson":
        Path(tool.path).unlink()
    tool.restore(folder)
    assert served() == ["Before", "Mine"]
    assert learn("Mine").new == []


def test_recovered_lesson_still_suspends_the_one_that_it_reversed(folder):
    with visit(buildlog.Buildlog(), None) as here:
        remember(here, ["Use npm, never pnpm"])
        command("backup", folder)
        remember(here, ["Use pnpm, never npm"])
    before = served()
    command("restore", folder)
    assert served() == before == ["Before", "Use pnpm, never npm"]


def test_lesson_that_was_erased_does_not_return_from_an_emission_that_waits(folder):
    learn("The door is 7741")
    buildlog.erase_texts(["7741"])
    command("restore", folder)
    assert (served(), in_stores("door is 7741")) == (["Before"], [])


def test_lesson_that_was_forgotten_before_the_backup_does_not_return(folder):
    learn("Forgotten")
    buildlog.forget_rules(buildlog.buildlog_gauntlet_rules()[-1].persona)
    command("backup", folder)
    command("restore", folder)
    assert served() == ["Before"]


def test_store_on_a_full_disk_is_backed_up_and_is_not_called_damaged(folder):
    add(curated("After"))
    store = graph.Graph()
    # As on a full disk, SQLite cannot make the files of its log.
    Path(f"{store.path}-wal").mkdir()
    with patch("shutil.disk_usage", return_value=SimpleNamespace(free=0)):
        trouble = store.trouble()
    assert (trouble.is_damaged, trouble.cause) == (False, f"{store.path}: the disk is full")
    command("backup", folder)
    assert b"After" in contents(folder)["interop-graph.db"]


def test_backup_that_cannot_read_the_log_fails_rather_than_miss_its_writes(folder, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    with closing(sqlite3.connect(graph.Graph().path, isolation_level=None)) as holder:
        holder.execute("PRAGMA locking_mode = EXCLUSIVE")
        holder.execute("DELETE FROM rules")
        assert "locked" in command("backup", folder, status=1).stderr


def test_damaged_store_is_called_so():
    add(curated("Before"))
    assert graph.Graph().trouble() is None
    Path(graph.Graph().path).write_text("notes " * 100)
    assert graph.Graph().trouble().is_damaged


def test_backup_does_not_upgrade_and_can_be_restored_elsewhere(home):
    install_stores("0.1.0")
    graph.Graph().backup(home / "backup")
    assert b"rule_hashes" in (home / "backup/interop-graph.db").read_bytes()
    elsewhere = graph.Graph(home / "elsewhere")
    elsewhere.restore(home / "backup")
    assert len(elsewhere.list_rules()) == 3


@pytest.mark.parametrize("verb", ["backup", "restore"])
def test_nothing_to_copy_is_an_error(verb, home):
    command(verb, home, status=1)
