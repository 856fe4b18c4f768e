"""Exports, other checkouts, and decisions that reach another machine."""

import shutil
from pathlib import Path

import pytest

from qortex import buildlog, graph, interop
from qortex._rulebase.projects import find_project
from tests.apps.rulebase.support import (
    add,
    command,
    curated,
    learn,
    projected,
    proposals,
    repository,
    worktree,
    write,
)

LESSONS = ["Approved as it is", "Reworded later", "Rejected later", "Undecided"]
GUARDED = {"id": "no-force", "rule": "Never force a push", "guard": {"commands": ["git push -f"]}}


def export(name="shared.yaml"):
    (path := Path.home() / name).write_bytes(graph.export_rules())
    return path


@pytest.fixture
def member(home, monkeypatch):
    """The two ends on a second machine, which has learned what this one's reviewer has judged."""
    monkeypatch.chdir(repository("shop", "https://example.org/acme/shop"))
    its_graph, tool = graph.Graph(home / "laptop"), buildlog.Buildlog(home / "laptop")
    its_graph.keep_current()
    for text in LESSONS:
        learn(text)
        tool.learn_from_review([{"rule_learned": text}])
    its_graph.sync()
    ids = proposals()
    graph.approve_rules([ids[LESSONS[0]]])
    graph.approve_rules([ids[LESSONS[1]]], text="In new words")
    graph.reject_rules([ids[LESSONS[2]]])
    return its_graph, tool


@pytest.mark.parametrize("way", ["git", "relay", "relay, after the tool"])
def test_decisions_reach_a_member(member, way):
    its_graph, tool = member
    if way == "git":
        its_graph.import_rules([export()])
    else:
        graph.publish_seed(graph.project_seed(), its_graph.config())
    if way.endswith("tool"):
        tool.ingest_seeds()
    assert its_graph.status().proposals == 1
    assert [each.rule.rule for each in its_graph.review_rules()] == ["Undecided"]
    assert sorted(each.rule for each in tool.rules()) == [LESSONS[0], "In new words", "Undecided"]


def test_export_with_no_rule_left_still_withdraws(member):
    its_graph, tool = member
    graph.reject_rules(each.rule.provenance.id for each in graph.list_rules())
    its_graph.import_rules([export()])
    assert [each.rule for each in tool.rules()] == ["Undecided"]


def test_forgotten_export_takes_its_decisions_along(member):
    its_graph, tool = member
    its_graph.import_rules([export()])
    its_graph.forget_source(export())
    assert its_graph.status().proposals == 4
    assert sorted(each.rule for each in tool.rules()) == sorted(LESSONS)


def test_rule_for_one_project_leaves_the_same_lesson_of_another_waiting(member):
    its_graph, tool = member
    tool.learn_from_review([{"rule_learned": LESSONS[0]}], folder=repository("workshop"))
    its_graph.import_rules([export()])
    its_graph.sync()
    assert its_graph.status().proposals == 2


def test_rejection_that_is_taken_back_leaves_the_export_although_it_was_imported(member):
    graph.import_rules([export()])
    [rejected] = graph.review_rules(rejected=True)
    graph.approve_rules([rejected.rule.provenance.id])
    assert len(graph.read_rule_set(export()).withdrawn) == 1


def test_graph_that_is_rebuilt_does_not_take_its_predecessor_for_a_reviewer():
    learn("Approved and lost")
    graph.approve_rules(proposals().values())
    graph.publish_seed(graph.project_seed())
    for path in Path.home().glob(".qortex/interop-graph.db*"):
        path.unlink()
    assert [*proposals()] == ["Approved and lost"]


@pytest.mark.parametrize("release", ["0.2.0", "0.2.0, imported by 0.3.0", "this one"])
@pytest.mark.parametrize("is_retired_first", [False, True])
def test_own_export_keeps_no_rule_of_a_forgotten_source_alive(release, is_retired_first):
    add(curated("Ends", "Ends too"), "team.json")
    add(curated("Stays"), "other.json")
    shared = export()
    if release != "this one":
        shared.write_text(shared.read_text().replace("exported: true\n", ""))
    graph.import_rules([shared])
    if "0.3.0" in release:
        with graph.Graph().open() as db:
            db.execute("UPDATE sources SET kind = 'file'")
    if is_retired_first:
        add(curated("Ends"), "team.json")
    graph.Graph().forget_source(Path.home() / "team.json")
    graph.import_rules([shared])
    assert projected() == ["Stays"]
    graph.import_rules([export()])
    assert projected() == ["Stays"]


