import pytest
import yaml

from qortex import graph, interop
from qortex.contracts import CuratedRule
from tests.apps.rulebase.support import (
    add,
    command,
    curated,
    edge,
    emit,
    learn,
    manifest,
    projected,
    proposals,
    repository,
    served,
    worktree,
    write,
)
from tests.support import rule, seed


def test_curated_rules_get_stable_ids_and_a_domain():
    assert add(curated("Close files")).domains == ["team"]
    [before] = graph.list_rules()
    assert add(curated("A new first rule", "Close files")).changed == 1
    assert before in graph.list_rules()
    assert add(curated("Close files"), domain="io").domains == ["io"]


def test_curated_rule_states_its_id_confidence_domain_and_scope():
    stated = {"id": "r", "confidence": 0.4, "domain": "io"}
    scope = {"paths": ["*.py"], "projects": ["shop"], "x_team": "core"}
    add(curated({"rule": "Close files"} | stated | scope))
    assert graph.project_seed(enrich=False)["project_rules"] == [
        rule("Close files", **stated, **scope)
    ]


def test_import_again_makes_the_graph_match_the_file_and_says_how():
    add(curated("Indent with 2 spaces", {"rule": "Test", "id": "t"}, "Lint"))
    add(curated("From another file"), "other.json")
    edited = curated("Indent with 4 spaces", {"rule": "Test first", "id": "t"}, "Lint")
    assert command("rules", "import", write("rules.json", edited)).stdout == (
        "added: Indent with 4 spaces\n"
        "changed: Test first\n"
        "retired: Indent with 2 spaces\n"
        "3 rules in team; 1 added, 1 changed, 1 retired\n"
    )
    assert sorted(projected()) == [
        "From another file",
        "Indent with 4 spaces",
        "Lint",
        "Test first",
    ]


def test_rule_stays_while_any_file_holds_it():
    add(curated("Shared", "Mine"))
    add(curated("Shared"), "other.json")
    assert add(curated("Mine")).retired == []
    assert [each.rule for each in add(curated("New"), "other.json").retired] == ["Shared"]


def test_file_is_the_same_after_a_rename_and_in_a_worktree():
    add(curated("Stays", "Stays too", "Old"), "before.json")
    write("before.json", {}).unlink()
    add(curated("Stays", "Stays too"), "after.json")
    worktree(repository("shop"), "branch")
    add(curated("2 spaces"), "shop/rules.json")
    add(curated("4 spaces"), "branch/rules.json", force=True)
    assert projected() == ["Stays", "Stays too", "4 spaces"]


def test_import_of_a_folder_retires_its_deleted_files(home):
    shop = repository("shop")
    kept, deleted = write("shop/rules/a.md", ""), write("shop/rules/b.md", "")
    sets = [graph.RuleSet(path, [CuratedRule(rule=path.name)], "d") for path in (kept, deleted)]
    graph.import_rule_sets(sets)
    deleted.unlink()
    assert [each.rule for each in graph.import_rule_sets(sets[:1], folders=[shop]).retired] == [
        "b.md"
    ]


def test_one_text_for_two_projects_is_two_rules():
    for name in ("shop", "blog"):
        add(curated({"rule": "Run make", "projects": [name]}), f"{name}.json")
    assert [each.rule.projects for each in graph.list_rules()] == [["shop"], ["blog"]]


def test_rule_keeps_its_evidence_when_it_gains_an_id_and_is_then_reworded():
    [first] = add(curated("Close files")).added
    emit(manifest(edge("mistake:1", "supports", first.provenance.id)))
    graph.ingest_emissions()
    assert add(curated({"rule": "Close files", "id": "close"})).retired == []
    add(curated({"rule": "Close every file", "id": "close"}))
    assert [(each.rule.rule, each.supports) for each in graph.list_rules()] == [
        ("Close every file", 1)
    ]


def test_rule_keeps_its_evidence_when_an_editor_saves_it_in_another_form():
    [first] = add(curated("Caf\u00e9 first")).added
    emit(manifest(edge("mistake:1", "supports", first.provenance.id)))
    graph.ingest_emissions()
    assert add(curated("Cafe\u0301\u00a0first")).retired == []
    assert [each.supports for each in graph.list_rules()] == [1]


def test_rules_that_share_an_id_are_all_kept():
    add(seed(rule("one", id="x"), rule("two", id="x"), rule("three", id="x", domain="other")))
    assert projected() == ["one", "two", "three"]


def test_invalid_file_imports_nothing():
    files = write("good.json", seed()), write("bad.json", seed(version=0))
    assert "bad.json" in command("rules", "import", *files, status=1).stderr
    assert graph.list_rules() == []


