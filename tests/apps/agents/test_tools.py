"""What each tool does, without the transport that test_server.py covers."""

import json
from pathlib import Path

import pytest
import yaml
from jsonschema import validate

from qortex import buildlog, graph
from qortex.agents.mcp.calling import call_tool, input_schema, output_schema
from qortex.agents.mcp.results import MAX_RESULT_BYTES
from qortex.agents.mcp.sessions import Conversation
from qortex.agents.mcp.tools import TOOLS
from qortex.buildlog.serving import HookedSession
from qortex.buildlog.visits import Visit
from tests.apps.agents.support import served, store, write
from tests.apps.rulebase.support import command
from tests.support import Seeds, rule, seed

# The signatures of buildlog 0.23.0. Each also takes `buildlog_dir`.
BUILDLOG_PARAMETERS = {
    "gauntlet_rules": "persona format compact",
    "import_seed": "source target_dir",
    "ingest_seeds": "source",
    "log_mistake": "error_class description corrected_by_rule related_concepts relation_to_prior resolution_action context severity",
    "learn_from_review": "issues source issues_file",
    "experiment_start": "error_class notes select_k",
    "log_reward": "outcome rules_active revision_distance error_class notes session_id",
    "experiment_end": "entry_file notes",
    "status": "min_confidence",
    "bandit_status": "context top_k",
}


class Caller:
    def __init__(self, program="codex-mcp-client", conversation_id="one"):
        self.conversation = Conversation()
        self.conversation.introduce(program, conversation_id)

    def __call__(self, tool, **arguments):
        text, result = call_tool(self.conversation, f"buildlog_{tool}", arguments)
        assert result is not None, text
        assert len(text.encode()) <= MAX_RESULT_BYTES
        validate(result, output_schema(TOOLS[f"buildlog_{tool}"]))
        return result

    def error(self, tool, **arguments):
        text, result = call_tool(self.conversation, f"buildlog_{tool}", arguments)
        assert result is None, text
        return text

    def mistake(self, **arguments):
        return self("log_mistake", error_class="typo", description="A typo", **arguments)


@pytest.fixture
def call():
    return Caller()


def test_tools_are_those_of_buildlog_and_no_others():
    assert set(TOOLS) == {f"buildlog_{name}" for name in BUILDLOG_PARAMETERS}


@pytest.mark.parametrize(("name", "parameters"), BUILDLOG_PARAMETERS.items())
def test_tool_takes_the_parameters_of_buildlog(name, parameters):
    taken = input_schema(TOOLS[f"buildlog_{name}"])["properties"]
    assert {*parameters.split(), "buildlog_dir"} <= taken.keys()


@pytest.mark.parametrize(
    ("tool", "arguments", "remedy"),
    [
        ("log_mistak", {}, "did you mean buildlog_log_mistake?"),
        ("gauntlet_rules", {"personna": "a"}, "did you mean persona?"),
        ("log_reward", {"outcome": "great"}, '"accepted", "rejected", "revision"'),
        ("log_reward", {"outcome": "`a`"}, "The schema of `outcome`"),
        ("log_reward", {"outcome": "revision", "revision_distance": 30}, "<= 1"),
        ("log_reward", {"outcome": None}, "missing required field `outcome`"),
        ("experiment_end", {}, "no session of yours"),
        ("experiment_start", {"paths": "[a"}, "The schema of `paths`"),
        ("log_reward", {"outcome": "accepted", "session_id": "nope"}, "nope"),
        ("log_mistake", {"error_class": "a"}, "missing required field `description`"),
        ("log_mistake", {"error_class": "a", "description": "b", "severity": "bad"}, "critical"),
        ("learn_from_review", {}, "either `issues` or `issues_file`"),
        ("learn_from_review", {"issues": [{"rule_learned": 1}]}, "issues[0].rule_learned"),
        ("learn_from_review", {"issues_file": "."}, "is not a file"),
        ("import_seed", {"source": "a\0b"}, "is not a file"),
        ("import_seed", {"source": "~nobody-here/a"}, "is not a file"),
    ],
)
def test_bad_argument_gets_an_error_with_the_remedy(call, tool, arguments, remedy):
    assert remedy in call.error(tool, **arguments)


