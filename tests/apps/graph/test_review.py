"""What a reviewer is shown, and what each decision does."""

import json
import time

import pytest

from qortex import buildlog, graph, interop
from tests.apps.rulebase.support import (
    add,
    command,
    curated,
    edge,
    emit,
    hand_over,
    learn,
    manifest,
    projected,
    proposals,
    repository,
    served,
    write,
)
from tests.support import example, rule, seed

PRIVILEGES = {"pinned": True, "guard": {"commands": ["make*"]}}


@pytest.mark.parametrize("field", ["context", "tags", "paths", "projects", "references", "guard"])
@pytest.mark.parametrize("value", [None, 7, "text"])
def test_unchecked_field_of_a_manifests_rule_breaks_nothing_and_is_never_served(field, value):
    given = rule("Mend it") | {field: value}
    given["provenance"] |= {"evidence": value, "relevance": value}
    emit(manifest(rules=[given]))
    assert "Mend it" in command("review", stdin="a\n").stdout
    assert field not in graph.project_seed(enrich=False)["rules"][0]


@pytest.mark.parametrize("words", [["review"], ["rules", "review"]])
def test_review_shows_every_text_that_will_be_served(words):
    texts = {name: f"<{name}>" for name in ("category", "context", "antipattern", "rationale")}
    links = [{"url": "<url>", "title": "<title>"}]
    given = rule("<rule>", domain="<domain>", tags=["<tag>"], paths=["<path>"], references=links)
    emit(
        seed(given | texts | {"x_note": "<unknown>", "other_fields": {"a": "<other>"}}),
        "learned_rules",
    )
    graph.ingest_emissions()
    shown = command(*words).stdout
    graph.approve_rules(proposals().values())
    sent = json.dumps(graph.project_seed()["rules"]).split('"')
    assert len(marked := [each for each in sent if each.startswith("<")]) == 10
    assert [each for each in marked if each not in shown] == []


def test_review_shows_the_mistake_and_the_rule_that_a_proposal_resembles():
    add(curated({"id": "retries", "rule": "Cap the retries of every job"}, "Close files"))
    buildlog.log_mistake(
        "loop", "It ran all night", context="make sync", resolution_action="Cap job retries"
    )
    shown = command("review").stdout
    assert "  after the mistake: It ran all night\n    make sync\n" in shown
    assert "  much like the rule: Cap the retries of every job (retries)\n" in shown


def test_review_takes_in_decides_and_publishes(monkeypatch):
    monkeypatch.chdir(repository("shop"))
    graph.Graph().keep_current()
    for text in ("plain", "reworded", "scoped", "pinned", "guarded", "rejected", "skipped", "left"):
        learn(text)
    keys = ["a", "ep", "Reworded", "w", "shpo", "", "w", "shop", "src/**", "p"]
    keys += ["z", "g", "git push --force*", "", "r", "", "q"]
    done = command("review", stdin="\n".join(keys))
    assert "did you mean shop?" in done.stderr
    assert {
        e.rule: (e.approved, e.pinned, e.paths, e.guard) for e in buildlog.buildlog_gauntlet_rules()
    } == {
        "plain": (True, False, [], {}),
        "Reworded": (True, True, [], {}),
        "scoped": (True, False, ["src/**"], {}),
        "pinned": (True, True, [], {}),
        "guarded": (True, False, [], {"commands": ["git push --force*"]}),
        "skipped": (False, False, [], {}),
        "left": (False, False, [], {}),
    }
    assert "scoped" not in served(folder=repository("blog"))
    assert len([path for path in interop.list_processed_seeds() if path.suffix == ".json"]) == 1


def test_approved_rule_starts_as_high_as_an_imported_one():
    add(curated("Imported"))
    buildlog.log_mistake("bug", "It broke", resolution_action="Approved")
    graph.approve_rules(proposals().values())
    assert len({each.score for each in graph.list_rules()}) == 1


def test_neither_an_emission_nor_an_agents_file_can_pin_or_guard():
    emit(seed(rule("Emitted") | PRIVILEGES), "learned_rules")
    graph.approve_rules(proposals().values())
    add(curated({"rule": "Imported"} | PRIVILEGES))
    hand_over()
    found = write("found.json", curated({"rule": "Found"} | PRIVILEGES))
    buildlog.buildlog_import_seed(found, approved=False)
    assert [e.rule for e in buildlog.buildlog_gauntlet_rules() if e.pinned or e.guard] == [
        "Imported"
    ]


