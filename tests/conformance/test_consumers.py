"""The Python, JavaScript and Go implementations, alone and against each other."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from qortex.conformance.adapter import Adapter
from qortex.conformance.cases import all_cases
from qortex.interop import load_document, write_seed_to_pending
from qortex.interop.log.signal_log import Filter, read_events
from tests.environments import run
from tests.support import GO_PROGRAMS, JS_CONSUMER, adapter, qortex, rule, seed

LANGUAGES = ["python", "js", "go"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_case_passes(language):
    report = json.loads(qortex("conformance", "run", "--json", "--", *adapter(language)).stdout)
    assert report["counts"] == {"passed": len(all_cases())}


def test_three_languages_produce_into_and_compete_over_one_folder(direction):
    spool, each = direction.spool, 100
    paths = {name: str(getattr(spool, name)) for name in ("pending", "processed", "failed", "log")}
    common = {"spool": paths | {"direction": direction.section}}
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

    with ExitStack() as stack, ThreadPoolExecutor(6) as pool:
        processes = [stack.enter_context(Adapter(adapter(name), 60)) for name in LANGUAGES * 2]
        for process in processes:
            process.ask({"op": "hello"})
        consuming = [pool.submit(consume, process) for process in processes[3:]]
        try:
            list(pool.map(produce, range(3), processes[:3]))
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


@pytest.mark.parametrize("language", ["js", "go"])
def test_what_we_publish_means_the_same_in_other_languages(language):
    tags = [
        "089",
        "1e3",
        "no",
        "2026-02-05",
        "0o17",
        "1_000",
        "a: b",
        "é\u2028🚀\x85",
        "<<",
        "it's, [so]",
    ]
    path = write_seed_to_pending(
        seed(rule(confidence=1e-7, tags=tags)) | {"k" * 300: [[{}]]}, "p", "d"
    )
    with Adapter(adapter(language), 60) as other:
        reply = other.ask({"op": "validate", "contract": "seed", "path": str(path)})
    assert reply == {"value": load_document(path).data}


@pytest.mark.parametrize("language", ["js", "go"])
def test_example_prints_the_rules_of_a_pending_seed(language, home):
    adapter(language)
    write_seed_to_pending(seed(rule("Mind the gap", confidence=0.25)), "p", "d")
    command = (
        ["node", JS_CONSUMER / "example.js"] if language == "js" else [GO_PROGRAMS / "example"]
    )
    assert run(*command, home).startswith('0.25 "Mind the gap"\n')
