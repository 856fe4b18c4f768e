import json
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest

from qortex import interop
from qortex.cli.status import status_of
from qortex.contracts import LearnedRules, MistakeManifest, Seed
from qortex.interop import retry, write_yaml
from tests.environments import run
from tests.support import (
    CHECKOUT,
    Emissions,
    Seeds,
    backdate,
    example,
    fork,
    join,
    note,
    notes,
    refuse,
    until,
)


def test_handler_gets_the_name_the_generated_type_and_the_whole_mapping(direction):
    path, deliveries = direction.publish(5), []
    tally = direction.consume(deliveries.append, source="me")
    [delivery] = deliveries
    assert (tally.processed, tally.failed) == (1, 0)
    assert (delivery.name, delivery.data) == (path.name, direction.document(5))
    assert type(delivery.document) is {Seeds: Seed, Emissions: MistakeManifest}[type(direction)]
    [event] = direction.logged("processed")
    assert (event["source"], event["path"]) == ("me", str(direction.spool.processed / path.name))


def test_artifacts_come_oldest_first_whatever_their_label(direction):
    for n, label in enumerate("zyxwvu"):
        direction.publish(n, label)
    direction.drop(f"{direction.prefix}z_20200101T000000.json", n=-2)
    direction.drop("undated", n=-1, age=3600)
    assert direction.drain() == list(range(-2, 6))


def test_raising_handler_fails_the_artifact_with_its_cause(direction):
    path = direction.publish(1)
    assert direction.consume(refuse).failed == 1
    assert (direction.spool.failed / f"{path.stem}.error").read_text() == "ValueError: no 1\n"
    assert [event["error"] for event in direction.logged("failed")] == ["ValueError: no 1"]


def test_handler_that_misses_a_file_of_its_own_fails_the_artifact(direction, tmp_path):
    direction.publish()
    assert direction.consume(lambda _: (tmp_path / "absent").read_text()).failed == 1


def test_reader_that_cannot_run_fails_no_artifact(direction, monkeypatch):
    def lacks_a_library(*_):
        raise interop.InteropError("PyYAML was built without libyaml")

    direction.publish(1)
    monkeypatch.setattr("qortex.interop._spool.read_document", lacks_a_library)
    with pytest.raises(interop.InteropError, match="libyaml"):
        direction.drain()
    assert direction.numbers("pending") == [1]


def test_huge_or_hostile_error_is_cut_and_escaped(direction):
    def handle(_):
        raise ValueError("\x1b]0;title\x07\udcff" + "x" * 2**22)

    path = direction.publish()
    direction.consume(handle)
    cause = direction.spool.cause(path.name)
    assert cause.startswith(r"ValueError: \x1b]0;title\x07\udcffxxx")
    assert len(cause) < 2**17
    assert len(direction.logged("failed")[0]["error"]) <= 2000


def test_bad_files_never_block_the_rest(direction):
    bad = [b"\xff\xfe", b"[" * 100_000, b"{", b"[]", b" " * (2**24 + 1)]
    for index, content in enumerate(bad):
        direction.drop(str(index), content, age=100)
    direction.publish(9)
    assert direction.drain() == [9]
    assert len(direction.logged("failed")) == len(bad)


@pytest.mark.parametrize("outcome", ["processed", "failed"])
def test_same_name_again_never_overwrites(direction, outcome):
    for n in range(3):
        direction.drop("same", n=n)
        direction.consume(refuse if outcome == "failed" else lambda _: None)
    assert direction.numbers(outcome) == [0, 1, 2]
    for path in direction.spool.paths(direction.spool.failed):
        assert (
            direction.spool.cause(path.name)
            == f"ValueError: no {json.loads(path.read_text())['n']}"
        )


