"""Recovers from each disk that a power cut could leave, as tests/runtime/disk.py models them."""

import os
from contextlib import suppress

import pytest

from qortex import interop
from qortex.interop import LogReader, prune, publish_copies, retry
from qortex.interop import _claims as claims
from tests.runtime.disk import Disk
from tests.support import Emissions, Seeds, later, refuse


@pytest.fixture(params=[Seeds, pytest.param(Emissions, marks=pytest.mark.soak)])
def direction(request):
    return request.param()


@pytest.fixture
def power_cuts(direction, home, monkeypatch):
    """Runs a job, and then yields once for each disk: True if the job had returned."""

    def run(job):
        direction.consume(pytest.fail, limit=0)
        disk = Disk(home)
        with disk.recording():
            job()
        monkeypatch.setattr(os, "fsync", lambda _: None)
        with later():
            endings = []
            for has_returned in disk.power_cuts():
                endings.append(has_returned)
                yield has_returned
        assert len(endings) > 5
        assert True in endings

    # The renewer's thread would make the order of the calls differ from run to run.
    monkeypatch.setattr("qortex.interop._consumer._LONGEST_DELAY", 60)
    return run


def events(spool, folder):
    """As a reader sees them."""
    return list(LogReader(spool.log, event_types=[spool.events[folder]]).read())


def refuse_even(delivery):
    if delivery.data["n"] % 2 == 0:
        refuse(delivery)


def refuse_odd(delivery):
    if delivery.data["n"] % 2:
        refuse(delivery)


def check_one_outcome_each(direction, numbers):
    spool = direction.spool
    assert sorted(direction.numbers("processed") + direction.numbers("failed")) == numbers
    assert direction.numbers("pending") == []
    assert direction.names("claims") == []
    for folder in ("processed", "failed"):
        paths = spool.paths(getattr(spool, folder))
        assert sorted(event["path"] for event in events(spool, folder)) == sorted(map(str, paths))
    for path in spool.paths(spool.failed):
        assert spool.cause(path.name).startswith("ValueError: no")


@pytest.mark.parametrize("numbers", [[1], [1, 2]], ids=["one", "a group"])
def test_publishing_leaves_whole_artifacts_with_one_event_each(direction, power_cuts, numbers):
    for has_returned in power_cuts(lambda: direction.publish_many(numbers)):
        pending = direction.spool.paths(direction.spool.pending)
        delivered = direction.drain()
        assert len(delivered) == len(pending)
        assert delivered == numbers or not has_returned
        assert [event["path"] for event in events(direction.spool, "pending")] == [
            *map(str, pending)
        ]


def test_event_keeps_what_only_its_producer_knew(direction, power_cuts):
    def publish():
        if direction.contract == "seed":
            interop.write_seed_to_pending(direction.document(), "tester", "io", None, True, extra)
        else:
            direction.publish(label=extra["project_id"])

    extra = {"project_id": "team/shop"}
    for _ in power_cuts(publish):
        logged = [extra["project_id"] for _ in direction.drain()]
        assert [each.get("project_id") for each in events(direction.spool, "pending")] == logged


def check_consuming(direction, power_cuts):
    direction.publish_many([1, 2])
    for has_returned in power_cuts(lambda: direction.consume(refuse_even)):
        # The other way round, so that an artifact which is handled again ends somewhere else.
        direction.consume(refuse_odd)
        check_one_outcome_each(direction, [1, 2])
        assert direction.numbers("processed") == [1] or not has_returned
        about = "persona" if direction.contract == "seed" else "type"
        assert all(about in event for event in events(direction.spool, "processed"))
        assert all("error" in event for event in events(direction.spool, "failed"))


def test_consuming_leaves_one_outcome_and_one_event_each(direction, power_cuts):
    check_consuming(direction, power_cuts)


@pytest.mark.parametrize("folder", ["claims", "processed"])
def test_the_model_finds_a_sync_that_is_missing(direction, power_cuts, monkeypatch, folder):
    sync, skipped = claims.sync, getattr(direction.spool, folder)
    monkeypatch.setattr(claims, "sync", lambda path: path == skipped or sync(path))
    with pytest.raises(AssertionError):
        check_consuming(direction, power_cuts)


def test_the_model_finds_an_event_that_is_logged_twice(direction, power_cuts, monkeypatch):
    monkeypatch.setattr(claims, "events_that_mention", lambda *_: [])
    with pytest.raises(AssertionError):
        check_consuming(direction, power_cuts)


def test_leaving_an_artifact_pending_does_not_double_it(direction, power_cuts):
    def put_off(_):
        raise interop.LeavePending

    def job():
        for _ in range(2):
            with suppress(interop.LeavePending):
                direction.consume(put_off)

    direction.publish(1)
    for _ in power_cuts(job):
        assert direction.drain() == [1]
        check_one_outcome_each(direction, [1])


@pytest.mark.parametrize("handler", [refuse, lambda _: None], ids=["retry", "replay"])
def test_retrying_leaves_the_artifact_in_one_place(direction, power_cuts, handler):
    name = direction.publish(1).name

    def job():
        # Consumed in the same recording, as its clean-up may not have reached the disk either.
        direction.consume(handler)
        list(retry(direction.spool, [name]))

    for has_returned in power_cuts(job):
        delivered = direction.drain()
        assert direction.numbers("processed") + direction.numbers("failed") == [1]
        assert direction.numbers("pending") == []
        assert delivered == [1] or not has_returned


def test_subscriber_gets_each_artifact_once(direction, power_cuts):
    direction.publish(1)
    direction.drain()
    direction.publish(2)
    direction.consume(pytest.fail, subscriber="tool", limit=0)
    subscriber = direction.subscribed("tool")
    direction.publish(3)
    for _ in power_cuts(lambda: subscriber.consume(lambda _: None, limit=1)):
        subscriber.consume(refuse)
        check_one_outcome_each(subscriber, [1, 2, 3])
        assert direction.numbers("pending") == [2, 3]


def test_new_subscriber_starts_with_everything_once(direction, power_cuts):
    direction.publish(1)
    subscriber = direction.subscribed("tool")
    for _ in power_cuts(lambda: subscriber.consume(lambda _: None)):
        subscriber.consume(refuse)
        check_one_outcome_each(subscriber, [1])


def test_pruning_gives_a_subscriber_nothing_again(direction, power_cuts):
    subscriber = direction.subscribed("tool")
    direction.publish_many([1, 2])
    direction.drain()
    subscriber.drain()
    for _ in power_cuts(lambda: prune(direction.spool, 0)):
        assert subscriber.drain() == []


def test_copy_that_is_sent_again_is_published_once(direction, power_cuts):
    copies = [direction.copy(1)]
    for _ in power_cuts(lambda: publish_copies(direction.spool, copies)):
        publish_copies(direction.spool, copies)
        assert direction.drain() == [1]
        assert len(events(direction.spool, "pending")) == 1
