import errno
import fcntl
import json
import os
import select
import socket
import sys
import termios
import threading
import time
import types
from contextlib import nullcontext

import pytest

from qortex.cli import pipes
from qortex.cli.consume import make_consumer
from qortex.cli.directions import SEEDS
from qortex.cli.signals import seed_signals
from qortex.interop import LeavePending
from tests.apps.cli.processes import start
from tests.support import Seeds, qortex, until


@pytest.fixture(autouse=True)
def in_tmp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_pipe_that_closes_early_leaves_the_unread_artifacts_pending(direction):
    for n in range(5):
        direction.publish(n)
    with start(direction.group, "consume") as process:
        first = json.loads(os.read(process.stdout.fileno(), 2**16))
        process.stdout.close()
        assert process.wait() == 1
    assert (direction.numbers("processed"), direction.numbers("pending")) == (
        [first["n"]],
        [1, 2, 3, 4],
    )


def test_watch_and_follow_print_what_comes_later(direction, tmp_path):
    direction.publish(0)
    follow = [
        "signals",
        "--follow",
        "--json",
        "--cursor",
        "place",
        "--event",
        direction.spool.events["pending"],
    ]
    with (
        start(direction.group, "consume", "--watch") as watcher,
        start(direction.group, *follow) as follower,
    ):
        try:
            for n in range(3):
                path = direction.publish(n) if n else None
                assert json.loads(watcher.stdout.readline())["n"] == n
                assert path is None or str(path) in follower.stdout.readline()
                assert n or follower.stdout.readline()
            until(lambda: len(direction.logged("processed")) == 3)
        finally:
            watcher.terminate()
            follower.terminate()
    last = direction.publish(9)
    assert str(last) in qortex(direction.group, *follow[:1], *follow[2:]).stdout.splitlines()[-1]


@pytest.fixture(params=["pipe", "socket"])
def channel(request):
    """The two ends of what a shell, or Node's child_process, gives a command as its stdout."""
    if request.param == "socket" and sys.platform != "linux":
        pytest.skip("only Linux tells what a socket's reader has taken")
    ends = os.pipe() if request.param == "pipe" else [end.detach() for end in socket.socketpair()]
    with open(ends[0], "rb", buffering=0) as reader, open(ends[1], "wb", buffering=0) as writer:
        yield reader, writer


def await_a_line(reader):
    assert select.select([reader], [], [], 60)[0]


def test_consume_never_runs_ahead_of_a_slow_reader(channel):
    reader, writer = channel
    seeds = Seeds()
    for n in range(20):
        seeds.publish(n)
    with start("interop", "consume", "--watch", stdout=writer) as process:
        assert json.loads(reader.readline())["n"] == 0
        await_a_line(reader)
        time.sleep(1)
        reader.close()
        assert process.wait(60) == 1
        assert "the reader closed the pipe" in process.stderr.read()
    assert (seeds.numbers("processed"), seeds.numbers("pending")) == ([0], [*range(1, 20)])


@pytest.mark.parametrize("taken", [0, 2])
def test_cursor_passes_only_the_events_that_the_reader_took(channel, taken):
    reader, writer = channel
    paths = [str(Seeds().publish(n)) for n in range(5)]
    command = ["interop", "signals", "--json", "--cursor", "c"]
    with start(*command, stdout=writer) as process:
        lines = [reader.readline() for _ in range(taken)]
        await_a_line(reader)
        time.sleep(0.7)
        reader.close()
        assert process.wait(60) == 1
    lines += qortex(*command).stdout.splitlines()
    assert [json.loads(line)["path"] for line in lines] == paths


def test_line_that_was_only_partly_read_has_not_arrived(channel):
    reader, writer = channel
    thread = threading.Thread(target=lambda: (reader.read(3), reader.close()))
    thread.start()
    with pytest.raises(LeavePending):
        pipes.LineWriter(writer.fileno()).write(b"a whole line\n")
    thread.join()


def test_line_longer_than_the_buffer_arrives_whole_without_blocking_writes(channel):
    reader, writer = channel
    line, taken = b"x" * 2**20 + b"\n", []
    os.set_blocking(writer.fileno(), False)
    thread = threading.Thread(target=lambda: taken.append(reader.readall()))
    thread.start()
    pipes.LineWriter(writer.fileno()).write(line)
    writer.close()
    thread.join()
    assert taken == [line]