def test_unknown_persona_is_answered_with_the_known_ones(call):
    store("A")
    assert "choose from tester" in call("gauntlet_rules", persona="security")["notes"][0]


def test_unexpected_error_keeps_its_message(call, monkeypatch):
    monkeypatch.setattr(buildlog, "make_report", lambda: 1 / 0)
    assert call.error("status") == "division by zero"


def test_number_in_quotes_is_a_number(call):
    store("A", "B", "C")
    assert len(call("experiment_start", select_k="2")["rules"]) == 2


def test_null_or_empty_text_stands_for_an_argument_that_is_left_out(call):
    store("A")
    assert len(call("gauntlet_rules", persona="", compact=None)["rules"]) == 1


def test_list_or_object_may_come_as_json_text(call):
    issues = json.dumps([{"rule_learned": "Name the unit"}])
    assert len(call("learn_from_review", issues=issues)["new_learnings"]) == 1
    prior = {"id": call.mistake()["mistake_id"], "type": "regression"}
    call.mistake(relation_to_prior=json.dumps(prior), context="[1]")
    [latest] = buildlog.list_mistakes(limit=1)
    assert (latest.relation_to_prior.id, latest.context) == (prior["id"], "[1]")


def test_reward_without_a_session_counts_for_the_rules_that_it_names(call):
    store("A", "B")
    assert "rules_active" in call("log_reward", outcome="accepted")["notes"][0]
    assert (
        "nope"
        in call("log_reward", outcome="accepted", rules_active=["rule:1", "nope"])["notes"][0]
    )
    supports = {each["id"]: each["supports"] for each in call("bandit_status")["top_rules"]}
    assert supports == {"rule:0": 0, "rule:1": 1}
    assert call("status")["report"]["open_sessions"] == []


def test_rule_that_is_too_long_takes_no_place_and_earns_no_reward(call):
    store("x" * 30_000, *"ABCDEFGH")
    for _ in range(3):
        assert len(call("experiment_start")["rules"]) == 8
        call("log_reward", outcome="accepted")
    assert [each.id for each in buildlog.rule_standings() if not each.supports] == ["rule:0"]


def test_compact_rule_keeps_what_its_meaning_depends_on(call):
    fields = {"rule": "Force push", "context": "Never:", "paths": ["a/*"]}
    store(fields | {"rationale": "It loses work"})
    assert call("gauntlet_rules")["rules"] == [{"id": "rule:0"} | fields]
    assert call("gauntlet_rules", compact=False)["rules"][0]["rationale"] == "It loses work"


def test_rules_come_as_yaml_or_markdown(call):
    store("Run `a && b`")
    as_yaml = yaml.safe_load(call("gauntlet_rules", format="yaml")["formatted"])
    assert as_yaml["rules"] == call("gauntlet_rules")["rules"]
    assert "Run `a && b`" in call("gauntlet_rules", format="markdown")["formatted"]


def test_paths_leave_out_the_rules_for_other_files(call):
    store("All", {"rule": "Go", "paths": ["**/*.go"]}, {"rule": "Py", "paths": ["**/*.py"]})
    rules = call("experiment_start", paths=["src/a.py"])["rules"]
    assert {each["rule"] for each in rules} == {"All", "Py"}


def test_empty_path_is_no_path_and_a_link_is_followed(call):
    store({"rule": "A", "paths": ["src/**"]})
    Path("link").symlink_to(write("src/a.py", "").parent)
    for paths in ([""], ["link/a.py"]):
        assert len(call("gauntlet_rules", paths=paths)["rules"]) == 1


def test_every_argument_and_enum_has_a_type():
    def without_type(schema):
        inner = [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]
        return [schema] * ("type" not in schema) + [
            bad for each in inner for bad in without_type(each)
        ]

    assert [each for tool in TOOLS.values() for each in without_type(input_schema(tool))] == []


