import asyncio
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from qortex import relay
from qortex.interop import backlog
from qortex.relay import Counts, RelayError, connection, reader
from tests.apps.relay.team import PASSWORDS
from tests.support import qortex, until

pytestmark = pytest.mark.relay


def refusal(machine, *words):
    """The one line that a command which fails prints."""
    done = qortex(*machine.arguments(*words), status=1)
    [line] = (done.stdout + done.stderr).splitlines()
    assert not any(password in line for password in PASSWORDS.values())
    return line


def test_server_that_is_down_is_named_and_nothing_is_lost(server, graph, member):
    graph.seeds.publish(1)
    server.kill()
    assert (
        refusal(graph, "send", "seeds")
        == f"cannot send seeds through 127.0.0.1:{server.port}: the server is down or out of reach (Connection refused)"
    )
    assert "the server is down" in refusal(member, "receive", "seeds")
    server.start()
    assert (graph.send("seeds"), member.receive("seeds")) == (Counts(1), Counts(1))


def test_server_that_hangs_is_given_up_on(server, graph, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE", 1)
    server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(RelayError, match="does not answer"):
        graph.send("seeds")


@pytest.mark.parametrize("job", ["send seeds", "receive emissions"])
def test_member_is_denied_the_jobs_of_the_graph(graph, member, job):
    assert "the server denies this user the right" in refusal(member, *job.split())


def test_denied_subject_is_named_at_once_and_the_artifact_waits(server, graph):
    server.restart('"qortex.seeds.*", ', "")
    graph.seeds.publish(1)
    assert 'publish to "qortex.seeds.artifact"' in refusal(graph, "send", "seeds")
    assert len(backlog(graph.seeds.spool, f"relay-127.0.0.1-{server.port}")) == 1


@pytest.mark.parametrize(
    ("verb", "subject"),
    [
        ("publish", "qortex.seeds.artifact"),
        ("publish", "$JS.API.STREAM.MSG.GET.QORTEX_EMISSIONS"),
        ("publish", "$JS.API.CONSUMER.CREATE.QORTEX_EMISSIONS"),
        ("publish", "$JS.API.STREAM.PURGE.QORTEX_SEEDS"),
        ("subscribe", "qortex.emissions.artifact"),
        ("subscribe", "_INBOX.graph.>"),
    ],
)
def test_documented_configuration_keeps_a_member_to_its_role(server, verb, subject):
    async def main():
        errors = asyncio.Queue()
        async with await server.connect("member", error_cb=errors.put) as client:
            await getattr(client, verb)(subject)
            return str(await asyncio.wait_for(errors.get(), 30))

    assert "permissions violation" in asyncio.run(main())


def test_member_that_comes_first_is_told_to_start_the_graph(member):
    for job in ("receive seeds", "send emissions", "run member"):
        assert "`qortex relay run graph` creates it" in refusal(member, *job.split())


@pytest.mark.parametrize("limit", ["of the stream", "of the server"])
def test_full_stream_refuses_the_new_and_keeps_the_old(server, graph, member, limit):
    async def set_max_bytes(js, size):
        await js.update_stream((await js.stream_info("QORTEX_SEEDS")).config, max_bytes=size)

    graph.seeds.publish(0)
    graph.send("seeds")
    if limit == "of the stream":
        server.ask(lambda js: set_max_bytes(js, 1000))
    else:
        server.restart("10GB", "1000")
    for n in range(1, 5):
        graph.seeds.publish(n)
    assert "the stream is full" in refusal(graph, "send", "seeds")
    if limit == "of the stream":
        server.ask(lambda js: set_max_bytes(js, -1))
    else:
        server.restart("max_file_store: 1000", "max_file_store: 10GB")
    graph.send("seeds"), member.receive("seeds")
    assert member.seeds.numbers("pending") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"password": "wrong-secret"}, "refuses the credentials"),
        ({"user": None, "password": None}, "refuses the credentials"),
        ({"ca": None}, "certificate is not trusted"),
    ],
)
def test_wrong_credentials_are_explained(server, member, changes, cause):
    with pytest.raises(RelayError, match=cause) as error:
        relay.receive(member.seeds.spool, server.as_user("member", **changes))
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("tls {", "# tls {", "offers no TLS"),
        ("jetstream {", "# jetstream {", "JetStream does not answer"),
        ("port: 4222", "max_payload: 64KB", "max_payload"),
        ('"server.key"', '"server.key", ca_file: "server.pem", verify: true', "check `cert`"),
    ],
)
def test_unsuitable_server_is_explained(server, graph, old, new, cause):
    server.restart(old, new)
    assert cause in refusal(graph, "send", "seeds")


