import json
import os
import shlex
import signal
import subprocess
import sys
import types
from pathlib import Path

import pytest

from qortex.cli import descendants
from tests.apps.cli.processes import start
from tests.support import Seeds, qortex, until


@pytest.fixture(autouse=True)
def in_tmp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python(code):
    return shlex.join([sys.executable, "-c", code])


def test_exec_outcome_follows_the_exit_status_and_retry_undoes_a_failure(direction):
    _, refused = direction.publish(0), direction.publish(3)
    code = "import json, sys; n = json.load(sys.stdin)['n']; print('no', n, file=sys.stderr); sys.exit(n)"
    assert "no 0\n" in qortex(direction.group, "consume", "--exec", python(code), status=1).stderr
    assert (direction.numbers("processed"), direction.numbers("failed")) == ([0], [3])
    assert direction.spool.cause(refused.name).endswith("exited with 3: no 3")
    assert "exited with 3: no 3" in qortex(direction.group, "status").stdout
    assert qortex(direction.group, "retry").stdout.split() == [str(refused)]
    assert direction.names("failed") == []


def test_exec_never_passes_a_name_through_a_shell(tmp_path):
    name = "$(touch owned);`touch owned`.json"
    Seeds().drop(name)
    done = qortex("interop", "consume", "--exec", "printenv QORTEX_ARTIFACT QORTEX_CONTRACT")
    assert (done.stdout, (tmp_path / "owned").exists()) == (f"{name}\nseed\n", False)


def test_command_that_cannot_start_leaves_artifacts_pending(direction):
    direction.publish(1)
    assert (
        "cannot run no-such"
        in qortex(direction.group, "consume", "--exec", "no-such", status=1).stderr
    )
    assert (direction.numbers("pending"), direction.leftovers()) == ([1], [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_during_exec_returns_the_artifact(number):
    Seeds().publish(1)
    with start(
        "interop", "consume", "--exec", python("print(flush=True); import time; time.sleep(60)")
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (128 + number, "")
    assert (Seeds().numbers("pending"), Seeds().leftovers()) == ([1], [])


def sh(script):
    return shlex.join(["sh", "-c", script])


def is_running(pid):
    try:
        os.kill(int(pid), 0)
        # A container may have no process that clears orphans away once they have ended.
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return False


FAMILY = python("""
import os, subprocess, time
kinds = [{}, {"process_group": 0}, {"start_new_session": True}] if os.path.isdir("/proc") else [{}]
print(os.getpid(), *(subprocess.Popen(["sleep", "60"], **kind).pid for kind in kinds), flush=True)
time.sleep(60)""")


@pytest.mark.parametrize("status", [75, 126, 127])
def test_exit_that_means_later_leaves_every_artifact_pending(status):
    seeds = Seeds()
    seeds.publish(1), seeds.publish(2)
    done = qortex("interop", "consume", "--exec", sh(f"echo not now >&2; exit {status}"), status=1)
    assert f"sh exited with {status}: not now" in done.stderr
    assert (seeds.numbers("pending"), seeds.names("failed")) == ([1, 2], [])


def test_watch_tries_again_after_exit_75():
    Seeds().publish(1)
    with start(
        "interop", "consume", "--watch", "-n", "1", "--exec", sh("mkdir tried 2>&- && exit 75; cat")
    ) as process:
        output, messages = process.communicate(timeout=60)
    assert (process.returncode, json.loads(output)["n"], Seeds().numbers("processed")) == (
        0,
        1,
        [1],
    )
    assert "sh exited with 75" in messages


def test_timeout_fails_the_artifact_ends_its_programs_and_goes_on():
    seeds = Seeds()
    slow, _ = seeds.publish(1), seeds.publish(2)
    script = sh("mkdir tried 2>&- || exit 0; echo stuck >&2; sleep 60 & echo $$ $!; wait")
    done = qortex("interop", "consume", "--timeout", "1.5", "--exec", script, status=1)
    assert (seeds.spool.cause(slow.name), seeds.numbers("processed")) == (
        "sh timed out after 1.5 s: stuck",
        [2],
    )
    assert [*map(is_running, done.stdout.split())] == [False, False]


@pytest.mark.parametrize(
    "options", ["--timeout 5", "--exec true --timeout 0", "--exec true --timeout nan"]
)
def test_timeout_that_makes_no_sense_is_wrong_usage(options):
    assert "--timeout" in qortex("interop", "consume", *options.split(), status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_stopped_consumer_leaves_no_child_or_grandchild(number):
    Seeds().publish(1)
    with start("interop", "consume", "--exec", FAMILY) as process:
        family = process.stdout.readline().split()
        assert all(map(is_running, family))
        process.send_signal(number)
        # The family would end by itself after a minute.
        process.wait(timeout=30)
    until(lambda: not any(map(is_running, family)), seconds=30 if number == signal.SIGKILL else 0)


def test_background_job_ends_with_a_stopped_consumer_and_outlives_one_that_finishes():
    job = sh("sleep 60 >/dev/null & echo $!")
    Seeds().publish(1)
    survivor = int(qortex("interop", "consume", "--exec", job).stdout)
    Seeds().publish(2)
    with start("interop", "consume", "--watch", "--exec", job) as process:
        other = int(process.stdout.readline())
        until(lambda: Seeds().numbers("processed") == [1, 2])
        process.terminate()
        process.wait()
    assert (is_running(survivor), is_running(other)) == (True, False)
    os.kill(survivor, signal.SIGKILL)


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_program_that_ignores_sigterm_is_killed_after_the_grace(platform, monkeypatch):
    monkeypatch.setattr(descendants, "sys", types.SimpleNamespace(platform=platform))
    monkeypatch.setattr(descendants, "GRACE_SECONDS", 0.2)
    script = ["sh", "-c", "trap '' TERM; sleep 60 & echo $!; exec sleep 60"]
    with subprocess.Popen(script, stdout=subprocess.PIPE, start_new_session=True) as program:
        grandchild = int(program.stdout.readline())
        descendants.end([program.pid])
    assert program.returncode == -signal.SIGKILL
    until(lambda: not is_running(grandchild))


def test_program_that_fails_because_the_output_closed_fails_no_artifact():
    Seeds().publish(1)
    reader, writer = os.pipe()
    os.close(reader)
    with start(
        "interop", "consume", "--watch", "--exec", python("print(1)"), stdout=writer
    ) as process:
        assert process.wait(60) == 1
    os.close(writer)
    assert Seeds().numbers("pending") == [1]


def test_sidecar_keeps_the_end_of_a_long_complaint():
    name = Seeds().publish(1).name
    code = "import sys; sys.exit('x' * 200_000 + ' the cause')"
    qortex("interop", "consume", "--exec", python(code), status=1)
    assert Seeds().spool.cause(name).endswith("x the cause")
