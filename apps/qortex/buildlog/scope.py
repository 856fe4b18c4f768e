"""Which of the stored rules a checkout, and a piece of work in it, may be served."""

from __future__ import annotations

import json
import os

from qortex._rulebase.checkouts import checkout_of
from qortex._rulebase.database import column
from qortex._rulebase.globs import covers
from qortex._rulebase.identity import LESSON_PREFIX
from qortex._rulebase.instructions import OVERRIDE
from qortex._system.text import printable, suggest
from qortex.buildlog.places import names_of, stored_choice

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable, Sequence
    from typing import Any

    from qortex.buildlog.visits import Visit


class Candidate:
    """What selection needs to know of a stored rule, from the `COLUMNS` of `active_rules`."""

    COLUMNS = """number, id, persona, domain, identity, confidence, evidence, projects, paths,
        is_pinned, is_secondary, kind != 'unreviewed', CASE WHEN checkout NOTNULL THEN path END"""

    def __init__(self, row: Sequence[Any]) -> None:
        # By position, since a store has thousands of rules and sqlite3 finds a name slowly.
        self.number: int = row[0]
        self.id: str = row[1]
        self.persona: str = row[2]
        self.domain: str = row[3]
        self.identity: str = row[4]
        self.confidence: float = row[5]
        self.claimed_evidence: str | None = row[6]
        self.projects: Sequence[str] = json.loads(row[7].lower()) if row[7] else ()
        self.paths: Sequence[str] = tuple(json.loads(row[8])) if row[8] else ()
        self.is_pinned: bool = row[9]
        self.is_secondary: bool = row[10]
        self.is_approved: bool = row[11]
        self.file: str | None = row[12]
        self.is_lesson = self.id.startswith(LESSON_PREFIX)

    @property
    def is_fix(self) -> bool:
        """Whether it was learned from what mended a mistake."""
        return self.id.startswith(f"{LESSON_PREFIX}fix-")


def rules_in_scope(
    here: Visit,
    domains: Sequence[str] = (),
    personas: Sequence[str] = (),
    files: Sequence[str] = (),
    *,
    among: list[int] | None = None,
    once: bool = True,
    local: bool = True,
) -> list[Candidate]:
    """Each rule once, in the order of its source, or only those `among` some numbers.

    `files` start at the top of the checkout. Unless `local`, what only this machine knows plays no
    part: a person's AGENTS.override.md, and the lessons that a later one has reversed.
    """
    if among == []:
        return []
    rows = here.db.execute(
        f"""SELECT {Candidate.COLUMNS} FROM active_rules
        WHERE {"number IN (SELECT value FROM json_each(:among)) AND" if among else ""}
            ifnull(checkout, :checkout) = :checkout AND (project IS NULL OR (project = :project
                AND fingerprint NOT IN (SELECT fingerprint FROM withdrawn)))
        ORDER BY source_number, position""",
        {"project": here.project, "checkout": printable(here.checkout), "among": json.dumps(among)},
    )
    rules = _without_overridden(here, [*map(Candidate, rows)], local=local)
    rules = _without_reversed(here, rules) if local else rules
    names, stored = names_of(here.db, here.project), stored_choice(here.db, here.project)
    chosen_domains, chosen_personas = domains or stored["domains"], personas or stored["personas"]
    if among is None:
        _warn_of_unknown("domain", chosen_domains, rules)
        _warn_of_unknown("persona", chosen_personas, rules)

    def is_chosen(rule: Candidate) -> bool:
        if not rule.is_approved:  # Its own lessons belong to whichever domain it works in.
            return _is_among(rule, (), personas)
        # A stored choice does not hide what was written for this very project.
        if rule.projects or rule.file:
            return _is_among(rule, domains, personas)
        return _is_among(rule, chosen_domains, chosen_personas)

    rules = [each for each in rules if not each.projects or not names.isdisjoint(each.projects)]
    if chosen_domains or chosen_personas:
        rules = [*filter(is_chosen, rules)]
    if files:
        globs = {each.paths for each in rules}
        met = {each for each in globs if not each or any(covers(each, file) for file in files)}
        rules = [each for each in rules if each.paths in met]
    return _each_once(_without_approved_lessons(here.db, rules)) if once else rules


