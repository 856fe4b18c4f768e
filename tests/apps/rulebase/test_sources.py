"""Each source owns its snapshot, and each project is known by its origin."""

import shutil
from pathlib import Path

import pytest

from qortex import buildlog, graph, interop
from qortex._rulebase.projects import find_project
from qortex.buildlog import seeds
from tests.apps.rulebase.support import (
    add,
    command,
    curated,
    git,
    hand_over,
    learn,
    projected,
    proposals,
    publish,
    repository,
    served,
    worktree,
    write,
)
from tests.support import rule, seed

NEXT_YEAR = "2999-01-01T00:00:00Z"


@pytest.mark.parametrize("covers", [{}, {"covers": {"graph": "g"}}])
def test_seed_from_a_wrong_clock_holds_up_no_later_one(covers):
    publish(rule("Early"), projected_at=NEXT_YEAR, **covers)
    assert served() == ["Early"]
    publish(rule("Later"), **covers)
    assert served() == ["Later"]


def test_source_that_is_forgotten_leaves_no_version_behind():
    publish(rule("Fifth"), persona="wiki", version=5)
    served()
    command("buildlog", "forget", "wiki")
    publish(rule("First"), persona="wiki", version=1)
    assert served() == ["First"]


def other_graph(text):
    other = graph.Graph(Path.home() / "team")
    other.import_rules([write("team.json", curated(text))])
    return other


def test_two_graphs_with_one_persona_and_domain_are_both_served():
    graph.publish_seed(other_graph("The team's").project_seed())
    add(curated("My own"))
    hand_over()
    assert served() == ["The team's", "My own"]


def test_graph_takes_the_place_of_one_that_it_names_even_if_that_is_late():
    theirs = other_graph("Lost").project_seed()
    graph.publish_seed(theirs)
    assert served() == ["Lost"]
    add(curated("Rebuilt"))
    command("project", "buildlog", "--pending", "--replaces", theirs["metadata"]["covers"]["graph"])
    assert served() == ["Rebuilt"]
    graph.publish_seed(theirs)
    assert served() == ["Rebuilt"]


def test_graph_that_is_rebuilt_in_place_takes_over_once_it_has_rules():
    add(curated("Old"))
    hand_over()
    Path(graph.Graph().path).unlink()
    learn("Proposed", folder=repository("blog"))
    hand_over()
    assert served() == ["Old"]
    add(curated("New"))
    hand_over()
    assert served() == ["New"]


def test_late_projection_of_the_whole_graph_leaves_a_newer_domain_alone():
    add(seed(rule("Old io"), rule("Old net", domain="net")))
    whole = graph.project_seed()
    add(seed(rule("New io"), rule("New net", domain="net")))
    hand_over("io")
    served()
    graph.publish_seed(whole)
    assert sorted(served()) == ["New io", "Old net"]


def test_new_machine_stores_only_the_newest_of_many_projections(monkeypatch):
    for number in range(20):
        add(curated(f"Rule {number}"))
        graph.publish_seed(graph.project_seed())
    stored, replace = [], seeds.replace_rules
    monkeypatch.setattr(seeds, "replace_rules", lambda *a: stored.append(a) or replace(*a))
    assert (served(), len(stored), interop.list_pending_seeds()) == (["Rule 19"], 1, [])


@pytest.mark.parametrize(
    "url",
    [
        "git@example.org:acme/api.git",
        "https://example.org/acme/api",
        "https://user:token@Example.org/acme/api.git/",
        "ssh://git@example.org:2222/acme/api",
    ],
)
def test_clones_are_one_project_whatever_their_url(url):
    learn("Ours", folder=repository("first", "https://example.org/acme/api.git"))
    assert served(folder=repository("second", url)) == ["Ours"]
    assert served(folder=repository("third", "https://example.org/client/api")) == []


def test_rule_for_a_repository_follows_it_when_it_gains_an_origin():
    api = repository("api")
    add(curated({"rule": "Ours", "projects": [find_project(api).id]}))
    hand_over()
    assert served(folder=api) == ["Ours"]
    git(api, "remote", "add", "origin", "https://example.org/acme/shop")
    assert served(folder=api) == ["Ours"]
    assert served(folder=repository("clone", "git@example.org:acme/shop")) == ["Ours"]


def test_folder_that_git_refuses_is_reported(monkeypatch):
    monkeypatch.chdir(repository("api", "https://example.org/acme/api"))
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert "dubious ownership" in command("buildlog", "rules", status=1).stderr


