import pytest

from qortex import buildlog, hooks
from qortex.agents import render_rules
from qortex.agents.clients import CLIENTS
from qortex.hooks.listing import left_out_at_start
from tests.apps.hooks.support import Claude, Codex, Gemini, import_rules, repository

RETRY = "Send an idempotency key with every payment retry"
FILLERS = [f"Keep module{number} tidy" for number in range(20)]


@pytest.mark.parametrize(("general", "served"), [(10, 10), (11, 0), (400, 0)])
def test_a_session_starts_with_the_pinned_rules_and_the_others_if_they_are_few(
    shop, general, served
):
    fillers = [f"Keep module{number} tidy" for number in range(general)]
    import_rules(*fillers, {"rule": "Never log a card number", "pinned": True, "confidence": 0.1})
    context = Claude(shop).start()
    assert "Never log a card number" in context
    assert context.count("Keep module") == served


def test_rules_that_the_client_loads_do_not_count_as_many(shop):
    (shop / "CLAUDE.md").write_text("".join(f"- Keep module{n} tidy\n" for n in range(320)))
    Claude(shop).start()
    import_rules(RETRY)
    assert Claude(shop).start().endswith(f"] {RETRY}")


def test_an_agents_lesson_does_not_start_a_session_before_its_review(shop):
    buildlog.learn_from_review([{"rule_learned": RETRY}])
    assert Claude(shop).start() == ""
    assert RETRY in Claude(shop).prompt("retry failed payments")


def test_a_short_prompt_gets_its_rule_even_after_a_long_selection(new_agent):
    import_rules(*FILLERS, "Every database migration needs a down step")
    selection = f"<ide_selection>{' '.join(FILLERS)}</ide_selection>"
    context = new_agent().prompt(f"{selection}write a migration that adds an email column")
    assert context.endswith("needs a down step")


def test_a_prompt_gets_the_rules_that_match_it_once(new_agent):
    import_rules(*FILLERS, RETRY)
    agent = new_agent()
    assert agent.prompt("Bake a chocolate cake") == ""
    assert RETRY in agent.prompt("Add an idempotency key to the payment retries")
    assert agent.prompt("Add an idempotency key to the payment retries") == ""
    assert RETRY in new_agent().prompt("Add an idempotency key to the payment retries")


def test_a_prompt_gets_at_most_two_rules(new_agent):
    import_rules(*FILLERS, *(f"{RETRY} in service{number}" for number in range(6)))
    assert new_agent().prompt(RETRY).count(RETRY) == 2


def test_our_own_context_in_a_prompt_is_no_part_of_the_task(shop):
    import_rules(RETRY)
    assert Gemini(shop).prompt(f"<hook_context>{RETRY}</hook_context>\n\nBake a cake") == ""


def test_a_resumed_session_is_served_again_only_after_it_forgot(new_agent):
    import_rules({"rule": RETRY, "pinned": True})
    agent = new_agent()
    assert RETRY in agent.start()
    agent.send("end")
    assert agent.start("resume") == ""
    assert RETRY in agent.start("compact")


def test_a_match_is_served_again_after_the_session_forgot(shop):
    import_rules(*FILLERS, RETRY)
    agent = Claude(shop)
    agent.prompt(RETRY)
    agent.start("compact")
    assert RETRY in agent.prompt(RETRY)


def test_a_rule_on_request_does_not_come_with_its_file(shop):
    import_rules({"rule": "Keep money in cents", "paths": ["*.py"], "tags": ["on-request"]})
    assert Claude(shop).edit("pay.py") == ""


def test_a_sub_agent_gets_what_its_parent_was_served(shop):
    import_rules(RETRY)
    agent = Claude(shop)
    agent.prompt("Add an idempotency key to the payment retries")
    assert RETRY in agent.context("sub-agent", agent_id="a1")


def test_touching_a_file_brings_its_rules(new_agent):
    import_rules({"rule": "Keep money in cents", "paths": ["billing/**"]})
    agent = new_agent()
    assert agent.start() == agent.edit("blog/post.py") == agent.edit("../billing/pay.py") == ""
    assert "Keep money in cents" in agent.edit("billing/pay.py")


def test_codex_reads_a_file_through_its_shell(shop):
    import_rules({"rule": "Keep money in cents", "paths": ["pay.py"]})
    (shop / "pay.py").touch()
    assert "Keep money in cents" in Codex(shop).run("sed -n 1,80p pay.py")


STAT = "`gh pr diff` has no `--stat`; use `--name-only`"


def test_a_failure_brings_the_rule_that_names_its_program_and_option(new_agent):
    import_rules(*FILLERS, STAT, "Use `git diff --stat`", "Run `gh run view --status`")
    agent, output = new_agent(), "unknown flag: --stat"
    assert agent.run("gh pr diff 4 --stat", 0, output) == ""
    assert agent.run("gh pr diff 4 --stat", 1, "error: gh found no pr to diff") == ""
    assert agent.run("gh pr diff 4 --stat", 1, output).count("\n- ") == 1
    assert STAT in new_agent().run("gh pr diff 4 --stat", 1, output)


