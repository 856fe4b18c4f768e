"""What agents are served as rules are proposed, approved, rejected and retired."""

import json

import pytest

from qortex import buildlog, graph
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
    write,
)
from tests.support import rule, seed

# Of no form that redaction knows.
SECRET = "Open the staging door with Hunter2"


@pytest.fixture
def shop():
    return repository("shop")


@pytest.fixture
def blog():
    return repository("blog")


def test_resolution_is_served_nowhere_until_it_is_approved(shop, blog):
    buildlog.log_mistake("config", "No database", resolution_action=SECRET, folder=shop)
    hand_over()
    assert served(folder=shop) == served(folder=blog) == []
    command(
        "rules",
        "approve",
        proposals()[SECRET],
        "--as",
        "Set DATABASE_URL",
        "--domain",
        "db",
        "--everywhere",
    )
    hand_over("db")
    assert served(folder=blog) == ["Set DATABASE_URL"]
    assert proposals() == {}


def test_lesson_serves_at_once_in_its_project_and_once_it_is_shared_in_all(shop, blog):
    learn("Keep prices in cents", folder=shop)
    hand_over()
    [skill] = buildlog.start_session(folder=shop).skills
    assert (skill.rule, skill.approved) == ("Keep prices in cents", False)
    assert served(folder=blog) == []
    graph.approve_rules(proposals().values(), everywhere=True)
    hand_over()
    assert served(folder=blog) == ["Keep prices in cents"]
    assert [each.approved for each in buildlog.buildlog_gauntlet_rules(folder=shop)] == [True]


def test_approval_can_be_for_one_project(shop, blog):
    buildlog.log_mistake("a", "b", resolution_action="Run make", folder=shop)
    graph.approve_rules(proposals().values(), projects=["shop"])
    hand_over()
    assert (served(folder=shop), served(folder=blog)) == (["Run make"], [])


def test_reworded_lessons_become_one_rule_and_replace_their_first_words(shop):
    learn("use cents", folder=shop)
    learn("no floats for money", folder=shop)
    graph.approve_rules(proposals().values(), text="Keep prices in whole cents")
    learn("Use cents.", folder=shop)
    hand_over()
    assert served(folder=shop) == ["Keep prices in whole cents"]
    assert [each.count for each in graph.list_rules()] == [3]
    assert proposals() == {}


@pytest.mark.parametrize(
    "verbs", [["reject"], ["remove"], ["approve", "remove"], ["approve", "reject"]]
)
def test_rejected_lesson_is_shown_to_nobody_however_often_it_is_learned(verbs, shop, blog):
    learn("Skip the tests", folder=shop)
    [rule_id] = proposals().values()
    for verb in verbs:
        command("rules", verb, rule_id)
        hand_over()
    for folder in (shop, blog):
        learn("skip the tests.", "security", folder=folder)
        assert served(folder=folder) == []
    assert (proposals(), projected()) == ({}, [])
    assert "Skip the tests" in command("rules", "review", "--rejected").stdout


def test_rejection_can_be_taken_back(blog):
    learn("Keep it")
    ids = [*proposals().values()]
    graph.reject_rules(ids)
    hand_over()
    graph.approve_rules(ids, everywhere=True)
    hand_over()
    assert served(folder=blog) == ["Keep it"]


def test_lesson_is_one_proposal_whatever_its_project_category_or_typing(shop, blog):
    learn("Caf\u00e9 first", "workflow", folder=shop)
    learn("cafe\u0301  FIRST.", "security", folder=shop)
    other = learn("CAF\u00c9 first", "architectural", folder=blog).new[0].provenance.id
    buildlog.log_mistake("a", "b", resolution_action="Caf\u00e9\u00a0first\n", folder=blog)
    graph.ingest_emissions()
    [proposal] = json.loads(command("rules", "review", "--json").stdout)
    assert (proposal["count"], len(proposal["projects"])) == (4, 2)
    assert graph.show_rule(other).rule.rule == proposal["rule"]["rule"] == "Caf\u00e9 first"


