import json
import os
import shutil
import threading

import pytest

from qortex import interop
from qortex.interop import prune
from qortex.interop._signal_log import Appender
from qortex.relay import Counts
from qortex.relay.ledger import Ledger
from qortex.relay.stream import Copy, open_stream
from tests.apps.relay.team import Machine
from tests.support import SEED_YAML, fork, join, later, qortex, until

pytestmark = pytest.mark.relay


def files(direction, folder="pending"):
    spool = direction.spool
    return {path.name: path.read_bytes() for path in spool.paths(getattr(spool, folder))}


def forget(direction):
    """Consume what is pending, and then remove every trace of it from the folders and the log."""
    direction.drain()
    shutil.rmtree(direction.spool.processed)
    direction.spool.log.unlink()


def put(server, *copies):
    with open_stream(server.as_user("graph"), "send", "seed") as stream:
        stream.put(copies)


def test_commands_copy_both_ways_byte_for_byte_and_take_nothing(graph, member):
    graph.seeds.publish(1)
    graph.seeds.drop("Größe & more.yaml", b"\xef\xbb\xbf# a comment\r\n" + SEED_YAML.encode())
    member.emissions.publish(2)
    assert qortex(*graph.arguments("send", "seeds")).stderr == "2 sent, 0 skipped, 0 failed\n"
    assert json.loads(qortex(*member.arguments("receive", "seeds", "--json")).stdout) == {
        "copied": 2,
        "skipped": 0,
        "failed": 0,
    }
    assert (member.send("emissions"), graph.receive("emissions")) == (Counts(1), Counts(1))
    assert (len(files(graph.seeds)), len(files(member.emissions))) == (2, 1)
    assert (files(member.seeds), files(graph.emissions)) == (
        files(graph.seeds),
        files(member.emissions),
    )
    assert [event["persona"] for event in member.seeds.logged("pending")] == ["tester"] * 2
    assert (graph.send("seeds"), member.receive("seeds")) == (Counts(), Counts())


