"""Whether a project's work is improving, and which rules have to do with it."""

import math
import sqlite3
from collections import defaultdict
from datetime import UTC, datetime, time, timedelta

import msgspec

from qortex._rulebase.aliases import ids_for
from qortex._rulebase.arguments import argument
from qortex._rulebase.database import Store, column, snapshot
from qortex._rulebase.errors import InvalidArgument
from qortex._rulebase.standing import Standing
from qortex._system.clock import as_utc
from qortex._system.files import StrPath
from qortex.buildlog.records import skills_of
from qortex.buildlog.scope import rules_in_scope
from qortex.buildlog.selection import Ranked, rank
from qortex.buildlog.visits import Visit, visit

_WEEK = timedelta(weeks=1)
_LONGEST_REPORT = 520
_SHOWN = 5
# Where no rule makes a difference, at most this share of reports names one for its outcomes.
_FALSE_ALARMS = 0.05


class RuleStanding(Standing):
    """A rule in the project's scope, with its evidence from every project."""

    id: str
    rule: str


class RuleEffect(msgspec.Struct):
    """How often a rule's failure came in this project, and how often its guard stepped in.

    `since` is the day in UTC on which the approved rule arrived, which parts `before` and `after`.
    All three are None for a rule that arrived before 0.3.0, which first noted the day.
    """

    id: str
    rule: str
    since: str | None
    before: int | None
    after: int | None
    denials: int


class Week(msgspec.Struct):
    """`start` is its Monday in UTC. `success` is the mean reward of the sessions that have one."""

    start: str
    sessions: int = 0
    success: float | None = None
    mistakes: int = 0
    repeats: int = 0
    no_outcome: int = 0


class Report(msgspec.Struct):
    """`best` did better than chance explains or were named as a remedy. `suspects` did worse."""

    project: str
    rules: int
    sessions: int
    mistakes: int
    open_sessions: list[str]
    weeks: list[Week]
    best: list[RuleStanding]
    suspects: list[RuleStanding]
    no_outcome: int
    effects: list[RuleEffect]


def rule_standings(
    store: Store, error_class: str | None = None, *, folder: StrPath | None = None
) -> list[RuleStanding]:
    """The rules in the project's scope, best first for this error class or for all."""
    with visit(store, folder) as here, snapshot(here.db):
        return _standings(here.db, rank(here.db, rules_in_scope(here), error_class))


def make_report(
    store: Store, error_class: str | None = None, *, weeks: int = 12, folder: StrPath | None = None
) -> Report:
    """The project's last `weeks`, and its notable rules for this error class or for all."""
    if not 1 <= argument(weeks, int, "weeks") <= _LONGEST_REPORT:
        raise InvalidArgument(f"weeks must be from 1 to {_LONGEST_REPORT}")
    with visit(store, folder) as here:
        here.refresh()
        db, asked = here.db, {"project": here.project, "now": as_utc(None).timestamp()}
        with snapshot(db):
            ranked = rank(db, rules_in_scope(here), error_class)
            best, suspects = _notable(here, ranked)
            sessions, outcomes, mistakes = db.execute(
                """SELECT count(*), count(outcome),
                    (SELECT count(*) FROM mistakes WHERE project = :project)
                FROM sessions WHERE project = :project""",
                asked,
            ).fetchone()
            still_open = """SELECT id FROM sessions WHERE project = :project AND open_until > :now
                ORDER BY started"""
            return Report(
                project=here.project,
                rules=len(ranked),
                sessions=sessions,
                mistakes=mistakes,
                open_sessions=column(db, still_open, **asked),
                weeks=_weeks(db, here.project, weeks),
                best=_standings(db, best[:_SHOWN]),
                suspects=_standings(db, suspects[:_SHOWN]),
                no_outcome=sessions - outcomes,
                effects=_effects(here, ranked),
            )


def _notable(here: Visit, ranked: list[Ranked]) -> tuple[list[Ranked], list[Ranked]]:
    """The best rules and the suspects. Among many rules some do badly by chance alone."""
    tried = [each for each in ranked if each.evidence.successes + each.evidence.failures]
    won = sum(each.evidence.successes for each in tried)
    lost = sum(each.evidence.failures for each in tried)
    own_rate = _rate(
        *here.db.execute(
            """SELECT total(won), total(lost) FROM (
                SELECT max(successes) AS won, max(failures) AS lost FROM observations
                WHERE episode IN (SELECT key FROM sessions WHERE project = :project)
                GROUP BY episode)""",
            {"project": here.project},
        ).fetchone()
    )
    needed = math.log(max(len(tried), 1) / _FALSE_ALARMS)
    best, suspects = [], []
    for each in (each for each in ranked if any(each.evidence)):
        successes, failures, namings = each.evidence
        # A rule of a hard project must not be blamed for the team's easier ones, nor the reverse.
        low, high = sorted([own_rate, _rate(won - successes, lost - failures)])
        if (
            surprise := _surprise(failures, successes, 1 - low)
        ) > needed and not namings > failures:
            suspects.append((surprise, each))
        elif namings or _surprise(successes, failures, high) > needed:
            best.append(each)
    return best, [each for _, each in sorted(suspects, key=lambda pair: -pair[0])]