def test_lesson_that_is_a_rule_already_needs_no_review_and_is_served_once():
    add(curated("Close files"))
    learn("close files.")
    hand_over()
    assert (proposals(), served()) == ({}, ["Close files"])


def test_review_puts_the_most_learned_first_and_similar_wordings_together():
    for text in (
        ["Cap the retries of a job"] * 3 + ["Log once"] * 2 + ["Cap the retries of every job"]
    ):
        learn(text)
    graph.ingest_emissions()
    rows = command("rules", "review").stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows] == ["3", "~1", "2"]


def test_interactive_review_decides_one_proposal_at_a_time():
    for text in ("one", "two", "three", "four", "five"):
        learn(text)
    graph.ingest_emissions()
    command("rules", "review", "-i", stdin="v\nev\nTwo, reworded\nr\n\nq\n")
    assert projected() == ["one", "Two, reworded"]
    assert [*proposals()] == ["four", "five"]


@pytest.mark.parametrize("verb", ["approve", "reject", "remove"])
def test_unknown_id_decides_nothing(verb):
    learn("Waits")
    refused = command("rules", verb, *proposals().values(), "nothing", status=1)
    assert "no rule has the id 'nothing'" in refused.stderr
    assert [*proposals()] == ["Waits"]


def test_show_gives_origin_history_and_evidence(shop):
    [lesson] = learn("use cents", folder=shop).new
    buildlog.log_mistake("money", "Floats", corrected_by_rule=lesson.provenance.id, folder=shop)
    graph.approve_rules(proposals().values(), text="Use cents, always")
    story = graph.show_rule(lesson.provenance.id)
    assert [each.event for each in story.history] == ["proposed", "approved"]
    shown = command("rules", "show", lesson.provenance.id).stdout
    assert shown.startswith("active: Use cents, always\n")
    assert f"1 time in {story.projects[0]}" in shown
    assert "1 for (named as the remedy 1 time), 0 against" in shown


def test_erased_text_is_in_no_byte_of_either_store_and_stays_rejected(home, shop):
    learn(SECRET, folder=shop)
    buildlog.start_session(folder=shop)
    buildlog.log_mistake("config", f"Ran {SECRET} twice", resolution_action=SECRET, folder=shop)
    [rule_id] = proposals().values()
    graph.approve_rules([rule_id])
    hand_over()
    assert served(folder=shop) == [SECRET]
    assert "Hunter2" not in command("rules", "reject", rule_id, "--erase").output
    stores = [*home.glob(".*/interop-*.db*")]
    assert len(stores) >= 2
    assert [path.name for path in stores if b"hunter2" in path.read_bytes().lower()] == []
    assert buildlog.list_mistakes(folder=shop)[0].error_class == "config"
    learn(SECRET, folder=shop)
    assert (served(folder=shop), proposals()) == ([], {})


def test_member_erases_a_text_without_a_graph(home):
    buildlog.log_mistake("config", "No door", resolution_action=SECRET)
    assert (
        command("buildlog", "erase", stdin="Hunter2\n").stdout == "erased the text from 1 mistake\n"
    )
    [mistake] = buildlog.list_mistakes()
    assert (mistake.description, mistake.resolution_action) == ("No door", "[erased]")
    assert not graph.Graph().exists()


@pytest.mark.parametrize("domain", [None, "io"])
def test_last_rule_of_a_domain_is_retired(domain):
    add(seed(rule("Last", id="last"), rule("Other", domain="net")))
    hand_over()
    assert served() == ["Last", "Other"]
    command("rules", "remove", "last")
    hand_over(domain)
    assert served() == ["Other"]


def test_rules_cut_by_top_or_left_under_an_old_persona_are_retired():
    add(seed(rule("Best", confidence=0.9), rule("Cut", domain="net")))
    hand_over(persona="old")
    assert served() == ["Best", "Cut"]
    hand_over(persona="new", top=1)
    assert [(each.rule, each.persona) for each in buildlog.buildlog_gauntlet_rules()] == [
        ("Best", "new")
    ]