def test_token_and_certificate_come_from_the_environment(server, graph):
    users = server.config[server.config.index("  users: [") : server.config.rindex("}")]
    server.config = server.config.replace(users, "token: a-token\n")
    server.config = (
        server.config[: server.config.index("GRAPH:")]
        + server.config[server.config.index("authorization") :]
    )
    server.restart('"server.key"', '"server.key", ca_file: "server.pem", verify: true')
    pem, key = server.folder / "server.pem", server.folder / "server.key"
    values = {"SERVER": server.url, "TOKEN": "a-token", "CA": pem, "CERT": pem, "KEY": key}
    environment = os.environ | {
        f"QORTEX_RELAY_{name}": str(value) for name, value in values.items()
    }
    graph.seeds.publish(1)
    assert qortex(
        "--root", graph.root, "relay", "send", "seeds", env=environment
    ).stderr.startswith("1 sent")


def test_watch_waits_for_the_server_and_ends_quietly_on_a_signal(server, graph, member, processes):
    server.kill()
    processes += [graph.watch("send", "seeds"), member.watch("receive", "seeds")]
    graph.seeds.publish(1)
    until(lambda: all("trying again in about 0.5 s" in each.messages for each in (graph, member)))
    server.start()
    until(lambda: member.seeds.numbers("pending") == [1])
    server.restart()
    graph.seeds.publish(2)
    until(lambda: member.seeds.numbers("pending") == [1, 2])
    for process in processes:
        process.send_signal(signal.SIGINT)
    assert [process.wait(30) for process in processes] == [130, 130]
    assert all(
        line.startswith("cannot ") for line in (graph.messages + member.messages).splitlines()
    )


def test_idle_receiver_stays_connected_and_notices_a_reader_that_is_gone(
    server, graph, member, monkeypatch, caplog
):
    monkeypatch.setattr(reader, "PATIENCE", 0.05)
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        receiving = pool.submit(member.receive, "seeds", watch=True, stop=stop)
        try:
            [consumer] = until(lambda: server.ask(lambda js: js.consumers_info("QORTEX_SEEDS")))
            time.sleep(0.5)
            assert "cannot receive" not in caplog.text
            server.ask(lambda js: js.delete_consumer("QORTEX_SEEDS", consumer.name))
            graph.seeds.publish(1)
            graph.send("seeds")
            until(lambda: member.seeds.numbers("pending") == [1])
        finally:
            stop.set()
    assert (receiving.result(), "cannot receive" in caplog.text) == (Counts(1), True)


def test_message_that_is_lost_on_the_way_is_not_passed_over(graph, member, monkeypatch):
    async def lose_the_second(self, message):
        if message.metadata.sequence.consumer != 2:
            await receive(self, message)

    receive = reader.Reader._receive
    for n in range(3):
        graph.seeds.publish(n)
    graph.send("seeds")
    with monkeypatch.context() as patch:
        patch.setattr(reader.Reader, "_receive", lose_the_second)
        with pytest.raises(RelayError, match="went astray"):
            member.receive("seeds")
    member.receive("seeds")
    assert member.seeds.numbers("pending") == [0, 1, 2]
