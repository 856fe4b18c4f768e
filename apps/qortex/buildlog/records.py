"""A rule as it is served. This is the one place where a `Skill` is built."""

import sqlite3
from collections.abc import Sequence
from typing import Any

import msgspec

from qortex._system.text import sanitize_rule_text
from qortex.buildlog.scope import Candidate, fields_of


class Skill(msgspec.Struct):
    """A rule whose text has been sanitized. `id` is the producer's own, for feedback to cite.

    `approved` is false for a text that no person has reviewed, which serves in one project only.
    `score` is what the evidence, or else the confidence, says of it. Higher is better. `file` is
    the checkout's own instruction file that has the rule, if one does.
    """

    id: str
    persona: str
    domain: str
    confidence: float
    rule: str
    category: str
    context: str
    antipattern: str
    rationale: str
    tags: list[str]
    paths: list[str] = []
    approved: bool = True
    score: float = 0
    pinned: bool = False
    guard: dict[str, list[str]] = {}
    file: str | None = None


def skills_of(
    db: sqlite3.Connection, rules: list[Candidate], scores: Sequence[float] = ()
) -> list[Skill]:
    """Call it in the snapshot or transaction that found the rules."""
    return [*map(_skill, rules, fields_of(db, rules), scores or [0] * len(rules))]


def _skill(rule: Candidate, fields: dict[str, Any], score: float) -> Skill:
    get, guard = fields.get, fields.get("guard")
    scopes = ("commands", "paths") if isinstance(guard, dict) else ()
    return Skill(
        id=_text(rule.id),
        persona=_text(rule.persona),
        domain=_text(rule.domain),
        confidence=rule.confidence,
        rule=_text(get("rule")),
        category=_text(get("category")),
        context=_text(get("context")),
        antipattern=_text(get("antipattern")),
        rationale=_text(get("rationale")),
        tags=_texts(get("tags")),
        paths=_texts(get("paths")),
        approved=bool(rule.is_approved),
        score=round(score, 3),
        pinned=bool(rule.is_pinned),
        guard={name: globs for name in scopes if (globs := _texts(fields["guard"].get(name)))},
        file=rule.file,
    )


def _text(value: object) -> str:
    """A rule may have been stored before its contract knew a field, with any value in that."""
    return sanitize_rule_text(value) if isinstance(value, str) else ""


def _texts(value: object) -> list[str]:
    return [*filter(None, map(_text, value))] if isinstance(value, list) else []