@pytest.mark.parametrize("format_", ["json", "yaml", "markdown"])
def test_pages_hold_every_rule_that_can_fit(call, format_):
    store(*(f"<{n}> " + "規" * (20_000 if n == 5 else 100) for n in range(150)))
    pages = [call("gauntlet_rules", format=format_)]
    while offset := pages[-1].get("next_offset"):
        pages.append(call("gauntlet_rules", format=format_, offset=offset))
    text = json.dumps(pages)
    assert [n for n in range(150) if text.count(f"<{n}>") != 1] == [5]
    assert "too long" in text
    assert len(pages) < 10


def test_other_large_results_say_what_was_left_out(call):
    store(*(f"{n} " + "x" * 500 for n in range(100)))
    started = call("experiment_start", select_k=100)
    assert f"{100 - len(started['rules'])} rules were left out" in started["notes"][0]
    call("log_reward", outcome="accepted")
    assert "left out" in call("bandit_status", top_k=100)["notes"][0]


def test_agent_without_a_session_leaves_that_of_another_alone(call):
    other = Caller(conversation_id="another")
    session = other("experiment_start")["session_id"]
    assert call.mistake()["session_id"] is None
    assert call("log_reward", outcome="rejected")["session_id"] is None
    assert call("status")["report"]["open_sessions"] == [session]


def test_abandoned_session_does_not_stand_in_the_way_of_later_ones(call):
    abandoned, latest = (call("experiment_start")["session_id"] for _ in range(2))
    assert call.mistake()["session_id"] == latest
    assert call("log_reward", outcome="accepted")["session_id"] == latest
    assert call.mistake(session_id=abandoned)["session_id"] == abandoned
    assert call("log_reward", outcome="rejected", session_id=abandoned)["session_id"] == abandoned


def test_second_verdict_does_not_go_to_an_abandoned_session(call):
    call("experiment_start")
    call("experiment_start")
    call("log_reward", outcome="accepted")
    assert call("log_reward", outcome="rejected")["session_id"] is None


def test_verdict_after_the_client_resumes_finds_its_session(call):
    session = call("experiment_start")["session_id"]
    call("experiment_end")
    Caller(conversation_id="another")("experiment_start")
    assert Caller()("log_reward", outcome="accepted")["session_id"] == session


def test_task_selects_the_rules(call):
    store(*(f"Name part {n} well" for n in range(50)), "Send an idempotency key with each retry")
    for name in ("task", "notes"):
        [chosen] = call("experiment_start", select_k=1, **{name: "Retry with idempotency"})["rules"]
        assert "idempotency" in chosen["rule"]


def hook(session_id, client, k=0):
    with Visit() as here:
        session = HookedSession(here, session_id, client, lambda _: False, lambda _: k)
        return [each.rule for each in session.start()]


def test_tools_join_the_session_of_the_hooks_and_repeat_none_of_its_rules(call):
    store(*"ABCDE")
    given = hook("one", "codex", k=2)
    hook("another", "codex")
    started = call("experiment_start")
    assert sorted(given + [each["rule"] for each in started["rules"]]) == [*"ABCDE"]
    assert started["session_id"] == call.mistake()["session_id"] == "one"
    call("log_reward", outcome="accepted")
    assert call("status")["report"]["open_sessions"] == ["another"]


def test_client_whose_hooks_do_not_run_leaves_the_hooks_of_others_alone(call):
    hook("another", "codex")
    hook("third", "claude")
    for caller in (call, Caller("cursor-vscode", None)):
        assert caller("experiment_start")["session_id"].startswith("session-")


def test_claude_is_followed_to_its_new_session_after_clear(monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "before")
    hook("before", "claude")
    buildlog.end_session(None, session="before")
    hook("after", "claude")
    assert Caller("claude-code", None)("experiment_start")["session_id"] == "after"


