import json
from random import Random

from qortex import buildlog
from tests.apps.hooks.support import Claude, import_rules
from tests.apps.rulebase.support import command, install_stores, repository

STAT = ("gh pr diff 12 --stat", "unknown flag: --stat", "gh pr diff 12 --name-only")


def effects():
    return [(each.before, each.after, each.denials) for each in buildlog.make_report().effects]


def test_a_lesson_shows_its_failure_before_and_after_its_approval(shop):
    for _ in range(3):
        Claude(shop).mend(*STAT)
    past = Claude(shop, hooked=False).mend(*STAT)
    assert effects() == []
    [proposal] = json.loads(command("buildlog", "scan", "--json").stdout)["proposals"]
    past.stop()
    command("rules", "approve", proposal["id"])
    assert effects() == [(4, 0, 0)]
    Claude(shop).mend(*STAT)
    assert effects() == [(4, 1, 0)]
    assert sum(week.repeats for week in buildlog.make_report().weeks) == 4
    assert "FAILED AFTER" in command("buildlog", "report").stdout


def test_a_rule_owns_every_repeat_of_an_error_that_it_was_named_for(shop):
    buildlog.log_mistake("queue", "Order 12 was lost")
    buildlog.log_mistake("queue", "The disk was full")
    import_rules({"rule": "Acknowledge last", "id": "ack"})
    assert effects() == []
    buildlog.log_mistake("queue", "Order 345 was lost", corrected_by_rule="ack")
    assert effects() == [(1, 1, 0)]


def test_denials_are_counted(shop):
    import_rules({"rule": "Never force a push", "guard": {"commands": ["git push --force*"]}})
    agent = Claude(shop)
    for line in ("git push --force", "git push", "git push --force"):
        agent.denial(agent.shell(line))
    assert effects() == [(0, 0, 2)]


def test_sessions_with_no_outcome_are_told_apart(shop):
    for outcome in ("accepted", None, None):
        buildlog.start_session().end(outcome)
    [week] = buildlog.make_report().weeks
    assert (week.sessions, week.no_outcome, week.success) == (3, 2, 1)
    assert "3 sessions (2 with no outcome)" in command("buildlog", "report").stdout


def test_someone_who_uses_only_hooks_gets_no_empty_column(shop):
    Claude(shop).start()
    assert "\nWEEK OF     SESSIONS  MISTAKES\n" in command("report").stdout


def test_a_rule_from_before_0_3_0_has_no_day_of_approval(monkeypatch):
    install_stores("0.2.0")
    monkeypatch.chdir(repository("shop", "git@example.org:acme/shop.git"))
    assert effects() == [(None, None, 0)]
    assert "1970" not in command("report").stdout


def test_only_a_rule_that_does_harm_becomes_a_suspect(shop):
    ids = [f"r{number}" for number in range(20)]
    import_rules(*({"rule": f"Do step {each}", "id": each} for each in ids))
    rng = Random(1)

    def work(sessions, always=()):
        for _ in range(sessions):
            session = buildlog.start_session(rules=[*always, *rng.sample(ids[1:], 3)])
            session.end("accepted" if rng.random() < (0.1 if always else 0.7) else "rejected")
        return [each.id for each in buildlog.make_report().suspects]

    assert work(100) == []
    assert work(20, ["r0"]) == ["r0"]