@pytest.mark.parametrize("size", [2**18, 2**18 + 1, 2**20, interop.MAX_DOCUMENT_BYTES])
def test_large_artifact_arrives_whole_and_in_its_turn(graph, member, size):
    start = json.dumps(graph.seeds.document(1) | {"x": os.urandom(size // 2 - 500).hex()}).encode()
    graph.seeds.drop("large", start.ljust(size), age=9)
    graph.seeds.drop("small", n=2)
    assert (graph.send("seeds"), member.receive("seeds")) == (Counts(2), Counts(2))
    assert files(member.seeds) == files(graph.seeds)
    assert [event["path"][-10:] for event in member.seeds.logged("pending")] == [
        "large.json",
        "small.json",
    ]


def test_repeat_is_not_received_again(graph, member):
    graph.seeds.publish(1)
    graph.send("seeds"), member.receive("seeds")
    forget(member.seeds)
    assert graph.send("seeds", subscriber="afresh") == Counts(1)
    assert (member.receive("seeds"), files(member.seeds)) == (Counts(skipped=1), {})


@pytest.mark.parametrize("step", ["mark_foreign", "move_to"])
def test_receiver_that_dies_at_any_step_publishes_once(graph, member, monkeypatch, step):
    def die(*_):
        raise KeyboardInterrupt

    graph.seeds.publish(1)
    graph.send("seeds")
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, step, die)
        with pytest.raises(KeyboardInterrupt):
            member.receive("seeds")
    handled = member.seeds.drain()
    member.receive("seeds")
    assert handled + member.seeds.drain() == [1]


@pytest.mark.parametrize("has_unique_name", [False, True])
@pytest.mark.parametrize("is_rotated", [False, True])
@pytest.mark.parametrize("step", ["move_to", "append"])
def test_receiver_that_is_killed_repeats_nothing_after_a_prune(
    graph, member, step, is_rotated, has_unique_name
):
    def receive_until_killed():
        setattr(Ledger if step == "move_to" else Appender, step, lambda *_: os._exit(9))
        member.receive("seeds")

    # One artifact, because the network decides which of several share the group that is cut short.
    if has_unique_name:
        graph.seeds.publish(1)
    else:
        graph.seeds.drop("rules", n=1)
    graph.send("seeds")
    assert join(fork(receive_until_killed)) == 9
    assert member.seeds.drain() == [1]
    with later(10):
        prune(member.seeds.spool, 0)
        if is_rotated:
            member.seeds.spool.log.rename(f"{member.seeds.spool.log}.1")
        assert member.receive("seeds") == Counts(skipped=1)
    assert files(member.seeds) == {}


def test_member_that_was_away_gets_what_it_missed_in_order(server, graph, member):
    graph.seeds.publish(0)
    graph.send("seeds"), member.receive("seeds")
    for n in range(1, 200):
        graph.seeds.publish(n)
    graph.send("seeds")
    for reader in server.ask(lambda js: js.consumers_info("QORTEX_SEEDS")):  # Gone within minutes.
        server.ask(lambda js, name=reader.name: js.delete_consumer("QORTEX_SEEDS", name))
    server.restart()
    assert (member.receive("seeds"), member.seeds.drain()) == (Counts(199), [*range(200)])


def test_machines_made_from_one_image_each_get_everything(server, graph, member, tmp_path):
    member.receive("seeds")
    clone = Machine(tmp_path / "clone", server, "member")
    shutil.copytree(member.root, clone.root, dirs_exist_ok=True)
    graph.seeds.publish(1)
    graph.send("seeds")
    assert (member.receive("seeds"), clone.receive("seeds")) == (Counts(1), Counts(1))


def test_gap_left_by_trimming_the_stream_is_reported(server, graph, member, caplog):
    for n in range(3):
        graph.seeds.publish(n)
        graph.send("seeds")
        if n == 0:
            member.receive("seeds")
    server.ask(lambda js: js.purge_stream("QORTEX_SEEDS", keep=2))
    member.receive("seeds")
    assert (member.seeds.numbers("pending"), "never received" in caplog.text) == ([0, 2], True)


def test_name_that_is_used_again_arrives_each_time(graph, member):
    handled = []
    for age, n in ((9, 1), (8, 2), (7, 1)):
        graph.seeds.drop("rules", n=n, age=age)
        graph.send("seeds")
        graph.seeds.drain()
        member.receive("seeds")
        handled += member.seeds.drain()
    assert handled == [1, 2, 1]


def test_machines_that_send_and_receive_make_no_loop(server, graph, tmp_path):
    machines = [graph, Machine(tmp_path / "other", server, "graph")]
    # Both roles at once, which the documented configuration gives to nobody.
    server.restart('subscribe: ["_INBOX.graph.>"]', 'subscribe: ["_INBOX.>"]')
    for n, machine in enumerate(machines):
        machine.seeds.publish(n)
        machine.seeds.drop("same_name", n=10 + n)
    for _ in range(3):
        for machine in machines:
            machine.send("seeds"), machine.receive("seeds")
    assert [machine.seeds.numbers("pending") for machine in machines] == [[0, 1, 10, 11]] * 2
    assert server.ask(lambda js: js.stream_info("QORTEX_SEEDS", "*.*.artifact")).state.subjects == {
        "qortex.seeds.artifact": 4
    }


def test_copying_from_python_logs_nothing_when_all_is_well(graph, member, caplog):
    graph.seeds.publish(1)
    graph.send("seeds"), member.receive("seeds")
    assert caplog.messages == []


def test_machine_does_not_get_back_what_it_once_sent(server, graph):
    server.restart('subscribe: ["_INBOX.graph.>"]', 'subscribe: ["_INBOX.>"]')
    graph.seeds.publish(1)
    graph.send("seeds")
    forget(graph.seeds)
    assert graph.receive("seeds") == Counts(skipped=1)


def test_invalid_artifact_does_not_leave_the_machine(server, graph):
    graph.seeds.drop("bad", b"{}")
    done = qortex(*graph.arguments("send", "seeds"), status=1)
    assert "persona: this required field is missing" in done.stderr
    assert server.ask(lambda js: js.stream_info("QORTEX_SEEDS")).state.messages == 0


def test_invalid_arrival_goes_to_failed_and_blocks_nothing(server, graph, member):
    put(server, Copy("bad.yaml", 1, b"persona: x\n"), Copy("good.yaml", 1, SEED_YAML.encode()))
    done = qortex(*member.arguments("receive", "seeds"), status=1)
    assert done.stderr.endswith("1 received, 0 skipped, 1 failed\n")
    assert ([*files(member.seeds)], [*files(member.seeds, "failed")]) == (
        ["good.yaml"],
        ["bad.yaml"],
    )
    assert "version: this required field is missing" in member.seeds.spool.cause("bad.yaml")


def test_name_that_is_not_a_plain_file_name_stays_inside_failed(server, graph, member, tmp_path):
    names = [
        "../../up.yaml",
        str(tmp_path / "up.yaml"),
        ".claims/up.yaml",
        ".up.yaml",
        "up\0.yaml",
        "up.sh",
        "",
        "up" * 200 + ".yaml",
    ]
    put(server, *(Copy(name, 1, SEED_YAML.encode()) for name in names), Copy("up.yaml", 0, b""))
    assert member.receive("seeds") == Counts(failed=len(names) + 1)
    assert ([*tmp_path.rglob("*up.[ys]*")], files(member.seeds)) == ([], {})


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        (None, "headers of a relay"),
        ({"Qortex-Version": "one"}, "headers of a relay"),
        ({"Qortex-Parts": "77"}, "no longer on the server"),
        ({"Qortex-Parts": "-1"}, "no longer on the server"),
        ({"Qortex-Parts": "1 " * 65}, "more parts"),
        ({"Status": "404"}, "not those that were sent"),
        ({"Nats-Msg-Id": "another"}, "not those that were sent"),
    ],
)
def test_malformed_message_fails_once_with_its_cause(server, graph, member, headers, cause):
    headers = headers and {"Qortex-Name": "a.yaml", "Qortex-Version": "1"} | headers
    server.ask(lambda js: js.publish("qortex.seeds.artifact", SEED_YAML.encode(), headers=headers))
    assert (member.receive("seeds"), member.receive("seeds")) == (Counts(failed=1), Counts())
    [name] = files(member.seeds, "failed")
    assert cause in member.seeds.spool.cause(name)


