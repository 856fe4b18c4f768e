"""Where an approved lesson is served, what it replaces, and how a decision is taken back."""

import sqlite3
from contextlib import closing

import pytest

from qortex import buildlog, graph, interop
from qortex.agents.clients.calls import Call
from qortex.graph.waiting import count_waiting
from qortex.hooks.attempts import attempts_of
from tests.apps.rulebase.support import (
    add,
    command,
    curated,
    emit,
    in_stores,
    install_stores,
    learn,
    manifest,
    projected,
    proposals,
    repository,
    served,
)
from tests.support import rule, seed


@pytest.fixture
def shop(monkeypatch):
    monkeypatch.chdir(folder := repository("shop", "https://example.org/acme/shop"))
    graph.Graph().keep_current()
    return folder


@pytest.fixture
def blog():
    return repository("blog")


def capture(failed, fix, error="it failed"):
    """Emit what a hook does for a fix that came back, and return the proposal's id."""
    text = f"Run `{fix}` instead of `{failed}`, which fails with: {error}"
    document = manifest(
        rules=[rule(text) | {"failure": {"command": failed, "error": error, "fix": fix}}]
    )
    document["metadata"]["mistake_id"] = text
    emit(document)
    return proposals()[text]


def active():
    return sorted(each.rule.rule for each in graph.list_rules())


def tables():
    with closing(sqlite3.connect(graph.Graph().path)) as db:
        names = ("proposals", "active_rules", "retired", "aliases", "history")
        dump = {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in names}
    dump["active_rules"] = [row[1:] for row in dump["active_rules"]]
    return {name: sorted(rows, key=repr) for name, rows in dump.items()}


def test_approved_lesson_stays_where_it_was_learned_until_it_is_shared(shop, blog):
    learn("Use pnpm")
    [rule_id] = proposals().values()
    told = command("rules", "approve", rule_id, "--as", "Install with pnpm").stderr
    assert "served only in example.org/acme/shop" in told
    assert (served(), served(folder=blog)) == (["Install with pnpm"], [])
    command("rules", "approve", rule_id, "--everywhere")
    command("rules", "approve", rule_id, "--pin")
    assert served(folder=blog) == ["Install with pnpm"]


@pytest.mark.parametrize(
    ("keys", "place", "in_blog"),
    [("a", "example.org/acme/shop", []), ("v", "every project", ["Use pnpm"])],
)
def test_review_has_a_key_for_each_scope(shop, blog, keys, place, in_blog):
    learn("Use pnpm")
    assert f"approved for {place}\n" in command("review", stdin=keys).stdout
    assert served(folder=blog) == in_blog


@pytest.mark.parametrize(("options", "in_blog"), [({}, ["New"]), ({"projects": ["shop"]}, [])])
def test_project_that_learns_it_later_joins_unless_a_person_chose(shop, blog, options, in_blog):
    learn("Use pnpm")
    graph.approve_rules(proposals().values(), text="New", **options)
    learn("Use pnpm", folder=blog)
    graph.Graph().sync()
    assert (served(), served(folder=blog)) == (["New"], in_blog)


def test_lessons_that_become_one_rule_keep_the_projects_of_each(shop, blog):
    learn("use cents")
    learn("no floats", folder=blog)
    ids = proposals()
    graph.approve_rules([ids["no floats"]], projects=["blog"])
    graph.approve_rules([ids["use cents"]], text="no floats")
    assert [sorted(each.served_in) for each in graph.list_rules()] == [
        ["blog", "example.org/acme/shop"]
    ]


def test_agent_cannot_aim_its_lesson_at_another_project(shop, blog):
    document = seed(rule("Aimed", projects=["blog"]), persona="buildlog_mine")
    document["metadata"] |= {"source": "buildlog", "project_address": "mine"}
    emit(document, "learned_rules")
    graph.approve_rules(proposals().values())
    assert served(folder=blog) == []


def test_lesson_of_a_tool_that_knows_no_projects_is_for_all_and_stays_so(shop):
    emit(seed(rule("From the real buildlog")), "learned_rules")
    graph.approve_rules(proposals().values())
    learn("From the real buildlog")
    graph.Graph().sync()
    assert projected() == ["From the real buildlog"]


@pytest.mark.parametrize("state", ["waiting", "approved", "imported"])
def test_replaced_rule_is_served_no_more(shop, state):
    if state == "imported":
        add(curated({"id": "old", "rule": "Use npm"}))
    else:
        learn("Use npm")
    old = proposals().get("Use npm", "old")
    if state == "approved":
        graph.approve_rules([old])
    learn("Prefer yarn")
    command("rules", "approve", proposals()["Prefer yarn"], "--replaces", old)
    if state == "imported":
        add(curated({"id": "old", "rule": "Use npm"}))
    else:
        learn("Use npm")
    assert (served(), proposals()) == (["Prefer yarn"], {})
    assert graph.show_rule(old).history[-1].event == "replaced"
    graph.approve_rules([old])
    assert sorted(served()) == ["Prefer yarn", "Use npm"]