@pytest.mark.skipif(sys.platform != "linux", reason="imitates macOS with Linux's own count")
@pytest.mark.parametrize("reads", [True, False])
def test_reader_is_awaited_where_only_fstat_counts_and_a_closed_pipe_is_empty(reads, monkeypatch):
    reader, writer = os.pipe()
    ioctl, fstat, acted = fcntl.ioctl, os.fstat, threading.Event()

    def fstat_of_macos(descriptor):
        count = int.from_bytes(ioctl(descriptor, termios.FIONREAD, bytes(4)), sys.byteorder)
        size = 0 if pipes.has_lost_its_reader(descriptor) else count
        return types.SimpleNamespace(st_mode=fstat(descriptor).st_mode, st_size=size)

    def act():
        acted.set()
        os.read(reader, 100) if reads else os.close(reader)

    with monkeypatch.context() as patch:
        patch.setattr(pipes, "sys", types.SimpleNamespace(platform="darwin"))
        patch.setattr(fcntl, "ioctl", lambda *_: 0)
        patch.setattr(os, "fstat", fstat_of_macos)
        threading.Timer(0.2, act).start()
        with nullcontext() if reads else pytest.raises(LeavePending):
            pipes.LineWriter(writer).write(b"line\n")
    assert acted.is_set()
    for end in [reader, writer] if reads else [writer]:
        os.close(end)


def consume_into(path, monkeypatch):
    with open(path, "a") as output, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", output)
        with make_consumer(SEEDS, None, None) as consume:
            return consume()


def test_lines_of_a_file_share_a_sync_that_comes_before_their_outcomes(tmp_path, monkeypatch):
    def sync(descriptor):
        states = {name.partition("-")[0] for name in seeds.names("claims")}
        syncs.append((os.fstat(descriptor).st_size, states))

    seeds, syncs, output = Seeds(), [], tmp_path / "seeds.jsonl"
    for n in range(10):
        seeds.publish(n)
    seeds.drop("bad", b"{}")
    monkeypatch.setattr(pipes, "sync_open", sync)
    tally = consume_into(output, monkeypatch)
    assert (tally.processed, tally.failed) == (10, 1)
    assert syncs == [(output.stat().st_size, {"working"})]
    assert [json.loads(line)["n"] for line in output.read_text().splitlines()] == [*range(10)]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can read back what it appends to")
@pytest.mark.parametrize("before", ['{"persona": "cut sh', '{"persona": "whole"}\n'])
def test_line_that_a_killed_run_left_unfinished_spoils_no_other(tmp_path, monkeypatch, before):
    (output := tmp_path / "seeds.jsonl").write_text(before)
    Seeds().publish(1)
    consume_into(output, monkeypatch)
    first, second = output.read_text().splitlines()
    assert (first, json.loads(second)["n"]) == (before.strip(), 1)


def test_signals_limit_since_and_cursor():
    names = [Seeds().publish(n).name for n in range(12)]

    def shown(*arguments):
        return [
            line.split()[2] for line in qortex("interop", "signals", *arguments).stdout.splitlines()
        ]

    assert (shown(), shown("-n", "1"), shown("--since", "2020-01-01")) == (
        names[2:],
        names[-1:],
        names,
    )
    assert shown("--since", Seeds().logged("pending")[9]["ts"]) == names[10:]
    assert [shown("--cursor", "c", "-n", "7") for _ in range(3)] == [names[:7], names[7:], []]
    assert "not a time" in qortex("interop", "signals", "--since", "noon", status=2).stderr


def test_signals_shows_the_log_of_a_subscriber():
    Seeds().publish(1)
    Seeds().drain(subscriber="audit")
    [line] = qortex("interop", "signals", "--subscriber", "audit").stdout.splitlines()
    assert "seed_ingested" in line
    assert "no subscriber" in qortex("interop", "signals", "--subscriber", "typo", status=1).stderr


def test_cursor_does_not_move_until_an_output_file_is_synced(monkeypatch):
    def refuse(_):
        raise OSError(errno.EIO, "Input/output error")

    Seeds().publish(1)
    with open("events.txt", "w") as output, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", output)
        patch.setattr(os, "fsync", refuse)
        assert seed_signals.main(["--cursor", "c"], standalone_mode=False) == 1
    assert "projection_complete" in qortex("interop", "signals", "--cursor", "c").stdout
