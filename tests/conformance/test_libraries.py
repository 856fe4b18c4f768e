"""What the JavaScript and Go libraries do beyond the conformance cases, through their adapters.

Their options and types are tested in their own languages, beside their source.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conformance.languages import LIBRARIES, ask, faults, spool_of
from tests.support import SEED_YAML, Seeds, adapter, backdate, seed

pytestmark = pytest.mark.parametrize("library", LIBRARIES)

FULL = 16 * 2**20 - 1000
# A child's peak counts its parent's memory at the fork, so a small process stands between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def consume(library, direction, **options):
    request = {"op": "consume", "spool": spool_of(direction), "lease": 30, "delay": 0}
    return ask(library, request | options)


def consumed(library, direction, **options):
    return [call["value"]["n"] for call in consume(library, direction, **options)["handled"]]


def validate(library, path):
    """The reply, and the most memory that it took."""
    request = json.dumps({"op": "validate", "contract": "seed", "path": str(path)})
    command = [sys.executable, "-c", PEAK, *adapter(library)]
    done = subprocess.run(command, input=request.encode(), capture_output=True, check=True)
    return [*map(json.loads, done.stdout.splitlines())]


@pytest.mark.parametrize(
    ("name", "start", "unit", "code"),
    [
        ("a.yaml", "x: {", "a,", "too-many-nodes"),
        ("a.yaml", "x:\n", "-\n", "too-many-nodes"),
        ("a.yaml", "x: a\n  'b\ny: [", "[[]],", "too-many-nodes"),
        ("a.yaml", 'x: |\n  "\ny: !<tag:yaml.org,2002:seq> [', "a: ,", "too-many-nodes"),
        ("a.yaml", "x: ", "[", "too-deep"),
        ("a.json", "[", "{},", "too-many-nodes"),
    ],
)
def test_document_past_a_limit_is_refused_in_little_memory(
    library, tmp_path, name, start, unit, code
):
    end = "{}]" if name == "a.json" else ""
    (tmp_path / name).write_text(start + unit * (FULL // len(unit)) + end)
    reply, peak = validate(library, tmp_path / name)
    assert faults(reply) == [(code, "")]
    assert peak < 300 * 2**20


def test_punctuation_in_text_is_not_counted_as_nodes(library, tmp_path):
    marks = "a,[" * 1_000_000
    text = f"a: {marks}\nb: '{marks}'\nc: |\n  [{marks}\nd: a\n  [{marks}\n# [{marks}\n"
    (tmp_path / "a.yaml").write_text(SEED_YAML + text)
    reply, _ = validate(library, tmp_path / "a.yaml")
    assert [len(reply["value"][key]) - len(marks) for key in "abcd"] == [0, 0, 2, 3]


def test_json_text_with_millions_of_escapes_is_read(library, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(seed() | {"x": "\n" * 4_000_000}))
    reply, _ = validate(library, tmp_path / "a.json")
    assert len(reply["value"]["x"]) == 4_000_000


def test_file_from_the_future_is_consumed(library):
    Seeds().drop(age=-3600)
    assert consumed(library, Seeds()) == [0]


def locate(library, root, text):
    (root / ".claude").mkdir()
    (root / ".claude/qortex-consumers.yaml").write_text(text)
    return ask(library, {"op": "locate"})


@pytest.mark.parametrize(
    "text",
    [
        "# nothing yet",
        "seeds:\nemissions: {pending: ~/in, failed: bad}\nsignals: {projections: /logs/p.jsonl}",
        "seeds:\n  pending: '~/Team #2/pending'  # shared\n  failed: 1e3",
    ],
)
def test_folders_are_where_python_has_them(library, direction, tmp_path, monkeypatch, text):
    monkeypatch.setenv("QORTEX_ROOT", str(tmp_path))
    assert locate(library, tmp_path, text)[direction.section] == spool_of(direction)


@pytest.mark.parametrize(
    "text",
    [
        "seeds: {pending: $HOME/pending}",
        "seeds:\n  pending: ~/Team #2/pending",
        "seeds:\n  pending: ~/C# #2/pending",
        "seeds:\n  'pending':\n    ~/Team #2/pending",
        "seeds: {pending: \u201c~/pending\u201d}",
        "seeds: {pendng: /srv/pending}",
        "seeds: {pending: /srv/seeds, failed: /srv/seeds/}",
        "signals: {emissions: ' /srv/log'}",
        "seeds: [",
    ],
)
def test_unclear_config_is_refused(library, home, text):
    assert locate(library, home, text).keys() & {"error", "problems"}


def test_two_dots_leave_a_symlinked_folder_as_the_system_does(library, home, tmp_path):
    (tmp_path / "dotfiles/claude").mkdir(parents=True)
    (home / ".claude").symlink_to(tmp_path / "dotfiles/claude")
    (home / ".claude/qortex-consumers.yaml").write_text("seeds: {pending: ../in}")
    found = [ask(each, {"op": "locate"})["seeds"]["pending"] for each in (library, "python")]
    assert {Path(each).resolve() for each in found} == {(tmp_path / "dotfiles/in").resolve()}


def test_folder_on_another_file_system_is_refused_before_any_claim(library, other_file_system):
    seeds = Seeds()
    seeds.move(failed=other_file_system)
    path = seeds.publish()
    assert "file system" in consume(library, seeds)["error"]
    assert path.exists()


def test_subscriber_copies_what_it_cannot_link_once(library, other_file_system):
    seeds = Seeds()
    seeds.move(processed=other_file_system)
    seeds.publish(7)
    seeds.drain()
    assert [consumed(library, seeds, subscriber="audit") for _ in range(2)] == [[7], []]


def test_commit_whose_note_a_power_cut_lost_is_not_logged_twice(library, direction):
    direction.publish()
    consumed(library, direction)
    [event] = direction.logged("processed")
    claim = direction.spool.pending / f".claims/processed-1-1-{event['id']}"
    claim.mkdir()
    os.link(event["path"], claim / Path(event["path"]).name)
    assert consumed(library, direction) == []
    assert direction.logged("processed") == [event]
    assert direction.leftovers() == []


def test_event_that_a_kill_cut_short_is_logged_again(library, direction):
    direction.publish()
    consumed(library, direction)
    [event] = direction.logged("processed")
    claim = direction.spool.pending / f".claims/processed-1-1-{event['id']}"
    claim.mkdir()
    os.link(event["path"], claim / Path(event["path"]).name)
    direction.spool.log.write_bytes(direction.spool.log.read_bytes()[:-2])
    consumed(library, direction)
    *_, last = direction.spool.log.read_text().splitlines()
    assert json.loads(last)["id"] == event["id"]


@pytest.mark.parametrize("was_logged", [False, True])
def test_artifact_whose_note_a_power_cut_lost_has_one_event(library, direction, was_logged):
    path = direction.publish()
    if not was_logged:
        direction.spool.log.unlink()
    os.link(backdate(path, 40), path.parent / ".tmp" / path.name)
    assert consumed(library, direction) == [0]
    assert [event["path"] for event in direction.logged("pending")] == [str(path)]
    assert direction.leftovers() == []


@pytest.mark.parametrize("folder", ["pending", "processed"])
def test_artifact_that_a_dead_consumer_had_given_back_has_one_outcome(library, direction, folder):
    path = direction.publish()
    claim = path.parent / ".claims/working-1-1-5c1f0e7a9b3d2468"
    os.link(path, path.parent / ".held")
    if folder == "processed":
        direction.drain()
    os.renames(path.parent / ".held", claim / path.name)
    assert consumed(library, direction) == ([0] if folder == "pending" else [])
    assert len(direction.logged("processed")) == 1
    assert direction.leftovers() == []
