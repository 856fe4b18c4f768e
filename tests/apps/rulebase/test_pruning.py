from pathlib import Path

import pytest

from qortex import interop
from qortex.buildlog import Buildlog
from qortex.graph import Graph, projection
from qortex.graph.pruning import KEPT_DAYS, prune_own_traffic
from tests.apps.rulebase.support import add, curated, killed_at, repository, served
from tests.support import SEED_YAML, backdate, later

DAY = 24 * 3600


@pytest.fixture
def traffic(home):
    """Three projections, another producer's seed and a mistake, which have all been taken in."""
    graph, tool = Graph(), Buildlog()
    for text in ("First", "Second", "Third"):
        (home / "rules.yaml").write_text(f"persona: team\nversion: 1\nrules:\n  - rule: {text}\n")
        graph.import_rules([home / "rules.yaml"])
        graph.publish_changes()
    foreign = interop.SeedSpool().pending / "foreign.yaml"
    foreign.write_text(SEED_YAML)
    backdate(foreign)
    tool.log_mistake("bug", "It broke", folder=home)
    tool.ingest_seeds()
    graph.ingest_emissions()


def left(days):
    with later(days * DAY):
        prune_own_traffic(Graph())
    return [
        spool.count(spool.processed) for spool in (interop.SeedSpool(), interop.EmissionSpool())
    ]


def test_traffic_stays_for_the_stated_time(traffic):
    assert left(KEPT_DAYS - 1) == [4, 1]


def test_newest_projection_and_others_seeds_outlast_it(traffic, home):
    assert left(KEPT_DAYS + 1) == [2, 0]
    for file in (home / ".buildlog").glob("*.db*"):
        file.unlink()
    assert "Third" in [skill.rule for skill in Buildlog().rules(folder=home)]


def test_nothing_goes_that_a_subscriber_has_yet_to_get(traffic):
    for spool in (interop.SeedSpool(), interop.EmissionSpool()):
        spool.for_subscriber("away").create()
    assert left(KEPT_DAYS + 1) == [4, 1]


def test_last_whole_projection_outlasts_an_abridged_one_whose_whole_never_came(home):
    Graph().keep_current()
    scoped = {"rule": "For the shop", "projects": ["shop"]}
    add(curated("First", scoped))
    with killed_at(projection, "write_seed_to_pending", after=1):
        add(curated("Second", scoped))
    Buildlog().ingest_seeds()
    left(KEPT_DAYS + 10)
    Path(Buildlog().path).unlink()
    assert served(folder=repository("shop")) == ["First", "For the shop"]


def test_it_runs_once_a_day(traffic):
    left(KEPT_DAYS - 0.25)
    assert left(KEPT_DAYS + 0.25) == [4, 1]
