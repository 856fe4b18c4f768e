import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from qortex import interop
from qortex.interop import _consumer
from tests.support import Emissions, backdate, until


@contextmanager
def watching(direction, handler, **options):
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(direction.consume, handler, watch=True, stop=stop, **options)
        try:
            yield
        finally:
            stop.set()
            running.result()


def test_subscriber_gets_what_arrives_and_what_another_takes_first(direction):
    seen = []
    with watching(direction, lambda each: seen.append(each.data["n"]), subscriber="tool"):
        for n in range(5):
            direction.publish(n)
            direction.drain()
        direction.drop(n=5, age=0.8)
        until(lambda: len(seen) >= 6)
    assert sorted(seen) == list(range(6))


def test_outage_backs_off_and_keeps_the_order(direction, caplog):
    def handle(delivery):
        calls.append((time.monotonic(), delivery.data["n"]))
        if len(calls) <= 4:
            raise interop.LeavePending("the database is down")

    calls = []
    direction.publish_many([1, 2, 3])
    with watching(direction, handle):
        until(lambda: direction.numbers("processed") == [1, 2, 3])
    assert [n for _, n in calls[4:]] == [1, 2, 3]
    assert calls[4][0] - calls[0][0] >= 0.7
    assert "stays pending, to be tried again: the database is down" in caplog.text
    assert direction.names("failed") == []


def test_artifact_that_is_always_put_off_blocks_no_other(direction):
    def handle(delivery):
        if delivery.data["n"] == 1:
            raise interop.LeavePending

    direction.publish_many([1, 2, 3])
    with watching(direction, handle):
        until(lambda: direction.numbers("processed") == [2, 3])
    assert direction.numbers("pending") == [1]


def test_many_artifacts_that_are_put_off_take_turns_and_hold_up_no_other(direction, monkeypatch):
    def handle(delivery):
        calls.append(n := delivery.data["n"])
        if n < 40 and (n != 20 or 40 not in calls):
            raise interop.LeavePending

    calls = []
    monkeypatch.setattr(_consumer, "_FIRST_PAUSE", 0.001)
    monkeypatch.setattr(_consumer, "_LONGEST_PAUSE", 0.001)
    direction.publish_many(range(41))
    with watching(direction, handle):
        until(lambda: direction.numbers("processed") == [20, 40])
    rounds = calls[: calls.index(40)].count(0)
    assert rounds <= 12


def test_stop_consuming_ends_the_watch(direction):
    def handle(_):
        raise interop.StopConsuming("the output is closed")

    direction.publish(1)
    with pytest.raises(interop.StopConsuming):
        direction.consume(handle, watch=True)
    assert direction.numbers("pending") == [1]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a file is open")
def test_file_is_taken_once_its_writer_closes_it(direction):
    seen, path = [], direction.drop(n=1)
    with path.open("ab") as file, watching(direction, lambda each: seen.append(each.data["n"])):
        backdate(path)
        direction.publish(2)
        until(lambda: seen)
        file.close()
        until(lambda: len(seen) == 2)
    assert seen == [2, 1]


def test_files_that_stay_are_judged_once_and_never_opened(monkeypatch):
    emissions, seen, looked_at, judged = Emissions(), [], [], []
    for n in range(50):
        emissions.drop(f"telemetry_{n}.json"), emissions.drop(f"{n}.txt")
    lstat, is_artifact = os.lstat, _consumer.names.is_artifact
    monkeypatch.setattr(os, "lstat", lambda p, **kw: looked_at.append(str(p)) or lstat(p, **kw))
    monkeypatch.setattr(
        _consumer.names, "is_artifact", lambda n: judged.append(n) or is_artifact(n)
    )
    with watching(emissions, seen.append):
        for n in range(3):
            emissions.publish(n)
            until(lambda n=n: len(seen) > n)
        time.sleep(1.2)  # Long enough for the watcher to ask for a listing.
    assert judged.count("telemetry_7.json") == 1
    assert [path for path in looked_at if "telemetry" in path] == []


@pytest.mark.parametrize("subscriber", [None, "tool"])
def test_watching_carries_on_past_a_name_that_is_not_utf8(direction, subscriber):
    seen = []
    with watching(direction, lambda each: seen.append(each.data["n"]), subscriber=subscriber):
        direction.publish(1)
        until(lambda: seen)
        direction.drop(f"{direction.prefix}\udcff.json", n=2)
        direction.publish(3)
        until(lambda: len(seen) == 3)
    assert sorted(seen) == [1, 2, 3]
