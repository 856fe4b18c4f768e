import pytest

from tests.apps.hooks.support import Claude, Codex, Gemini, import_rules

RETRY = "Send an idempotency key with every payment retry"
FILLERS = [f"Keep module{number} tidy" for number in range(20)]


def test_a_session_starts_with_the_pinned_rules_and_a_few_others(new_agent):
    import_rules(*FILLERS, {"rule": "Never log a card number", "pinned": True, "confidence": 0.1})
    context = new_agent().start()
    assert "Never log a card number" in context
    assert 1 <= context.count("Keep module") <= 5


def test_a_prompt_gets_the_rules_that_match_it_once(new_agent):
    import_rules(*FILLERS, RETRY)
    agent = new_agent()
    assert agent.prompt("Bake a chocolate cake") == ""
    assert RETRY in agent.prompt("Add an idempotency key to the payment retries")
    assert agent.prompt("Add an idempotency key to the payment retries") == ""
    assert RETRY in new_agent().prompt("Add an idempotency key to the payment retries")


def test_a_prompt_gets_at_most_three_rules(new_agent):
    import_rules(*FILLERS, *(f"{RETRY} in service{number}" for number in range(6)))
    assert new_agent().prompt(RETRY).count(RETRY) == 3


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


def test_a_failure_brings_the_rule_that_explains_it_and_a_success_does_not(new_agent):
    import_rules(*FILLERS, "Run alembic upgrade when a relation does not exist")
    agent, output = new_agent(), 'error: relation "orders" does not exist; alembic upgrade'
    assert agent.run("make seed", 0, output) == ""
    assert "Run alembic upgrade" in agent.run("make seed", 2, output)


@pytest.mark.parametrize(
    ("kind", "files", "is_repeated"),
    [
        (Claude, {"AGENTS.md": "RULE"}, False),
        (Claude, {"AGENTS.md": "RULE", "CLAUDE.md": "# Shop"}, True),
        (Claude, {"AGENTS.md": "RULE", "CLAUDE.md": "@AGENTS.md"}, False),
        (Claude, {".claude/rules/pay.md": "RULE"}, False),
        (Codex, {"AGENTS.md": "RULE"}, False),
        (Codex, {"CLAUDE.md": "RULE"}, True),
        (Codex, {"AGENTS.md": f"<!-- {'x' * 33_000} -->\n\nRULE"}, True),
        (Gemini, {"AGENTS.md": "RULE"}, True),
        (Gemini, {"GEMINI.md": "RULE"}, False),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else None,
)
def test_what_a_client_loads_itself_is_not_repeated(shop, kind, files, is_repeated):
    for name, text in files.items():
        (shop / name).parent.mkdir(exist_ok=True)
        (shop / name).write_text(text.replace("RULE", f"- {RETRY}") + "\n")
    agent = kind(shop)
    assert (RETRY in agent.start() + agent.prompt(RETRY)) == is_repeated


def test_a_failure_recalls_even_a_rule_that_the_client_loaded(shop):
    (shop / "CLAUDE.md").write_text(f"- {RETRY}\n")
    agent = Claude(shop)
    agent.start()
    assert RETRY in agent.run("./pay --retry", 1, "error: the payment has no idempotency key")


def test_long_rules_stay_within_what_a_client_passes_on(new_agent):
    import_rules(*({"rule": f"Rule{n} " + "word " * 600, "pinned": True} for n in range(8)))
    context = new_agent().start()
    assert len(context) < 9_900
    assert all(f"Rule{n} " in context for n in range(8))
