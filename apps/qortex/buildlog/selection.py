"""Ranks rules by their evidence, and draws a session's by Thompson sampling and by its task."""

import json
import sqlite3
from collections.abc import Callable, Iterable
from random import Random
from typing import Any, NamedTuple

from qortex._rulebase.database import column
from qortex._rulebase.evidence import (
    NO_EVIDENCE,
    Evidence,
    estimate,
    first_score,
    read_evidence,
    summed,
    weigh,
)
from qortex._rulebase.search import RELEVANCE_WEIGHT, relevance
from qortex.buildlog.records import Skill, skills_of
from qortex.buildlog.scope import Candidate
from qortex.buildlog.session_records import note_served

GENERAL = "general"
# Ten rules share each outcome, so drawing from the whole posterior explores too much. With less
# than this, a harmful rule may not be tried often enough to be found out.
_SPREAD = 0.35
# Chance costs a task the rules that it needs, and tasks vary enough to try the rules in turn.
_SPREAD_WITH_A_TASK = 0.1
_UNREVIEWED_IN_TEN = 3

Skip = Callable[[Skill], bool] | None


class Ranked(NamedTuple):
    """A rule that may be served, and what is believed of it."""

    rule: Candidate
    evidence: Evidence = NO_EVIDENCE
    score: float = 0
    deviation: float = 0


def rank(
    db: sqlite3.Connection,
    rules: list[Candidate],
    error_class: str | None = None,
    *,
    local_evidence: bool = True,
) -> list[Ranked]:
    """Best first, for this error class or for all."""
    strata = read_evidence(db) if local_evidence else {}
    ranked = _estimates(rules, [each.confidence for each in rules], strata, error_class)
    return sorted(ranked, key=lambda each: (each.rule.is_secondary, -each.score))


def draw(
    db: sqlite3.Connection,
    rules: list[Candidate],
    error_class: str,
    task: str,
    rng: Random | None = None,
) -> list[Ranked]:
    """The pinned rules, and then the others in the order of a draw that the task adds to."""
    matches = relevance(db, task, {each.number for each in rules}) if task.strip() else {}
    gauss, spread = (rng or Random()).gauss, _SPREAD_WITH_A_TASK if matches else _SPREAD

    def drawn(each: Ranked) -> tuple[bool, bool, float]:
        match = matches.get(each.rule.number, 0) / (2 if each.rule.is_secondary else 1)
        value = RELEVANCE_WEIGHT * match + gauss(each.score, spread * each.deviation)
        return not each.rule.is_pinned, each.rule.is_secondary and not match, -value

    ranked = _estimates(rules, _starting_confidences(rules), read_evidence(db), error_class)
    return sorted(ranked, key=drawn)


def take(
    db: sqlite3.Connection,
    session: dict[str, Any],
    ranked: Iterable[Ranked],
    k: int,
    skip: Skip,
) -> list[Skill]:
    """Give a session the first `k` rules that it lacks, and any pinned ones that lead the list.

    Unreviewed lessons get three places in ten while approved rules remain.
    """
    skills: list[Skill] = []
    queue, taken, unreviewed = [*ranked], [], 0
    had, first_round = {*session.get("served", ())}, len(queue)
    for place, each in enumerate(queue):
        rule = each.rule
        if len(skills) >= k and not rule.is_pinned:
            break
        if rule.identity in had or not _is_stored(db, rule):
            continue
        is_surplus = not rule.is_approved and 10 * unreviewed >= _UNREVIEWED_IN_TEN * k
        if is_surplus and place < first_round:
            queue.append(each)
            continue
        [skill] = skills_of(db, [rule], [each.score])
        if not (skip and skip(skill)):
            skills.append(skill)
            unreviewed += not rule.is_approved
            had.add(rule.identity)
            taken.append(rule)
    note_served(session, taken)
    return skills


def _is_stored(db: sqlite3.Connection, rule: Candidate) -> bool:
    """Whether a rule that was read outside the write lock still has its row."""
    query = "SELECT 1 FROM rules WHERE number = :number AND id = :id AND identity = :identity"
    return bool(column(db, query, number=rule.number, id=rule.id, identity=rule.identity))


def _estimates(
    rules: list[Candidate],
    confidences: list[float],
    strata: dict[str, dict[str, Evidence]],
    error_class: str | None,
) -> list[Ranked]:
    """An error class starts from what all the others have learned, and adds its own evidence."""
    local = summed(strata.values())
    whole = {each.id: local[each.id] for each in rules if each.id in local}
    for each in rules:
        if each.claimed_evidence:
            # A seed tells of the whole team's sessions, which include those that were here.
            claimed = Evidence.from_seed(json.loads(each.claimed_evidence))
            whole[each.id] = claimed.max(whole.get(each.id, NO_EVIDENCE))
    in_class = {} if error_class in (None, GENERAL) else strata.get(error_class or "", {})
    own = {rule_id: in_class[rule_id] for rule_id in whole.keys() & in_class.keys()}
    others = weigh([whole | {key: whole[key].minus(each) for key, each in own.items()}])
    weights = weigh([own])

    def belief(confidence: float, rule_id: str = "") -> tuple[float, float]:
        overall = estimate(first_score(confidence), *others.get(rule_id, ()))
        if error_class in (None, GENERAL):
            return overall
        return estimate(overall[0], *weights.get(rule_id, ()))

    # Most rules of a large store have no evidence, and share a few confidences.
    untried = {confidence: belief(confidence) for confidence in {*confidences}}
    return [
        Ranked(each, whole[each.id], *belief(confidence, each.id))
        if each.id in whole
        else Ranked(each, NO_EVIDENCE, *untried[confidence])
        for each, confidence in zip(rules, confidences, strict=True)
    ]


def _starting_confidences(rules: list[Candidate]) -> list[float]:
    """An unreviewed lesson starts level with the middle one of the other rules, if that is higher.

    Its own confidence only counts how often it was learned, and from there it would never be
    tried beside a few dozen curated rules.
    """
    others = sorted(each.confidence for each in rules if not each.is_lesson)
    usual = others[len(others) // 2] if others else 0
    return [max(each.confidence, usual) if each.is_lesson else each.confidence for each in rules]
