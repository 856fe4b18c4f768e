import contextlib
import datetime
import functools
import os
import re
import resource
import signal
import stat
from pathlib import Path

import pytest
import yaml
from hypothesis import example as example_of
from hypothesis import given
from hypothesis import strategies as st

from qortex import interop
from qortex.interop import _names as names
from tests.support import (
    Emissions,
    Seeds,
    backdate,
    example,
    fork,
    join,
    later,
    note,
    notes,
    rule,
    seed,
    skip_syncs,
)


def test_four_producers_and_four_consumers_deliver_each_artifact_once(direction, home, monkeypatch):
    skip_syncs(monkeypatch)

    def produce(first):
        for n in range(first, first + 250):
            direction.publish(n)

    def consume():
        direction.consume(lambda delivery: note(home / "handled", delivery.data["n"]))

    assert [*map(join, [fork(produce, first) for first in range(0, 1000, 250)])] == [0] * 4
    assert len(direction.spool.paths(direction.spool.pending)) == 1000
    assert len({event["path"] for event in direction.logged("pending")}) == 1000

    assert [*map(join, [fork(consume) for _ in range(4)])] == [0] * 4
    assert sorted(notes(home / "handled")) == list(range(1000))
    assert len(direction.names("processed")) == 1000
    assert len(direction.logged("pending")) == len(direction.logged("processed")) == 1000
    assert direction.names("failed") == direction.leftovers() == []


def test_many_documents_are_published_in_order_each_with_its_event(direction):
    paths = direction.publish_many(range(150))
    assert [event["path"] for event in direction.logged("pending")] == [*map(str, paths)]
    assert (direction.leftovers(), direction.drain()) == ([], list(range(150)))


def test_one_invalid_document_among_many_publishes_none():
    with pytest.raises(interop.InvalidDocument, match=r"seeds\[70\]: version"):
        interop.publish_seeds([seed()] * 70 + [seed(version=0)])
    with pytest.raises(interop.InvalidDocument, match=r"emissions\[1\]"):
        interop.publish_emissions([example("learned_rules"), {}], "learned_rules", "shop")
    with pytest.raises(TypeError, match="a list"):
        interop.publish_seeds(seed())
    assert Seeds().numbers("pending") == Emissions().numbers("pending") == []


def test_publishing_one_takes_three_syncs(direction, monkeypatch):
    direction.publish()
    syncs = []
    monkeypatch.setattr(os, "fsync", syncs.append)
    direction.publish()
    assert len(syncs) == 3


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.text("-:?#<&*'0e. \n"),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.just("<<"), inner),
    max_leaves=8,
)


@given(value=JSON_VALUES)
@example_of(value={"k" * 2000: 10**400})
@example_of(value=functools.reduce(lambda inner, _: [inner], range(63), 0))
@example_of(value=functools.reduce(lambda inner, _: [inner], range(63), []))
def test_whatever_is_published_is_consumed_as_the_same_value(direction, monkeypatch, value):
    skip_syncs(monkeypatch)
    with contextlib.suppress(interop.InvalidDocument):
        direction.publish_many([value])
        assert direction.drain() == [value]
    assert direction.names("failed") == []


def test_number_too_long_to_print_is_refused(direction):
    with pytest.raises(interop.InvalidDocument):
        direction.publish_many([10**5000])


def test_two_publishes_under_a_frozen_clock_give_two_files_and_events(direction, monkeypatch):
    frozen = datetime.datetime(2026, 2, 5, tzinfo=datetime.UTC)
    monkeypatch.setattr(names, "as_utc", lambda _: frozen)
    first, second = direction.publish(1), direction.publish(2)
    assert first.name[:-22] == second.name[:-22]
    assert direction.numbers("pending") == [1, 2]
    assert len(direction.logged("pending")) == 2


def test_publisher_paused_halfway_shows_nothing_until_it_completes(direction):
    def produce():
        write = os.write

        def pause_halfway(descriptor, content):
            if b'"n"' in bytes(content) or b"\nn" in bytes(content):
                os.write = write
                done = write(descriptor, content[:20])
                os.kill(os.getpid(), signal.SIGSTOP)
                return done
            return write(descriptor, content)

        os.write = pause_halfway
        direction.publish(3)

    pid = fork(produce)
    assert os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1])
    assert direction.drain(lease=0.001) == direction.logged("pending") == []
    os.kill(pid, signal.SIGCONT)
    assert join(pid) == 0
    assert direction.drain() == [3]


@pytest.mark.parametrize(
    "label",
    ["../../up", "/etc/passwd", ".hidden", "-rf", "é" * 500, "x" * 5000, "a\0\x1b[2J\n", ".."],
)
def test_any_persona_or_project_gives_a_safe_name_inside_pending(direction, label):
    path = direction.publish(1, label)
    assert path.parent == direction.spool.pending
    assert re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{1,200}\.(yaml|json)", path.name)
    assert ".." not in path.name
    assert direction.drain() == [1]


def test_seed_name_is_the_documented_one_in_utc_with_a_unique_part():
    moment = datetime.datetime.fromisoformat("2026-02-05T15:30:00.25+01:00")
    name = interop.generate_seed_filename("error rules", moment)
    assert re.fullmatch(r"error_rules_2026-02-05T14-30-00-250000-[0-9a-f]{16}\.yaml", name)


