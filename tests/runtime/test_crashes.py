"""Stops a real process at every file-system call in turn, and at random, then recovers."""

import errno
import itertools
import os
import random
import signal
import time

import pytest

from qortex.interop import SpoolError, fail_copy, load_document, prune, publish_copies, retry
from qortex.interop._claims import Claim
from tests.support import Emissions, Seeds, fork, join, later, note, notes, skip_syncs, until

CALLS = ("open", "write", "fsync", "link", "rename", "unlink", "mkdir", "rmdir", "symlink")


def at_call(number, action):
    """From now on, run `action` in place of the file-system call with that number."""
    counter = itertools.count()

    def guard(real):
        def call(*args, **kwargs):
            return (action if next(counter) == number else real)(*args, **kwargs)

        return call

    for name in CALLS:
        setattr(os, name, guard(getattr(os, name)))


def die(*_, **__):
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def each_step(direction, home, monkeypatch, elsewhere=None):
    for step in itertools.count():
        monkeypatch.setenv("QORTEX_ROOT", str(home / str(step)))
        direction.config = None
        if elsewhere:
            direction.move(processed=f"{elsewhere}/{step}/p", failed=f"{elsewhere}/{step}/f")
        yield step


def recover(direction, handler=lambda _: None):
    with later():
        direction.consume(handler)
    assert direction.names("claims") == []


def refuse(_):
    raise ValueError("not today")


def ids(events):
    return {event["id"] for event in events}


@pytest.fixture(params=[Seeds, pytest.param(Emissions, marks=pytest.mark.soak)])
def direction(request, monkeypatch):
    """Both directions run the same code here, so the second is left to the long run."""
    skip_syncs(monkeypatch)
    return request.param()


@pytest.fixture(params=["one file system", "two file systems"])
def elsewhere(request):
    return request.getfixturevalue("other_file_system") if "two" in request.param else None


def test_producer_killed_at_each_step_publishes_all_or_nothing(
    direction, home, monkeypatch, elsewhere
):
    def produce(step):
        at_call(step, die)
        direction.publish(7)

    published = []
    for step in each_step(direction, home, monkeypatch, elsewhere):
        status = join(fork(produce, step))
        visible = direction.numbers("pending")
        # The artifact is consumed first, which must not hide that its event is still owed.
        assert direction.drain() == visible
        recover(direction)
        assert visible in ([], [7])
        assert len(ids(direction.logged("pending"))) == len(visible)
        assert direction.names("failed") == []
        published.append(bool(visible))
        if status == 0:
            break
        assert status == -signal.SIGKILL
    assert published == sorted(published)
    assert published.count(True) > 5
    assert published.count(False) > 5


@pytest.mark.parametrize("fault", [die, fill_disk])
@pytest.mark.parametrize("outcome", ["processed", "failed"])
def test_consumer_stopped_at_each_step_leaves_one_outcome(
    direction, home, monkeypatch, elsewhere, outcome, fault
):
    handler = refuse if outcome == "failed" else lambda _: None
    other = "failed" if outcome == "processed" else "processed"

    def consume(step):
        reached = []
        at_call(step, lambda *_, **__: (reached.append(step), fault()))
        try:
            direction.consume(handler)
        except SpoolError:
            raise SystemExit(3) from None
        raise SystemExit(3 if reached else 0)

    for step in each_step(direction, home, monkeypatch, elsewhere):
        path = direction.publish(7)
        status = join(fork(consume, step))
        assert status in (0, 3, -signal.SIGKILL)
        recover(direction, handler)
        sidecars = [f"{path.stem}.error"] if outcome == "failed" else []
        assert direction.names(outcome) == sorted([path.name, *sidecars])
        assert direction.numbers(outcome) == [7]
        assert direction.names(other) == direction.numbers("pending") == direction.leftovers() == []
        assert len(ids(direction.logged(outcome))) == 1
        assert direction.logged(other) == []
        if sidecars:
            assert direction.spool.cause(path.name) == "ValueError: not today"
        if status == 0:
            break
    assert step > 15


