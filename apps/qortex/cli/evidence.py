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
    if report.no_outcome:
        sessions += f" ({report.no_outcome:,} with no outcome)"
    sums = [count(report.rules, "rule"), sessions, count(report.mistakes, "mistake")]
    say(printable(f"project {report.project}: {', '.join(sums)}"))
    if report.weeks:
        most = max(week.repeats for week in report.weeks)
        say("")
        heads = ("WEEK OF", "SESSIONS", "NO OUTCOME", "SUCCESS", "MISTAKES", "REPEATED")
        say_table([heads, *(_week(week, most) for week in report.weeks)])
    if report.effects:
        say("")
        columns = ("FAILED BEFORE", "APPROVED", "FAILED AFTER", "GUARDED", "ID", "RULE")
        say_table([columns, *map(_effect, report.effects)])
    for title, rules in (("BEST RULES", report.best), ("SUSPECTS", report.suspects)):
        if rules:
            say("")
            say_table([("FOR", "AGAINST", "ID", title), *map(_standing, rules)])
    if not (report.best or report.suspects or report.effects):
        say("\nNo rule stands out yet.")


def _week(week: "Week", most_repeats: int) -> tuple[object, ...]:
    success = "" if week.success is None else f"{_bar(week.success)} {week.success:.0%}"
    repeats = f"{_bar(week.repeats / (most_repeats or 1))} {week.repeats}"
    return week.start, week.sessions, week.no_outcome, success, week.mistakes, repeats


def _bar(share: float) -> str:
    return ("#" * round(share * _BAR)).ljust(_BAR, "-")


def _standing(each: "RuleStanding") -> tuple[object, ...]:
    return amount(each.supports), amount(each.challenges), each.id, _line(each.rule)


def _effect(each: "RuleEffect") -> tuple[object, ...]:
    return each.before, each.since, each.after, each.denials, each.id, _line(each.rule)


def _line(rule: str) -> str:
    return shorten(" ".join(rule.split()), _TEXT)
