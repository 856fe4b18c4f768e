"""A later major version of the seed contract, beside consumers that do and do not ask for it."""

import json

import pytest

from qortex import interop
from qortex.cli.status import status_of
from qortex.interop import backlog, get_contract, prune, publish_copies, retry
from tests.support import Seeds, refuse

BOTH = ["seed", "seed.v70"]


@pytest.fixture
def seeds(tmp_path, monkeypatch):
    """A version that no real contract will reach, and that shares no field with the first."""
    folder = tmp_path / "typescript/schemas"
    folder.mkdir(parents=True)
    schema = {
        "$schema": get_contract("seed").schema["$schema"],
        "type": "object",
        "required": ["n"],
    }
    (folder / "seed.v70.schema.json").write_text(json.dumps(schema))
    index = json.loads((get_contract("seed").folder / "index.json").read_text())
    entry = index["seed"] | {"file": "seed.v70.schema.json", "version": 70, "counts_rules": False}
    (folder / "index.json").write_text(json.dumps({"seed.v70": entry}))
    monkeypatch.setenv("QORTEX_CONTRACTS", str(tmp_path))
    return Seeds()


def publish_later(n):
    return interop.write_seed_to_pending({"n": n}, "tester", "io", version=70)


@pytest.mark.parametrize("subscriber", [None, "tool"])
def test_later_version_waits_for_a_consumer_that_asks_for_it(seeds, subscriber):
    path = publish_later(1)
    seeds.publish(2)
    assert path.parent == seeds.spool.pending / "v70"
    assert seeds.drain(subscriber=subscriber) == [2]
    assert [each.path for each in backlog(seeds.spool, subscriber)] == [path]
    assert seeds.drain(subscriber=subscriber, types=BOTH) == [1]
    assert (seeds.subscribed(subscriber).spool.processed / "v70" / path.name).exists()


def test_order_holds_across_versions(seeds):
    seeds.publish(1), publish_later(2), seeds.publish(3)
    assert seeds.drain(types=BOTH) == [1, 2, 3]


def test_status_shows_known_and_unknown_versions(seeds):
    publish_later(1)
    publish_copies(seeds.spool, [seeds.copy(2, version=71)])
    status = status_of(seeds.spool)
    shown = [(each.version, each.pending, each.is_known) for each in status.later_versions]
    assert (shown, status.pending, status.ignored) == ([(70, 1, True), (71, 1, False)], 0, [])


def test_retry_and_prune_cover_later_versions(seeds):
    path = publish_later(1)
    seeds.consume(refuse, types=BOTH)
    assert [each.name for each in status_of(seeds.spool).recent_failures] == [f"v70/{path.name}"]
    assert list(retry(seeds.spool)) == [path]
    seeds.drain(types=BOTH), seeds.drain(subscriber="old")
    assert prune(seeds.spool, 0) == ([], {"old": 1})
    assert seeds.drain(subscriber="old", types=BOTH) == [1]
    assert len(prune(seeds.spool, 0).removed) == 1


def test_version_without_a_contract_cannot_be_published_or_asked_for():
    with pytest.raises(interop.UnknownContract):
        publish_later(1)
    with pytest.raises(interop.UnknownContract):
        Seeds().drain(types=BOTH)


def test_symlinked_version_folder_is_not_written_through(seeds, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    seeds.spool.prepare()
    (seeds.spool.pending / "v70").symlink_to(outside)
    with pytest.raises(interop.SpoolError, match="symlink"):
        publish_later(1)
    assert list(outside.iterdir()) == []
