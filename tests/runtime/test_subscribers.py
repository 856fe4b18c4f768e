import json
import os
import re
import shutil
import subprocess
import time

import pytest

from qortex import interop
from qortex.cli.status import list_subscribers, status_of
from qortex.interop import _pruning, _subscriber, backlog, prune, retry
from qortex.interop._claims import Claim
from tests.support import Emissions, backdate, fork, join, later, note, notes, refuse, skip_syncs

DAY = 86_400


def tree(folder):
    return sorted(str(path) for path in folder.rglob("*") if ".subscribers" not in path.parts)


def test_each_subscriber_gets_everything_and_takes_nothing(direction, home):
    direction.publish_many([1, 2])
    direction.consume(pytest.fail, limit=0)
    before, log = tree(home), direction.spool.log.read_bytes()
    assert direction.drain(subscriber="a") == direction.drain(subscriber="b") == [1, 2]
    assert (tree(home), direction.spool.log.read_bytes()) == (before, log)
    assert direction.drain() == [1, 2]
    assert direction.drain(subscriber="a") == []


def test_new_subscriber_starts_with_all_that_is_kept_oldest_first(direction):
    def subscribe_meanwhile(_):
        assert direction.drain(subscriber="late") == [1, 2, 3, 4]

    direction.publish_many([1, 2, 3, 4])
    direction.consume(refuse, limit=1)
    direction.drain(limit=1)
    assert direction.consume(subscribe_meanwhile, limit=1).processed == 1
    direction.drain()
    assert direction.drain(subscriber="late") == []


def test_processes_that_share_a_name_compete(direction, home):
    def consume(subscriber):
        for _ in range(3):
            direction.consume(
                lambda d: note(home / str(subscriber), d.data["n"]), subscriber=subscriber
            )

    direction.publish_many(range(300))
    assert [*map(join, [fork(consume, name) for name in ("a", "a", None, "a")])] == [0] * 4
    assert sorted(notes(home / "a")) == sorted(notes(home / "None")) == list(range(300))


def test_a_name_that_comes_again_is_a_new_artifact_and_a_renamed_one_is_not(direction):
    for age, n in enumerate([1, 2, 1]):
        direction.drop("rules", n=n, age=50 - age)
        assert direction.drain(subscriber="tool") == direction.drain() == [n]
        assert direction.drain(subscriber="tool") == []
    assert direction.drain(subscriber="late") == [1, 2, 1]


def test_pending_file_that_is_written_over_comes_again(direction):
    direction.drop("rules", n=1, age=50)
    with later():
        assert direction.drain(subscriber="tool") == [1]
        direction.drop("rules", n=2)
        assert direction.drain(subscriber="tool") == [2]


def test_file_that_is_written_in_place_is_given_once_it_is_whole(direction):
    direction.drop("rules", content=b"", age=10)
    assert direction.drain(subscriber="tool") == []
    direction.drop("rules", n=1)
    assert direction.drain(subscriber="tool") == [1]


def test_same_name_in_two_folders_gives_two_artifacts(direction):
    direction.drop("rules", n=1, age=50)
    direction.drain()
    direction.drop("rules", n=2)
    assert direction.drain(subscriber="tool") == [1, 2]


def test_failures_and_retries_stay_with_the_subscriber(direction):
    path, tool = direction.publish(1), direction.subscribed("tool")
    assert tool.consume(refuse).failed == 1
    assert direction.names("failed") == direction.logged("failed") == []
    assert (tool.spool.cause(path.name), len(tool.logged("failed"))) == ("ValueError: no 1", 1)
    list(retry(tool.spool))
    assert tool.drain() == [1]
    direction.consume(refuse)
    list(retry(direction.spool))
    assert tool.drain() == []


def test_artifact_on_another_file_system_comes_once(direction, other_file_system):
    direction.move(processed=f"{other_file_system}/processed")
    direction.publish(1)
    assert direction.drain(subscriber="early") == direction.drain() == [1]
    assert (direction.drain(subscriber="early"), direction.drain(subscriber="late")) == ([], [1])


def test_type_that_a_subscriber_skips_is_there_when_it_asks():
    emissions = Emissions()
    emissions.publish(1)
    assert emissions.drain(subscriber="tool", types=["learned_rules"]) == []
    assert emissions.drain(subscriber="tool") == [1]