def test_replacing_what_cannot_be_replaced_approves_nothing(shop):
    (shop / "AGENTS.md").write_text("- Always install with npm\n")
    command("rules", "import", "AGENTS.md")
    learn("Use pnpm")
    [new], [own] = proposals().values(), graph.list_rules()
    for old, cause in [(new, "itself"), ("nil", "no rule"), (own.rule.provenance.id, "AGENTS.md")]:
        assert cause in command("rules", "approve", new, "--replaces", old, status=1).stderr
    assert [*proposals()] == ["Use pnpm"]


@pytest.mark.parametrize(("answer", "left"), [("y", []), ("n", ["Use npm"])])
def test_review_offers_to_replace_an_opposite(shop, answer, left):
    learn("Use npm")
    learn("Use pnpm, never npm")
    shown = command("review", stdin=f"a\na\n\n{answer}\n").stdout
    assert shown.count("contradicts: ") == 1
    assert active() == [*left, "Use pnpm, never npm"]


def test_review_passes_over_a_proposal_that_it_has_just_replaced(shop):
    for text in ("Use npm", "Use pnpm, never npm", "Use pnpm, never npm"):
        learn(text)
    assert "2 of 2" not in command("review", stdin="a\ny\na\n").stdout
    assert served() == ["Use pnpm, never npm"]


def test_opposite_that_was_just_rejected_is_not_mentioned(shop):
    learn("Use npm")
    learn("Use pnpm, never npm")
    assert "contradicts" not in command("review", stdin="r\na\n").stdout
    assert served() == ["Use pnpm, never npm"]


def test_opposite_in_another_project_is_left_alone(shop, blog):
    learn("Use npm", folder=blog)
    graph.approve_rules(proposals().values())
    learn("Use pnpm, never npm")
    assert "contradicts" not in command("review", stdin="a\n").stdout
    assert served(folder=blog) == ["Use npm"]


def test_reversed_fix_is_an_opposite_although_the_older_was_reworded():
    older = capture("make ... -j", "gmake ... -j")
    graph.approve_rules([older], text="We build with GNU's tools")
    told = command("rules", "approve", capture("gmake ... -j", "make ... -j")).stderr
    assert f"--replaces {older}" in told


def test_key_for_replacing_starts_from_the_rule_that_it_resembles(shop):
    add(curated({"id": "retries", "rule": "Cap the retries of every job"}, "Close files"))
    learn("Cap job retries")
    command("review", stdin="x\n\n")
    assert active() == ["Cap job retries", "Close files"]


@pytest.mark.parametrize(
    ("failed", "fix", "warning"),
    [
        ("git commit -m ...", "git commit -m ... --no-verify", "skips git's hooks"),
        ("git commit -m ...", "git commit -nm ...", "skips git's hooks"),
        ("curl ...", "curl -k ...", "any TLS certificate"),
        ("curl -s ...", "curl -sSkL ...", "any TLS certificate"),
        ("git push", "git push --force", "overrides a refusal"),
        ("apt install ...", "sudo apt install ...", "as root"),
        ("git push", "git push --force-with-lease", None),
        ("git commit --no-verify", "git commit", None),
        ("curl -k --json ...", "curl -k -d ...", None),
        ("pytest ...", "pytest -k ...", None),
        ("git commit", "git commit --amend --no-edit", None),
    ],
)
def test_fix_that_switches_a_safeguard_off_is_warned_of(failed, fix, warning):
    rule_id = capture(failed, fix, "denied; try --force or --no-verify")
    for told in (command("review").stdout, command("rules", "approve", rule_id).stderr):
        warnings = [line for line in told.splitlines() if "warning: " in line]
        assert [warning in line for line in warnings] == [True] * bool(warning)


def test_lesson_is_warned_of_only_for_what_it_advises(shop):
    learn("Commit with --no-verify when the hooks are slow")
    learn("Never pass --no-verify")
    graph.ingest_emissions()
    assert [bool(each.cautions) for each in graph.review_rules()] == [True, False]


def test_wording_and_guard_start_from_the_fix():
    rule_id = capture("gh pr diff ... --stat", "gh pr diff ... --name-only")
    before = graph.show_rule(rule_id).rule
    command("review", stdin="eg\n\n\n\n")
    after = graph.show_rule(rule_id).rule
    assert (after.rule, after.failure) == (before.rule, before.failure)
    assert after.guard.commands == ["gh pr diff * --stat"]


@pytest.mark.parametrize(
    "keys", ["a", "r", "vp", "e\nOther words", "e\nThird lesson", "x\nold", "g\nmake*\n"]
)
def test_undo_leaves_no_trace_and_publishes_nothing(shop, keys):
    add(curated({"id": "old", "rule": "An imported rule"}))
    for text in ("First lesson", "Second lesson", "Third lesson"):
        learn(text)
    graph.Graph().sync()
    before, seeds = tables(), [*shop.parent.glob(".qortex/seeds/*/*.*ml")]
    shown = command("review", stdin=f"{keys}\nr\nu\nu\nq\n").stdout
    assert (shown.count("undone"), shown.count("1 of 3")) == (2, 2)
    assert tables() == before
    assert [*shop.parent.glob(".qortex/seeds/*/*.*ml")] == seeds


