"""What a relay needs: artifacts as bytes, in groups, and copies that arrive once."""

import os
import signal
import threading

import pytest

from qortex import interop
from qortex.interop import SpoolError, consume_batches, fail_copy, prune, publish_copies
from qortex.interop import _limits as limits
from qortex.interop._claims import list_claim_names
from tests.support import Emissions, fork, join, later, note, notes, until


def numbers(deliveries):
    return [delivery.parse().data["n"] for delivery in deliveries]


def test_groups_respect_their_size_and_the_limit(direction):
    groups = []
    direction.publish_many(range(10))
    consume_batches(direction.spool, lambda group: groups.append(numbers(group)), size=4, limit=7)
    assert groups == [[0, 1, 2, 3], [4, 5, 6]]
    assert direction.numbers("pending") == [7, 8, 9]


def test_large_artifacts_come_in_smaller_groups(direction, monkeypatch):
    groups, paths = [], direction.publish_many(range(4))
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 2 * paths[0].stat().st_size)
    consume_batches(direction.spool, lambda group: groups.append(numbers(group)))
    assert groups == [[0, 1], [2, 3]]


def test_slow_handler_keeps_every_claim_of_its_group(direction):
    def handle(_):
        first = max(folder_name.deadline_ms for folder_name in list_claim_names(direction.spool))
        until(
            lambda: (
                min(folder_name.deadline_ms for folder_name in list_claim_names(direction.spool))
                > first
            )
        )

    direction.publish_many([1, 2, 3])
    assert consume_batches(direction.spool, handle, lease=0.3).processed == 3


def test_stop_during_a_group_lets_it_finish_and_takes_no_other(direction):
    stop = threading.Event()
    direction.publish_many(range(5))
    consume_batches(direction.spool, lambda _: stop.set(), size=2, stop=stop)
    assert (direction.numbers("processed"), direction.numbers("pending")) == ([0, 1], [2, 3, 4])


def test_parcel_can_fail_alone_and_an_error_leaves_the_group_pending(direction):
    direction.publish_many([1, 2])
    with pytest.raises(ZeroDivisionError):
        consume_batches(direction.spool, lambda _: 1 / 0)
    assert direction.numbers("pending") == [1, 2]
    consume_batches(direction.spool, lambda group: group[0].fail("not this one"))
    assert (direction.numbers("failed"), direction.numbers("processed")) == ([1], [2])


def test_artifact_that_kills_its_group_fails_alone(direction, home):
    def handle(group):
        for n in numbers(group):
            note(home / "calls", n)
        if 2 in numbers(group):
            os.kill(os.getpid(), signal.SIGKILL)

    direction.publish_many([1, 2, 3])
    for run in range(6):
        with later(run * 1000):
            join(fork(consume_batches, direction.spool, handle))
    assert (direction.numbers("failed"), direction.numbers("processed")) == ([2], [1, 3])
    assert [notes(home / "calls").count(n) for n in (1, 2, 3)] == [2, 5, 2]


def test_everything_includes_unknown_types_and_versions(direction):
    seen, copies = [], [("telemetry_1.json", 1, b"not JSON"), direction.copy(1, version=7)]
    publish_copies(direction.spool, copies)
    with later():
        consume_batches(direction.spool, seen.extend, everything=True, subscriber="relay")
    assert {(delivery.name, delivery.version, delivery.raw) for delivery in seen} == set(copies)


def test_copy_is_known_again_wherever_it_has_got_to(direction):
    def send_again(*_):
        assert publish_copies(direction.spool, [direction.copy(1)]) == [None]

    first, repeat = publish_copies(direction.spool, [direction.copy(1)] * 2)
    assert (first.read_bytes(), repeat) == (direction.copy(1)[2], None)
    send_again()
    assert direction.consume(send_again).processed == 1
    send_again()
    assert len(direction.logged("pending")) == 1


def test_same_name_with_other_content_is_kept_too_and_once(direction):
    name, version, _ = direction.copy(1)
    copies = [direction.copy(1), (name, version, direction.copy(2)[2])]
    publish_copies(direction.spool, copies)
    assert publish_copies(direction.spool, copies) == [None, None]
    assert sorted(direction.drain()) == [1, 2]


