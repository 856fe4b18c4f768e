"""What counts for and against a rule, and the score that the counts add up to.

An episode is a session, or else a review or a mistake that belongs to none. It counts at most
once for a rule and once against it, however often and under whatever names it is reported.
Episodes are grouped in strata: the project in the graph, and the error class in a tool.
"""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import Any, NamedTuple

from qortex._rulebase.aliases import ids_for
from qortex._rulebase.database import to_json

# Scores are log-odds of success. These values were tuned on worlds 0 to 99 of the simulation.
_USUAL_CONFIDENCE = 0.7
_EFFECT_OF_CONFIDENCE = 0.5
_FIRST_VARIANCE = 0.09
_WORTH_OF_A_NAMING = 10.0
# The success rate starts as if this many showings had gone half well and half badly.
_IMAGINED_SHOWINGS = 20


class Evidence(NamedTuple):
    """The sessions that went well and badly with a rule, and those that named it as the remedy."""

    successes: float = 0
    failures: float = 0
    namings: int = 0

    @classmethod
    def from_seed(cls, counts: dict[str, float]) -> "Evidence":
        named = int(counts["named"])
        return cls(max(counts["supports"] - named, 0), counts["challenges"], named)

    def for_seed(self) -> dict[str, Any]:
        """As the contract counts it, where `supports` includes the namings."""
        supports = round(self.successes + self.namings, 6)
        return {"supports": supports, "challenges": round(self.failures, 6), "named": self.namings}

    def plus(self, other: "Evidence") -> "Evidence":
        return Evidence(self[0] + other[0], self[1] + other[1], self[2] + other[2])

    def minus(self, other: "Evidence") -> "Evidence":
        return Evidence(self[0] - other[0], self[1] - other[1], self[2] - other[2]).max(NO_EVIDENCE)

    def max(self, other: "Evidence") -> "Evidence":
        """For two accounts that may tell of the same sessions, and so must not be added."""
        return Evidence(max(self[0], other[0]), max(self[1], other[1]), max(self[2], other[2]))


NO_EVIDENCE = Evidence()
NAMED = Evidence(namings=1)
MISTAKE = Evidence(failures=1)


def verdict(reward: float) -> Evidence:
    """What a session's reward, from 0 to 1, says of its rules. One half says nothing."""
    weight = round(2 * reward - 1, 6)
    return Evidence(max(weight, 0), max(-weight, 0))


def observe(
    db: sqlite3.Connection, episode: str, stratum: str, cited: Iterable[str], seen: Evidence
) -> None:
    """Add what was seen of some rules to what is known of the episode. Triggers keep `totals`."""
    row = {"episode": episode, "stratum": stratum, **seen._asdict()}
    # The rule that would have prevented a mistake takes none of that session's result.
    db.executemany(
        """INSERT INTO observations (name, episode, stratum, successes, failures, namings)
        VALUES (:name, :episode, :stratum, :successes, :failures, :namings)
        ON CONFLICT (name, episode) DO UPDATE SET namings = :namings,
            successes = max(successes, :successes) * NOT :namings,
            failures = max(failures, :failures) * NOT :namings
        WHERE NOT namings""",
        [row | {"name": name} for name in cited],
    )


def read_evidence(db: sqlite3.Connection) -> dict[str, dict[str, Evidence]]:
    """By stratum and rule id, the evidence under all of that rule's names."""
    strata: dict[str, dict[str, Evidence]] = defaultdict(dict)
    names: dict[str, set[str]] = defaultdict(set)
    rows = db.execute(
        """SELECT stratum, name, id, successes, failures, namings
        FROM totals LEFT JOIN aliases USING (name)"""
    )
    for stratum, name, known_id, *counts in rows:
        for rule_id in ids_for(db, name) if known_id is None else [known_id]:
            strata[stratum][rule_id] = Evidence(*counts)
            names[rule_id].add(name)
    # An episode may have cited a rule under two names, so their totals cannot be added.
    for rule_id in [each for each, cited in names.items() if len(cited) > 1]:
        for stratum, *counts in db.execute(
            """SELECT stratum, total(s * NOT n), total(f * NOT n), sum(n) FROM (
                SELECT stratum, max(successes) AS s, max(failures) AS f, max(namings) AS n
                FROM observations WHERE name IN (SELECT value FROM json_each(:names))
                GROUP BY episode)
            GROUP BY stratum""",
            {"names": to_json([*names[rule_id]])},
        ):
            strata[stratum][rule_id] = Evidence(*counts)
    return strata


def summed(strata: Iterable[dict[str, Evidence]]) -> dict[str, Evidence]:
    totals: dict[str, Evidence] = {}
    for stratum in strata:
        for rule_id, each in stratum.items():
            totals[rule_id] = totals[rule_id].plus(each) if rule_id in totals else each
    return totals


def weigh(strata: Iterable[dict[str, Evidence]]) -> dict[str, tuple[float, float]]:
    """What speaks for and against each rule, beside the other rules of each stratum.

    A success is worth more where the others often fail, and a failure where they often succeed.
    Against one rate for all, every rule of an easy project would rank above those of a hard one.
    """
    weights: dict[str, tuple[float, float]] = {}
    for stratum in strata:
        wins = _of_the_others([each.successes for each in stratum.values()])
        losses = _of_the_others([each.failures for each in stratum.values()])
        for (rule_id, own), won, lost in zip(stratum.items(), wins, losses, strict=True):
            successes, failures, namings = own
            rate = (won + _IMAGINED_SHOWINGS / 2) / (won + lost + _IMAGINED_SHOWINGS)
            pro, contra = weights.get(rule_id, (0, 0))
            pro += successes * (1 - rate) + _WORTH_OF_A_NAMING * namings
            weights[rule_id] = pro, contra + failures * rate
    return weights


def _of_the_others(counts: list[float]) -> list[float]:
    """For each count, the sum of the rest. Subtracting a huge one from the total would round it."""
    before = accumulate(counts, initial=0)
    after = [*accumulate(reversed(counts), initial=0)][-2::-1]
    return [left + right for left, right in zip(before, after, strict=False)]


def first_score(confidence: float) -> float:
    """The score of a rule that has no evidence."""
    return _EFFECT_OF_CONFIDENCE * (confidence - _USUAL_CONFIDENCE)


def estimate(prior: float, pro: float = 0, contra: float = 0) -> tuple[float, float]:
    """A score after what `weigh` found, with its standard deviation.

    It is the logarithm of an odds ratio, as Mantel and Haenszel pool one over strata. Both sides
    are positive, and a success adds only to one: so it is finite, and no success lowers it.
    """
    lean = math.exp(prior / 2)
    pro, contra = pro + lean / _FIRST_VARIANCE, contra + 1 / (lean * _FIRST_VARIANCE)
    return math.log(pro / contra), math.sqrt(2 / (pro + contra))
