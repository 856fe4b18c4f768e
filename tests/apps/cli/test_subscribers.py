import json

import pytest
from click.testing import CliRunner

from qortex import interop
from qortex.cli import qortex as command
from qortex.interop import publish_copies
from tests.support import SEED_YAML, Emissions, Seeds, backdate, example, qortex, refuse


def call(direction, *arguments, status=0):
    done = CliRunner().invoke(command, [direction.group, *arguments], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def report(direction, *arguments):
    return json.loads(call(direction, *arguments, "--json").stdout)


def test_consume_takes_only_the_given_types_and_as_a_subscriber():
    emissions = Emissions()
    emissions.publish(1)
    interop.emit_artifact(example("learned_rules") | {"n": 2}, "learned_rules", "shop")
    done = qortex("emissions", "consume", "--subscriber", "tool", "--type", "learned_rules")
    assert json.loads(done.stdout)["n"] == 2
    assert emissions.drain() == [1, 2]


def test_status_pending_and_retry_act_for_the_subscriber(direction):
    first, second = direction.publish_many([1, 2])
    direction.consume(refuse, subscriber="tool", limit=1)
    direction.drain()
    status = report(direction, "status", "--subscriber", "tool")
    assert (status["pending"], status["processed"], status["failed"]) == (1, 0, 1)
    [waiting] = report(direction, "pending", "--subscriber", "tool")
    assert waiting["name"] == second.name
    assert first.name in call(direction, "retry", "--subscriber", "tool").stdout
    assert (direction.drain(subscriber="tool"), direction.drain()) == ([1, 2], [])


def test_mistyped_name_is_pointed_out_and_makes_no_subscriber(direction):
    direction.drain(subscriber="tool")
    assert (
        "no subscriber is called 'tol'" in call(direction, "status", "--subscriber", "tol").stderr
    )
    for arguments in (["retry", "--subscriber"], ["subscribers", "--remove"]):
        assert "the subscribers are tool" in call(direction, *arguments, "tol", status=1).stderr
    assert [each["name"] for each in report(direction, "subscribers")] == ["tool"]


def test_prune_reports_what_it_removed_and_who_holds_it_back(direction):
    old = backdate(direction.publish(1), 3 * 3600)
    direction.drain(subscriber="tool")
    backdate(direction.publish(2), 3 * 3600)
    direction.drain()
    assert report(direction, "prune", "--older-than", "1d") == {"removed": [], "kept_for": {}}
    assert "would remove 1" in call(direction, "prune", "--older-than", "2h", "--dry-run").stdout
    expected = {"removed": [str(direction.spool.processed / old.name)], "kept_for": {"tool": 1}}
    assert report(direction, "prune", "--older-than", "2h") == expected
    assert direction.numbers("processed") == [2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["prune", "--older-than", "30"], "like 30d"),
        (["prune", "--older-than", "-1d"], "like 30d"),
        (["consume", "--subscriber", "../up"], "cannot be a subscriber's name"),
        (["consume", "--type", "sead"], "choose from seed"),
    ],
)
def test_wrong_usage_says_what_to_write(arguments, message):
    assert message in call(Seeds(), *arguments, status=2).stderr


def test_status_and_pending_show_a_later_version(direction):
    publish_copies(direction.spool, [direction.copy(1, version=9)])
    shown = "v9  1 pending, 0 processed, 0 failed; no installed contract has this version"
    assert shown in call(direction, "status").stdout
    assert call(direction, "pending").stdout.endswith("v9\n")


def test_publish_refuses_text_that_yaml_would_cut(tmp_path):
    path = tmp_path / "seed.yaml"
    path.write_text(SEED_YAML.replace("Close what you open", "Put #pragma once in every header"))
    assert "seed.yaml:4" in call(Seeds(), "publish", str(path), status=1).stderr
    assert interop.list_pending_seeds() == []