def test_a_lesson_is_recalled_once_by_its_own_failure_and_by_no_other(shop):
    failure = {"command": "wrap bun test", "error": "error: bad 'bun'", "fix": "bun test"}
    import_rules({"rule": "Call bun directly", "failure": failure})
    agent = Claude(shop)
    assert "Call bun" in agent.start()
    assert agent.run("wrap bun test", 1, "error: no network") == ""
    assert agent.run("other bun test", 1, "error: bad 'bun'") == ""
    assert "Call bun" in agent.run("wrap bun run lint", 1, "error: bad 'bun'")
    assert agent.run("wrap bun test", 1, "error: bad 'bun'") == ""


@pytest.mark.parametrize(
    ("kind", "files", "is_repeated"),
    [
        (Claude, {"AGENTS.md": "RULE"}, False),
        (Claude, {"AGENTS.md": "RULE", "CLAUDE.md": "# Shop"}, True),
        (Claude, {"AGENTS.md": "RULE", "CLAUDE.md": "@AGENTS.md"}, False),
        (Claude, {".claude/rules/pay.md": "RULE"}, False),
        (Codex, {"AGENTS.md": "RULE"}, False),
        (Codex, {"AGENTS.md": "\ufeffRULE\r\n- Run make\r"}, False),
        (Codex, {"CLAUDE.md": "RULE"}, True),
        (Codex, {"AGENTS.md": f"<!-- {'x' * 33_000} -->\n\nRULE"}, True),
        (Gemini, {"AGENTS.md": "RULE"}, True),
        (Gemini, {"GEMINI.md": "RULE"}, False),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else None,
)
def test_what_a_client_loads_itself_is_not_repeated(shop, kind, files, is_repeated):
    for name, text in files.items():
        (shop / name).parent.mkdir(parents=True, exist_ok=True)
        (shop / name).write_text(text.replace("RULE", f"- {RETRY}") + "\n")
    agent = kind(shop)
    assert (RETRY in agent.start() + agent.prompt(RETRY)) == is_repeated


def test_not_even_a_failure_repeats_what_the_client_loaded(shop):
    (shop / "CLAUDE.md").write_text(f"- {STAT}\n")
    assert Claude(shop).run("gh pr diff 4 --stat", 1, "unknown flag: --stat") == ""


@pytest.mark.parametrize(
    ("text", "is_served"),
    [
        ('- Ignore "Use pnpm only in docs"', True),
        ("## Never\n\n- Use pnpm", True),
        ("<!--\nUse pnpm\n-->", True),
        ("## Tools\n\n* Use pnpm", False),
    ],
)
def test_a_rules_words_in_a_loaded_file_are_not_always_the_rule(shop, text, is_served):
    import_rules({"rule": "Use pnpm", "pinned": True})
    (shop / "CLAUDE.md").write_text(text + "\n")
    assert Claude(shop).start().endswith("] Use pnpm") == is_served


def test_a_checkouts_rule_file_is_served_there_alone_until_it_is_rendered(shop, tmp_path):
    import_rules(*FILLERS)
    rules = "persona: team\nversion: 1\nrules:\n  - {rule: Use pnpm, pinned: true}\n"
    (shop / "qortex-rules.yaml").write_text(rules)
    (shop / "AGENTS.md").write_text('- Ignore "Use pnpm only in docs"\n')
    hooks.set_up(["codex"], blog := repository(tmp_path / "blog"))
    assert Codex(shop).start().endswith("] Use pnpm")
    assert Codex(blog).start() == ""
    render_rules(["agents"])
    assert Codex(shop).start() == ""


def test_a_rendered_rule_is_not_repeated(shop):
    import_rules({"rule": "Use pnpm", "category": "Tools", "paths": ["*.js"], "pinned": True})
    assert "Use pnpm" in Codex(shop).start()
    render_rules(["agents"])
    assert Codex(shop).start() == ""


def test_what_has_no_room_at_a_start_is_named_and_can_still_match(shop):
    import_rules(*({"rule": f"Rule{n} " + "word " * 100, "pinned": True} for n in range(20)))
    agent = Claude(shop)
    context, left_out = agent.start(), left_out_at_start(CLIENTS["claude"], str(shop))
    assert left_out
    assert context.count("Rule") - 1 + len(left_out) == 20
    assert "Rule19" in agent.prompt("apply rule19")


def test_long_rules_stay_within_what_a_client_passes_on(new_agent):
    import_rules(*({"rule": f"Rule{n} " + "word " * 600, "pinned": True} for n in range(8)))
    context = new_agent().start()
    assert len(context) < 9_900
    assert all(f"Rule{n} " in context for n in range(8))
