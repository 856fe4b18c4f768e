"""The Python, JavaScript and Go implementations, alone and against each other."""

import hashlib
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from qortex._rulebase.globs import covers
from qortex.interop import LogReader, sanitize_rule_text, write_seed_to_pending
from tests.apps.agents.test_globs import CASES as GLOB_CASES
from tests.conformance.languages import LANGUAGES, LIBRARIES, spool_of, started
from tests.environments import run
from tests.support import GO_PROGRAMS, JS_CONSUMER, adapter, qortex, rule, seed


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_document_case_passes(language):
    """The scenarios wait for leases, so they are left to `nox -s conformance`."""
    run_level_1 = ("conformance", "run", "--level", "1", "--json", "--")
    report = json.loads(qortex(*run_level_1, *adapter(language)).stdout)
    assert report["results"]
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
    assert len(list(LogReader(spool.log).read())) == 2 * len(everything)
    assert direction.leftovers() == []


def test_sanitize_gives_what_the_libraries_are_held_to():
    pairs = json.loads((JS_CONSUMER.parent / "sanitize.json").read_text())
    assert [[text, sanitize_rule_text(text)] for text, _ in pairs] == pairs


def printed_by_example(language, document, *arguments):
    adapter(language)
    write_seed_to_pending(document, "p", "d")
    command = (
        ["node", JS_CONSUMER / "example.js"] if language == "js" else [GO_PROGRAMS / "example"]
    )
    *rules, _tally = run(*command, Path.home(), *arguments).splitlines()
    return [json.loads(line.removeprefix("0.5 ")) for line in rules]


@pytest.mark.parametrize("language", LIBRARIES)
@pytest.mark.parametrize(
    "origin",
    [
        "git@example.org:Acme/API.git",
        "https://token@example.org:8443/acme/api/",
        "ssh://git@example.org/acme/api.git",
    ],
)
def test_example_prints_the_rules_that_name_its_project(language, origin):
    def id_of(text):
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    address = "example.org/acme/api"
    urls = [origin, f"https://{address}.git", "git@example.org:acme/api"]
    own = ["api", "Acme/API", address, *map(id_of, [address, *urls])]
    others = ["pi", "acme", "client/api", id_of("example.org/client/api")]
    scoped = [rule(name, projects=["blog", name]) for name in own + others]
    document = seed(rule("everywhere")) | {"project_rules": scoped}
    assert printed_by_example(language, document, origin) == ["everywhere", *own]
    assert printed_by_example(language, document) == ["everywhere"]


@pytest.mark.parametrize("language", LIBRARIES)
def test_example_passes_over_an_abridged_seed(language):
    document = seed(rule("everywhere"), covers={"graph": "g", "abridged": True})
    assert printed_by_example(language, document) == []


@pytest.mark.parametrize("language", LIBRARIES)
@pytest.mark.parametrize("path", ["a", "ab/[a]/b.a", "b/😀/{a,b}", "!a/-/a*", "a/b/a/]"])
def test_example_prints_the_rules_that_cover_its_path_as_python_does(language, path):
    draw = random.Random(path)
    marks = [
        *"ab.!/*?[]{},^-\\😀",
        "**",
        "/",
        "*",
        "[a]",
        "{a,b}",
        "[!b]",
        "[a-c]",
        *path.split("/"),
    ]
    lists = [globs for globs, _, _ in GLOB_CASES] + [
        ["".join(draw.choices(marks, k=draw.randint(1, 5))) for _ in range(draw.randint(1, 2))]
        for _ in range(600)
    ]
    document = seed(*(rule(str(n), paths=globs) for n, globs in enumerate(lists)))
    found = [lists[int(n)] for n in printed_by_example(language, document, "", path)]
    assert found == [globs for globs in lists if covers(globs, path)]
    assert len(found) > 30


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
