"""What the graph puts in the seed spool, and when."""

from contextlib import suppress

import pytest

from qortex import graph, interop
from tests.apps.rulebase.support import add, command, curated, learn, proposals, served

PRIVATE = {"rule": "Use the hidden door", "projects": ["vault"]}


def pending(suffix):
    return [path for path in interop.list_pending_seeds() if path.suffix == suffix]


@pytest.mark.parametrize(("words", "keys"), [(["--json"], ""), ([], ""), ([], "v\n")])
def test_review_without_init_publishes_no_domain_that_was_left_out(words, keys):
    add(curated({"rule": "Public", "domain": "pub"}, {"rule": "Private", "domain": "own"}))
    command("project", "buildlog", "--domain", "pub", "--pending")
    learn("Learned")
    before = interop.list_pending_seeds()
    done = command("review", *words, stdin=keys)
    assert [*interop.list_pending_seeds(), *interop.list_processed_seeds()] != []
    assert interop.list_pending_seeds() in (before, [])
    assert "Private" not in served()
    assert ("--pending" in done.stderr) == bool(keys)


def test_seed_from_output_reaches_pending_as_yaml_only_without_its_private_rules(home):
    add(curated("Shared", PRIVATE))
    command("project", "buildlog", "--output", home / "seed.yaml")
    command("interop", "publish", home / "seed.yaml")
    [general], [whole] = pending(".yaml"), pending(".json")
    assert ("Shared" in general.read_text(), "hidden" in general.read_text()) == (True, False)
    assert "hidden" in whole.read_text()


def test_only_the_newest_whole_projection_of_a_part_stays_pending(home):
    other = graph.Graph(home / "other")
    add(curated(PRIVATE | {"domain": "a"}, PRIVATE | {"domain": "b"}))
    other.import_rules([home / "rules.json"])
    kept = [graph.publish_seed(other.project_seed())]
    for _ in range(4):
        whole = graph.publish_seed(graph.project_seed())
    kept += [whole, graph.publish_seed(graph.project_seed("a"))]
    older = graph.project_seed("b")
    kept += [graph.publish_seed(graph.project_seed("b")), graph.publish_seed(older)]
    assert sorted(pending(".json")) == sorted(kept)
    assert len(interop.list_processed_seeds()) == 3


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("failure", '"text"'),
        ("failure", '{"command": "make"}'),
        ("tags", "[1]"),
        ("guard.paths", "7"),
        ("paths", '[""]'),
        ("provenance.relevance", "85"),
    ],
)
def test_stored_field_that_a_later_contract_declares_otherwise_is_left_out(path, value):
    add(curated({"rule": "Imported", "x_kept": 1, "guard": {"commands": ["rm*"]}}))
    learn("Learned")
    [rule_id] = proposals().values()
    with graph.Graph().open() as db:
        for table in ("rules", "proposals"):
            db.execute(
                f"UPDATE {table} SET body = json_set(body, ?, json(?))", [f"$.{path}", value]
            )
    assert "Learned" in command("rules", "review").stdout
    command("rules", "approve", rule_id)
    assert "Imported" in command("rules", "list").stdout
    assert "Imported" in command("rules", "export").stdout
    graph.publish_seed(projection := graph.project_seed())
    [imported] = projection["rules"]
    assert (imported["x_kept"], imported["guard"]) == (1, {"commands": ["rm*"]})


def test_rebuilt_graph_clears_the_pending_projection_of_its_predecessor(home):
    add(curated(PRIVATE))
    graph.publish_seed(graph.project_seed())
    for path in home.glob(".qortex/interop-graph.db*"):
        path.unlink()
    add(curated(PRIVATE))
    assert [graph.publish_seed(graph.project_seed())] == pending(".json")


def test_decisions_are_published_although_the_review_is_interrupted():
    graph.Graph().keep_current()
    learn("Unwanted")
    [rule_id] = proposals().values()
    with suppress(KeyboardInterrupt), graph.Graph().sitting() as sitting:
        sitting.reject(rule_id)
        raise KeyboardInterrupt
    assert served() == []
