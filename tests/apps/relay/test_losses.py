"""A server that loses messages or a node, and a link that is slow."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest

from qortex import interop, relay
from qortex.relay import Counts, RelayError, reader, sending
from tests.apps.relay.team import Machine, NatsServer
from tests.support import QORTEX, later, qortex, until

pytestmark = pytest.mark.relay


def back_up(server):
    server.kill()
    shutil.copytree(server.folder / "jetstream", server.folder / "backup")
    server.start()


def lose(server, how):
    if how == "purged":
        for stream in ("QORTEX_SEEDS", "QORTEX_EMISSIONS"):
            server.ask(lambda js, stream=stream: js.purge_stream(stream))
        return
    server.kill()
    shutil.rmtree(server.folder / "jetstream")
    if how == "restored":
        shutil.copytree(server.folder / "backup", server.folder / "jetstream")
    server.start()


def stored(server, stream="QORTEX_SEEDS"):
    state = server.ask(lambda js: js.stream_info(stream, "*.*.artifact")).state
    return sum((state.subjects or {}).values())


@pytest.mark.parametrize("how", ["restored", "recreated", "purged"])
def test_both_senders_send_again_what_the_server_lost(server, graph, member, tmp_path, how):
    graph.seeds.publish(0)
    graph.send("seeds"), member.receive("seeds")
    back_up(server)
    graph.seeds.publish(1), member.emissions.publish(1)
    graph.send("seeds"), member.send("emissions")
    lose(server, how)
    graph.receive("emissions")
    # Another member fills the places that the first one's messages had.
    other = Machine(tmp_path / "other", server, "member")
    for n in (2, 3):
        other.emissions.publish(n)
        other.send("emissions")
    assert (graph.send("seeds"), member.send("emissions")) == (Counts(2), Counts(1))
    member.receive("seeds"), graph.receive("emissions")
    assert member.seeds.numbers("pending") == [0, 1]
    assert sorted(graph.emissions.numbers("pending")) == [1, 2, 3]
    assert (graph.send("seeds"), member.send("emissions")) == (Counts(), Counts())


def test_count_after_a_purge_is_what_the_server_kept(server, graph):
    for n in range(2):
        graph.seeds.publish(n)
    graph.send("seeds")
    lose(server, "purged")
    graph.seeds.publish(2)
    assert (graph.send("seeds"), stored(server)) == (Counts(3), 3)


def test_receiver_is_not_misled_by_the_same_message_in_the_same_place(
    server, graph, member, tmp_path
):
    first, third = (Machine(tmp_path / name, server, "member") for name in ("first", "third"))
    for n, machine in enumerate((first, member, third)):
        machine.emissions.publish(n)
    first.send("emissions"), member.send("emissions"), graph.receive("emissions")
    lose(server, "recreated")
    Machine(tmp_path / "creator", server, "graph").receive("emissions")
    third.send("emissions"), member.send("emissions")
    assert graph.receive("emissions") == Counts(1, skipped=1)


def test_idle_watcher_notices_a_loss_even_behind_new_messages(server, graph, monkeypatch):
    monkeypatch.setattr(sending, "_CHECK_SECONDS", 0.5)
    stop = threading.Event()
    graph.seeds.publish(0)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(graph.send, "seeds", watch=True, stop=stop)
        try:
            until(lambda: stored(server) == 1)
            lose(server, "purged")
            until(lambda: stored(server) == 1)
            lose(server, "purged")
            graph.seeds.publish(1)
            until(lambda: stored(server) >= 2)
        finally:
            stop.set()


def configure(server, **changes):
    async def change(js):
        await js.update_stream((await js.stream_info("QORTEX_SEEDS")).config, **changes)

    server.ask(change)


def test_messages_that_age_out_are_not_sent_again(server, graph):
    graph.seeds.publish(0)
    graph.send("seeds")
    configure(server, max_age=0.2)
    until(lambda: not server.ask(lambda js: js.stream_info("QORTEX_SEEDS")).state.messages)
    assert graph.send("seeds") == Counts()


@pytest.mark.parametrize(("max_age", "keep"), [(0, 1), (0, 3), (3600, None), (3600, 1)])
def test_purge_is_told_from_ageing_and_may_spare_the_receipt(server, graph, member, max_age, keep):
    configure(server, max_age=max_age)
    for n in range(2):
        graph.seeds.publish(n)
        graph.send("seeds")
    server.ask(lambda js: js.purge_stream("QORTEX_SEEDS", keep=keep))
    assert (graph.send("seeds"), graph.send("seeds")) == (Counts(2), Counts())
    member.receive("seeds")
    assert member.seeds.numbers("pending") == [0, 1]


def test_loss_does_not_bring_back_what_is_older_than_the_stream_allows(server, graph):
    configure(server, max_age=3600)
    graph.seeds.publish(0)
    graph.send("seeds")
    with later(7200):
        graph.seeds.publish(1)
        graph.send("seeds")
        lose(server, "purged")
        # Both files arrived at the real time, which is now too long ago.
        assert graph.send("seeds") == Counts()


def test_stream_that_is_told_to_drop_the_oldest_is_not_filled_again(server, graph):
    configure(server, max_msgs=2, discard="old")
    for n in range(3):
        graph.seeds.publish(n)
        assert graph.send("seeds") == Counts(1)


def test_pruning_waits_for_a_relay_that_has_never_reached_its_server(server, graph, member):
    member.emissions.publish(1)
    member.emissions.drain()
    server.kill()
    with pytest.raises(RelayError):
        member.send("emissions")
    assert interop.prune(member.emissions.spool, 0).removed == []
    server.start()
    member.send("emissions"), graph.receive("emissions")
    assert graph.emissions.numbers("pending") == [1]


def test_record_of_version_1_still_keeps_repeats_out(server, graph, member):
    graph.seeds.publish(0)
    graph.send("seeds"), member.receive("seeds")
    member.seeds.drain()
    shutil.rmtree(member.seeds.spool.processed)
    for machine in (graph, member):
        with closing(sqlite3.connect(machine.seeds.spool.pending / ".relay/ledger.sqlite")) as db:
            db.executescript("DROP TABLE last_sent; DROP TABLE last_received")
    graph.seeds.publish(1)
    graph.send("seeds"), member.receive("seeds")
    assert member.seeds.drain() == [1]


def test_limit_on_readers_is_named(server, graph, member):
    server.ask(lambda js: js.delete_stream("QORTEX_SEEDS"))
    server.ask(
        lambda js: js.add_stream(name="QORTEX_SEEDS", subjects=["qortex.seeds.*"], max_consumers=1)
    )
    member.receive("seeds")
    with pytest.raises(RelayError, match="no more readers"):
        member.receive("seeds")


@contextmanager
def slow_link(port, bytes_a_second):
    """A port on loopback that leads to `port`, and passes the answers on slowly."""

    def copy(source, target, rate):
        with suppress(OSError):
            while chunk := source.recv(16384):
                target.sendall(chunk)
                time.sleep(len(chunk) / rate)

    def serve():
        with listener.accept()[0] as near, socket.socket() as far:
            far.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
            far.connect(("127.0.0.1", port))
            threading.Thread(target=copy, args=(far, near, bytes_a_second), daemon=True).start()
            copy(near, far, 1e9)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


def test_backlog_of_large_seeds_comes_through_a_slow_link(server, graph, member):
    # As 4 Mbit/s with the usual deadline of 10 s, but five times as quick.
    server.restart("port: 4222", 'write_deadline: "2s"')
    for n in range(100):
        document = graph.seeds.document(n) | {"x": os.urandom(100_000).hex()}
        graph.seeds.drop(f"large{n}", json.dumps(document).encode())
    graph.send("seeds")
    with slow_link(server.port, 2_500_000) as port:
        far = relay.Server(f"127.0.0.1:{port}", server.as_user("member").credentials)
        assert relay.receive(member.seeds.spool, far) == Counts(100)


def test_request_that_ends_without_a_word_is_made_again(graph, member, monkeypatch):
    async def drop_notices(self, message):
        if message.reply:
            await receive(self, message)

    receive = reader.Reader._receive
    monkeypatch.setattr(reader.Reader, "_receive", drop_notices)
    monkeypatch.setattr(reader, "PATIENCE", 0.5)
    for n in range(3):
        document = graph.seeds.document(n) | {"x": "x" * 250_000}
        graph.seeds.drop(f"large{n}", json.dumps(document).encode())
    graph.send("seeds")
    assert member.receive("seeds") == Counts(3)


def test_one_command_on_each_machine_carries_both_directions(server, tmp_path, processes):
    graph, member = (Machine(tmp_path / user, server, user) for user in ("graph", "member"))
    graph.seeds.publish(1), member.emissions.publish(2)
    processes += [graph.watch("run", "graph"), member.watch("run", "member")]
    until(lambda: member.seeds.numbers("pending") and graph.emissions.numbers("pending"))
    for process in processes:
        process.send_signal(signal.SIGINT)
    assert [process.wait(30) for process in processes] == [130, 130]
    member.emissions.publish(3)
    assert qortex(*member.arguments("run", "member")).stderr == (
        "1 sent, 0 skipped, 0 failed\n0 received, 0 skipped, 0 failed\n"
    )


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in "abc"]
        ports = [listener.getsockname()[1] for listener in listeners]
    routes = ", ".join(f'"nats://127.0.0.1:{port}"' for port in ports)
    with ExitStack() as stack:
        nodes = [NatsServer(tmp_path / name) for name in "abc"]
        for node, port in zip(nodes, ports, strict=True):
            for file in ("server.pem", "server.key"):
                (node.folder / file).write_bytes((nodes[0].folder / file).read_bytes())
            node.config += f"server_name: {node.folder.name}\n"
            node.config += (
                f'cluster {{ name: team, listen: "127.0.0.1:{port}", routes: [{routes}] }}\n'
            )
            stack.enter_context(node)
        yield nodes


def test_team_goes_on_when_the_leading_node_of_three_is_killed(cluster, tmp_path, processes):
    graph, member = (Machine(tmp_path / user, cluster[0], user) for user in ("graph", "member"))
    servers = ["--server", ",".join(node.url for node in cluster)]

    def run(machine, *options):
        command = [*QORTEX, *machine.arguments("run", machine.user), *servers, *options]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    def leader_of_three_copies():
        info = cluster[0].ask(lambda js: js.stream_info("QORTEX_SEEDS")).cluster
        return [each.current for each in info.replicas or ()] == [True, True] and info.leader

    # The streams have one copy at first, as 0.2.0 made them.
    graph.seeds.publish(0)
    until(lambda: run(graph), 120)
    until(lambda: run(graph, "--replicas", "3"), 120)
    [leader] = [node for node in cluster if node.folder.name == until(leader_of_three_copies, 120)]
    leader.kill()
    graph.seeds.publish(1), member.emissions.publish(2)
    for machine in (graph, member, graph):
        until(lambda machine=machine: run(machine), 120)
    assert (member.seeds.numbers("pending"), graph.emissions.numbers("pending")) == ([0, 1], [2])