def test_full_disk_at_each_step_of_publishing_leaves_nothing_partial(direction, home, monkeypatch):
    def produce(step):
        reached = []
        at_call(step, lambda *_, **__: (reached.append(step), fill_disk()))
        try:
            direction.publish(7)
        except SpoolError:
            raise SystemExit(3) from None
        raise SystemExit(4 if reached else 0)

    for step in each_step(direction, home, monkeypatch):
        status = join(fork(produce, step))
        if status == 3:
            assert direction.numbers("pending") == direction.leftovers() == []
            assert direction.logged("pending") == []
        else:
            assert status in (0, 4)
            assert direction.numbers("pending") == [7]
            assert len(direction.logged("pending")) == 1
        if status == 0:
            break
    assert step > 15


def test_retry_killed_at_each_step_loses_nothing(direction, home, monkeypatch, elsewhere):
    def move_back(step):
        at_call(step, die)
        list(retry(direction.spool))

    for step in each_step(direction, home, monkeypatch, elsewhere):
        direction.publish(7)
        direction.consume(refuse)
        status = join(fork(move_back, step))
        recover(direction)
        places = direction.numbers("processed") + direction.numbers("failed")
        # Across file systems, it is copied before it is removed.
        assert places == [7] or (elsewhere and places == [7, 7])
        if status == 0:
            break
    assert (direction.numbers("processed"), direction.names("failed")) == ([7], [])


@pytest.mark.parametrize("fault", [die, pytest.param(fill_disk, marks=pytest.mark.soak)])
def test_subscriber_stopped_at_each_step_gets_each_artifact_once(
    direction, home, monkeypatch, elsewhere, fault
):
    def consume(step):
        reached = []
        at_call(step, lambda *_, **__: (reached.append(step), fault()))
        try:
            direction.consume(lambda _: None, subscriber="tool")
        except SpoolError:
            raise SystemExit(3) from None
        raise SystemExit(3 if reached else 0)

    for step in each_step(direction, home, monkeypatch, elsewhere):
        direction.publish_many([1, 2])
        direction.drain(limit=1)
        status = join(fork(consume, step))
        assert status in (0, 3, -signal.SIGKILL)
        assert (direction.numbers("processed"), direction.drain()) == ([1], [2])
        subscriber = direction.subscribed("tool")
        recover(subscriber)
        assert subscriber.numbers("processed") == [1, 2]
        assert len(subscriber.logged("processed")) == 2
        assert subscriber.numbers("pending") == subscriber.numbers("failed") == []
        if status == 0:
            break
    assert step > 40


def test_prune_killed_at_each_step_gives_a_subscriber_nothing_again(direction, home, monkeypatch):
    def tidy(step):
        at_call(step, die)
        prune(direction.spool, 0)

    for step in each_step(direction, home, monkeypatch):
        direction.publish(1)
        assert direction.drain() == direction.drain(subscriber="tool") == [1]
        status = join(fork(tidy, step))
        assert direction.drain(subscriber="tool") == []
        if status == 0:
            break
    assert step > 2


@pytest.mark.parametrize("outcome", ["processed", "failed"])
def test_copy_killed_at_each_step_and_sent_again_arrives_once(
    direction, home, monkeypatch, outcome
):
    def receive():
        if outcome == "failed":
            fail_copy(direction.spool, *direction.copy(7), "not today")
        else:
            publish_copies(direction.spool, [direction.copy(7)])

    for step in each_step(direction, home, monkeypatch):
        status = join(fork(lambda step: (at_call(step, die), receive()), step))
        handler = refuse if outcome == "failed" else lambda _: None
        direction.consume(handler)
        with later(10):
            receive()
        recover(direction, handler)
        assert direction.numbers(outcome) == [7]
        assert len(direction.logged("pending")) == (outcome == "processed")
        if status == 0:
            break
    assert step > 15


