"""The Python, JavaScript and Go implementations, alone and against each other."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from qortex.interop import sanitize_rule_text, write_seed_to_pending
from qortex.interop.log import Filter, read_events
from tests.conformance.languages import LANGUAGES, LIBRARIES, spool_of, started
from tests.environments import run
from tests.support import GO_PROGRAMS, JS_CONSUMER, adapter, qortex, rule, seed


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_case_passes(language):
    report = json.loads(qortex("conformance", "run", "--json", "--", *adapter(language)).stdout)
    assert [result for result in report["results"] if result["status"] != "passed"] == []


def test_three_languages_produce_into_and_compete_over_one_folder(direction):
    spool, each = direction.spool, 100
    common = {"spool": spool_of(direction)}
    produced = threading.Event()

    def produce(index, producer):
        for n in range(index * each, (index + 1) * each):
            document = direction.document(n) | ({"refuse": "no"} if n % 10 == 0 else {})
            request = {
                "op": "publish",
                "contract": direction.contract,
                "label": "same",
                "document": document,
            }
            assert "path" in producer.ask(request | common)

    def consume(consumer):
        handled, is_last = [], False
        while not is_last:
            is_last = produced.is_set()
            handled += consumer.ask({"op": "consume", "lease": 30, "delay": 0.01} | common)[
                "handled"
            ]
        return [call["value"]["n"] for call in handled]

    with started() as producers, started() as consumers, ThreadPoolExecutor(6) as pool:
        for process in [*producers.values(), *consumers.values()]:
            process.ask({"op": "hello"})
        consuming = [pool.submit(consume, process) for process in consumers.values()]
        try:
            list(pool.map(produce, range(3), producers.values()))
        finally:
            produced.set()
        shares = [future.result() for future in consuming]

    everything = list(range(3 * each))
    assert sorted(n for share in shares for n in share) == everything
    assert all(shares)
    assert direction.numbers("failed") == everything[::10]
    assert sorted(direction.numbers("processed") + everything[::10]) == everything
    assert len(list(read_events(spool.log, Filter()))) == 2 * len(everything)
    assert direction.leftovers() == []


def test_sanitize_gives_what_the_libraries_are_held_to():
    pairs = json.loads((JS_CONSUMER.parent / "sanitize.json").read_text())
    assert [[text, sanitize_rule_text(text)] for text, _ in pairs] == pairs


@pytest.mark.parametrize("language", LIBRARIES)
def test_example_prints_the_rules_of_a_pending_seed(language, home):
    adapter(language)
    write_seed_to_pending(seed(rule("Mind the gap", confidence=0.25)), "p", "d")
    command = (
        ["node", JS_CONSUMER / "example.js"] if language == "js" else [GO_PROGRAMS / "example"]
    )
    assert run(*command, home).startswith('0.25 "Mind the gap"\n')


def test_one_subscriber_in_three_languages_gets_each_artifact_once(direction):
    count, produced = 120, threading.Event()
    request = {"op": "consume", "spool": spool_of(direction), "lease": 30, "delay": 0.005}

    def subscribe(process):
        handled, is_last = [], False
        while not is_last:
            is_last = produced.is_set()
            handled += process.ask(request | {"subscriber": "audit"})["handled"]
        return [call["value"]["n"] for call in handled]

    with started() as processes, ThreadPoolExecutor(3) as pool:
        for process in processes.values():
            process.ask({"op": "hello"})
        shares = pool.map(subscribe, processes.values())
        try:
            for n in range(count):
                direction.publish(n)
                if n % 3 == 0:
                    direction.drain()
        finally:
            produced.set()
        assert sorted(n for share in shares for n in share) == list(range(count))
    assert direction.drain() == [count - 2, count - 1]
