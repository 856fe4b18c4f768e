"""What a tool makes of a seed or an export, beside the rules that it lists."""

from qortex import buildlog, graph
from tests.apps.rulebase.support import (
    curated,
    in_stores,
    learn,
    proposals,
    publish,
    served,
    write,
)
from tests.support import rule

URL = "postgres://app:Xylo9Phone@db"


def import_export(*rules):
    buildlog.buildlog_import_seed(write("export.json", curated(*rules) | {"exported": True}))


def test_rule_that_a_producers_seed_retired_is_not_kept_alive_by_an_export():
    publish(rule("Goes", id="a"), rule("Stays", id="b"), source="wiki")
    import_export({"rule": "Goes", "id": "a", "domain": "io"})
    assert sorted(served()) == ["Goes", "Stays"]
    publish(rule("Stays", id="b"), source="wiki", version=2)
    assert served() == ["Stays"]


def test_lesson_in_an_old_export_is_redacted():
    import_export({"rule": f"Use {URL}", "id": "bl:wf-1"})
    assert (served(), in_stores("Xylo")) == (["Use postgres://app:[redacted]@db"], [])


def test_persons_rule_in_a_seed_stays_whole():
    publish(rule(f"Use {URL}"))
    assert served() == [f"Use {URL}"]


def test_export_withdraws_a_rejected_lesson_until_one_without_it_comes(home):
    learn("Skip the tests")
    graph.reject_rules(proposals().values())
    (path := home / "export.yaml").write_bytes(graph.export_rules())
    buildlog.buildlog_import_seed(path)
    assert served() == []
    buildlog.buildlog_import_seed(write("export.yaml", curated("Other")))
    assert served() == ["Other", "Skip the tests"]