def test_failed_copy_has_its_cause_and_is_never_pending(direction):
    path = fail_copy(direction.spool, *direction.copy(1), "it is not valid")
    assert direction.spool.cause(path.name) == "it is not valid"
    assert fail_copy(direction.spool, *direction.copy(1), "it is not valid") is None
    assert direction.logged("pending") == direction.leftovers() == []


@pytest.mark.parametrize(
    "copy",
    [
        *((name, 1, b"{}") for name in ("../a.json", "/a.json", ".a.json", "a.txt", "a\0.json")),
        ("a" * 300 + ".json", 1, b"{}"),
        ("\ud800.json", 1, b"{}"),
        ("a.json", 0, b"{}"),
    ],
)
def test_copy_that_no_artifact_could_be_is_refused_with_its_group(direction, home, copy):
    with pytest.raises(interop.InvalidDocument):
        publish_copies(direction.spool, [direction.copy(1), copy])
    assert list(home.iterdir()) == []


def test_copy_that_was_pruned_is_known_from_the_log_if_it_may_be_a_repeat(direction):
    copies = [direction.copy(1)]
    publish_copies(direction.spool, copies)
    direction.drain()
    prune(direction.spool, 0)
    direction.spool.log.rename(f"{direction.spool.log}.1")
    assert publish_copies(direction.spool, copies, may_be_repeats=True) == [None]
    assert publish_copies(direction.spool, copies) != [None]


def test_copies_of_several_versions_each_get_their_path(direction):
    paths = publish_copies(direction.spool, [direction.copy(1), direction.copy(2, version=99)])
    assert [path.parent.name for path in paths] == ["pending", "v99"]


def test_any_number_of_contents_under_one_name_are_each_kept_once(direction):
    name = direction.copy()[0]
    copies = [(name, 1, direction.copy(n)[2]) for n in range(3)]
    publish_copies(direction.spool, copies)
    assert publish_copies(direction.spool, copies) == [None] * 3
    assert sorted(direction.drain()) == [0, 1, 2]


def test_copy_is_published_even_if_both_of_its_names_hold_something_else(direction):
    name, version, raw = direction.copy(1)
    _, second = publish_copies(direction.spool, [(name, version, b"{}"), (name, version, raw)])
    second.write_bytes(b"[]")
    [third] = publish_copies(direction.spool, [(name, version, raw)])
    assert (third.read_bytes(), third.name.startswith(direction.prefix)) == (raw, True)


def test_copy_with_the_longest_name_leaves_room_for_its_sidecar(direction):
    path = fail_copy(direction.spool, "a" * 250 + ".json", 1, b"{}", "it is not valid")
    assert direction.spool.cause(path.name) == "it is not valid"


@pytest.mark.parametrize("folder", ["staging", "claims"])
def test_copy_is_not_looked_for_through_a_symlink(direction, tmp_path, folder):
    copies = [direction.copy(1)]
    publish_copies(direction.spool, copies)
    direction.drain()
    getattr(direction.spool, folder).rmdir()
    getattr(direction.spool, folder).symlink_to(tmp_path)
    with pytest.raises(SpoolError, match=r"cannot publish to .*symlink"):
        publish_copies(direction.spool, copies)


def test_event_of_a_copy_describes_its_content(direction):
    publish_copies(direction.spool, [direction.copy(1)])
    direction.publish(1, label="tester")
    copied, published = direction.logged("pending")
    assert copied.keys() == published.keys()
    assert copied.get("type") == published.get("type")


def test_batches_take_the_options_of_any_consumer():
    emissions, outcomes = Emissions(), []
    emissions.publish(1)
    publish_copies(emissions.spool, [("learned_rules_x.json", 1, b"{}")])
    consume_batches(
        emissions.spool,
        lambda _: None,
        types=[emissions.contract],
        subscriber="tool",
        source="me",
        on_outcome=outcomes.append,
    )
    [event] = emissions.subscribed("tool").logged("processed")
    assert (event["source"], event["path"]) == ("me", str(outcomes[0].path))
