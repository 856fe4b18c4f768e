"""Selecting by the task, serving more to an open session, and the scores behind both."""

import asyncio
import math
import subprocess
import sys
import time
from random import Random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import asdict

from qortex import buildlog, graph, interop
from qortex._rulebase.database import transaction
from qortex._rulebase.evidence import Evidence, estimate, weigh
from qortex.buildlog import scope
from qortex.buildlog.serving import HookedSession
from qortex.buildlog.visits import Visit
from tests.apps.rulebase.support import (
    add,
    command,
    curated,
    hand_over,
    publish,
    repository,
    served,
)
from tests.support import rule

KEYS = "Send an idempotency key with each payment request"
TASK = "Add idempotency to the payment request"


@pytest.fixture
def many():
    publish(
        rule(KEYS, id="keys", confidence=0.1),
        *(rule(f"Filler {n}", confidence=1) for n in range(40)),
    )


def texts(skills):
    return [each.rule for each in skills]


@pytest.mark.usefixtures("many")
def test_task_brings_its_rule_first_and_is_not_stored(home):
    started = command("buildlog", "session", "start", "--task", f"{TASK} for Zanzibar", "-k", 1)
    assert started.stdout == f"1. [keys] {KEYS}\n"
    assert b"Zanzibar" not in (home / ".buildlog/interop-buildlog.db").read_bytes()


@pytest.mark.usefixtures("many")
@pytest.mark.parametrize(
    "asked", [{"task": "A customer was charged twice"}, {"paths": ["till/refund.rb"]}]
)
def test_mistakes_that_a_rule_mended_are_searched_and_never_served(asked):
    assert KEYS not in texts(buildlog.start_session(k=1, rng=Random(1), **asked).skills)
    buildlog.log_mistake(
        "money", "Charged twice", corrected_by_rule="keys", paths=["till/refund.rb"]
    )
    with buildlog.Buildlog().open() as db:
        db.execute("DELETE FROM totals")  # Or the naming alone would bring it first.
    [skill] = buildlog.start_session(k=1, rng=Random(1), **asked).skills
    assert skill.rule == KEYS
    assert "twice" not in repr(skill)


def test_mistakes_paths_are_not_emitted_and_its_description_is_in_no_seed():
    add(curated({"rule": KEYS, "id": "keys"}))
    buildlog.log_mistake("money", "Charged twice", corrected_by_rule="keys", paths=["till.rb"])
    [path] = interop.EmissionSpool().pending.glob("*.json")
    assert "till.rb" not in path.read_text()
    hand_over()
    assert b"twice" not in graph.render_seed(graph.project_seed())


def test_every_pinned_rule_is_served_whatever_the_task():
    publish(rule(KEYS), *(rule(f"Pinned {n}", confidence=0, pinned=True) for n in range(2)))
    assert sorted(texts(buildlog.start_session(k=1, task=TASK).skills)) == ["Pinned 0", "Pinned 1"]
    assert texts(buildlog.start_session(k=3, task=TASK).skills)[2] == KEYS


def test_description_takes_no_place_from_an_instruction():
    publish(
        rule("src holds the code", confidence=1, tags=["description"]),
        rule("Run make", confidence=0),
    )
    assert texts(buildlog.start_session(k=1).skills) == ["Run make"]


@pytest.mark.usefixtures("many")
def test_session_is_served_more_without_repeats_and_its_outcome_counts_for_all():
    session = buildlog.start_session(k=2, rng=Random(1))
    assert session.serve("Bake a cake") == []
    assert texts(session.serve(TASK)) == [KEYS]
    assert session.serve(TASK) == []
    assert len(session.serve(k=100, best=True)) == 38
    session.end("accepted")
    assert (session.outcome, session.is_open, len(session.skills)) == ("accepted", False, 41)
    assert {each.supports for each in buildlog.rule_standings()} == {1}


@pytest.mark.usefixtures("many")
def test_rule_that_is_skipped_takes_no_place():
    session = buildlog.start_session(k=2, task=TASK, skip=lambda each: asdict(each)["rule"] == KEYS)
    assert len(session.selected_rules) == 2
    assert "keys" not in session.selected_rules


def test_session_under_a_clients_id_is_resumed_and_takes_a_late_verdict():
    publish(rule("General"), rule("For Go", paths=["*.go"]))
    with Visit() as here:
        hooked = HookedSession(here, "abc", "codex", lambda _: False, len)
        assert texts(hooked.start()) == ["General"]
        hooked.end()
        assert hooked.start() == []
        assert texts(hooked.for_files(["a.go"])) == ["For Go"]
        assert texts(hooked.start(has_forgotten=True)) == ["General"]
        hooked.end()
    [session] = buildlog.Buildlog().recent_sessions()
    assert (session.id, session.client, session.is_open) == ("abc", "codex", False)
    session.end("rejected")
    assert [each.challenges for each in buildlog.rule_standings()] == [1, 1]


def test_parallel_hooks_serve_a_rule_once():
    def meanwhile(skills):
        with Visit() as other:
            first.extend(
                HookedSession(other, "a", "codex", lambda _: False, len).for_files(["a.go"])
            )
        return len(skills)

    first = []
    publish(rule("For Go", paths=["*.go"]))
    with Visit() as here:
        second = HookedSession(here, "a", "codex", lambda _: False, meanwhile).for_files(["b.go"])
    assert texts(first + second) == ["For Go"]