def _rate(successes: float, failures: float) -> float:
    return (successes + 1) / (successes + failures + 2)


def _surprise(hits: float, misses: float, rate: float) -> float:
    """Chernoff's bound: so many hits at this rate have a chance of at most `exp(-surprise)`.

    An ordinary test would raise false alarms, since selection drops a rule just after a bad run.
    """
    if hits <= rate * (tries := hits + misses):
        return 0
    parts = ((hits, rate), (misses, 1 - rate))
    return sum(count * math.log(count / (tries * share)) for count, share in parts if count)


def _effects(here: Visit, ranked: list[Ranked]) -> list[RuleEffect]:
    """A rule's failure is any error that it was named for, or that it was learned from."""
    db, asked = here.db, {"project": here.project}
    times: dict[str, list[float]] = defaultdict(list)
    keys_by_name: dict[str, set[str]] = defaultdict(set)
    query = "SELECT made, repeat_key, rule, resolution FROM mistakes WHERE project = :project"
    for made, key, *names in db.execute(query, asked):
        times[key].append(made)
        for name in filter(None, names):
            keys_by_name[name].add(key)
    keys: dict[str, set[str]] = defaultdict(set)
    for name, found in keys_by_name.items():
        for rule_id in ids_for(db, name):
            keys[rule_id] |= found
    query = "SELECT rule, count(*) FROM denials WHERE project = :project GROUP BY rule"
    denials, effects = dict(db.execute(query, asked).fetchall()), []
    cited = [each.rule for each in ranked if each.rule.id in keys or each.rule.id in denials]
    for rule in {each.id: each for each in cited if each.is_approved}.values():
        [since] = column(db, "SELECT min(since) FROM rules WHERE id = :id", id=rule.id)
        [skill] = skills_of(db, [rule])
        effect = RuleEffect(skill.id, skill.rule, None, None, None, denials.get(rule.id, 0))
        if since:
            failures = [made for key in keys[rule.id] for made in times[key]]
            effect.since = datetime.fromtimestamp(since, UTC).date().isoformat()
            effect.after = sum(made >= since for made in failures)
            effect.before = len(failures) - effect.after
        effects.append(effect)
    return sorted(
        effects, key=lambda each: -((each.before or 0) + (each.after or 0) + each.denials)
    )


def _standings(db: sqlite3.Connection, ranked: list[Ranked]) -> list[RuleStanding]:
    skills = skills_of(db, [each.rule for each in ranked])
    return [
        RuleStanding(skill.id, skill.rule, **each.evidence.for_seed(), score=round(each.score, 3))
        for each, skill in zip(ranked, skills, strict=True)
    ]


def _weeks(db: sqlite3.Connection, project: str, count: int) -> list[Week]:
    """From the first of the last `count` weeks in which anything happened, up to this one."""
    today = as_utc(None).date()
    first = today - timedelta(today.weekday()) - (count - 1) * _WEEK
    weeks = [Week((first + number * _WEEK).isoformat()) for number in range(count)]
    span = {
        "project": project,
        "start": datetime.combine(first, time(), UTC).timestamp(),
        "week": _WEEK.total_seconds(),
        "count": count,
    }
    for number, sessions, outcomes, success in db.execute(
        """SELECT CAST((started - :start) / :week AS INTEGER) AS number,
            count(*), count(outcome), avg(reward)
        FROM sessions WHERE project = :project AND started >= :start AND number < :count
        GROUP BY number""",
        span,
    ):
        week = weeks[number]
        week.sessions, week.no_outcome, week.success = sessions, sessions - outcomes, success
    for number, mistakes, repeats in db.execute(
        """SELECT CAST((made - :start) / :week AS INTEGER) AS number, count(*), sum(was_repeat)
        FROM mistakes WHERE project = :project AND made >= :start AND number < :count
        GROUP BY number""",
        span,
    ):
        weeks[number].mistakes, weeks[number].repeats = mistakes, repeats
    while weeks and not (weeks[0].sessions or weeks[0].mistakes):
        del weeks[0]
    return weeks
