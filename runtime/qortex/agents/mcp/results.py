"""What the tools return, and how it is made to fit what a client will take."""

from bisect import bisect_left
from collections.abc import Callable
from typing import TypeVar

import msgspec
from msgspec import Struct

from qortex.buildlog import Report, RuleStanding, SeedImport, Skill

# Claude Code takes 25,000 tokens, and no token is shorter than a byte.
MAX_RESULT_BYTES = 24_000

_NOTE_BYTES = 300
_MAX_ENTRIES = 250


class Result(Struct, kw_only=True, omit_defaults=True):
    notes: list[str] = []


R = TypeVar("R", bound=Result)


class BriefRule(Struct, omit_defaults=True):
    """A rule. It applies only to `paths`, if it has any."""

    id: str
    rule: str
    category: str
    context: str = ""
    paths: list[str] = []
    approved: bool = True
    antipattern: str = ""
    rationale: str = ""
    tags: list[str] = []
    confidence: float | None = None

    @classmethod
    def of(cls, skill: Skill, *, compact: bool) -> "BriefRule":
        needed = skill.id, skill.rule, skill.category, skill.context, skill.paths, skill.approved
        if compact:
            return cls(*needed)
        return cls(*needed, skill.antipattern, skill.rationale, skill.tags, skill.confidence)


class Rules(Result):
    """The rules are in `rules` for the format json, and in `formatted` for the others."""

    total_rules: int
    rules: list[BriefRule] | None = None
    formatted: str | None = None
    next_offset: int | None = None


class Imported(Result):
    imported: list[SeedImport]


class Started(Result):
    session_id: str
    rules: list[BriefRule]


class Ended(Result):
    session_id: str | None
    outcome: str | None


class Logged(Result):
    mistake_id: str
    session_id: str | None
    was_repeat: bool


class Learned(Result):
    """The ids of the lessons."""

    new_learnings: list[str]
    reinforced_learnings: list[str]


class Status(Result):
    """`folder` is the top of the checkout that the server works in."""

    folder: str
    report: Report


class Standings(Result):
    total_rules: int
    top_rules: list[RuleStanding]


def fitted(make: Callable[[int], R], total: int, noun: str) -> R:
    """`make(count)` for the largest count that fits, with a note if some are left out."""

    def is_too_large(count: int) -> bool:
        return len(msgspec.json.encode(make(count))) > MAX_RESULT_BYTES - _NOTE_BYTES

    counts = range(1, min(total, _MAX_ENTRIES) + 1)
    count = bisect_left(counts, True, key=is_too_large)
    result = make(count)
    if count < total:
        result.notes.append(f"To fit the size limit, {total - count} {noun} were left out.")
    return result