@pytest.mark.parametrize("name", ["", "..", "../up", "a/b", ".hidden", "-rf", "é", "a\n", "x" * 65])
def test_unsafe_name_is_refused(direction, home, name):
    with pytest.raises(interop.ConfigError, match="cannot be a subscriber's name"):
        direction.drain(subscriber=name)
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("planted", ["", "/tool", "/tool/pending/.seen", "/tool/pending/.incoming"])
def test_symlinked_subscriber_folder_is_not_written_through(direction, tmp_path, planted):
    direction.publish(1)
    link = direction.spool.pending / f".subscribers{planted}"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(tmp_path)
    with pytest.raises(interop.SpoolError, match="symlink"):
        direction.drain(subscriber="tool")
    assert list(tmp_path.iterdir()) == []


def test_looking_at_a_subscriber_does_not_make_one(direction):
    first, second = direction.publish_many([1, 2])
    direction.drain(limit=1)
    assert [each.path for each in backlog(direction.spool, "new")] == [
        direction.spool.processed / first.name,
        second,
    ]
    assert status_of(direction.spool, "new").pending == 2
    assert list_subscribers(direction.spool) == []


def test_backlog_counts_what_is_not_handled_whether_or_not_it_was_given(direction):
    direction.publish_many([1, 2])
    direction.consume(refuse, subscriber="tool", limit=1)
    direction.publish(3)
    [listed] = list_subscribers(direction.spool)
    assert (listed.name, listed.backlog, listed.failed) == ("tool", 2, 1)


def test_removed_subscriber_starts_afresh(direction):
    direction.publish(1)
    direction.drain(subscriber="tool")
    direction.spool.remove_subscriber("tool")
    assert os.listdir(direction.spool.pending / ".subscribers") == []
    assert direction.drain(subscriber="tool") == [1]
    with pytest.raises(interop.InteropError, match="the subscribers are tool"):
        direction.spool.remove_subscriber("tol")


def test_prune_removes_only_old_processed_artifacts_that_every_subscriber_has(direction):
    def publish(n, age=40 * DAY):
        return backdate(direction.publish(n), age)

    publish(1), publish(2), publish(3, age=DAY)
    direction.consume(refuse, limit=1)
    direction.drain(), direction.drain(subscriber="quick"), direction.drain(subscriber="slow")
    publish(4)
    direction.drain()
    publish(5)
    direction.drain(subscriber="quick")

    pruned = prune(direction.spool, 30 * DAY)
    assert (len(pruned.removed), pruned.kept_for) == (1, {"slow": 2, "pending/": 1})
    left = [direction.numbers(folder) for folder in ("failed", "processed", "pending")]
    assert left == [[1], [3, 4], [5]]
    assert (direction.drain(subscriber="quick"), direction.drain(subscriber="slow")) == ([], [4, 5])


def test_prune_frees_the_subscribers_links_but_not_what_it_has_yet_to_handle(direction):
    tool = direction.subscribed("tool")
    direction.publish_many([1, 2])
    direction.drain(), tool.drain(limit=1)
    assert len(prune(direction.spool, 0, dry_run=True).removed) == 2
    assert direction.numbers("processed") == [1, 2]
    prune(direction.spool, 0)
    assert direction.names("processed") == tool.names("processed") == []
    assert tool.drain() == [2]
    prune(direction.spool, 0)
    assert os.listdir(tool.spool.pending / ".seen") == []


def test_prune_spares_what_recovery_needs(direction):
    staged, claimed = direction.publish_many([1, 2])
    direction.drain()
    spool = direction.spool
    os.link(spool.processed / staged.name, spool.staging / staged.name)
    os.link(spool.processed / claimed.name, claimed)
    Claim.take(spool, claimed, claimed.name, 30)
    assert prune(spool, 0) == ([], {})


def test_artifact_that_moves_on_during_a_fill_is_followed(direction, monkeypatch):
    def link_too_late(*arguments):
        direction.drain()
        link(*arguments)

    direction.publish(1)
    link = _subscriber.link_or_copy
    monkeypatch.setattr(_subscriber, "link_or_copy", link_too_late)
    assert direction.drain(subscriber="tool") == [1]


@pytest.fixture
def long_history(direction, monkeypatch):
    """A subscriber that has caught up with a processed/ that counts as long."""
    monkeypatch.setattr(_subscriber, "_SHORT_FOLDER", 20)
    monkeypatch.setattr(_subscriber, "_LONG_FOLDER", 20)
    direction.publish_many(range(40))
    direction.drain()
    assert len(direction.drain(subscriber="tool")) == 40


def move_on_unlogged(direction, n):
    """As a producer and a consumer do that log nothing."""
    path = direction.spool.processed / f"{direction.prefix}quiet{n}.json"
    path.write_text(json.dumps(direction.document(n)))
    return backdate(path)