def test_kill_repeats_only_the_call_that_it_cut_short(direction, home):
    def handle(delivery):
        note(home / "calls", delivery.data["n"])
        if delivery.data["n"] == 10:
            die()

    direction.publish_many(range(20))
    assert join(fork(direction.consume, handle)) == -signal.SIGKILL
    assert direction.numbers("pending") == list(range(11, 20))
    with later():
        assert direction.drain() == list(range(10, 20))
    assert notes(home / "calls") == list(range(11))
    assert direction.numbers("processed") == list(range(20))


def test_artifact_that_keeps_killing_its_consumer_ends_in_failed(direction, home):
    def handle(delivery):
        note(home / "calls", delivery.data["n"])
        if delivery.data["n"] == 1:
            die()

    poison, _ = direction.publish(1), direction.publish(2)

    def has_failed():
        join(fork(lambda: direction.consume(handle, lease=0.2)))
        return direction.numbers("failed")

    assert until(has_failed) == [1]
    assert notes(home / "calls").count(1) == 5
    assert "died or hung 5 times" in direction.spool.cause(poison.name)
    assert direction.numbers("processed") == [2]


@pytest.mark.parametrize("kills", [20, pytest.param(500, marks=pytest.mark.soak)])
@pytest.mark.parametrize("subscriber", [None, "tool"])
def test_random_kills_lose_nothing(direction, home, kills, subscriber):
    main, direction = direction, direction.subscribed(subscriber)

    def produce(first):
        for n in itertools.count(first):
            direction.publish(n)
            note(home / "acknowledged", n)
            time.sleep(0.002)

    def handle(delivery):
        note(home / "handled", delivery.data["n"])
        if delivery.data["n"] % 5 == 0:
            refuse(delivery)

    def consume(_):
        while True:
            direction.consume(handle, lease=0.25)

    def compete(_):
        while True:
            main.consume(lambda _: None, lease=0.25)

    chance = random.Random(kills)
    jobs = [produce, produce, consume, consume] + [compete] * bool(subscriber)
    pids = [fork(job, index * 10**5) for index, job in enumerate(jobs)]
    try:
        for kill in range(kills):
            time.sleep(chance.uniform(0.005, 0.05))
            victim = chance.randrange(len(jobs))
            os.kill(pids[victim], signal.SIGKILL)
            assert join(pids[victim]) == -signal.SIGKILL
            pids[victim] = fork(jobs[victim], (kill + len(jobs)) * 10**5)
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
            join(pid)
    recover(direction, handle)

    spool = direction.spool
    ended = {folder: spool.paths(getattr(spool, folder)) for folder in ("processed", "failed")}
    numbers = [load_document(path).data["n"] for paths in ended.values() for path in paths]
    assert len(numbers) == len(set(numbers)) > kills
    assert set(notes(home / "acknowledged")) <= set(numbers) <= set(notes(home / "handled"))
    assert len(ids(main.logged("pending"))) == len(numbers)
    for folder, paths in ended.items():
        events = direction.logged(folder)
        assert {event["path"] for event in events} == set(map(str, paths))
        assert len(ids(events)) == len(paths)
    assert all(spool.cause(path.name) for path in ended["failed"])
    assert direction.numbers("pending") == []


def committed(direction, error=None):
    """The claim of a consumer that died once it had decided the outcome."""
    path, spool = direction.publish(7), direction.spool
    spool.prepare(spool.claims)
    claim = Claim.take(spool, path, path.name, 30)
    claim.commit("test", {}, error)
    return claim


def test_note_of_an_earlier_attempt_is_not_logged(direction):
    claim, spool = committed(direction), direction.spool
    [note] = spool.claims.glob("*/.event")
    note.write_bytes(spool.encode(spool.event("failed", claim.name, "0" * 16, "test")))
    recover(direction)
    assert (len(direction.logged("processed")), direction.logged("failed")) == (1, [])


def test_artifact_placed_under_its_second_name_is_not_placed_again_under_its_first(direction):
    claim = committed(direction)
    (other := direction.spool.processed / claim.name).write_text("{}")
    _, _, second = claim.place("test")
    other.unlink()
    recover(direction)
    assert direction.names("processed") == [second.name]