def test_folders_and_files_are_private(direction, home):
    direction.publish()
    modes = {path.is_dir(): set() for path in home.rglob("*")}
    for path in home.rglob("*"):
        modes[path.is_dir()].add(stat.S_IMODE(path.stat().st_mode))
    assert modes == {True: {0o700}, False: {0o600}}


def test_event_describes_the_seed_and_carries_extra_data():
    data = seed(rule("a"), rule("b"), source_version="3.1")
    path = interop.write_seed_to_pending(data, "mine", "net", extra_event_data={"run": 4})
    [event] = interop.read_signals()
    assert (event.event, event.persona, event.domain) == ("projection_complete", "mine", "net")
    assert (event.path, event.rule_count, event.source_version) == (str(path), 2, "3.1")
    assert event.extra == {"run": 4}


def test_recovery_logs_no_event_for_a_seed_that_was_to_have_none(monkeypatch):
    with monkeypatch.context() as dead:
        dead.setattr("qortex.interop._publishing.unstage", lambda *_: None)
        interop.write_seed_to_pending(seed() | {"n": 1}, "p", "d", emit_signal=False)
    with later():
        assert Seeds().drain() == [1]
    assert Seeds().logged("pending") == Seeds().leftovers() == []


def test_no_event_is_logged_when_none_is_asked_for():
    path = interop.write_seed_to_pending(seed(), "p", "d", emit_signal=False)
    assert yaml.safe_load(path.read_text()) == seed()
    assert interop.read_signals() == []


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"version": 0}, "minimum"),
        ({"rules": []}, "rule-count"),
        ({"x": float("nan")}, "not-finite"),
        ({"x": {1: 2}}, "type"),
        ({"x": object()}, "type"),
        ({"x": "\ud800"}, "encoding"),
        ({"x": "y" * 2**24}, "too-large"),
        ({"x": [[0] * 1000] * 1001}, "too-many-nodes"),
    ],
)
def test_invalid_seed_is_never_published(change, code):
    with pytest.raises(interop.InvalidDocument) as refused:
        interop.write_seed_to_pending(seed() | change, "p", "d")
    assert [problem.code for problem in refused.value.problems] == [code]
    assert interop.list_pending_seeds() == interop.read_signals() == []


def test_seed_that_holds_itself_is_refused():
    data = seed()
    data["self"] = data
    with pytest.raises(interop.InvalidDocument, match="64 levels"):
        interop.write_seed_to_pending(data, "p", "d")


def test_generated_types_dates_and_paths_are_published_in_their_json_form():
    typed = interop.load_seed(interop.write_seed_to_pending(seed(), "p", "d"))
    assert interop.load_document(interop.write_seed_to_pending(typed, "p", "d")).data == seed()

    extras = {
        "at": datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC),
        "in": Path("a/b"),
        "t": (1,),
    }
    path = interop.emit_artifact(example("learned_rules") | extras, "learned_rules", "shop")
    data = interop.load_document(path).data
    assert [data[key] for key in extras] == ["2026-01-02T00:00:00Z", "a/b", [1]]


@pytest.mark.parametrize(
    ("artifact", "kind", "cause"),
    [
        ({}, "mistake_manifest", "source_id: this required field is missing"),
        (example("seed"), "../seed", "no emission is called"),
        (example("seed"), "seed", "no emission is called"),
        (None, "learned_rules", "expected a mapping"),
    ],
)
def test_emit_artifact_warns_and_returns_none(artifact, kind, cause, caplog):
    assert interop.emit_artifact(artifact, kind, "shop") is None
    assert cause in caplog.text
    assert Emissions().numbers("pending") == []


def test_write_refused_by_the_kernel_gives_a_clear_error_and_leaves_nothing():
    def produce():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        with pytest.raises(interop.SpoolError, match=r"cannot publish to .*File too large"):
            interop.write_seed_to_pending(seed(rule("x" * 2000)), "p", "d")

    assert join(fork(produce)) == 0
    assert Seeds().numbers("pending") == Seeds().leftovers() == []


def test_log_that_cannot_be_opened_stops_the_publish(direction):
    direction.spool.log.mkdir(parents=True)
    with pytest.raises(interop.SpoolError):
        direction.publish()
    assert direction.numbers("pending") == direction.leftovers() == []


def test_symlinked_staging_folder_is_not_written_through(direction, tmp_path):
    direction.spool.pending.mkdir(parents=True)
    direction.spool.staging.symlink_to(tmp_path)
    with pytest.raises(interop.SpoolError):
        direction.publish()
    assert list(tmp_path.iterdir()) == []


def test_files_that_a_dead_producer_never_published_are_cleared_away(direction):
    direction.spool.staging.mkdir(parents=True)
    for name in ("a.yaml", "a.yaml.event", "young.yaml"):
        (direction.spool.staging / name).write_text("x")
        backdate(direction.spool.staging / name, 5 if name == "young.yaml" else 100)
    assert direction.drain() == direction.drain() == []
    assert direction.leftovers() == ["young.yaml"]
