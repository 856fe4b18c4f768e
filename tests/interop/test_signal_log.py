import json
import shutil
import threading
from datetime import UTC, datetime, timedelta, timezone

import msgspec
import pytest

from qortex import interop
from qortex.contracts import Event
from qortex.interop import ProjectionEvent, append_signal, follow_signals, read_signals
from qortex.interop.log import signal_log
from qortex.interop.spool.status import status_of
from tests.support import Seeds, fork, join, until


@pytest.fixture
def log(home):
    path = Seeds().spool.log
    path.parent.mkdir(parents=True)
    return path


@pytest.fixture
def poll(home):
    return lambda: [int(e.persona) for e in follow_signals(cursor=home / "cursor", follow=False)]


def line(n, ts="2026-03-01T09:00:00Z", **fields):
    event = {"event": "seed_ingested", "persona": str(n), "ts": ts, "source": "t"} | fields
    return json.dumps(event, ensure_ascii=False).encode() + b"\n"


def add(log, *parts):
    with log.open("ab") as file:
        file.write(b"".join(part if isinstance(part, bytes) else line(part) for part in parts))


def personas(events):
    return [int(event.persona) for event in events]


def test_event_has_the_fields_of_the_generated_type():
    generated = {field.name for field in msgspec.structs.fields(Event)}
    assert set(vars(ProjectionEvent())) == generated | {"extra"}


def test_event_round_trips_with_extra_keys_at_the_top_level(log):
    event = ProjectionEvent("seed_failed", "p", extra={"error": "why", "job": 3})
    append_signal(event)
    written = json.loads(log.read_text())
    assert (written["error"], written["job"], event.ts) == ("why", 3, "")
    assert datetime.fromisoformat(written["ts"]) > datetime.now(UTC) - timedelta(minutes=5)
    event.ts = written["ts"]
    assert read_signals() == [event]
    assert read_signals()[0].error == "why"


@pytest.mark.parametrize(
    "fields", [{"event": "nope"}, {"ts": "noon"}, {"extra": {"x": "y" * 2**20}}]
)
def test_invalid_event_is_not_logged(log, fields):
    with pytest.raises(interop.InvalidDocument):
        append_signal(ProjectionEvent(**fields))
    assert not log.exists()


def test_append_after_torn_line_keeps_the_new_event(log):
    add(log, 1, line(2, error="café")[:-4])
    assert (personas(read_signals()), status_of(Seeds().spool).damaged_lines) == ([1], 0)
    append_signal(ProjectionEvent(persona="3"))
    assert (personas(read_signals()), status_of(Seeds().spool).damaged_lines) == ([1, 3], 1)


def test_line_separator_is_read_as_text_and_written_escaped(log):
    add(log, line(1, error="one\u2028two"))
    [event] = read_signals()
    append_signal(event)
    assert rb"one\u2028two" in log.read_bytes().split(b"\n")[1]


def test_damaged_lines_are_skipped_and_counted(log):
    deep = b'{"event": "x", "y": ' + b"[" * 70 + b"]" * 70 + b"}\n"
    damage = [
        b"\xff\n",
        b"[]\n",
        b'{"event": 1}\n',
        b"[" * 10**5 + b"\n",
        deep,
        line(9, x="y" * 2**21),
    ]
    add(
        log, b"\xef\xbb\xbf", 1, b"\n  \r\n", *damage, line(2).replace(b"\n", b"\r\n"), line(3)[:-1]
    )
    assert (
        personas(read_signals())
        == personas(read_signals(event_types=["seed_ingested"]))
        == [1, 2, 3]
    )
    assert status_of(Seeds().spool).damaged_lines == len(damage)
    assert [e["persona"] for e in signal_log.read_last_events(log, 9, signal_log.Filter())] == [
        "1",
        "2",
        "3",
    ]


def test_buildlog_lines_are_read_as_the_events_that_they_are(log):
    theirs = {
        "type": "seed_skipped",
        "file": "a b.yaml",
        "error": "name",
        "timestamp": "2026-03-01T09:00:00Z",
    }
    add(log, json.dumps(theirs).encode() + b"\n", 1)
    [event] = read_signals(event_types=["seed_skipped"])
    assert (event.path, event.ts, event.source) == ("a b.yaml", theirs["timestamp"], "buildlog")
    assert read_signals(since=datetime(2026, 4, 1, tzinfo=UTC)) == []


def test_since_is_exclusive_and_compares_instants(log):
    times = ["09:00:00Z", "10:00:00+01:00", "09:00:00.000001+00:00", "09:30:00", "08:00:00"]
    add(log, *(line(n, f"2026-03-01T{time}") for n, time in enumerate(times)), line(5, ""))
    nine = datetime(2026, 3, 1, 9, tzinfo=UTC)
    for since in (nine, nine.replace(tzinfo=None), nine.astimezone(timezone(timedelta(hours=-5)))):
        assert personas(read_signals(since=since)) == [2, 3, 5]


def test_event_logged_twice_by_recovery_is_read_once(log):
    add(log, line(1, id="a"), line(2, id="a", path="other"), line(1, id="a"), 3, 3)
    assert personas(read_signals()) == [1, 2, 3, 3]


def test_last_events_are_found_across_blocks(log):
    add(log, *(line(n, event="seed_failed" if n % 5000 == 0 else "x") for n in range(20_000)))
    last = signal_log.read_last_events(log, 3, signal_log.Filter(event_types=["seed_failed"]))
    assert [event["persona"] for event in last] == ["5000", "10000", "15000"]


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