def test_approving_again_changes_only_what_is_given():
    learn("Run make")
    [rule_id] = proposals().values()
    command("rules", "approve", rule_id, "--pin", "--guard-path", "gen/**", "--path", "*.c")
    command("rules", "approve", rule_id, "--as", "Run make all", "--no-pin")
    [changed] = graph.project_seed()["project_rules"]
    assert (changed["guard"], changed["paths"], "pinned" in changed) == (
        {"paths": ["gen/**"]},
        ["*.c"],
        False,
    )
    command("rules", "approve", rule_id, "--no-guard")
    assert "guard" not in graph.project_seed()["project_rules"][0]


def test_approval_for_a_project_means_one_project_and_adds_to_the_others():
    names = ("acme/api", "client/api", "acme/blog")
    folders = [repository(each.replace("/", "-"), f"https://example.org/{each}") for each in names]
    buildlog.log_mistake("a", "b", resolution_action="Run make", folder=folders[0])
    [rule_id] = proposals().values()

    def after(*options, status=0):
        assert [served(folder=each) for each in folders]
        command("rules", "approve", rule_id, *options, status=status)
        hand_over()
        return [bool(served(folder=each)) for each in folders]

    assert after("--project", "api") == [True, False, False]
    assert after("--project", "blog") == [True, False, True]
    assert after("--project", "blgo", status=1) == [True, False, True]
    assert after("--everywhere") == [True, True, True]
    assert after("--project", folders[1]) == [False, True, False]


def test_name_of_two_projects_is_refused_when_neither_sent_the_proposal():
    for owner in ("acme", "client"):
        learn(f"From {owner}", folder=repository(owner, f"https://example.org/{owner}/api"))
    learn("From elsewhere")
    refused = command(
        "rules", "approve", proposals()["From elsewhere"], "--project", "api", status=1
    )
    assert "choose from example.org/acme/api, example.org/client/api" in refused.stderr


def test_session_that_was_served_two_lessons_counts_once_for_the_rule_that_they_become():
    learn("use cents")
    learn("no floats")
    buildlog.start_session().end("accepted")
    graph.approve_rules(proposals().values(), text="Keep prices in cents")
    assert [each.supports for each in graph.list_rules()] == [1]


def test_one_emission_counts_once_and_a_projects_emissions_can_be_dropped():
    add(seed(rule("Sound", id="sound")))
    learn("Honest")
    buildlog.log_mistake("bug", "It broke", corrected_by_rule="sound")
    facts = [
        {"name": f"mistake:{n}", "domain": "io", "properties": {"session_id": str(n)}}
        for n in range(50)
    ]
    edges = [edge(each["name"], "challenges", "sound") for each in facts]
    emit(manifest(*edges, concepts=facts, rules=[rule("Forged", id=str(n)) for n in range(50)]))
    graph.ingest_emissions()
    assert [(each.supports, each.challenges) for each in graph.list_rules()] == [(1, 1)]
    assert [each.count for each in graph.review_rules()] == [1, 1]
    assert command("rules", "forget", "--project", "shop").stdout == (
        "forgot 50 concepts, 50 edges, 1 count, 1 proposal\n"
    )
    assert [*proposals()] == ["Honest"]
    assert [(each.supports, each.challenges) for each in graph.list_rules()] == [(1, 0)]


def test_graph_that_keeps_current_publishes_each_change_at_any_size():
    graph.Graph().keep_current()
    assert interop.list_pending_seeds() == []
    add(curated(*(f"Rule {n}" for n in range(501))))
    assert len(served()) == 501
    learn("Learned", folder=repository("blog"))
    graph.Graph().sync()
    assert graph.Graph().status() == graph.Status(True, True, 501, 1)
    assert "--pending" not in command("rules", "approve", proposals()["Learned"]).stderr
    assert served() == projected()


def test_evidence_alone_is_published_once_a_day(monkeypatch):
    add(seed(rule(id="rule:ack-last")))
    graph.Graph().keep_current()
    emit(example("reward_signal"), "reward_signal")
    graph.Graph().sync()
    assert len(interop.list_pending_seeds()) == 1
    tomorrow = time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert [graph.Graph().publish_changes() for _ in range(2)] == [True, False]


def test_graph_that_was_not_asked_to_publishes_nothing_by_itself():
    add(curated("Waits"))
    learn("Unread")
    graph.Graph().sync()
    assert (interop.list_pending_seeds(), graph.review_rules()) == ([], [])