def test_each_checkout_reads_its_own_instructions_and_no_seed_has_them(home):
    main = repository("api", "https://example.org/acme/api")
    branch = worktree(main, "branch")
    (main / "AGENTS.md").write_text("- Run make\n")
    (branch / "AGENTS.md").write_text("- Run just\n")
    assert served(folder=main) == []
    command("rules", "import", branch)
    assert (served(folder=main), served(folder=branch)) == (["Run make"], ["Run just"])
    (main / "AGENTS.md").write_text("- Run ninja\n")
    assert served(folder=main) == ["Run ninja"]
    assert b"Run " not in graph.render_seed(graph.project_seed()) + graph.export_rules()

    member = buildlog.Buildlog(home / "member")
    graph.Graph(home / "member").publish_seed(graph.project_seed())
    assert [(e.rule, e.file) for e in member.rules(folder=main)] == [("Run ninja", "AGENTS.md")]
    command("rules", "forget", branch)
    assert served(folder=main) == []


def test_rule_of_an_instruction_file_is_removed_there():
    (file := repository("api") / "AGENTS.md").write_text("- Run make\n")
    command("rules", "import", file)
    [record] = graph.list_rules()
    assert f"edit {file}" in command("rules", "remove", record.rule.provenance.id, status=1).stderr


@pytest.mark.parametrize("fields", [{}, {"id": "indent"}])
def test_export_keeps_no_old_wording_alive(fields, home):
    export = home / "shared.yaml"
    add(curated({"rule": "Indent by 2"} | fields))
    command("rules", "export", "--output", export)
    graph.import_rules([export])
    buildlog.buildlog_import_seed(export)
    hand_over()
    served()
    graph.import_rules([write("rules.json", curated({"rule": "Indent by 4"} | fields)), export])
    hand_over()
    assert projected() == served() == ["Indent by 4"]


def test_export_reads_back_text_that_looks_like_a_slip(home):
    learn("C:\b\tdir")
    graph.approve_rules(proposals().values())
    command("rules", "export", "--output", home / "shared.yaml")
    other = graph.Graph(home / "other")
    assert [each.rule for each in other.import_rules([home / "shared.yaml"]).added] == ["C:\b\tdir"]


def test_two_files_each_keep_their_scope_for_one_id():
    for name in ("shop", "blog"):
        add(curated({"id": "make", "rule": "Run make", "projects": [name]}), f"{name}.json")
    hand_over()
    found = [buildlog.buildlog_gauntlet_rules(folder=repository(n)) for n in ("shop", "blog", "x")]
    assert [[skill.id for skill in each] for each in found] == [["make"], ["make"], []]


@pytest.mark.parametrize("place", ["branch", "second"])
def test_another_repositorys_file_is_never_taken_for_a_renamed_one(place):
    branch = worktree(repository("first", "https://example.org/first"), "branch")
    add(curated("Shared", "The first's"), "branch/rules.json")
    shutil.rmtree(branch)
    repository(place, "https://example.org/second")
    assert add(curated("Shared", "The second's"), f"{place}/rules.json").retired == []


@pytest.mark.parametrize(
    ("one", "other", "count"),
    [
        ({"rule": "Pass `-d`"}, {"rule": "Pass `-D`"}, 2),
        ({"rule": "Pass `-d`"}, {"rule": "pass  `-d`."}, 1),
        ({"rule": "Mock it", "category": "Do"}, {"rule": "Mock it", "category": "Don't"}, 2),
        ({"rule": "Mock it", "context": "In unit tests"}, {"rule": "Mock it"}, 2),
    ],
)
def test_two_rules_are_one_only_if_text_context_and_heading_agree(one, other, count):
    add(curated(one, other))
    hand_over()
    assert len(served()) == count


@pytest.mark.parametrize(
    "names", [("a.json", "b.json"), ("p_20260101T000000.json", "p_20260102T000000.json")]
)
def test_imported_projection_replaces_the_earlier_one_whatever_its_file(names):
    covers = {"covers": {"graph": "g"}} if names[0] == "a.json" else {}
    for name, text in zip(names, ("Old", "New"), strict=True):
        buildlog.buildlog_import_seed(write(name, seed(rule(text), **covers)))
    assert served() == ["New"]


def test_rules_for_some_projects_are_in_no_yaml_seed_and_outlast_the_abridged_one():
    add(curated("Shared", {"rule": "Use the side door", "projects": ["shop"]}))
    shop = repository("shop")
    hand_over()
    abridged, whole = interop.list_pending_seeds()
    assert (abridged.suffix, whole.suffix) == (".yaml", ".json")
    assert "side door" not in abridged.read_text()
    assert served(folder=shop) == ["Shared", "Use the side door"]

    hand_over()
    interop.list_pending_seeds()[-1].unlink()  # As if its producer had not got so far yet.
    assert served(folder=shop) == ["Shared", "Use the side door"]
