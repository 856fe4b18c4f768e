import re
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from qortex import buildlog, graph
from qortex._rulebase import migrations
from qortex._rulebase.database import VERSION, column, put_setting, setting
from qortex.graph import intake
from qortex.interop import LeavePending
from tests.apps.rulebase.support import edge, emit, manifest
from tests.support import CHECKOUT, Emissions, Seeds, rule


@pytest.fixture(params=[graph.Graph, buildlog.Buildlog])
def store(request):
    return request.param()


def test_store_is_private(store):
    with store.open():
        files = Path(store.path).parent.iterdir()
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}


@pytest.mark.parametrize(
    ("pragma", "value"),
    [("journal_mode", "wal"), ("user_version", VERSION), ("synchronous", 2), ("fullfsync", 1)],
)
def test_store_is_opened_with(store, pragma, value):
    with store.open() as db:
        assert column(db, f"PRAGMA {pragma}") == [value]


def test_store_of_a_later_release_is_refused(store):
    with store.open() as db:
        db.execute(f"PRAGMA user_version = {VERSION + 1}")
    with pytest.raises(graph.StoreError, match="a newer qortex-interop"), store.open():
        pass


def test_reading_needs_no_lock(store):
    with store.open() as db:
        put_setting(db, "answer", 42)
    with closing(sqlite3.connect(store.path, isolation_level=None)) as holder:
        holder.execute("PRAGMA locking_mode = EXCLUSIVE")
        holder.execute("BEGIN EXCLUSIVE")
        with store.read() as db:
            assert setting(db, "answer") == 42


def test_reading_needs_no_room_for_the_index_of_the_log(store):
    with store.open() as db:
        put_setting(db, "answer", 42)
    Path(f"{store.path}-wal").mkdir()
    with store.read() as db:
        assert setting(db, "answer") == 42


def test_reading_sees_what_only_the_log_holds(home):
    store = buildlog.Buildlog(home / "a?b#c%41")
    with store.open() as writer:
        put_setting(writer, "answer", 42)
        with store.read() as db:
            assert setting(db, "answer") == 42


def test_failed_migration_changes_nothing(store, monkeypatch):
    def upgrade(db, _version):
        db.execute("CREATE TABLE half (way)")
        db.execute("nonsense")

    monkeypatch.setitem(migrations.UPGRADES, store.PROGRAM, upgrade)
    with pytest.raises(graph.StoreError), store.open():
        pass
    with closing(sqlite3.connect(store.path)) as db:
        assert db.execute("SELECT * FROM sqlite_master").fetchall() == []


def test_file_that_is_no_store_is_named_and_kept(store):
    path = Path(store.path)
    path.parent.mkdir()
    path.write_text("notes " * 100)
    with pytest.raises(graph.StoreError, match=r"\.db: file is not a database"), store.open():
        pass
    assert path.read_text() == "notes " * 100


@pytest.mark.parametrize(
    ("direction", "ingest", "end", "table"),
    [
        (Emissions, graph.ingest_emissions, graph.Graph, "edges"),
        (Seeds, buildlog.buildlog_ingest_seeds, buildlog.Buildlog, "aliases"),
    ],
)
def test_store_that_fails_leaves_the_artifact_pending(direction, ingest, end, table):
    direction().publish(1)
    with end().open() as db:
        db.execute(f"DROP TABLE {table}")
    with pytest.raises(LeavePending, match=f"no such table: {table}"):
        ingest()
    assert (direction().numbers("pending"), direction().names("failed")) == ([1], [])


def test_artifact_that_fails_halfway_leaves_nothing_behind(monkeypatch):
    def refuse(*_):
        raise ValueError("no such rule can be kept")

    emit(manifest(edge("mistake:bad", "supports", "rule:a"), rules=[rule()]))
    emit(manifest(edge("mistake:good", "supports", "rule:a")))
    monkeypatch.setattr(intake, "propose", refuse)
    assert graph.ingest_emissions() == graph.Intake(concepts=1, edges=1, emissions=1, failed=1)
    with graph.Graph().open() as db:
        assert column(db, "SELECT source FROM edges") == ["mistake:good"]


def test_objects_with_roots_of_their_own_share_nothing(home):
    one, other = (buildlog.Buildlog(home / name) for name in ("one", "other"))
    one.learn_from_review([{"rule_learned": "Only here"}])
    assert ([each.rule for each in one.rules()], other.rules()) == (["Only here"], [])
    assert graph.Graph(home / "other").ingest_emissions().rules == 0
    assert graph.Graph(home / "one").ingest_emissions().rules == 1
    assert sorted(path.name for path in home.iterdir()) == ["one", "other"]


@pytest.mark.parametrize("package", [graph, buildlog], ids=lambda package: package.__name__)
def test_docs_name_all_that_is_public(package):
    pages = "".join((CHECKOUT / "docs" / page).read_text() for page in ("ends.md", "sessions.md"))
    end = getattr(package, package.__name__.removeprefix("qortex.").title())
    methods = [name for name in vars(end) if not name.startswith("_")]
    assert all(getattr(package, name) is not None for name in package.__all__)
    assert {*package.__all__, *methods} - {*re.findall(r"[`=](\w+)[`(]", pages)} == set()
