"""Commands that failed and were mended. One that comes back in another session is proposed."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from qortex._rulebase.database import to_json
from qortex._rulebase.erased import ErasedTexts
from qortex._rulebase.identity import digest, resolution_id
from qortex._rulebase.rule_files import DEFAULT_CATEGORY
from qortex._system.text import shorten
from qortex.buildlog.lessons import suspend_reversed
from qortex.buildlog.matching import steady
from qortex.buildlog.mistakes import record_mistake
from qortex.buildlog.outbox import recording
from qortex.buildlog.records import Skill, skills_of
from qortex.buildlog.scope import rules_in_scope
from qortex.buildlog.visits import Visit

_MOST_PRESCRIBERS = 3

_CODE = re.compile(r"```\w*\n(.*?)```|`([^`\n]+)`", re.DOTALL)
_NAME = re.compile(r"-.*|[a-z][a-z:_-]*")


class Failure(msgspec.Struct):
    """`command` failed with `error` at the time `made`, and `fix` worked in its place."""

    session: str
    made: float
    program: str
    command: str
    error: str
    fix: str
    paths: list[str]


class Recurrence(msgspec.Struct):
    """A proposal. `prescribed_by` has the active rules that give the failing command.

    Each is an id, or for a rule of an instruction file, its place such as `CLAUDE.md:12`.
    """

    id: str
    rule: str
    sessions: int
    prescribed_by: list[str]


def record_failures(here: Visit, failures: Sequence[Failure]) -> tuple[int, list[Recurrence]]:
    """Keep the failures, and count the new ones. Each that two sessions have had is proposed."""
    if not failures:
        return 0, []
    here.refresh()
    recurrences = []
    with recording(here.store, here.db):
        keys = _store(here.db, here.project, failures)
        for key in sorted({*keys}):
            rows = here.db.execute(
                """SELECT rowid, made, command, error, fix, paths, proposed, has_arguments
                FROM failures WHERE project = :project AND key = :key
                ORDER BY proposed IS NULL, made""",
                {"project": here.project, "key": key},
            ).fetchall()
            for group in _groups(rows):
                new = [row for row in group if not (row["proposed"] or row["has_arguments"])]
                if new and len(group) > 1:
                    recurrences.append(_propose(here, group, new))
    return len(keys), sorted(recurrences, key=lambda each: -each.sessions)


def _propose(here: Visit, group: list[sqlite3.Row], new: list[sqlite3.Row]) -> Recurrence:
    """All of a group's mistakes have one resolution, so the graph makes one proposal of them."""
    fixes = Counter(row["fix"] for row in new)
    usual = max(new, key=lambda row: (fixes[row["fix"]], -len(row["fix"])))
    text = group[0]["proposed"] or _as_rule(usual)
    rules = skills_of(here.db, rules_in_scope(here))
    named: dict[str, str] = {}
    for row in new:
        prescribers = [each for each in rules if _prescribes(each.rule, row)][:_MOST_PRESCRIBERS]
        culprits = [(_place(each, here.checkout), each.rule) for each in prescribers]
        named |= dict(culprits)
        story = [f"{_code(row['command'])} failed, and {_code(row['fix'])} worked."]
        story += [
            f"The rule {place} gives the failing command: {shorten(words, 200)}"
            for place, words in culprits
        ]
        mistake = {
            "error_class": DEFAULT_CATEGORY,  # Any other would be served as a label.
            "description": row["error"],
            "context": "\n".join(story),
            "resolution_action": text,
            "failure": {name: usual[name] for name in ("command", "error", "fix")},
            "paths": json.loads(row["paths"]),
        }
        record_mistake(here, mistake, at=datetime.fromtimestamp(row["made"], UTC))
        statement = "UPDATE failures SET proposed = :text WHERE rowid = :number"
        here.db.execute(statement, {"text": text, "number": row["rowid"]})
    suspend_reversed(here, resolution_id(text), text)
    return Recurrence(resolution_id(text), text, len(group), [*named])


def _place(rule: Skill, checkout: str) -> str:
    """Where a person finds the rule. The graph does not know the ids of a checkout's own rules."""
    if not rule.file:
        return rule.id
    lines = Path(checkout, rule.file).read_text("utf-8").split("\n")
    opening = rule.rule.splitlines()[0]
    numbers = [number for number, line in enumerate(lines, 1) if opening in line]
    return f"{rule.file}:{numbers[0]}" if numbers else rule.file


def _store(db: sqlite3.Connection, project: str, failures: Iterable[Failure]) -> list[str]:
    """The key of each that is new. A resumed session's transcript repeats the earlier one's."""
    keys, erased = [], ErasedTexts(db)
    for failure in sorted(failures, key=lambda each: each.made):
        row = msgspec.structs.asdict(failure)
        key = digest(steady(f"{failure.program} {failure.error}").lower())[:16]
        if (
            not erased.are_in(row)
            and db.execute(
                """INSERT OR IGNORE INTO failures
                (project, key, session, made, command, error, fix, paths)
            SELECT :project, :key, :session, :made, :command, :error, :fix, :paths
            WHERE NOT EXISTS (SELECT 1 FROM failures
                WHERE project = :project AND key = :key AND made = :made)""",
                row | {"project": project, "key": key, "paths": to_json(failure.paths)},
            ).rowcount
        ):
            keys.append(key)
    return keys


def _groups(rows: Sequence[sqlite3.Row]) -> list[list[sqlite3.Row]]:
    """One error, such as `HTTP 404`, can have several causes. Their fixes tell them apart.

    Failures are one mistake if they share the command, a change, or a word that the error blames.
    """
    groups: list[tuple[set[str], list[sqlite3.Row]]] = []
    for row in rows:
        old, new = set(steady(row["command"]).split()), set(steady(row["fix"]).split())
        blamed = {*re.findall(r"[\w-]+", row["error"])}.intersection(row["command"].split()[1:])
        marks = {
            *blamed,
            steady(row["command"]),
            *(f"-{x}" for x in old - new),
            *(f"+{x}" for x in new - old),
        } - {"-...", "+..."}
        if group := next((members for first, members in groups if first & marks), None):
            group.append(row)
        else:
            groups.append((marks, [row]))
    return [members for _, members in groups]


def _as_rule(row: sqlite3.Row) -> str:
    fix, command = _code(row["fix"]), _code(row["command"])
    return f"Run {fix} instead of {command}, which fails with: {row['error']}"


def _code(text: str) -> str:
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def _prescribes(rule: str, row: sqlite3.Row) -> bool:
    """Whether the rule's code is in the command that failed, and none is in the fix alone."""
    lines = [line for block, span in _CODE.findall(rule) for line in (block or span).splitlines()]
    verdicts = {(_is_in(line, row["command"]), _is_in(line, row["fix"])) for line in lines}
    return (True, False) in verdicts and (False, True) not in verdicts


def _is_in(code: str, command: str) -> bool:
    """Whether the command has the code's program, plain words and options, in their order."""
    words = code.partition(" #")[0].split()
    wanted = [x.partition("=")[0] for x in [*words[:1], *filter(_NAME.fullmatch, words[1:])]]
    given = (word.partition("=")[0] for word in command.split())
    return bool(wanted) and all(word in given for word in wanted)
