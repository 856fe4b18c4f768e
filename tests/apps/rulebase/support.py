"""Rules, emissions and repositories, for the tests of the two ends to share."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from qortex import buildlog, graph, interop
from qortex.cli import qortex
from tests.support import example, seed


def command(*arguments, status=0, stdin=None):
    """Run `qortex` in this process."""
    result = CliRunner().invoke(qortex, [*map(str, arguments)], stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def write(name, document):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def curated(*rules, persona="team", version=1):
    rules = [{"rule": each} if isinstance(each, str) else each for each in rules]
    return {"persona": persona, "version": version, "rules": rules}


def add(document, name="rules.json", **options):
    return graph.import_rules([write(name, document)], **options)


def publish(*rules, **fields):
    interop.write_seed_to_pending(seed(*rules, **fields), "p", "d")


def hand_over(*arguments, **options):
    """Ingest what the tools sent, and publish a projection."""
    graph.ingest_emissions()
    graph.publish_seed(graph.project_seed(*arguments, **options))


def served(*arguments, **options):
    return [skill.rule for skill in buildlog.buildlog_gauntlet_rules(*arguments, **options)]


def projected(*arguments, **options):
    return [each["rule"] for each in graph.project_seed(*arguments, **options)["rules"]]


def proposals():
    """The id of each proposal by its text, in the order of the review."""
    graph.ingest_emissions()
    return {each.rule.rule: each.rule.provenance.id for each in graph.review_rules()}


def learn(text, category=None, **options):
    return buildlog.learn_from_review([{"category": category, "rule_learned": text}], **options)


def edge(source, relation, target, confidence=0.5, **fields):
    ends = {"source_id": source, "target_id": target}
    return ends | {"relation_type": relation, "confidence": confidence, **fields}


def manifest(*edges, **fields):
    return example("mistake_manifest") | {"edges": list(edges), "rules": []} | fields


def emit(document, kind="mistake_manifest"):
    return interop.publish_emissions([document], kind, "shop")


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(
        ["git", "-C", folder, *identity, *map(str, arguments)], check=True, capture_output=True
    )


def repository(name, origin=None):
    folder = Path.home() / name
    folder.mkdir()
    git(folder, "init")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


def worktree(main, name):
    git(main, "commit", "--allow-empty", "-m", "Start")
    git(main, "worktree", "add", Path.home() / name)
    return Path.home() / name


def install_stores(release):
    """Put the stores that an earlier release wrote in their places."""
    for store in (graph.Graph(), buildlog.Buildlog()):
        path = Path(store.path)
        path.parent.mkdir()
        shutil.copy(Path(__file__).with_name("stores") / release / path.name, path)


def in_stores(text):
    """The names of the stores' files that have a text among their bytes."""
    files = [*filter(Path.is_file, Path.home().glob(".*/interop-*"))]
    assert files
    return [path.name for path in files if text.lower().encode() in path.read_bytes().lower()]


def on_disk(text):
    """Each file under HOME that has a text among its bytes."""
    files = filter(Path.is_file, Path.home().rglob("*"))
    return sorted(str(path) for path in files if text.lower().encode() in path.read_bytes().lower())


class Killed(BaseException):
    pass


@contextmanager
def killed_at(module, name, after=0):
    """The block ends at a call of this function, once `after` calls of it have got through."""
    real, calls = getattr(module, name), count()

    def stand_in(*arguments, **options):
        if next(calls) == after:
            raise Killed
        return real(*arguments, **options)

    with patch.object(module, name, stand_in), pytest.raises(Killed):
        yield