def test_two_extensions_with_one_stem_keep_their_own_sidecars(direction):
    direction.drop(f"{direction.prefix}x.json", n=1)
    direction.drop(f"{direction.prefix}x.yaml", n=2)
    direction.consume(refuse)
    causes = [
        direction.spool.cause(path.name) for path in direction.spool.paths(direction.spool.failed)
    ]
    assert sorted(causes) == ["ValueError: no 1", "ValueError: no 2"]


@pytest.mark.parametrize(
    "tail", ["x" * 234 + ".yml", "é" * 110 + ".YAML", "\x1b[2J\n$(id).Json", "\udcff.json"]
)
def test_long_and_odd_names_reach_an_outcome_twice(direction, tail):
    for n in range(2):
        direction.drop(direction.prefix.ljust(17, "_") + tail, n=n)
        assert direction.consume(refuse).failed == 1
    assert direction.numbers("failed") == [0, 1]
    assert status_of(direction.spool).damaged_lines == 0


def test_unsafe_and_foreign_entries_stay_and_show_in_status(direction, tmp_path):
    secret = tmp_path / "secret.json"
    secret.write_text(json.dumps(direction.document(1)))
    direction.drop("notes.txt")
    direction.drop(f".{direction.prefix}hidden.json")
    pending, prefix = direction.spool.pending, direction.prefix
    (pending / f"{prefix}link.json").symlink_to(secret)
    os.mkfifo(pending / f"{prefix}fifo.json")
    (pending / f"{prefix}folder.json").mkdir()
    direction.publish(2)
    assert direction.drain() == [2]
    ignored = [remark.name for remark in status_of(direction.spool).ignored]
    assert ignored == sorted(
        ["notes.txt", *(f"{prefix}{n}.json" for n in ("link", "fifo", "folder"))]
    )


def test_planted_claims_cannot_reach_outside(direction, tmp_path):
    outside = tmp_path / f"{direction.prefix}outside.json"
    outside.write_text(json.dumps(direction.document(1)))
    claims = direction.spool.claims
    (claims / f"working-1-0-{'b' * 16}").mkdir(parents=True)
    (claims / f"working-1-0-{'b' * 16}" / outside.name).symlink_to(outside)
    (claims / f"working-1-0-{'a' * 16}").symlink_to(tmp_path)
    direction.publish(2)
    assert direction.drain() == direction.numbers("processed") == [2]
    assert list(tmp_path.iterdir()) == [outside]


def test_failed_claim_that_lost_its_sidecar_still_reaches_failed(direction):
    path = direction.publish(1)
    (claim := direction.spool.claims / f"failed-1-0-{'a' * 16}").mkdir(parents=True)
    path.rename(claim / path.name)
    assert direction.consume(pytest.fail).failed == 1
    assert direction.spool.cause(path.name) == "the cause was lost in a crash"


def test_processed_folder_that_is_removed_meanwhile_is_made_again(direction):
    direction.publish(1)
    direction.consume(lambda _: direction.spool.processed.rmdir())
    assert direction.numbers("processed") == [1]


def test_emission_of_an_unknown_type_stays_pending():
    emissions = Emissions()
    emissions.drop("telemetry_shop_20260101T000000.json")
    assert emissions.drain() == []
    [remark] = status_of(emissions.spool).ignored
    assert remark.cause == "its type has no contract"


@pytest.mark.parametrize("tail", ["slow.json", f"x_20260101T000000-000000-{'0' * 16}.json"])
def test_file_written_in_place_is_not_taken_half_written(direction, tail):
    content = json.dumps(direction.document(4)).encode()
    path = direction.drop(direction.prefix + tail, content[:30], age=0)
    with path.open("ab", buffering=0) as file:
        writer = threading.Timer(0.2, file.write, [content[30:]])
        writer.start()
        seen = direction.drain()
        writer.join()
    assert seen + direction.drain() == [4]
    assert direction.names("failed") == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a file is open")
