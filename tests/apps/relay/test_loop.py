"""One graph and three members, while their relays and the server are killed at random."""

import json
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from qortex import interop
from tests.apps.relay.team import Machine
from tests.support import CHECKOUT, fork, join, qortex, until

pytestmark = pytest.mark.relay

EXAMPLES = CHECKOUT / "docs/examples"


@pytest.fixture
def members(server, tmp_path):
    return [Machine(tmp_path / f"member{n}", server, "member") for n in range(3)]


@pytest.fixture
def killing(server, graph, members, processes):
    """Starts every relay, and gives a block during which one process after another is killed."""
    jobs = [(graph, "send", "seeds"), (graph, "receive", "emissions")]
    for member in members:
        jobs += [(member, "receive", "seeds"), (member, "send", "emissions")]
    processes += [machine.watch(*job) for machine, *job in jobs]
    chance, kills = random.Random(15), []

    def kill_until(done):
        while not done.wait(chance.uniform(0.2, 0.6)):
            kills.append(victim := chance.randrange(len(jobs) + 1))
            if victim == len(jobs):
                server.restart()
            else:
                assert processes[victim].poll() is None, jobs[victim][0].messages
                processes[victim].kill()
                processes[victim].wait()
                processes[victim] = jobs[victim][0].watch(*jobs[victim][1:])

    @contextmanager
    def block():
        done = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            killer = pool.submit(kill_until, done)
            try:
                yield lambda: killer.done() or (len(kills) >= 40 and len(set(kills)) > len(jobs))
            finally:
                done.set()
        killer.result()

    return block


def test_each_receiver_gets_each_artifact_once(graph, members, killing):
    receivers = [graph.emissions, *(member.seeds for member in members)]
    handled = [[] for _ in receivers]

    def consume():
        for direction, numbers in zip(receivers, handled, strict=True):
            numbers.extend(direction.drain(lease=1))
        return all(len(set(numbers)) == count for numbers in handled)

    count = 0
    with killing() as has_killed_enough:
        while not has_killed_enough():
            for _ in range(5):
                graph.seeds.publish(count)
                members[count % 3].emissions.publish(count)
                count += 1
            consume()
            time.sleep(0.1)
    until(consume, seconds=90)
    for direction in receivers:
        until(
            lambda direction=direction: (
                direction.drain(lease=1) == []
                and len({event["path"] for event in direction.logged("pending")}) == count
            )
        )
    assert [sorted(numbers) for numbers in handled] == [[*range(count)]] * len(receivers)
    assert [direction.names("failed") for direction in receivers] == [[]] * len(receivers)


def test_lesson_of_each_member_reaches_the_others_once_it_is_approved(graph, members, killing):
    def run(machine, *words):
        return qortex("--root", machine.root, *words, cwd=machine.root).stdout

    def served(member):
        return run(member, "buildlog", "rules")

    def proposals():
        run(graph, "ingest", "emissions")
        return json.loads(run(graph, "rules", "review", "--json"))

    def await_rule(member, text):
        until(lambda: text in served(member), seconds=90)

    lessons = ["Cap the number of redeliveries", "Close every file", "Pin each dependency"]
    with killing():
        run(graph, "rules", "import", EXAMPLES / "queue_rules.yaml")
        run(graph, "project", "buildlog", "--pending")
        for member, lesson in zip(members, lessons, strict=True):
            others = [each for each in members if each is not member]
            issue = {
                "severity": "major",
                "category": "workflow",
                "description": "It broke",
                "rule_learned": lesson,
            }
            (member.root / "review.json").write_text(json.dumps([issue]))
            run(member, "buildlog", "learn", "review.json")
            [proposal] = until(proposals, seconds=90)
            await_rule(others[0], "Make every handler safe to run twice")
            assert lesson not in served(others[0])
            run(graph, "rules", "approve", "--everywhere", proposal["rule"]["provenance"]["id"])
            run(graph, "project", "buildlog", "--pending")
            for other in others:
                await_rule(other, lesson)


def test_receiver_killed_in_the_middle_of_a_backlog_repeats_nothing(graph, member):
    count, chance, handled = 640, random.Random(10), []
    interop.publish_seeds(map(graph.seeds.document, range(count)), graph.seeds.config)
    graph.send("seeds")
    for _ in range(6):
        receiver = fork(member.receive, "seeds")
        before = set(member.seeds.names("staging"))
        until(
            lambda before=before: (
                set(member.seeds.names("staging")) - before or member.seeds.numbers("pending")
            )
        )
        time.sleep(chance.uniform(0, 0.02))
        os.kill(receiver, signal.SIGKILL)
        join(receiver)
        handled += member.seeds.drain()
        if len(handled) >= count - 64:
            break
    member.receive("seeds")
    assert handled + member.seeds.drain() == [*range(count)]
    assert len({event["path"] for event in member.seeds.logged("pending")}) == count