@pytest.mark.parametrize("order", [1, -1], ids=["reward first", "end first"])
def test_reward_and_end_come_in_either_order_and_count_once(call, order):
    store("A")
    for _ in range(2):
        call("experiment_start")
        for tool, arguments in [("log_reward", {"outcome": "accepted"}), ("experiment_end", {})][
            ::order
        ]:
            call(tool, **arguments)
    assert call("bandit_status")["top_rules"][0]["supports"] == 2


def test_session_can_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("QORTEX_SESSION", session := buildlog.start_session().id)
    assert Caller().mistake()["session_id"] == session


def test_mistake_is_stored_with_all_its_arguments(call):
    store("A")
    given = {
        "corrected_by_rule": "rule:0",
        "related_concepts": ["queue"],
        "resolution_action": "Retry",
        "context": "Checkout",
        "severity": "high",
    }
    call.mistake(**given)
    [stored] = json.loads(command("buildlog", "mistakes", "--json").stdout)
    assert {name: stored[name] for name in given} == given


def test_revision_distance_sets_the_reward(call):
    call("experiment_start")
    call("log_reward", outcome="revision", revision_distance=0.25)
    assert call("status")["report"]["weeks"][-1]["success"] == 0.75


def test_standings_are_those_of_the_error_class(call):
    store("A", "B")
    for error_class, good, bad in [("slow", "rule:0", "rule:1"), ("lost", "rule:1", "rule:0")] * 4:
        call("log_reward", outcome="accepted", error_class=error_class, rules_active=[good])
        call("log_reward", outcome="rejected", error_class=error_class, rules_active=[bad])
    slow, lost = (
        {each["id"]: each["score"] for each in call("bandit_status", context=context)["top_rules"]}
        for context in ("slow", "lost")
    )
    assert slow["rule:0"] > lost["rule:0"]


def test_unknown_rule_is_pointed_out(call):
    assert "rule:typo" in call.mistake(corrected_by_rule="rule:typo")["notes"][0]


def test_issue_without_a_lesson_is_pointed_out(call):
    assert "rule_learned" in call("learn_from_review", issues=[{"rule": "Misnamed"}])["notes"][0]


def test_review_can_come_from_a_file(call):
    write("review.json", json.dumps([{"rule_learned": "Name the unit"}]))
    assert len(call("learn_from_review", issues_file="review.json")["new_learnings"]) == 1


@pytest.mark.parametrize(
    ("tool", "name"), [("import_seed", "source"), ("learn_from_review", "issues_file")]
)
def test_file_outside_the_project_is_not_read(call, tmp_path, tool, name):
    outside = write(tmp_path / "shop-private/a.json", "private words")
    Path("link.json").symlink_to(outside)
    for path in (str(outside), "../shop-private/a.json", "link.json", str(tmp_path / "missing")):
        assert "leads out of the project" in call.error(tool, **{name: path})


def test_ingest_says_why_a_seed_failed(call):
    Seeds().publish()
    Seeds().drop("broken", b"{}")
    result = call("ingest_seeds")
    assert (len(result["imported"]), "persona" in result["notes"][0]) == (1, True)


def test_no_text_of_an_agent_reaches_another_project_or_a_committed_file(call, shop, blog):
    command("rules", "import", "--everywhere", write(blog / "AGENTS.md", "- Approved"))
    [approved] = served().values()
    same_name = rule("Imported", id=approved.id, domain=approved.domain)
    write("seed.json", json.dumps(seed(same_name, persona=approved.persona, version=99)))
    call("import_seed", source="seed.json")
    call("learn_from_review", issues=[{"rule_learned": "Learned"}])
    call("experiment_start")
    call.mistake(resolution_action="Resolved")
    call("log_reward", outcome="accepted")
    graph.ingest_emissions()

    assert set(served(shop)) == {"Approved", "Imported", "Learned"}
    assert set(served(blog)) == {"Approved"}
    assert "AGENTS.md: 1 rule," in command("buildlog", "render", "--to", "agents").stdout
