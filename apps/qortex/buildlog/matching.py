"""The rules in scope that there is a reason to serve: at a start, or for a task, file or failure.

Nothing here is drawn by lot. Hooks import this, so it loads little.
"""

from __future__ import annotations

import json
import re

from qortex._rulebase.database import column, transaction
from qortex._rulebase.globs import covers
from qortex._rulebase.identity import LESSON_PREFIX
from qortex.buildlog.scope import Candidate, fields_of, rules_in_scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from qortex.buildlog.visits import Visit

    IsLoaded = Callable[[Mapping[str, Any]], bool]

REMEMBERED = "general"
"""The category of a lesson that a person typed, which is the one that is served with no label."""

_MOST_GENERAL_RULES = 10
# A large store is cut down to this many rules before their scope is worked out.
_SHORTLIST = 200
_MOST_COSINES = 12


def standing_rules(here: Visit, is_loaded: IsLoaded) -> list[Candidate]:
    """The pinned rules, the project's own lessons, and the other general rules if they are few."""
    own = column(
        here.db,
        """SELECT number FROM rules WHERE is_pinned
        UNION SELECT number FROM active_rules
        WHERE id GLOB :lesson AND paths IS NULL AND CASE kind
            WHEN 'unreviewed' THEN json_extract(body, '$.category') = :remembered
            ELSE projects NOTNULL OR id IN (SELECT id FROM lessons WHERE project = :project)
                OR id IN (SELECT resolution FROM mistakes WHERE project = :project) END""",
        lesson=f"{LESSON_PREFIX}*",
        remembered=REMEMBERED,
        project=here.project,
    )
    # Where not all have room, a person's words go before a captured fix, and the newer first.
    first = sorted(
        not_loaded(here, rules_in_scope(here, among=own), is_loaded),
        key=lambda rule: (not rule.is_pinned, rule.is_fix, 0 if rule.is_pinned else -rule.number),
    )
    taken = {rule.identity for rule in first}
    query = "SELECT number FROM rules WHERE paths IS NULL AND NOT is_secondary LIMIT :limit"
    for limit in (_SHORTLIST, -1):
        numbers = column(here.db, query, limit=limit)
        rules = rules_in_scope(here, among=numbers)
        general = [each for each in rules if each.is_approved and each.identity not in taken]
        if len(general := not_loaded(here, general, is_loaded)) > _MOST_GENERAL_RULES:
            return first
        if len(numbers) < limit:
            break
    return first + general


def rules_for_task(here: Visit, task: str, files: Sequence[str] = ()) -> list[Candidate]:
    """The clear matches of a person's words, best first. Call `index_new_rules` before."""
    from qortex._rulebase.search import clear_matches, sharing_words

    numbers = [number for number, _ in sharing_words(here.db, task, _SHORTLIST)]
    rules = {each.number: each for each in rules_in_scope(here, files=files, among=numbers)}
    best = [number for number in numbers if number in rules][:_MOST_COSINES]
    return [rules[number] for number in clear_matches(here.db, task, best)]


def rules_for_files(here: Visit, files: list[str]) -> list[Candidate]:
    """The rules whose `paths` cover any of these files, the most confident first."""
    rows = here.db.execute("SELECT number, paths FROM rules WHERE paths NOTNULL").fetchall()
    globs = json.loads(f"[{','.join(paths for _, paths in rows)}]")
    numbers = [
        row[0]
        for file in files
        for row, each in zip(rows, globs, strict=True)
        if covers(each, file)
    ]
    rules = [each for each in rules_in_scope(here, among=numbers) if not each.is_secondary]
    return sorted(rules, key=lambda each: -each.confidence)


def rules_for_failure(
    here: Visit, commands: Mapping[str, list[str]], error: str
) -> list[Candidate]:
    """The lessons of this very error, and then the rules that name the option which it blames.

    `commands` has the words of each program that ran. They and the error have no arguments.
    """
    blamed = [
        (program, option)
        for program, words in commands.items()
        for option in {word.partition("=")[0] for word in words if re.match(r"--?\w", word)}
        if _names(error, option) or (len(option) > 4 and f"`{option[2:]}'" in error)
    ]
    numbers = column(here.db, """SELECT number FROM rules WHERE instr(body, '"failure":')""")
    for _, option in blamed:
        query = "SELECT number FROM rules WHERE body GLOB :pattern"
        numbers += column(here.db, query, pattern=f"*{option}*")
    rules = rules_in_scope(here, among=numbers)
    lessons, namers = [], []
    for rule, fields in zip(rules, fields_of(here.db, rules), strict=True):
        if _is_same_failure(fields.get("failure"), commands, error):
            lessons.append(rule)
        elif any(all(_names(fields["rule"], word) for word in pair) for pair in blamed):
            namers.append(rule)
    return lessons + namers


def not_loaded(here: Visit, rules: list[Candidate], is_loaded: IsLoaded) -> list[Candidate]:
    fields = fields_of(here.db, rules)
    return [rule for rule, each in zip(rules, fields, strict=True) if not is_loaded(each)]


def index_new_rules(here: Visit) -> None:
    """Make the rules findable that are new, or that have mended another mistake."""
    query = "SELECT number, id, body FROM rules WHERE NOT is_indexed"
    if not here.db.execute(query).fetchone():
        return
    from qortex._rulebase.search import index_rule

    with transaction(here.db):
        for number, rule_id, body in here.db.execute(query).fetchall():
            rule = json.loads(body)
            about = ("category", "context", "antipattern", "rationale", "tags")
            detail = [str(rule.get(name, "")) for name in about]
            history = column(
                here.db,
                """SELECT json_extract(body, '$.description') || ' '
                    || ifnull(json_extract(body, '$.paths'), '') FROM mistakes
                WHERE rule IN (SELECT name FROM aliases WHERE id = :id) OR resolution = :id
                ORDER BY made DESC LIMIT 50""",
                id=rule_id,
            )
            index_rule(here.db, number, rule["rule"], " ".join(detail), " ".join(history))
        here.db.execute("UPDATE rules SET is_indexed = 1 WHERE NOT is_indexed")


def steady(text: str) -> str:
    """`text` without the numbers and hashes that differ from run to run."""
    return re.sub(r"\b(?=[a-f]*\d)[0-9a-f]{7,}\b|\d+", "0", text)


def _is_same_failure(failure: Any, commands: Mapping[str, list[str]], error: str) -> bool:
    """One error can have several causes, so what the fix took out must be there again."""
    match failure:
        case {"command": str(old), "fix": str(new), "error": str(known)}:
            words = {word for each in commands.values() for word in each}
            wrong = {*old.split()} - {*new.split()}
            programs = {word.rpartition("/")[2] for word in old.split()} & commands.keys()
            is_again = wrong - {"..."} <= words if wrong else bool(programs)
            return steady(known) == steady(error) and is_again
    return False


def _names(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))
