import shutil
from pathlib import Path

import pytest

from qortex import buildlog, graph, interop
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