@pytest.mark.parametrize("subscriber", [None, "tool"])
def test_file_that_a_stalled_writer_holds_open_is_not_taken(direction, subscriber):
    path = direction.drop(f"{direction.prefix}slow.yaml", b"")
    with path.open("wb", buffering=0) as file:
        file.write(write_yaml(direction.document()) + b"z: Delete it")
        backdate(path)
        assert direction.consume(pytest.fail, subscriber=subscriber).waiting == 1
        file.write(b" only after a backup")
    backdate(path)
    seen = []
    direction.consume(lambda delivery: seen.append(delivery.data["z"]), subscriber=subscriber)
    assert seen == ["Delete it only after a backup"]


@pytest.mark.parametrize("is_refused", [False, True])
def test_file_that_changes_under_the_handler_is_delivered_again(direction, tmp_path, is_refused):
    def handle(delivery):
        seen.append(delivery.data["n"])
        if seen == [1]:
            (tmp_path / "same").write_text(json.dumps(direction.document(2)))
            if is_refused:
                refuse(delivery)

    seen = []
    os.link(direction.publish(1), tmp_path / "same")
    backdate(tmp_path / "same")
    tally = direction.consume(handle)
    assert (seen, tally) == ([1, 2], interop.Tally(processed=1))
    assert direction.numbers("processed") == [2]


def test_one_shot_waits_for_a_fresh_file_and_leaves_an_empty_one(direction):
    direction.drop("fresh", n=1, age=0)
    direction.drop("future", n=2, age=-3600)
    empty = direction.drop("empty", b"", age=30)
    direction.drop("abandoned", b"", age=61)
    tally = direction.consume(lambda _: None)
    assert (tally.processed, tally.failed, tally.waiting) == (2, 1, 1)
    assert empty.exists()


def test_eight_consumers_and_one_artifact_make_one_call(direction, home):
    direction.publish(1)
    pids = [fork(direction.consume, lambda _: note(home / "calls", 1)) for _ in range(8)]
    assert [*map(join, pids)] == [0] * 8
    assert (notes(home / "calls"), direction.names("failed")) == ([1], [])


def test_slow_handler_keeps_its_lease(direction, home):
    def handle(_):
        note(home / "calls", 1)
        until((home / "go").exists)

    direction.publish(1)
    pid = fork(lambda: direction.consume(handle, lease=0.9))
    until(lambda: notes(home / "calls"))
    for _ in range(20):
        time.sleep(0.1)
        assert direction.drain() == []
    (home / "go").touch()
    assert join(pid) == 0
    assert direction.numbers("processed") == [1]


