"""Months of seeded use, through the public functions."""

from random import Random

import pytest

from qortex import buildlog, graph
from qortex._rulebase.identity import fingerprint
from tests.apps.rulebase.simulation import BetaArms, Ours, home_in_memory, logistic, mean_regret
from tests.apps.rulebase.support import add, curated, hand_over, learn, projected, repository

DOMAINS = {"shop": ["python", "payments"], "blog": ["web"], "infra": ["python", "cloud"]}
SIZES = {"python": 60, "payments": 50, "web": 60, "cloud": 51}
GOOD, BAD = "python rule 41", "python rule 2"
# In log-odds. A session with neither succeeds 62% of the time, 88% with the good rule, and two
# times in nine with the bad one. Both start with the confidence of all the others.
EFFECTS = {GOOD: 1.5, BAD: -1.75}
REMARKS = ["Fixed the import", "fixed the import.", "Reran it", "Added a check", "Updated the test"]


def work(chance, folder):
    """One session, in which the agent may err, name the good rule and be reviewed."""
    session = buildlog.start_session(folder=folder, rng=chance)
    shown = [skill.rule for skill in session.skills]
    succeeded = chance.random() < logistic(0.5 + sum(EFFECTS.get(text, 0) for text in shown))
    if chance.random() < (0.2 if succeeded else 0.7):
        would_help = "python" in DOMAINS[folder.name] and GOOD not in shown
        buildlog.log_mistake(
            "bug",
            f"Fault {chance.randrange(40)}",
            corrected_by_rule=GOOD if would_help and chance.random() < 0.3 else None,
            resolution_action=chance.choice(REMARKS),
            folder=folder,
        )
    if chance.random() < 0.15:
        learn(f"Lesson {chance.randrange(25)} of {folder.name}", folder=folder)
    buildlog.end_session("accepted" if succeeded else "rejected", folder=folder)
    return session.skills


def weekly_review(approved):
    """Rejects the remarks, approves what was learned three times, and leaves the rest."""
    graph.ingest_emissions()
    for each in graph.review_rules():
        ids, text = [each.rule.provenance.id], each.rule.rule
        if each.kind == "resolution":
            graph.reject_rules(ids)
        elif each.count >= 3:
            graph.approve_rules(ids, domain=DOMAINS[text.split()[-1]][0], everywhere=True)
            approved.add(text)
    hand_over()


@home_in_memory()
@pytest.mark.parametrize(
    "world", [1, *(pytest.param(n, marks=pytest.mark.soak) for n in range(2, 9))]
)
def test_three_months_put_the_right_rules_in_each_prompt(world):
    chance, approved = Random(world), set()
    for domain, size in SIZES.items():
        texts = [f"{domain} rule {n}" for n in range(size)]
        add(
            curated(*({"rule": each, "id": each} for each in texts), persona=domain),
            f"{domain}.json",
        )
        approved.update(texts)
    folders = [repository(name, f"https://example.org/{name}") for name in DOMAINS]
    for folder in folders:
        buildlog.set_project_scope(DOMAINS[folder.name], folder=folder)
    hand_over()

    lessons_shown = set()
    for _week in range(13):
        for folder in folders * 15:
            skills = work(chance, folder)
            assert len({fingerprint(each.rule) for each in skills}) == len(skills) == 10
            for each in skills:
                if each.approved:
                    assert each.rule in approved
                    assert each.domain in DOMAINS[folder.name]
                else:
                    assert each.rule.endswith(f" of {folder.name}")
                if each.rule.startswith("Lesson"):
                    lessons_shown.add(each.approved)
        weekly_review(approved)

    final = projected()
    assert set(final) == approved
    assert lessons_shown == {False, True}
    assert final.index(GOOD) < len(final) / 10
    assert final.index(BAD) > len(final) / 2


@pytest.mark.parametrize(
    ("naming", "worlds", "share"),
    [
        ("helpful", 1, 1 / 2),
        pytest.param("helpful", 12, 1 / 3, marks=pytest.mark.soak),
        pytest.param("none", 12, 1, marks=pytest.mark.soak),
        pytest.param("misleading", 12, 1, marks=pytest.mark.soak),
    ],
)
def test_selection_loses_less_than_beta_arms(naming, worlds, share):
    ours, theirs = (
        mean_regret(each, range(500, 500 + worlds), naming) for each in (Ours, BetaArms)
    )
    assert ours <= share * theirs
