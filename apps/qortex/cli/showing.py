"""How the commands show a rule to the person who decides on it."""

import shutil
import sys
import textwrap
from typing import Any

import msgspec

from qortex._rulebase.identity import EXPERIENCE
from qortex._rulebase.rule_files import DEFAULT_CATEGORY
from qortex._system.text import printable, printable_lines
from qortex.cli.output import count
from qortex.contracts import Rule
from qortex.graph import RuleRecord

Facts = list[tuple[str, str]]

_LABELS = {"category": "topic", "context": "when", "antipattern": "avoid", "rationale": "why"}
# What a rule has when nobody chose anything.
_USUAL = {"category": DEFAULT_CATEGORY, "domain": EXPERIENCE}
_WIDEST = 100


def details(rule: Rule) -> Facts:
    """All else of a rule that an agent is served, or that decides who is served it."""

    def spelled(value: Any) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{name} {spelled(each)}" for name, each in value.items())
        return ", ".join(map(spelled, value)) if isinstance(value, list) else str(value)

    fields = msgspec.to_builtins(rule) | {"domain": rule.provenance.domain}
    if rule.failure and all(part in rule.rule for part in fields["failure"].values()):
        del fields["failure"]
    return [
        (_LABELS.get(name, name), "yes" if value is True else printable(spelled(value)))
        for name, value in fields.items()
        if value and value != _USUAL.get(name) and name not in ("rule", "provenance")
    ]


def background(record: RuleRecord) -> Facts:
    """What helps to judge a proposal, and is served to nobody."""
    rule, failure = record.rule, record.rule.failure

    def is_news(line: str) -> bool:
        is_retold = failure and f"`{failure.command}` failed" in line
        return not (is_retold or line in rule.rule)

    stories = ("\n".join(filter(is_news, each.splitlines())) for each in record.mistakes)
    facts = [("after the mistake", story) for story in dict.fromkeys(stories) if story]
    opposed = [each.rule.provenance.id for each in record.opposes]
    if record.similar_to and record.similar_to not in opposed:
        facts.append(("much like the proposal", printable(record.similar_to)))
    if (like := record.resembles) and like.provenance.id not in opposed:
        facts.append(("much like the rule", cited(like)))
    facts += [("contradicts", cited(each.rule)) for each in record.opposes]
    return facts + [("warning", each) for each in record.cautions]


def cited(rule: Rule) -> str:
    return f"{rule.rule} ({rule.provenance.id})"


def sightings(record: RuleRecord) -> str:
    where = f" in {', '.join(record.projects)}" if record.projects else ""
    return printable(f"{count(record.count, 'time')}{where}")


def places(record: RuleRecord) -> str:
    return printable(", ".join(record.served_in)) or "every project"


def whole(label: str, rule: Rule, more: Facts | None = None) -> str:
    facts = [*details(rule), *(more or ())]
    lines = (wrapped(f"  {name}: {text}") for name, text in facts)
    return "\n".join([wrapped(f"{label}: {rule.rule}"), *lines])


def wrapped(text: str, indent: int = 4) -> str:
    """A text whose later lines are indented. On a terminal, its lines break between words."""
    margin = " " * indent
    lines = printable_lines(text).replace("\n", f"\n{margin}").split("\n")
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns - 1, _WIDEST)
        wrapper = textwrap.TextWrapper(
            max(width, 2 * indent), "", margin, break_long_words=False, break_on_hyphens=False
        )
        lines = [*map(wrapper.fill, lines)]
    return "\n".join(lines)


def first_line(rule: Rule) -> str:
    first, *rest = rule.rule.strip().splitlines() or [""]
    return printable(first) + (" ..." if rest else "")