@pytest.mark.parametrize("verb", [["rules", "import"], ["buildlog", "import-seed"]])
def test_typing_mistake_that_would_cut_a_rule_is_refused(home, verb):
    (home / "r.yaml").write_text("persona: p\nversion: 1\nrules:\n  - rule: Put #pragma first\n")
    assert "r.yaml:4" in command(*verb, home / "r.yaml", status=1).stderr


def test_dry_run_shows_whole_rules_and_stores_nothing(home):
    path = write("r.json", curated({"rule": "Run:\nmake", "paths": ["*.c"]}))
    assert command("rules", "import", path, "--dry-run").stdout == (
        "added: Run:\n    make\n  paths: *.c\n  domain: team\n"
        "1 rule in team; 1 added, 0 changed, 0 retired (dry run)\n"
    )
    assert not (home / ".qortex").exists()


def test_export_carries_the_approved_rules_to_another_graph(home, monkeypatch):
    add(seed(rule("Close files", paths=["*.py"], rationale="They leak")))
    learn("Approved")
    learn("Still proposed")
    graph.approve_rules([proposals()["Approved"]])
    file, here = home / "team.yaml", graph.project_seed()["rules"]
    command("rules", "export", "--output", file)
    assert "provenance" not in file.read_text()

    monkeypatch.setenv("QORTEX_ROOT", str(home / "elsewhere"))
    graph.import_rules([file])
    assert graph.project_seed()["rules"] == here
    assert graph.export_rules() == file.read_bytes()


def test_export_of_no_rules_retires_the_last_one_elsewhere(home):
    empty = graph.export_rules()
    (home / "team.yaml").write_text(yaml.safe_dump(curated("The last rule")))
    graph.import_rules([home / "team.yaml"])
    (home / "team.yaml").write_bytes(empty)
    graph.import_rules([home / "team.yaml"])
    assert projected() == []


def test_rules_for_some_projects_are_out_of_sight_of_a_consumer_that_knows_only_rules(home):
    mine = {"rule": "Mine", "projects": ["shop"]}
    add(curated(mine, "Shared", mine | {"rule": "Cut", "confidence": 0.1}))
    command("project", "buildlog", "--top", 2, "--pending", "--output", home / "seed.yaml")
    assert [each.rule for each in interop.load_seed(home / "seed.yaml").rules] == ["Shared"]
    assert served(folder=repository("shop")) == ["Shared", "Mine"]
    assert served(folder=repository("blog")) == ["Shared"]
    assert graph.import_rules([home / "seed.yaml"], dry_run=True).rules == 2


def test_project_flags(home):
    add(seed(rule(x_team="core")))
    printed = yaml.safe_load(command("project", "buildlog", "-p", "mine", "--no-enrich").stdout)
    assert (printed["persona"], printed["rules"]) == ("mine", [rule(x_team="core")])
    command("project", "buildlog", "-d", "io", "-o", home / "out.yaml")
    [enriched] = interop.load_seed(home / "out.yaml").rules
    assert enriched.tags == ["io", "general"]
    assert not enriched.context
    command("project", "buildlog", "--pending", "--no-emit")
    command("project", "buildlog", "--pending")
    assert len(interop.list_pending_seeds()) == 2
    assert [event.domain for event in interop.read_signals()] == ["io"]


def test_unknown_domain_lists_the_known_ones():
    add(seed(rule(domain="net"), rule(domain="disk")))
    message = command("project", "buildlog", "-d", "nte", status=1).stderr
    assert "the known domains are disk, net" in message


def test_load_names_what_it_lacks(monkeypatch, home):
    add(seed())
    monkeypatch.setenv("PATH", str(home))
    assert "--python" in command("project", "buildlog", "--load", status=1).stderr


@pytest.mark.parametrize(
    ("lengths", "cause", "top"),
    [
        ([9] * 501, "501 rules", 500),
        ([10_000] * 110, "bytes", 103),
        ([9, 9, 10_001], "10,001 characters", 2),
    ],
)
def test_seed_that_buildlog_would_refuse_is_not_published(lengths, cause, top):
    add(seed(*(rule("x" * length, id=f"r{n:03}") for n, length in enumerate(lengths))))
    message = command("project", "buildlog", "--pending", status=1).stderr
    assert cause in message
    assert f"--top {top} " in message
    assert interop.list_pending_seeds() == []
    command("project", "buildlog", "--pending", "--top", top)
    [path] = interop.list_pending_seeds()
    assert path.stat().st_size <= 2**20


def test_any_size_publishes_what_only_our_consumer_takes():
    add(seed(*(rule(f"Rule {n}") for n in range(501))))
    command("project", "buildlog", "--pending", "--any-size")
    assert len(served()) == 501