@pytest.mark.usefixtures("long_history")
def test_poll_does_not_read_the_history(direction, monkeypatch):
    direction.publish(100)
    direction.drain()
    listed, list_names = [], _subscriber.list_names
    monkeypatch.setattr(
        _subscriber, "list_names", lambda path: listed.append(path) or list_names(path)
    )
    assert (direction.drain(subscriber="tool"), direction.drain(subscriber="tool")) == ([100], [])
    assert direction.spool.pending in listed
    assert direction.spool.processed not in listed


@pytest.mark.usefixtures("long_history")
def test_unlogged_artifact_in_a_long_history_is_found(direction):
    move_on_unlogged(direction, 100)
    assert direction.drain(subscriber="tool") == [100]


@pytest.mark.usefixtures("long_history")
def test_unlogged_artifact_behind_a_logged_one_is_kept_and_found_in_the_end(direction):
    move_on_unlogged(direction, 100)
    direction.publish(101)
    direction.drain()
    seen = direction.drain(subscriber="tool")
    prune(direction.spool, 0)
    with later():
        assert sorted(seen + direction.drain(subscriber="tool")) == [100, 101]


@pytest.mark.usefixtures("long_history")
def test_file_that_is_not_yet_whole_comes_once_when_it_is(direction):
    path = direction.spool.processed / f"{direction.prefix}slow.json"
    path.touch()
    time.sleep(0.05)  # So that the folder's time is one that the subscriber can rely on.
    assert direction.consume(pytest.fail, subscriber="tool").waiting == 1
    path.write_text(json.dumps(direction.document(100)))
    backdate(path)
    assert direction.drain(subscriber="tool") == [100]
    assert direction.drain(subscriber="tool") == []


@pytest.mark.usefixtures("long_history")
@pytest.mark.parametrize("lost", ["log", "place"])
def test_losing_the_log_or_the_place_in_it_loses_and_repeats_nothing(direction, lost):
    direction.publish(100)
    direction.drain()
    place = direction.subscribed("tool").spool.pending / ".place"
    (direction.spool.log if lost == "log" else place).write_text("{")
    assert direction.drain(subscriber="tool") == [100]


def test_consumer_that_takes_no_claims_hides_nothing(direction):
    path = direction.drop("theirs", n=1)
    direction.spool.prepare()
    shutil.move(path, direction.spool.processed)
    assert direction.drain(subscriber="tool") == [1]


def test_artifact_whose_claim_is_renamed_during_the_search_is_not_missed(direction, monkeypatch):
    def list_and_renew(path):
        listed = listdir(path)
        if str(claim.folder_name) in str(path) and (ahead := next(seconds, 0)):
            with later(ahead):
                claim.renew()
        return listed

    path, listdir, seconds = direction.publish(1), os.listdir, iter(range(1, 4))
    direction.spool.prepare(direction.spool.claims)
    claim = Claim.take(direction.spool, path, path.name, 30)
    monkeypatch.setattr(os, "listdir", list_and_renew)
    assert direction.drain(subscriber="tool") == [1]


def copy_with_tar(source, target):
    """Its default format keeps links, and times to the second."""
    archive = subprocess.run(["tar", "-cf-", "."], cwd=source, check=True, capture_output=True)
    subprocess.run(["tar", "-xf-"], cwd=target, check=True, input=archive.stdout)


def copy_without_times(source, target):
    shutil.copytree(source, target, symlinks=True, copy_function=shutil.copy, dirs_exist_ok=True)


def copy_without_symlinks(source, target):
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".seen"), dirs_exist_ok=True)


