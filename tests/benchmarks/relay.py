"""The relay with 1, 10 and 50 members, beside nats-py alone. It needs nats-server on the PATH."""

import asyncio
import gc
import logging
import statistics
import time

from qortex import interop
from qortex._system.files import sync, sync_files
from tests.apps.relay.team import Machine, NatsServer
from tests.benchmarks import inputs
from tests.benchmarks.harness import row, shown, table
from tests.support import fork, join

TEAMS = {1: 2000, 10: 1000, 50: 500}
"""The seeds in the backlog, for each number of members."""
GROUP = 64
ROUNDS = 3


def together(function, machines):
    """The seconds until `function` has run on every machine, each in a process of its own."""
    gc.freeze()  # Or each child's collector would walk, and so copy, all that we hold.
    started = time.perf_counter()
    statuses = [*map(join, [fork(function, machine) for machine in machines])]
    assert not any(statuses)
    return time.perf_counter() - started


def record(log, lines):
    with log.open("a") as file:
        file.writelines(f"{line}\n" for line in lines)
    sync(log)


def bare_send(graph):
    """Sends a group at a time, and then syncs a record of it. It validates nothing."""

    async def send(js):
        await js.add_stream(name="QORTEX_SEEDS", subjects=["qortex.seeds.*"])
        paths = sorted(graph.seeds.spool.pending.glob("*.yaml"))
        for start in range(0, len(paths), GROUP):
            group = paths[start : start + GROUP]
            await asyncio.gather(
                *(
                    js.publish(
                        "qortex.seeds.artifact",
                        path.read_bytes(),
                        headers={"Nats-Msg-Id": path.name},
                    )
                    for path in group
                )
            )
            record(graph.root / "sent", group)

    graph.server.ask(send)


def bare_receive(member):
    """Syncs each file, and for each group the folder, a log and its place. It validates nothing."""

    async def receive(js):
        info = await js.add_consumer("QORTEX_SEEDS", ack_policy="none", mem_storage=True)
        reader, left = await js.pull_subscribe_bind(info.name, "QORTEX_SEEDS"), info.num_pending
        while left:
            paths = []
            for message in await reader.fetch(min(left, GROUP), timeout=60):
                paths.append(folder / message.headers["Nats-Msg-Id"])
                paths[-1].write_bytes(message.data)
            sync_files(paths)
            sync(folder)
            record(member.root / "log", paths)
            left -= len(paths)
            record(member.root / "place", [left])

    folder = member.seeds.spool.pending
    folder.mkdir(parents=True)
    member.server.ask(receive, "member")


def team(home, server, size):
    members = [Machine(home / f"member{n}", server, "member") for n in range(size)]
    return Machine(home / "graph", server, "graph"), members


def move_backlog(home, size, seeds, send, receive):
    with NatsServer(home / "server") as server:
        graph, members = team(home, server, size)
        paths = interop.publish_seeds(seeds, graph.seeds.config)
        interop.load_document(paths[0])  # So that neither side imports anything while it is timed.
        seconds = together(send, [graph]) + together(receive, members)
    assert {len(interop.list_pending_seeds(each.seeds.config)) for each in members} == {len(seeds)}
    return seconds


def delays(home, size, seeds):
    """For each seed, the seconds from the start of its publish until every member has it."""
    with NatsServer(home / "server") as server:
        graph, members = team(home, server, size)
        graph.send("seeds")
        relays = [
            graph.watch("send", "seeds"),
            *(each.watch("receive", "seeds") for each in members),
        ]
        try:
            for seed in seeds:
                started = time.perf_counter()
                [path] = interop.publish_seeds([seed], graph.seeds.config)
                for member in members:
                    while not (member.seeds.spool.pending / path.name).exists():
                        assert time.perf_counter() - started < 120, member.messages
                        time.sleep(0.002)
                yield time.perf_counter() - started
                time.sleep(0.2)
        finally:
            for process in relays:
                process.kill()
                process.wait()


def relay(bench):
    for library in ("asyncio", "nats"):  # Left to itself, nats-py complains as it closes TLS.
        logging.getLogger(library).setLevel(logging.CRITICAL)
    table(
        "The relay",
        "Members",
        "Publish to the last member: median",
        "Slowest of 20",
        "Backlog",
        "Ours",
        "nats-py alone",
        "Our rate against it",
    )
    ours = (lambda graph: graph.send("seeds"), lambda member: member.receive("seeds"))
    for size, count in TEAMS.items():
        seeds = [inputs.make_seed(12, salt=n) for n in range(count)]
        # The first one waits for the relays to start.
        _, *waits = delays(bench.new_home(), size, seeds[:21])
        rounds = [
            [
                move_backlog(bench.new_home(), size, seeds, *way)
                for way in (ours, (bare_send, bare_receive))
            ]
            for _ in range(ROUNDS)
        ]
        our, bare = map(statistics.median, zip(*rounds, strict=True))
        row(
            size,
            shown(statistics.median(waits)),
            shown(max(waits)),
            f"{count:,} seeds",
            shown(our),
            shown(bare),
            f"{bare / our:.2f}x",
        )
