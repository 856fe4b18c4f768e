import json
import logging
import os
from datetime import UTC, datetime, timedelta, timezone

import pytest

from qortex.cli.status import status_of
from qortex.interop import LogReader, ProjectionEvent, append_signal, follow_signals, read_signals
from tests.runtime.logs import add, line, personas
from tests.support import Seeds, qortex


@pytest.fixture
def log(home):
    path = Seeds().spool.log
    path.parent.mkdir(parents=True)
    return path


def test_append_after_torn_line_keeps_the_new_event(log):
    add(log, 1, line(2, error="café")[:-4])
    assert (personas(read_signals()), status_of(Seeds().spool).damaged_lines) == ([1], 0)
    append_signal(ProjectionEvent(persona="3"))
    assert (personas(read_signals()), status_of(Seeds().spool).damaged_lines) == ([1, 3], 1)


def test_line_that_is_torn_just_before_our_write_does_not_swallow_our_event(log, monkeypatch):
    def write_after_a_killed_writer(descriptor, content):
        monkeypatch.setattr(os, "write", write)
        add(log, line(2)[:-4])
        return write(descriptor, content)

    write = os.write
    add(log, 1)
    monkeypatch.setattr(os, "write", write_after_a_killed_writer)
    append_signal(ProjectionEvent(persona="3"))
    assert personas(read_signals()) == [1, 3]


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
    assert [e["persona"] for e in LogReader(log).last(9)] == [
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
    last = LogReader(log, event_types=["seed_failed"]).last(3)
    assert [event["persona"] for event in last] == ["5000", "10000", "15000"]


DAMAGE = {
    "CR between them": line(1).replace(b"\n", b"\r") * 3,
    "UTF-16": line(1).replace(b"\n", b"\r\n").decode().encode("utf-16"),
    "half of a character": line(1).replace(b'"t"', rb'"cut \ud83d"'),
    "NUL bytes": bytes(4096) + line(1),
    "not UTF-8": line(1, error="caf\xe9").decode().encode("latin-1"),
    "cut short": line(1)[:30] + b"\n",
    "1 MiB a line": line(1, error="x" * 2**20),
    "64 levels": line(1, x=json.loads("[" * 70 + "]" * 70)),
    'text in "event"': b'{"event": null}\n',
}
READERS = {
    "all": read_signals,
    "chosen": lambda: read_signals(event_types=["seed_ingested"]),
    "last": lambda: LogReader(Seeds().spool.log).last(10),
    "follower": lambda: list(follow_signals(follow=False)),
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
@pytest.mark.parametrize("cause", DAMAGE)
def test_reader_says_how_many_lines_it_skipped_and_why(log, caplog, cause, read):
    add(log, 0, DAMAGE[cause])
    assert len(read()) == 1
    [(logger, level, message)] = caplog.record_tuples
    assert (logger, level) == ("qortex.interop", logging.WARNING)
    assert message.startswith(f"{log}: skipped 1 damaged line: ")
    assert cause in message


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_blank_lines_and_a_line_still_being_written_are_not_reported(log, caplog, read):
    add(log, b"\xef\xbb\xbf\r\n", 0, b" \n", line(1)[:30])
    assert (len(read()), caplog.messages) == (1, [])


@pytest.mark.parametrize("options", [[], ["--cursor", "c"]])
def test_signals_command_reports_damage_on_stderr(log, options, tmp_path):
    add(log, b"oops\n", 1, bytes(9) + line(2), b"{\n")
    done = qortex("interop", "signals", "--json", *options, cwd=tmp_path)
    assert json.loads(done.stdout)["persona"] == "1"
    assert f"{log}: skipped 3 damaged lines: cut short, or not JSON (2); holds NUL" in done.stderr
