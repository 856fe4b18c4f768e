import asyncio
import shutil
import threading
from contextlib import aclosing

import pytest

from qortex import interop
from qortex.interop import (
    EmissionEvent,
    ProjectionEvent,
    append_signal,
    follow_emission_signals,
    follow_emission_signals_async,
    follow_signals,
    follow_signals_async,
    read_emission_signals,
)
from tests.runtime.logs import add, line, personas
from tests.support import Emissions, Seeds, fork, join, until


@pytest.fixture
def log(home):
    path = Seeds().spool.log
    path.parent.mkdir(parents=True)
    return path


@pytest.fixture
def poll(home):
    return lambda: [int(e.persona) for e in follow_signals(cursor=home / "cursor", follow=False)]


def test_half_a_line_gives_no_event_and_then_one(log, poll):
    add(log, line(1)[:20])
    assert poll() == []
    add(log, line(1)[20:])
    assert (poll(), poll()) == ([1], [])


def test_event_in_hand_at_a_break_comes_again(log, home, poll):
    add(log, 1, 2, 3)
    for event in follow_signals(cursor=home / "cursor", follow=False):
        if event.persona == "2":
            break
    assert poll() == [2, 3]


@pytest.mark.parametrize("later", [[3], [3, 4], [3, 4, 5]])
def test_cursor_notices_truncation_whatever_the_new_length(log, poll, later):
    add(log, 1, 2)
    assert poll() == [1, 2]
    log.write_bytes(b"")
    add(log, *later)
    assert poll() == later


@pytest.mark.parametrize(
    "name", ["projections.jsonl.1", "projections.jsonl-20260301", "projections.old.jsonl"]
)
@pytest.mark.parametrize("rotate", [shutil.move, shutil.copy])
def test_cursor_finishes_the_rotated_file_first(log, poll, name, rotate):
    add(log, 1)
    assert poll() == [1]
    add(log, 2)
    rotate(log, log.with_name(name))
    log.write_bytes(b"")
    assert poll() == [2]
    add(log, 3)
    assert (poll(), poll()) == ([3], [])


@pytest.mark.parametrize("seen", [[], [1]])
def test_cursor_crosses_several_rotations_while_the_follower_is_down(log, poll, seen):
    add(log, *seen)
    assert poll() == seen
    for n, number in ((2, 3), (3, 2), (4, 1)):
        add(log, n)
        log.rename(f"{log}.{number}")
    add(log, 5)
    assert poll() == [2, 3, 4, 5]


def test_log_that_is_truncated_and_refilled_in_mid_read_is_read_from_its_start(log):
    add(log, 1, 2)
    events = follow_signals(follow=False)
    first = next(events)
    log.write_bytes(b"")
    add(log, 3, 4, 5)
    assert personas([first, *events]) == [1, 2, 3, 4, 5]


def test_file_that_is_no_cursor_is_refused_and_kept(log, home, poll):
    (home / "cursor").write_text("my notes")
    with pytest.raises(interop.ConfigError, match="not a cursor file"):
        poll()
    assert (home / "cursor").read_text() == "my notes"


def test_follower_sees_every_event_of_a_writer_that_rotates(log, home):
    def write():
        for n in range(500):
            append_signal(ProjectionEvent(persona=str(n)))
            if n % 100 == 50:
                log.rename(f"{log}-2026030{n // 100}")

    def read():
        for event in follow_signals(cursor=home / "cursor", stop=stop):
            seen.append(int(event.persona))

    seen, stop = [], threading.Event()
    assert list(follow_signals(cursor=home / "cursor", follow=False)) == []
    writer = fork(write)
    reader = threading.Thread(target=read)
    reader.start()
    try:
        assert join(writer) == 0
        until(lambda: len(seen) >= 500)
    finally:
        stop.set()
        reader.join()
    assert seen == list(range(500))


def test_emission_log_is_read_and_followed_with_its_own_type(home):
    emissions = Emissions()
    path = emissions.publish(1)
    [emitted] = follow_emission_signals(cursor=home / "cursor", follow=False)
    assert (emitted.event, emitted.type, emitted.project_id, emitted.path) == (
        "emitted",
        "mistake_manifest",
        "shop",
        str(path),
    )
    emissions.drain()
    [consumed] = follow_emission_signals(cursor=home / "cursor", follow=False)
    assert (type(consumed), consumed.event) == (EmissionEvent, "consumed")
    assert read_emission_signals() == [emitted, consumed]
    assert read_emission_signals(event_types=["consumed"]) == [consumed]


def test_async_follower_gets_later_events_and_ends_when_cancelled(direction, home):
    follow = follow_signals_async if isinstance(direction, Seeds) else follow_emission_signals_async

    async def main():
        seen = asyncio.Queue()

        async def read():
            async for event in follow(cursor=home / "cursor"):
                seen.put_nowait(event.path)

        task = asyncio.create_task(read())
        for n in range(3):
            path = direction.publish(n)
            assert await asyncio.wait_for(seen.get(), 30) == str(path)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        later = direction.publish(3)
        rest = [event.path async for event in follow(cursor=home / "cursor", follow=False)]
        assert rest in ([str(later)], [str(path), str(later)])

    asyncio.run(main())
    until(lambda: not any("qortex-follow" in thread.name for thread in threading.enumerate()))


def test_event_in_hand_when_an_async_follower_is_cancelled_comes_again(log, home, poll):
    async def read():
        async with aclosing(follow_signals_async(cursor=home / "cursor")) as events:
            async for event in events:
                if event.persona == "2":
                    asyncio.current_task().cancel()
                    await asyncio.sleep(30)

    add(log, 1, 2, 3)
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(read())
    assert poll() == [2, 3]


def test_async_follower_raises_what_the_plain_one_does(home):
    async def read():
        return [event async for event in follow_signals_async(cursor=home / "cursor")]

    (home / "cursor").write_text("my notes")
    with pytest.raises(interop.ConfigError, match="not a cursor file"):
        asyncio.run(read())
