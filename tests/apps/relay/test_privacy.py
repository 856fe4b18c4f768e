"""The relay passes on no agent's secret and no erased text, whoever left it in the spool."""

import pytest

from qortex import interop
from qortex.buildlog import Buildlog
from qortex.relay import Counts
from tests.apps.relay.test_losses import lose
from tests.support import rule, seed

pytestmark = pytest.mark.relay

URL = "postgres://app:Xylo9Phone@db"


def texts(direction):
    paths = direction.spool.paths(direction.spool.pending)
    return [[e["rule"] for e in interop.load_document(p).data["rules"]] for p in paths]


@pytest.mark.parametrize("is_sent_again", [False, True])
def test_emission_arrives_redacted(server, graph, member, is_sent_again):
    lesson = seed(rule(f"Use {URL}"))
    interop.publish_emissions([lesson], "learned_rules", "shop", member.emissions.config)
    assert member.send("emissions") == Counts(1)
    if is_sent_again:
        lose(server, "purged")
        assert member.send("emissions") == Counts(1)
    graph.receive("emissions")
    assert texts(graph.emissions) == [["Use postgres://app:[redacted]@db"]]


def test_seed_arrives_with_a_persons_rule_whole_and_an_agents_redacted(graph, member):
    rules = rule(f"Mine is {URL}"), rule(f"Use {URL}", id="bl:wf-1"), rule("The door is 7741")
    interop.write_seed_to_pending(seed(*rules), "p", "d", graph.seeds.config)
    Buildlog().erase_texts(["7741"])
    graph.send("seeds"), member.receive("seeds")
    assert texts(member.seeds) == [[f"Mine is {URL}", "Use postgres://app:[redacted]@db"]]
