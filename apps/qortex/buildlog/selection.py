"""Ranks rules by their evidence, and draws a session's by Thompson sampling and by its task."""

import json
import sqlite3
from collections.abc import Mapping
from random import Random
from typing import NamedTuple

from qortex._rulebase.evidence import (
    NO_EVIDENCE,
    Evidence,
    estimate,
    first_score,
    read_evidence,
    summed,
    weigh,
)
from qortex._rulebase.search import RELEVANCE_WEIGHT
from qortex.buildlog.scope import Candidate

GENERAL = "general"
# Ten rules share each outcome, so drawing from the whole posterior explores too much. With less
# than this, a harmful rule may not be tried often enough to be found out.
_SPREAD = 0.35
# Chance costs a task the rules that it needs, and tasks vary enough to try the rules in turn.
_SPREAD_WITH_A_TASK = 0.1


class Ranked(NamedTuple):
    """A rule that may be served, and what is believed of it."""

    rule: Candidate
    evidence: Evidence
    score: float
    deviation: float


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
    relevance: Mapping[int, float],
    rng: Random | None = None,
) -> list[Ranked]:
    """The rules in the order of a draw, which `relevance`, from 0 to 1 by number, adds to."""
    gauss, spread = (rng or Random()).gauss, _SPREAD_WITH_A_TASK if relevance else _SPREAD

    def drawn(each: Ranked) -> tuple[bool, float]:
        match = relevance.get(each.rule.number, 0) / (2 if each.rule.is_secondary else 1)
        value = RELEVANCE_WEIGHT * match + gauss(each.score, spread * each.deviation)
        return each.rule.is_secondary and not match, -value

    ranked = _estimates(rules, _starting_confidences(rules), read_evidence(db), error_class)
    return sorted(ranked, key=drawn)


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