@pytest.mark.parametrize("name", ["note_shop.json", "learned_rules.json"])
def test_type_without_a_contract_is_kept_out_of_pending_until_it_is_retried(graph, member, name):
    member.emissions.drop(name, b"[]")
    assert (member.send("emissions"), graph.receive("emissions")) == (Counts(1), Counts(failed=1))
    assert files(graph.emissions) == {}
    assert "no installed contract" in graph.emissions.spool.cause(name)
    qortex("--root", graph.root, "emissions", "retry")
    assert files(graph.emissions) == {name: b"[]"}


def test_version_without_a_contract_waits_in_its_own_folder(graph, member):
    folder = graph.seeds.spool.for_version(2).pending
    folder.mkdir()
    shutil.move(graph.seeds.drop("later.yaml", b"format: new\n"), folder)
    assert (graph.send("seeds"), member.receive("seeds")) == (Counts(1), Counts(1))
    assert files(member.seeds) == {}
    assert (member.seeds.spool.pending / "v2/later.yaml").read_bytes() == b"format: new\n"


def test_watching_from_python_ends_at_stop_and_admits_one_receiver(graph, member):
    stop, results = threading.Event(), []
    threads = [
        threading.Thread(target=lambda job=job: results.append(job("seeds", watch=True, stop=stop)))
        for job in (graph.send, member.receive)
    ]
    for thread in threads:
        thread.start()
    try:
        graph.seeds.publish(1)
        until(lambda: files(member.seeds))
        with pytest.raises(interop.InteropError, match="another relay is receiving"):
            member.receive("seeds")
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert results == [Counts(1), Counts(1)]