@pytest.mark.parametrize("copy", [copy_with_tar, copy_without_times, copy_without_symlinks])
def test_copy_of_a_spool_gives_a_subscriber_nothing_again(
    direction, home, tmp_path, monkeypatch, copy
):
    direction.publish_many([1, 2, 3])
    direction.drain(limit=2)
    direction.consume(refuse, subscriber="tool", limit=1)
    direction.drain(subscriber="tool", limit=1)
    direction.publish(4)
    copy(home, tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert direction.drain(subscriber="tool") == [3, 4]
    assert len(prune(direction.spool, 0).removed) == 2
    assert direction.drain(subscriber="tool") == []


@pytest.mark.parametrize("is_replaced", [False, True], ids=["in place", "replaced"])
def test_mended_artifact_of_the_same_size_comes_again(direction, is_replaced):
    path = backdate(direction.publish(1), 50)
    assert direction.drain(subscriber="tool") == [1]
    mended = re.sub(rb'(?m)^( *"?n"?: )1$', rb"\g<1>2", path.read_bytes())
    if is_replaced:
        path.unlink()
    path.write_bytes(mended)
    assert direction.drain(subscriber="tool") == [2]


def test_unlogged_artifact_behind_a_logged_one_comes_at_once_among_thousands(
    direction, monkeypatch
):
    skip_syncs(monkeypatch)
    direction.publish_many(range(600))
    direction.drain(subscriber="tool", limit=1)
    direction.drop("by_hand", n=-1)
    direction.publish(600)
    assert direction.drain(subscriber="tool", limit=1) == [-1]


def test_prune_during_a_fill_that_lost_the_race_gives_nothing_again(direction, monkeypatch):
    def link_amid_others(*arguments):
        monkeypatch.setattr(_subscriber, "link_or_copy", link)
        assert direction.drain(subscriber="tool") == [1]
        os.makedirs(arguments[1], exist_ok=True)
        link(*arguments)
        prune(direction.spool, 0)

    direction.publish(1)
    direction.drain()
    link = _subscriber.link_or_copy
    monkeypatch.setattr(_subscriber, "link_or_copy", link_amid_others)
    assert direction.drain(subscriber="tool") == []


def test_prune_frees_a_spool_that_only_subscribers_read(direction, home):
    direction.publish_many([1, 2])
    direction.drain(subscriber="sender", limit=1)
    assert len(prune(direction.spool, 0).removed) == 1
    assert direction.drain(subscriber="sender") == [2]
    prune(direction.spool, 0)
    assert [*home.rglob(f"{direction.prefix}*")] == []


def test_prune_removes_only_what_the_caller_allows(direction):
    first, _ = direction.publish_many([1, 2])
    direction.drain(), direction.drain(subscriber="tool")
    prune(direction.spool, 0, only=lambda path: path.name == first.name)
    assert (
        direction.numbers("processed") == direction.subscribed("tool").numbers("processed") == [2]
    )


def test_prune_keeps_a_pending_artifact_for_a_subscriber_that_lacks_it(direction):
    direction.drain(subscriber="slow")
    direction.publish(1)
    direction.drain(subscriber="quick")
    assert prune(direction.spool, 0) == ([], {"slow": 1})


def test_prune_keeps_a_pending_artifact_that_nobody_has_processed(direction):
    direction.publish(1)
    assert prune(direction.spool, 0).removed == []
    direction.consume(refuse, subscriber="tool")
    assert prune(direction.spool, 0).removed == []


@pytest.mark.parametrize("takes_claims", [True, False], ids=["ours", "another program"])
def test_prune_keeps_pending_artifacts_for_consumers_until_they_are_said_to_be_gone(
    direction, takes_claims
):
    if takes_claims:
        direction.drain()
    else:
        shutil.move(direction.publish(0), direction.spool.processed)
        assert len(prune(direction.spool, 0).removed) == 1
    for n, options, kept in [(1, {}, 1), (2, {"no_consumers": True}, 0), (3, {}, 0)]:
        direction.publish(n)
        direction.drain(subscriber="tool")
        assert prune(direction.spool, 0, **options).kept_for["pending/"] == kept
        assert len(direction.numbers("pending")) == kept


def test_artifact_that_is_retried_during_a_prune_is_not_given_again(direction, monkeypatch):
    def list_and_retry(folder):
        if folder == direction.spool.processed:
            list(retry(direction.spool))
        return list_names(folder)

    direction.publish(1)
    direction.consume(refuse)
    direction.drain(subscriber="tool")
    list_names = _pruning.list_names
    monkeypatch.setattr(_pruning, "list_names", list_and_retry)
    prune(direction.spool, 0)
    assert direction.numbers("pending") == [1]
    assert direction.drain(subscriber="tool") == []


@pytest.mark.parametrize("tick_ns", [1, 10**9], ids=["fine clock", "whole seconds"])
def test_change_within_one_tick_of_the_file_systems_clock_is_found(direction, monkeypatch, tick_ns):
    now = int(time.time()) + (0.001 if tick_ns == 1 else 0.9)
    direction.spool.prepare()
    monkeypatch.setattr(time, "time", lambda: now)
    monkeypatch.setattr(_subscriber, "_changed_ns", lambda _: int(now * 1e9) // tick_ns * tick_ns)
    assert direction.drain(subscriber="tool") == []
    move_on_unlogged(direction, 1)
    assert direction.drain(subscriber="tool") == [1]


def test_link_is_durable_under_its_whole_path_before_it_is_marked(direction, monkeypatch):
    def mark(*arguments):
        [fill] = incoming.iterdir()
        assert {str(fill), str(incoming)} <= synced
        symlink(*arguments)

    direction.publish(1)
    incoming, symlink = direction.subscribed("tool").spool.pending / ".incoming", os.symlink
    synced = set()
    monkeypatch.setattr(_subscriber, "sync", lambda path: synced.add(str(path)))
    monkeypatch.setattr(os, "symlink", mark)
    assert direction.drain(subscriber="tool") == [1]