def test_of_equal_rules_the_pinned_one_stays():
    publish(rule("Never force", confidence=1), persona="a")
    publish(rule("Never force", confidence=0, pinned=True), persona="b")
    assert [each.pinned for each in buildlog.buildlog_gauntlet_rules()] == [True]


def test_stored_choice_does_not_hide_a_checkouts_instruction_files():
    shop = repository("shop", "https://example.org/shop")
    (shop / "AGENTS.md").write_text("- Run make\n")
    buildlog.Buildlog().read_instructions(folder=shop)
    publish(rule(KEYS))
    buildlog.set_project_scope(["another"], folder=shop)
    assert [*served(folder=shop)] == ["Run make"]


def test_rule_is_served_whatever_was_stored_in_a_field_that_was_unknown_then():
    publish(rule(KEYS))
    assert served()
    with buildlog.Buildlog().open() as db:
        for name in ("failure", "guard", "tags", "rationale"):
            db.execute(f"UPDATE rules SET body = json_set(body, '$.{name}', 7)")
    assert texts(buildlog.start_session(task=TASK).skills) == [KEYS]
    with Visit() as here:
        assert HookedSession(here, "a", "codex", lambda _: False, len).for_failure({}, "no") == []


def test_serving_loads_nothing_heavy_while_nothing_changes_and_notices_when_it_does():
    (shop := repository("shop", "https://example.org/shop")).joinpath("AGENTS.md").write_text(
        "- Run make\n"
    )
    buildlog.Buildlog().read_instructions(folder=shop)
    publish(rule(KEYS))
    served(folder=shop)
    time.sleep(0.05)
    served(folder=shop)
    script = f"""if True:
        import sys
        from qortex.buildlog.serving import HookedSession
        from qortex.buildlog.visits import Visit
        def heavy():
            return sorted({{"msgspec", "subprocess", "logging", "yaml", "click"}} & {{*sys.modules}})
        with Visit({str(shop)!r}) as here:
            session = HookedSession(here, "a", "codex", lambda rule: rule["file"], len)
            print(session.for_task("Bake a cake"), heavy())
            print(session.start()[0].rule, heavy())
    """
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert printed.stdout == f"[] []\n{KEYS} ['msgspec']\n"
    publish(rule("New"), persona="other")
    assert "New" in served(folder=shop)


def test_each_asyncio_task_ends_its_own_session():
    async def work(wait):
        started = buildlog.start_session()
        await asyncio.sleep(wait)
        return buildlog.end_session("accepted").id == started.id

    async def both():
        return await asyncio.gather(work(0), work(0.01))

    assert asyncio.run(both()) == [True, True]


def test_session_can_end_without_an_outcome():
    buildlog.start_session(session="a")
    assert command("buildlog", "session", "end").stdout == "ended a without an outcome\n"


def test_new_member_whose_team_has_only_namings_can_work():
    named = [rule(f"Rule {n}") for n in range(10)]
    for each in named:
        each["provenance"]["evidence"] = {"supports": 2, "challenges": 0, "named": 2}
    publish(*named)
    for _ in range(3):
        buildlog.start_session("bug").end("accepted")
    assert {(each.supports, each.named) for each in buildlog.rule_standings()} == {(5, 2)}


def test_error_classs_evidence_counts_once():
    publish(rule())
    for _ in range(5):
        buildlog.start_session("leak").end("accepted")
    scores = {buildlog.rule_standings(each)[0].score for each in (None, "leak", "another")}
    assert len(scores) == 1


COUNTS = st.sampled_from([0, 0.5, 1, 3, 40, 5000, 2**53 - 1])
STRATUM = st.lists(st.builds(Evidence, COUNTS, COUNTS, COUNTS.map(int)), min_size=1, max_size=3)


@given(st.lists(STRATUM, min_size=1, max_size=3), st.floats(-40, 40))
@example([[Evidence(2**53 - 1)]], 0)
def test_score_is_finite_and_a_success_never_lowers_it(lists, prior):
    strata = [dict(zip("abc", each, strict=False)) for each in lists]
    before = estimate(prior, *weigh(strata)["a"])
    strata[0]["a"] = strata[0]["a"].plus(Evidence(successes=1))
    assert all(map(math.isfinite, before))
    assert estimate(prior, *weigh(strata)["a"])[0] >= before[0] - 1e-9


def test_session_object_acts_on_itself_although_its_id_was_reused():
    first, second = (buildlog.start_session(session="ci") for _ in range(2))
    first.end("rejected")
    assert buildlog.end_session("accepted").key == second.key


def test_globs_are_matched_outside_the_write_lock(monkeypatch):
    def covers(*_):
        with buildlog.Buildlog().open(timeout=0) as other, transaction(other):
            return True

    publish(rule("For Go", paths=["*.go"]))
    monkeypatch.setattr(scope, "covers", covers)
    assert texts(buildlog.start_session(paths=["a.go"]).skills) == ["For Go"]


def test_session_ends_although_its_rule_is_retired_while_it_is_read(monkeypatch):
    publish(rule(KEYS))
    session = buildlog.start_session()
    read = scope.stored_values

    def retire_first(*arguments):
        buildlog.forget_rules("tester")
        return read(*arguments)

    monkeypatch.setattr(scope, "stored_values", retire_first)
    session.end("accepted")
    assert [each.rule for each in session.skills] == [KEYS]
