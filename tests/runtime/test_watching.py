import errno
import os
import shutil
import sys
import threading
import time

import pytest
from watchfiles import _rust_notify

from qortex._system import watching
from qortex._system.watching import Watcher
from qortex.interop import follow_signals
from tests.support import Seeds, until

REFUSALS = {
    "instances": _rust_notify.WatchfilesRustInternalError("Too many open files (os error 24)"),
    "watches": OSError(errno.ENOSPC, "OS file watch limit reached"),
}


def refuse(monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(_rust_notify, "RustNotify", fail)


@pytest.fixture
def no_coarse_clock(monkeypatch):
    """Without the listings that follow each change, a test sees only what the watcher noticed."""
    monkeypatch.setattr(watching, "COARSEST_CLOCK_TICK", 0)


def change(watcher):
    """The first answer of the watcher that is not "nothing"."""
    [answer] = until(lambda: [each for each in [watcher.wait()] if each != set()])
    return answer


def test_change_is_named_by_the_path_that_was_given(tmp_path, no_coarse_clock, monkeypatch):
    monkeypatch.setattr(watching, "_LONGEST_WAIT", 60)
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    with Watcher(tmp_path / "link", tmp_path / "other") as watcher:
        assert watcher.wait(0.05) == set()
        for path in (tmp_path / "link/a", tmp_path / "other/b"):
            path.mkdir()
            assert change(watcher) == {str(path)}


@pytest.mark.parametrize("error", REFUSALS.values(), ids=REFUSALS)
def test_without_inotify_it_scans_and_later_listens_again(
    tmp_path, monkeypatch, error, no_coarse_clock
):
    log = tmp_path / "log"
    log.touch()
    monkeypatch.setattr(watching, "_LONGEST_WAIT", 60)
    with monkeypatch.context() as patch:
        refuse(patch, error)
        with Watcher(tmp_path, files=[log]) as watcher:
            for act in ((tmp_path / "a").touch, lambda: log.write_text("more")):
                assert watcher.wait(0.05) == set()
                act()
                assert watcher.wait(0.05) is None
            patch.undo()
            clock = time.monotonic
            patch.setattr(time, "monotonic", lambda: clock() + 10)
            assert watcher.wait(0) == set()
            (tmp_path / "b").mkdir()
            assert change(watcher) == {str(tmp_path / "b")}


def test_change_whose_notification_is_lost_is_found(tmp_path, monkeypatch, no_coarse_clock):
    real = _rust_notify.RustNotify
    (tmp_path / "quiet").mkdir()
    monkeypatch.setattr(
        _rust_notify, "RustNotify", lambda _, *rest: real([str(tmp_path / "quiet")], *rest)
    )
    with Watcher(tmp_path / "a") as watcher:
        time.sleep(0.02)
        (tmp_path / "a/file").touch()
        assert change(watcher) is None


def test_folder_that_is_made_anew_is_still_watched(tmp_path, no_coarse_clock):
    with Watcher(tmp_path / "a") as watcher:
        shutil.rmtree(tmp_path / "a")
        assert change(watcher) is None
        (tmp_path / "a").mkdir()
        assert watcher.wait(0.05) is None


@pytest.fixture(params=["odd name", "odd folder", "no inotify"])
def trouble(request, monkeypatch, home):
    """What to do to a watched folder, once the watch has begun."""
    if request.param == "no inotify":
        refuse(monkeypatch, REFUSALS["watches"])
    elif sys.platform != "linux":
        pytest.skip("other systems allow only UTF-8 names")
    elif request.param == "odd folder":
        monkeypatch.setenv("HOME", str(home / os.fsdecode(b"caf\xe9")))
    name = os.fsdecode(b"caf\xe9.txt") if request.param == "odd name" else "plain.txt"
    return lambda folder: (folder / name).touch()


@pytest.mark.parametrize("job", ["consume", "follow"])
def test_consumer_and_follower_carry_on_through_trouble(trouble, job):
    seeds, seen, stop = Seeds(), [], threading.Event()

    def run():
        if job == "consume":
            seeds.consume(seen.append, watch=True, stop=stop)
        else:
            for event in follow_signals(stop=stop):
                seen.append(event)

    thread = threading.Thread(target=run)
    seeds.publish(0)
    thread.start()
    try:
        until(lambda: len(seen) == 1)
        trouble(seeds.spool.pending if job == "consume" else seeds.spool.log.parent)
        time.sleep(0.1)
        seeds.publish(1)
        until(lambda: len(seen) == 2)
        assert thread.is_alive()
    finally:
        stop.set()
        thread.join()
