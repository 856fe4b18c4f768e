"""What the tools return, and how it is made to fit what a client will take."""

from bisect import bisect_left
from collections.abc import Callable
from typing import TypeVar

import msgspec
from msgspec import Struct

from qortex._rulebase.rule_files import DEFAULT_CATEGORY
from qortex.buildlog import Report, RuleStanding, SeedImport, Skill

# Codex cuts a result at 10,000 tokens, and may show it twice: as text and as data. Even Chinese
# text has about three bytes to a token.
MAX_RESULT_BYTES = 15_000

_NOTE_BYTES = 400
_MAX_ENTRIES = 250


class Result(Struct, kw_only=True, omit_defaults=True):
    notes: list[str] = []


R = TypeVar("R", bound=Result)


class BriefRule(Struct, kw_only=True, omit_defaults=True):
    """A rule, to be read after its heading and context. It applies only to any `paths`."""

    id: str
    category: str = ""
    context: str = ""
    rule: str
    paths: list[str] = []
    approved: bool = True
    antipattern: str = ""
    rationale: str = ""
    tags: list[str] = []
    confidence: float | None = None

    @classmethod
    def of(cls, skill: Skill, *more: str) -> "BriefRule":
        """What the meaning of the rule depends on, and the fields that `more` names."""
        names = ("id", "context", "rule", "paths", "approved", *more)
        category = "" if skill.category == DEFAULT_CATEGORY else skill.category
        return cls(category=category, **{name: getattr(skill, name) for name in names})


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


class ProjectReport(Result):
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
        result.notes.append(size_note(total - count, noun))
    return result


def size_note(count: int, noun: str) -> str:
    return f"To fit the size limit, {count} {noun} were left out."


class Room:
    """The room in a result for rules, which are offered one at a time and become `entry(rule)`."""

    def __init__(self, entry: Callable[[Skill], BriefRule]) -> None:
        self.entry = entry
        self.refused = 0
        self._bytes_left = MAX_RESULT_BYTES - _NOTE_BYTES

    def lacks(self, skill: Skill) -> bool:
        """Whether there is no room for the rule. If there is, the rule takes it."""
        size = len(msgspec.json.encode(self.entry(skill))) + 1
        if size > self._bytes_left:
            self.refused += 1
            return True
        self._bytes_left -= size
        return False