def in_checkout(here: Visit, paths: Iterable[str]) -> list[str]:
    """Paths from the top of the checkout, with a slash after each folder. They may be absolute."""
    found = []
    for path in filter(None, paths):
        whole = os.path.realpath(os.path.join(here.checkout, path))
        top = checkout_of(whole) or here.checkout
        if top != here.checkout:
            from qortex._rulebase.projects import find_project

            # It may be another checkout of this project, such as a sub-agent's worktree.
            top = top if find_project(top).id == here.project else here.checkout
        found.append(os.path.relpath(whole, top) + "/" * os.path.isdir(whole))
    return found


def fields_of(db: sqlite3.Connection, rules: list[Candidate]) -> list[dict[str, Any]]:
    """Each rule's stored fields, with the `paths` and the `file` that it has in this scope."""
    bodies = json.loads(f"[{','.join(stored_values(db, 'body', rules))}]")
    for rule, body in zip(rules, bodies, strict=True):
        body.update(paths=[*rule.paths], file=rule.file)
    return [*bodies]


def stored_values(db: sqlite3.Connection, expression: str, rules: list[Candidate]) -> list[Any]:
    """An SQL expression's value in the row of each rule."""
    query = f"""SELECT {expression} FROM json_each(:numbers) AS asked
        LEFT JOIN rules ON number = asked.value ORDER BY asked.key"""
    return column(db, query, numbers=json.dumps([each.number for each in rules]))


def _without_overridden(here: Visit, rules: list[Candidate], *, local: bool) -> list[Candidate]:
    """Leave out each AGENTS.md that has an override beside it, or unless `local`, the override."""
    query = """SELECT path FROM sources WHERE checkout = :checkout AND path GLOB :override
        AND EXISTS (SELECT 1 FROM rules WHERE source = name)"""
    paths = column(here.db, query, checkout=printable(here.checkout), override=f"*{OVERRIDE}")
    hidden = {path.replace(OVERRIDE, "AGENTS.md") if local else path for path in paths}
    return [rule for rule in rules if rule.file not in hidden] if hidden else rules


def _without_reversed(here: Visit, rules: list[Candidate]) -> list[Candidate]:
    """A reversal holds until the reviewer rejects the newer lesson, or pins the older."""
    query = """SELECT older FROM reversals WHERE project = :project
        AND (fingerprint NOT IN (SELECT fingerprint FROM withdrawn)
            OR EXISTS (SELECT 1 FROM active_rules WHERE id = newer AND project IS NULL))
        AND NOT EXISTS (SELECT 1 FROM rules WHERE id = older AND (is_pinned OR is_guarded))"""
    reversed_ids = {*column(here.db, query, project=here.project)}
    return [rule for rule in rules if rule.id not in reversed_ids] if reversed_ids else rules


def _is_among(rule: Candidate, domains: Sequence[str], personas: Sequence[str]) -> bool:
    return (not domains or rule.domain in domains) and (not personas or rule.persona in personas)


def _without_approved_lessons(db: sqlite3.Connection, rules: list[Candidate]) -> list[Candidate]:
    """Leave out each unreviewed rule whose wording an approved one has."""
    if all(each.is_approved for each in rules):
        return rules
    worded = [*zip(rules, stored_values(db, "wording", rules), strict=True)]
    approved = {wording for rule, wording in worded if rule.is_approved}
    return [rule for rule, wording in worded if rule.is_approved or wording not in approved]


def _each_once(rules: Iterable[Candidate]) -> list[Candidate]:
    """Of equal rules the pinned or most confident one stays, with the paths of them all."""
    kept: dict[object, Candidate] = {}
    for rule in rules:
        # One rule's exclusion would cut into another's paths, so those cannot be joined.
        excludes = rule.paths and any(glob.startswith("!") for glob in rule.paths)
        key = (rule.identity, *rule.paths) if excludes else rule.identity
        if (other := kept.setdefault(key, rule)) is not rule:
            best = kept[key] = max(other, rule, key=lambda each: (each.is_pinned, each.confidence))
            best.paths = (
                other.paths and rule.paths and (*dict.fromkeys([*other.paths, *rule.paths]),)
            )
            best.file = other.file or rule.file
    return [*kept.values()]


def _warn_of_unknown(field: str, names: Sequence[str], rules: list[Candidate]) -> None:
    known = {getattr(rule, field) for rule in rules} if names else set()
    for name in names:
        if known and name not in known:
            from qortex.buildlog.manifest import logger

            hint = suggest(name, sorted(known))
            logger.warning("%s", printable(f"no stored rule has the {field} {name!r}; {hint}"))