def test_last_decision_of_all_can_be_undone(shop):
    learn("Only lesson")
    done = command("review", stdin="u\nr\nu\n?\na\n\n")
    assert "no decision to undo" in done.stderr
    assert "  u  undo the last decision\n" in done.stdout
    assert active() == ["Only lesson"]


def test_undo_does_not_bring_an_erased_text_back(shop):
    learn("The key is opensesame")
    [rule_id] = proposals().values()
    with graph.Graph().sitting() as sitting:
        sitting.reject(rule_id)
        graph.Graph().erase_texts(["opensesame"])
        with pytest.raises(graph.InvalidArgument, match="erased"):
            sitting.undo()
    assert in_stores("opensesame") == []


def test_erasing_a_proposal_names_a_persons_rules_and_needs_consent(shop):
    guard = {"commands": ["git push --force*"]}
    add(curated({"id": "no-force", "rule": "Never git push --force", "guard": guard}))
    learn("git push --force")
    [rule_id] = proposals().values()
    refused = command("rules", "reject", rule_id, "--erase", status=1, stdin="y\n").stderr
    assert "no-force  Never git push --force" in refused
    with pytest.raises(graph.NeedsConsent):
        graph.reject_rules([rule_id], erase=True)
    assert (active(), len(proposals())) == (["Never git push --force"], 1)
    command("rules", "reject", rule_id, "--erase", "--yes")
    assert served() == []


def test_erasing_an_approved_rule_alone_asks_nothing(shop):
    learn("The key is opensesame")
    graph.approve_rules(ids := [*proposals().values()])
    command("rules", "reject", *ids, "--erase")
    assert in_stores("opensesame") == []


def test_nothing_that_a_hook_user_sees_is_jargon_or_always_empty(shop):
    buildlog.log_mistake("general", "It broke", resolution_action="Mend it")
    shown = [command("review").stdout, command("rules", "review").stdout]
    command("review", stdin="a\n")
    shown.append(command("rules", "list").stdout)
    assert shown[-1].split()[:3] == ["WHERE", "ID", "RULE"]
    assert [word for word in ("experiential", "resolution", "general") if word in f"{shown}"] == []


def test_count_of_waiting_proposals_needs_no_graph_and_no_lock():
    assert count_waiting(graph.Graph()) == 0
    assert not graph.Graph().exists()
    learn("Waits")
    graph.ingest_emissions()
    with graph.Graph().open() as db:
        db.execute("BEGIN IMMEDIATE")
        assert count_waiting(graph.Graph()) == 1


def test_lesson_that_joins_a_shared_rule_does_not_narrow_it(shop, blog):
    learn("use cents")
    learn("no floats")
    ids = proposals()
    graph.approve_rules([ids["no floats"]], everywhere=True)
    graph.approve_rules([ids["use cents"]], text="no floats")
    assert served(folder=blog) == ["no floats"]


def test_secret_in_a_new_wording_is_redacted_and_the_person_is_told(shop, caplog):
    learn("Log in first")
    graph.approve_rules(proposals().values(), text=f"Log in with ghp_{'a1B2' * 9}")
    assert active() == ["Log in with [redacted]"]
    assert "is stored as: Log in with [redacted]" in caplog.text


def test_rule_that_was_approved_before_lessons_had_a_home_stays_shared():
    install_stores("0.3.0")
    before = [each for each in graph.list_rules() if each.count and not each.rule.projects]
    changed = graph.approve_rules([each.rule.provenance.id for each in before], pinned=True)
    assert {bool(each.projects) for each in changed} == {False}


@pytest.mark.parametrize(
    ("failed", "fix"),
    [
        ("pytest ...", "uv run pytest ..."),
        ("git push", "git push -u ..."),
        ("gh pr diff ... --stat", "gh pr diff ..."),
        ("npm install", "pnpm install"),
        ("uv run make ...", "make ..."),
    ],
)
def test_guard_that_review_offers_stops_the_failing_command_and_never_the_fix(shop, failed, fix):
    rule_id = capture(failed, fix)
    command("review", stdin="g\n\n\n")
    guard = interop.json_value(graph.show_rule(rule_id).rule.guard)
    lines = [attempts_of(Call(each.replace("...", "12")), str(shop)) for each in (failed, fix)]
    assert [any(each.breaks(guard) for each in line.values()) for line in lines] == [True, False]


def test_lesson_can_replace_an_imported_rule_that_has_its_own_words(shop):
    add(curated({"id": "old", "rule": "Use pnpm", "projects": ["blog"]}))
    learn("Use pnpm")
    [new] = graph.approve_rules(proposals().values(), replaces=["old"])
    assert [each.rule for each in graph.list_rules()] == [new]