def test_rule_that_ended_with_its_source_can_come_back_in_a_later_export():
    add(curated("Returns"), "team.json")
    add(curated("Stays"), "other.json")
    earlier = export().read_bytes()
    graph.import_rules([export()])
    graph.Graph().forget_source(Path.home() / "team.json")
    graph.import_rules([shared := export()])
    shared.write_bytes(earlier)
    graph.import_rules([shared])
    assert sorted(projected()) == ["Returns", "Stays"]


def test_hand_written_file_keeps_a_rule_that_a_forgotten_one_had_too():
    both = {"id": "both", "rule": "Held twice", "domain": "d", "confidence": 1, "category": "c"}
    add(curated(both), "one.json")
    add(curated(both), "two.json")
    graph.Graph().forget_source(Path.home() / "one.json")
    assert projected() == ["Held twice"]


@pytest.mark.parametrize("old", [[], [{"id": "no-force", "rule": "Never force a push"}]])
def test_file_from_an_old_worktree_says_what_would_go_and_asks(old):
    worktree(repository("shop"), "old")
    add(curated("Shared", GUARDED), "shop/rules.json")
    stale = write("old/rules.json", curated("Shared", *old))
    assert "no-force  Never force a push" in command("rules", "import", stale, status=1).stderr
    assert [bool(each.rule.guard) for each in graph.list_rules()] == [False, True]
    command("rules", "import", stale, "--dry-run")
    command("rules", "import", stale, "--yes")
    assert not any(each.rule.guard for each in graph.list_rules())


def test_checkout_that_only_adds_or_has_moved_is_not_asked(home):
    worktree(repository("shop", "https://example.org/shop"), "new")
    add(curated("First"), "shop/rules.json")
    add(curated("First", "Second"), "new/rules.json")
    shutil.rmtree(home / "new")
    add(curated("Third"), "shop/rules.json")
    assert projected() == ["Third"]


def test_old_worktree_is_asked_although_the_last_one_is_gone(home):
    main = repository("shop")
    worktree(main, "old"), worktree(main, "new")
    add(curated("Shared", GUARDED), "new/rules.json")
    shutil.rmtree(home / "new")
    with pytest.raises(graph.NeedsConsent):
        add(curated("Shared"), "old/rules.json")


def test_seed_of_a_member_that_is_no_seed_is_passed_over():
    (pending := interop.SeedSpool().pending).mkdir(parents=True)
    (pending / "broken.yaml").write_text("rules: [")
    learn("Waits")
    assert [*proposals()] == ["Waits"]


@pytest.mark.parametrize(("name", "waiting"), [("Acme/Shop", 0), ("hop", 1), ("its id", 0)])
def test_proposal_waits_unless_a_rule_has_its_text_under_a_name_of_its_project(name, waiting):
    learn("Known", folder=(shop := repository("shop", "https://example.org/acme/shop")))
    add(curated({"rule": "Known", "projects": [name.replace("its id", find_project(shop).id)]}))
    assert len(proposals()) == waiting


def test_member_does_not_withdraw_what_it_only_saw_in_another_graphs_seed(member):
    its_graph, _ = member
    graph.publish_seed(graph.project_seed(), its_graph.config())
    its_graph.sync()
    assert "withdrawn" not in its_graph.project_seed()["metadata"]["covers"]


def test_later_export_takes_a_withdrawal_back(member):
    its_graph, tool = member
    its_graph.import_rules([export()])
    [rejected] = graph.review_rules(rejected=True)
    graph.approve_rules([rejected.rule.provenance.id], projects=["https://example.org/other"])
    its_graph.import_rules([export()])
    assert LESSONS[2] in [each.rule for each in tool.rules()]


def test_export_has_no_hash_of_an_erased_text_that_no_tool_serves():
    buildlog.log_mistake("login", "It failed", resolution_action="Type opensesame")
    graph.reject_rules(proposals().values(), erase=True)
    assert b"withdrawn" not in graph.export_rules()


def test_token_in_an_agents_rule_of_an_old_export_is_redacted():
    token = "ghp_" + "a1B2" * 9
    lesson = {"id": "bl:wf-0123456789", "domain": "experiential", "rule": f"Log in with {token}"}
    add(curated(lesson) | {"exported": True})
    assert projected() == ["Log in with [redacted]"]
