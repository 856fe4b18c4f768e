import itertools
import json
from collections import Counter
from random import Random

import pytest

from qortex import buildlog, interop
from qortex.buildlog.store import open_buildlog
from tests.support import Seeds, example, qortex, rule, seed


def publish(*rules, **fields):
    interop.write_seed_to_pending(seed(*rules, **fields), "p", "d")


def texts(persona=None):
    return [skill.rule for skill in buildlog.buildlog_gauntlet_rules(persona)]


def arms():
    with open_buildlog() as db:
        return db.execute("SELECT error_class, id, successes, failures FROM arms").fetchall()


def test_rules_pick_up_pending_seeds_sanitized_and_ranked():
    publish(rule("low", confidence=0.1), rule("hi\x1b\u202egh", confidence=0.9), persona="a")
    publish(rule("middle"), persona="b")
    Seeds().drop("bad.yaml", b"[")
    assert (texts(), texts("b")) == (["high", "middle", "low"], ["middle"])
    assert [len(interop.list_processed_seeds()), len(interop.list_failed_seeds())] == [2, 1]


@pytest.mark.parametrize("order", [*itertools.permutations(range(3))])
def test_newest_seed_wins_whatever_the_arrival_order(order):
    ages = [
        (1, "2026-01-01T12:00:00+05:00"),
        (1, "2026-01-01T08:00:00Z"),
        (2, "2025-01-01T00:00:00Z"),
    ]
    publish(rule("other domain", domain="other", confidence=0))
    for count, index in enumerate(order, 1):
        publish(rule(str(index)), version=ages[index][0], projected_at=ages[index][1])
        assert texts() == [str(max(order[:count])), "other domain"]


def test_import_takes_a_curated_file_and_says_when_a_seed_is_stale(tmp_path):
    for version in (2, 1):
        (tmp_path / "rules.json").write_text(
            json.dumps(example("rule_file") | {"version": version})
        )
        output = qortex("buildlog", "import-seed", tmp_path / "rules.json").stdout
    assert (
        output
        == "rules.json: 0 rules for queue_reviewer; a newer seed is stored for queue_reviewer\n"
    )
    assert len(json.loads(qortex("buildlog", "rules", "--json").stdout)) == 1


def test_rule_text_stays_text_in_markdown():
    publish(rule("a_b *c*\n# d\n```\n<e> [f](g)", id="r", rationale="_h_"))
    assert qortex("buildlog", "rules").stdout == (
        "1. **a_b \\*c\\* # d \\`\\`\\` \\<e\\> \\[f\\](g)** (r, tester, confidence 0.5)\n   - Why: \\_h\\_\n"
    )


def test_mistakes_and_outcomes_update_the_arms_which_outlive_their_seed():
    publish(rule(id="r"))
    texts()
    buildlog.start_session("leak")
    buildlog.log_mistake("any", "one")
    buildlog.end_session("accepted")
    publish(rule("Reworded", id="r"))
    texts()
    assert buildlog.start_session("leak").skills[0].rule == "Reworded"
    buildlog.end_session("rejected")
    buildlog.start_session("abandoned")
    buildlog.start_session()
    buildlog.end_session("accepted")
    assert arms() == [("general", "r", 1, 0), ("leak", "r", 1, 2)]
    with pytest.raises(buildlog.NoSession):
        buildlog.end_session("accepted")


def test_arm_starts_at_the_documented_prior():
    class Spy(Random):
        def betavariate(self, *shape):
            shapes.append(shape)
            return 0.5

    shapes = []
    publish(rule(id="r", confidence=0.75), persona="a")
    publish(rule(id="r", confidence=0.25), persona="b")
    texts()
    assert buildlog.start_session(rng=Spy()).selected_rules == ["r"]
    assert shapes == [(2.5, 1)]


def test_projects_have_sessions_of_their_own(tmp_path, monkeypatch):
    for folder in ("a/.git", "a/sub", "b"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a")
    session = buildlog.start_session()
    assert (
        "no session"
        in qortex("buildlog", "session", "end", "accepted", cwd=tmp_path / "b", status=1).stderr
    )
    assert (
        session.id
        in qortex("buildlog", "session", "end", "accepted", cwd=tmp_path / "a/sub").stdout
    )


def test_better_rules_win_a_seeded_simulation():
    quality = {"good": 0.9, "fair": 0.5, "poor": 0.2, "overrated": 0.1}
    publish(
        *(rule(name, id=name, confidence=1.0 if name == "overrated" else 0.3) for name in quality)
    )
    texts()
    chance, picks = Random(7), []
    for _ in range(200):
        [pick] = buildlog.start_session("bug", k=1, rng=chance).selected_rules
        buildlog.end_session("accepted" if chance.random() < quality[pick] else "rejected")
        picks.append(pick)
    assert set(picks) == set(quality)
    assert Counter(picks[100:])["good"] >= 90
