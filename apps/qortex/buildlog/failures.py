"""Commands that failed and were mended. One that comes back in another session is proposed."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import msgspec

from qortex._rulebase.database import to_json
from qortex._rulebase.erased import ErasedTexts
from qortex._rulebase.identity import digest, resolution_id
from qortex._rulebase.rule_files import DEFAULT_CATEGORY
from qortex._system.text import shorten
from qortex.buildlog.mistakes import record_mistake
from qortex.buildlog.outbox import recording
from qortex.buildlog.scope import rules_in_scope, served_texts
from qortex.buildlog.serving import Serving

_MOST_PRESCRIBERS = 3

_VARYING = re.compile(r"\b(?=[a-f]*\d)[0-9a-f]{7,}\b|\d+|(?<![\w.])(?:/tmp|/var|/private)/\S+")
_CODE = re.compile(r"```\w*\n(.*?)```|`([^`\n]+)`", re.DOTALL)
_PLACEHOLDER = re.compile(r"[<\[{$].*|\.\.\.|…|[A-Z_]+")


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
    """A proposal. `prescribed_by` has the ids of the active rules that give the failing command."""

    id: str
    rule: str
    sessions: int
    prescribed_by: list[str]


def record_failures(here: Serving, failures: Sequence[Failure]) -> list[Recurrence]:
    """Keep the failures, and emit as a mistake each one that two sessions have now had."""
    if not failures:
        return []
    here.refresh()
    recurrences = []
    with recording(here.store, here.db):
        for key in _store(here.db, here.project, failures):
            rows = here.db.execute(
                """SELECT rowid, made, command, error, fix, paths, proposed FROM failures
                WHERE project = :project AND key = :key ORDER BY proposed IS NULL, made""",
                {"project": here.project, "key": key},
            ).fetchall()
            for group in _groups(rows):
                if len(group) > 1 and not all(row["proposed"] for row in group):
                    recurrences.append(_propose(here, group))
    return sorted(recurrences, key=lambda each: -each.sessions)


def _propose(here: Serving, group: list[sqlite3.Row]) -> Recurrence:
    """All of a group's mistakes have one resolution, so the graph makes one proposal of them."""
    fixes = Counter(_steady(row["fix"]) for row in group)
    text = group[0]["proposed"] or _as_rule(max(group, key=lambda row: fixes[_steady(row["fix"])]))
    rules = served_texts(here.db, rules_in_scope(here))
    named: dict[str, str] = {}
    for row in (row for row in group if not row["proposed"]):
        prescribers = [(rule_id, words) for rule_id, words in rules if _prescribes(words, row)]
        culprits = prescribers[:_MOST_PRESCRIBERS]
        named |= dict(culprits)
        story = [f"{_code(row['command'])} failed, and {_code(row['fix'])} worked."]
        story += [
            f"The rule {rule_id} gives the failing command: {shorten(words, 200)}"
            for rule_id, words in culprits
        ]
        mistake = {
            "error_class": DEFAULT_CATEGORY,  # Any other would be served as a label.
            "description": row["error"],
            "context": "\n".join(story),
            "resolution_action": text,
            "paths": json.loads(row["paths"]),
        }
        record_mistake(here, mistake, at=datetime.fromtimestamp(row["made"], UTC))
        statement = "UPDATE failures SET proposed = :text WHERE rowid = :number"
        here.db.execute(statement, {"text": text, "number": row["rowid"]})
    return Recurrence(resolution_id(text), text, len(group), [*named])


def _store(db: sqlite3.Connection, project: str, failures: Iterable[Failure]) -> list[str]:
    """The keys of those that are new. A resumed session's transcript repeats the earlier one's."""
    keys, erased = set(), ErasedTexts(db)
    for failure in sorted(failures, key=lambda each: each.made):
        row = msgspec.structs.asdict(failure)
        key = digest(_steady(f"{failure.program} {failure.error}").lower())[:16]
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
            keys.add(key)
    return sorted(keys)


def _groups(rows: Sequence[sqlite3.Row]) -> list[list[sqlite3.Row]]:
    """One error, such as `HTTP 404`, can have several causes. Their fixes tell them apart."""
    groups: list[tuple[set[str], list[sqlite3.Row]]] = []
    for row in rows:
        old, new = set(_steady(row["command"]).split()), set(_steady(row["fix"]).split())
        marks = {
            _steady(row["command"]),
            *(f"-{x}" for x in old - new),
            *(f"+{x}" for x in new - old),
        }
        if group := next((members for first, members in groups if first & marks), None):
            group.append(row)
        else:
            groups.append((marks, [row]))
    return [members for _, members in groups]


def _steady(text: str) -> str:
    """`text` without the numbers, hashes and temporary paths that differ from run to run."""
    return _VARYING.sub("0", text)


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
    words = _steady(code.partition(" #")[0]).split()
    wanted, given = (
        [x for x in words if not _PLACEHOLDER.fullmatch(x)],
        iter(_steady(command).split()),
    )
    return bool(wanted) and all(word in given for word in wanted)
