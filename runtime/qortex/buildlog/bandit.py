"""Thompson sampling over rules, with one Beta arm for each rule and error class.

An arm stores only what was observed, and apart from the rules, so it outlives their seed.
"""

import heapq
import sqlite3
from collections.abc import Iterable
from random import Random

from qortex.buildlog.skills import Skill

Arm = tuple[str, str]
"""A rule's domain and id."""


def select(db: sqlite3.Connection, error_class: str, k: int, rng: Random) -> dict[Arm, Skill]:
    """The `k` rules with the highest draws. One that several personas hold is one arm."""
    arms = db.execute(
        """SELECT rules.rowid,
            1 + 2 * max(confidence) + ifnull(successes, 0), 1 + ifnull(failures, 0)
        FROM rules LEFT JOIN arms
            ON (error_class, arms.domain, arms.id) = (?, rules.domain, rules.id)
        GROUP BY rules.domain, rules.id""",
        [error_class],
    )
    draws = heapq.nlargest(k, ((rng.betavariate(alpha, beta), row) for row, alpha, beta in arms))
    query = "SELECT domain, id, persona, body FROM rules WHERE rowid = ?"
    rows = (db.execute(query, [row]).fetchone() for _, row in draws)
    return {(domain, id): Skill.from_row(persona, body) for domain, id, persona, body in rows}


def reward(db: sqlite3.Connection, error_class: str, arms: Iterable[Arm], value: float) -> None:
    db.executemany(
        """INSERT INTO arms VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET successes = successes + excluded.successes, failures = failures + excluded.failures""",
        ((error_class, *arm, value, 1 - value) for arm in arms),
    )