def test_consumer_that_lost_its_lease_leaves_the_outcome_to_the_new_owner(direction):
    def freeze_then_refuse(delivery):
        os.kill(os.getpid(), signal.SIGSTOP)
        refuse(delivery)

    direction.publish(1)
    pid = fork(lambda: direction.consume(freeze_then_refuse, lease=0.1))
    os.waitpid(pid, os.WUNTRACED)
    assert until(direction.drain) == [1]
    os.kill(pid, signal.SIGCONT)
    assert join(pid) == 0
    assert (direction.numbers("processed"), direction.names("failed")) == ([1], [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_interrupt_returns_the_artifact_in_hand(direction, home, number):
    def consume():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        direction.consume(lambda _: (note(home / "calls", 1), time.sleep(60)))

    path = direction.publish(1)
    pid = fork(consume)
    until(lambda: notes(home / "calls"))
    os.kill(pid, number)
    assert join(pid) == 128 + number
    assert (path.exists(), direction.leftovers(), direction.names("failed")) == (True, [], [])


def test_handler_that_exits_fails_its_artifact_and_blocks_no_other(direction):
    path, _ = direction.publish_many([1, 2])
    with pytest.raises(SystemExit, match="3"):
        direction.consume(lambda _: sys.exit(3))
    assert direction.spool.cause(path.name) == "its handler called sys.exit(3)"
    assert direction.drain() == [2]


def test_exit_from_the_programs_own_signal_handler_fails_nothing(direction):
    def consume():
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(9))
        direction.consume(lambda _: signal.raise_signal(signal.SIGTERM))

    direction.publish(1)
    assert join(fork(consume)) == 9
    assert (direction.numbers("pending"), direction.names("failed")) == ([1], [])


@pytest.mark.parametrize("ending", [lambda _: sys.exit(0), lambda _: None, refuse])
def test_forked_child_leaves_its_parents_claims_alone(direction, home, ending):
    def handle(delivery):
        note(home / "calls", delivery.data["n"])
        if not (child := os.fork()):
            return ending(delivery)
        join(child)
        held = [
            claim.name for claim in status_of(direction.spool).claims if claim.state == "working"
        ]
        assert held == [delivery.name]
        return None

    direction.publish_many([1, 2])
    assert join(fork(direction.consume, handle)) == 0
    assert notes(home / "calls") == direction.numbers("processed") == [1, 2]
    assert len(direction.logged("processed")) == 2


def test_earlier_outcomes_do_not_wait_for_a_slow_handler(direction):
    def handle(delivery):
        if delivery.data["n"] == 2:
            until(lambda: direction.logged("processed"))
            assert direction.drain() == [3], "another consumer shares the work"

    direction.publish_many([1, 2, 3])
    assert direction.consume(handle) == interop.Tally(processed=2)


def test_limit_and_stop_leave_the_rest_pending_and_unclaimed(direction):
    direction.publish_many(range(10))
    assert direction.drain(limit=3) == [0, 1, 2]
    stop = threading.Event()
    assert direction.drain(stop=stop, on_outcome=lambda _: stop.set()) == [3]
    assert (direction.numbers("pending"), direction.leftovers()) == (list(range(4, 10)), [])


def test_outcomes_are_reported_once_they_are_in_place(direction):
    paths, reported = direction.publish_many(range(70)), []
    direction.consume(
        lambda _: None,
        on_outcome=lambda each: reported.append(each.path.exists() and each.path.name),
    )
    assert reported == [path.name for path in paths]


def test_a_drain_shares_its_syncs(direction, monkeypatch):
    direction.publish_many(range(128))
    direction.consume(pytest.fail, limit=0)
    syncs = []
    monkeypatch.setattr("qortex.interop._consumer._LONGEST_DELAY", 60)
    monkeypatch.setattr(os, "fsync", syncs.append)
    assert (len(direction.drain()), len(syncs)) == (128, 8)


@pytest.mark.parametrize("types", [[LearnedRules], ["learned_rules"], "learned_rules"])
def test_consumer_takes_only_the_types_that_it_asks_for(types):
    emissions, seen = Emissions(), []
    emissions.publish(1)
    interop.emit_artifact(example("learned_rules"), "learned_rules", "shop")
    interop.consume_emissions(lambda each: seen.append(type(each.document)), types=types)
    assert (seen, emissions.numbers("pending")) == ([LearnedRules], [1])


NARROWING = """
from qortex.contracts import LearnedRules, MistakeManifest
from qortex.interop import Document, consume_emissions, consume_emissions_async, consume_seeds

def learn(delivery: Document[LearnedRules]) -> None: ...
async def either(delivery: Document[LearnedRules | MistakeManifest]) -> None: ...

async def main() -> None:
    consume_seeds(lambda each: each.document.persona)
    consume_seeds(lambda each: each.document.edges)  # type: ignore[attr-defined]
    consume_emissions(lambda each: each.document.edges)  # type: ignore[union-attr]
    consume_emissions(lambda each: each.document.edges, types=[MistakeManifest])
    consume_emissions(lambda each: each.data, types=["learned_rules"])
    consume_emissions(learn, types=[LearnedRules])
    await consume_emissions_async(either, types=[LearnedRules, MistakeManifest])
    consume_emissions(learn)  # type: ignore[arg-type]
    consume_emissions(learn, types=[MistakeManifest])  # type: ignore[arg-type]
"""


def test_handlers_document_type_follows_from_the_types(tmp_path):
    (tmp_path / "use.py").write_text(NARROWING)
    # Strict mode reports an ignore that is not needed, so each of those lines must be an error.
    run(sys.executable, "-m", "mypy", "--strict", tmp_path / "use.py", cwd=CHECKOUT)


def test_type_of_the_other_direction_is_refused():
    with pytest.raises(interop.UnknownContract, match="choose from"):
        interop.consume_emissions(pytest.fail, types=[Seed])


def test_leave_pending_stops_and_keeps_the_artifact(direction):
    def handle(_):
        raise interop.LeavePending("the database is down")

    direction.publish(1)
    with pytest.raises(interop.LeavePending):
        direction.consume(handle)
    assert direction.numbers("pending") == [1]


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_async_handler_is_an_error_and_not_a_silent_success(direction):
    async def handle(_):
        pass

    direction.publish(1)
    with pytest.raises(TypeError, match="async"):
        direction.consume(handle)
    assert direction.numbers("pending") == [1]


def test_watching_consumer_takes_new_artifacts_until_stopped(direction):
    seen, stop = [], threading.Event()
    options = {"watch": True, "stop": stop}
    thread = threading.Thread(target=direction.consume, args=[seen.append], kwargs=options)
    thread.start()
    try:
        direction.publish(1)
        until(lambda: len(seen) == 1)
        direction.drop(n=2, age=0)
        until(lambda: len(seen) == 2)
    finally:
        stop.set()
        thread.join()
    assert direction.numbers("processed") == [1, 2]


def test_unwritable_folder_gives_a_clear_error_before_any_handler_runs(direction, monkeypatch):
    def as_a_user(root):
        # The user may not be able to read the checkout, so all of it is loaded first.
        direction.drain()
        direction.publish(1)
        monkeypatch.setattr(direction, "document", {2: direction.document(2)}.get)
        if os.getuid() == 0:
            for path in [root, *root.rglob("*")]:
                shutil.chown(path, 65534)
            os.setuid(65534)
        direction.spool.processed.chmod(0o500)
        with pytest.raises(interop.SpoolError, match=r"Not writable: .*processed"):
            direction.consume(pytest.fail)
        direction.spool.staging.chmod(0o500)
        with pytest.raises(interop.SpoolError):
            direction.publish(2)

    with tempfile.TemporaryDirectory() as root:
        monkeypatch.setenv("QORTEX_ROOT", root)
        assert join(fork(as_a_user, Path(root))) == 0
        assert (direction.numbers("pending"), direction.leftovers()) == ([1], [])


def test_retry_moves_the_named_artifact_back_without_its_sidecar(direction):
    first, second = direction.publish(1), direction.publish(2)
    direction.consume(refuse)
    assert list(retry(direction.spool, [first.name])) == [first]
    assert direction.names("failed") == sorted([second.name, f"{second.stem}.error"])
    with pytest.raises(interop.InteropError, match="holds no"):
        list(retry(direction.spool, ["absent.yaml"]))


def test_retry_replays_a_processed_artifact_only_by_name(direction):
    first, _ = direction.publish_many([1, 2])
    direction.drain()
    assert list(retry(direction.spool)) == []
    assert list(retry(direction.spool, [first.name])) == [first]
    assert direction.drain() == [1]
    assert direction.numbers("processed") == [1, 2]


def test_all_three_sidecar_forms_are_read():
    failed = Seeds().spool.failed
    failed.mkdir(parents=True)
    files = {
        "a.error": "ours\n",
        "b.json.error": "theirs",
        "c.yaml.error": '{"file": "c.yaml", "error": "structured", "timestamp": "x"}',
        **dict.fromkeys(["a.yaml", "b.json", "c.yaml", "d.yaml"], ""),
    }
    for name, text in files.items():
        (failed / name).write_text(text)
    found = {path.name: cause for path, cause in interop.list_failed_seeds()}
    assert found == {"a.yaml": "ours", "b.json": "theirs", "c.yaml": "structured", "d.yaml": None}
