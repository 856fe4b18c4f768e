"""How the commands print evidence, and a project's report."""

from typing import TYPE_CHECKING

from qortex._system.text import printable, shorten
from qortex.cli.output import count, say, say_table

if TYPE_CHECKING:
    from qortex.buildlog import Report, RuleEffect, RuleStanding, Week

_BAR = 10
_TEXT = 70


def amount(evidence: float) -> str:
    return f"{evidence:.1f}".removesuffix(".0")


def say_report(report: "Report") -> None:
    sessions = count(report.sessions, "session")
    has_outcomes = report.no_outcome < report.sessions
    if report.no_outcome and has_outcomes:
        sessions += f" ({report.no_outcome:,} with no outcome)"
    sums = [count(report.rules, "rule"), sessions, count(report.mistakes, "mistake")]
    say(printable(f"project {report.project}: {', '.join(sums)}"))
    if report.weeks:
        most = max(week.repeats for week in report.weeks)
        say("")
        heads = ("WEEK OF", "SESSIONS", "NO OUTCOME", "SUCCESS", "MISTAKES", "REPEATED")
        _say_used_columns(heads, [_week(week, most, has_outcomes) for week in report.weeks])
    if report.effects:
        say("")
        columns = ("FAILED BEFORE", "APPROVED", "FAILED AFTER", "GUARDED", "ID", "RULE")
        _say_used_columns(columns, [*map(_effect, report.effects)])
    for title, rules in (("BEST RULES", report.best), ("SUSPECTS", report.suspects)):
        if rules:
            say("")
            say_table([("FOR", "AGAINST", "ID", title), *map(_standing, rules)])
    if not (report.best or report.suspects or report.effects):
        say("\nNo rule stands out yet.")


def _say_used_columns(heads: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
    """None is a blank cell, and a column of nothing but those is left out."""
    used = [n for n in range(len(heads)) if any(row[n] is not None for row in rows)]
    say_table([["" if row[n] is None else row[n] for n in used] for row in (heads, *rows)])


def _week(week: "Week", most_repeats: int, has_outcomes: bool) -> tuple[object, ...]:
    success = None if week.success is None else f"{_bar(week.success)} {week.success:.0%}"
    repeats = f"{_bar(week.repeats / most_repeats)} {week.repeats}" if most_repeats else None
    no_outcome = (has_outcomes and week.no_outcome) or None
    return week.start, week.sessions, no_outcome, success, week.mistakes, repeats


def _bar(share: float) -> str:
    return ("#" * round(share * _BAR)).ljust(_BAR, "-")


def _standing(each: "RuleStanding") -> tuple[object, ...]:
    return amount(each.supports), amount(each.challenges), each.id, _line(each.rule)


def _effect(each: "RuleEffect") -> tuple[object, ...]:
    return each.before, each.since, each.after, each.denials or None, each.id, _line(each.rule)


def _line(rule: str) -> str:
    return shorten(" ".join(rule.split()), _TEXT)