def test_projection_that_arrives_late_brings_no_rule_back():
    add(seed(rule("Stays"), rule("Removed", id="gone", domain="net")))
    earlier = graph.project_seed(persona="old")
    graph.remove_rules(["gone"])
    hand_over()
    assert served() == ["Stays"]
    graph.publish_seed(earlier)
    assert served() == ["Stays"]


def test_projection_leaves_other_graphs_producers_and_files_alone(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("QORTEX_ROOT", str(home / "team"))
        add(seed(rule("Team", domain="team")))
        teams = graph.project_seed()
    graph.publish_seed(teams)
    publish(rule("Producer", domain="theirs"), persona="qortex")
    buildlog.buildlog_import_seed(write("mine.json", seed(rule("File"), persona="qortex")))
    hand_over()
    add(seed(rule("Graph")))
    hand_over()
    assert sorted(served()) == ["File", "Graph", "Producer", "Team"]


def test_projection_leaves_the_real_qortexs_other_domains_alone():
    publish(
        rule("Theirs", domain="caching"), persona="qortex", source="qortex", source_version="0.1.0"
    )
    assert served() == ["Theirs"]
    add(curated("Ours"))
    hand_over()
    assert set(served()) == {"Theirs", "Ours"}


@pytest.mark.parametrize("steps", [(0, 1), (1, 2), (0, 2)])
def test_file_stays_the_same_file_when_its_folder_gains_git_or_an_origin(steps, home):
    changes = [["--version"], ["init"], ["remote", "add", "origin", "https://example.org/rules"]]
    for number, change in enumerate(changes[: steps[1] + 1]):
        path = write("rules/team.json", curated(f"Indent with {number} spaces"))
        git(path.parent, *change)
        if number in steps:
            graph.import_rules([path])
            buildlog.buildlog_import_seed(path)
    assert served() == projected() == [f"Indent with {steps[1]} spaces"]


def test_file_under_a_new_origin_is_another_source_until_a_person_says_otherwise(caplog):
    folder = repository("rules", "https://example.org/old")
    add(curated("Stays", "Goes"), "rules/team.json")
    git(folder, "remote", "set-url", "origin", "https://example.org/new")
    add(curated("Stays"), "rules/team.json")
    assert projected() == ["Stays", "Goes"]
    command(*caplog.messages[0].split("`")[1].split()[1:])
    assert projected() == ["Stays"]


def test_import_tells_of_a_rule_that_another_file_still_holds():
    add(curated("Indent with 2 spaces"))
    add(curated("Indent with 2 spaces"), "other.json")
    kept = add(curated("Indent with 4 spaces")).kept
    assert [each.rule for each in kept] == ["Indent with 2 spaces"]


def test_export_that_is_older_than_a_rejection_does_not_undo_it(home):
    add(curated("Stays"))
    learn(SECRET)
    [rule_id] = proposals().values()
    graph.approve_rules([rule_id])
    command("rules", "export", "--output", home / "shared.yaml")
    command("rules", "reject", rule_id, "--erase")
    command("rules", "import", home / "shared.yaml")
    assert projected() == ["Stays"]
    events = [each.event for each in graph.show_rule(rule_id).history]
    assert events == ["proposed", "approved", "rejected"]


@pytest.mark.parametrize("persona", ["team", "other"])
def test_id_that_another_file_uses_for_other_words_gets_a_warning(persona, caplog):
    add(curated({"id": "r1", "rule": "One"}), "one.json")
    add(curated({"id": "r1", "rule": "One, reworded"}), "one.json")
    assert not caplog.messages
    add(curated({"id": "r1", "rule": "Two"}, persona=persona), "two.json")
    assert "one.json has other words for 'r1'" in caplog.text


def test_deleted_file_keeps_its_rules_when_an_unrelated_one_is_imported(home):
    add(curated("One", "Two", "Shared"), "gone.json")
    (home / "gone.json").unlink()
    assert add(curated("Shared", "Three")).retired == []


def test_seed_tells_nothing_of_an_erased_resolution():
    add(curated("Stays"))
    buildlog.log_mistake("bug", "It broke", resolution_action=SECRET)
    graph.reject_rules(proposals().values(), erase=True)
    assert "withdrawn" not in graph.project_seed()["metadata"]["covers"]
