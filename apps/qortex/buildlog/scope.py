"""Which of the stored rules a checkout, and a piece of work in it, may be served."""

from __future__ import annotations

import json
import os
from types import SimpleNamespace

from qortex._rulebase.checkouts import checkout_of
from qortex._rulebase.database import column
from qortex._rulebase.globs import covers
from qortex._rulebase.identity import LESSON_PREFIX
from qortex._system.text import printable, sanitize_rule_text, suggest

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable, Sequence
    from typing import Any

    from qortex.buildlog.records import Skill
    from qortex.buildlog.serving import Serving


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


def rules_in_scope(
    here: Serving,
    domains: Sequence[str] = (),
    personas: Sequence[str] = (),
    files: Sequence[str] = (),
    *,
    among: list[int] | None = None,
    once: bool = True,
) -> list[Candidate]:
    """Each rule once, in the order of its source, or only those `among` some numbers.

    `files` start at the top of the checkout.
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
    rules = [*map(Candidate, rows)]
    query = "SELECT name FROM project_names WHERE project = :project"
    names = {*column(here.db, query, project=here.project)}
    stored = stored_choice(here)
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


def stored_choice(here: Serving) -> dict[str, list[str]]:
    """The domains and personas that the project has chosen. An empty list means all."""
    choices = column(here.db, "SELECT choice FROM projects WHERE id = :id", id=here.project)
    return {"domains": [], "personas": [], **json.loads(next(iter(choices), None) or "{}")}


def in_checkout(here: Serving, paths: Iterable[str]) -> list[str]:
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


def is_stored(db: sqlite3.Connection, rule: Candidate) -> bool:
    """Whether a rule that was read outside the write lock still has its row."""
    query = "SELECT 1 FROM rules WHERE number = :number AND id = :id AND identity = :identity"
    return bool(column(db, query, number=rule.number, id=rule.id, identity=rule.identity))


def as_served(db: sqlite3.Connection, rule: Candidate, score: float = 0) -> Skill:
    """An object with the fields of a `Skill`, which takes too long to import for a hook."""
    [body] = stored_values(db, "body", [rule])
    return SimpleNamespace(**served_fields(rule, json.loads(body), score))  # type: ignore[return-value]


def served_fields(rule: Candidate, data: dict[str, Any], score: float) -> dict[str, Any]:
    """The fields of a `Skill`. `data` is the rule's stored body."""
    clean, get, guard = sanitize_rule_text, data.get, data.get("guard")
    return {
        "id": clean(rule.id),
        "persona": clean(rule.persona),
        "domain": clean(rule.domain),
        "confidence": rule.confidence,
        "rule": clean(data["rule"]),
        "category": clean(get("category", "")),
        "context": clean(get("context", "")),
        "antipattern": clean(get("antipattern", "")),
        "rationale": clean(get("rationale", "")),
        "tags": [*map(clean, get("tags", ()))],
        "paths": [*map(clean, rule.paths)],
        "approved": bool(rule.is_approved),
        "score": round(score, 3),
        "pinned": bool(rule.is_pinned),
        "guard": {k: guard[k] for k in ("commands", "paths") if guard.get(k)} if guard else {},
        "file": rule.file,
    }


def served_texts(db: sqlite3.Connection, rules: list[Candidate]) -> list[tuple[str, str]]:
    """The id and the text of each rule as it is served, for a caller that needs no more."""
    bodies = stored_values(db, "body", rules)
    return [
        (sanitize_rule_text(rule.id), sanitize_rule_text(json.loads(body)["rule"]))
        for rule, body in zip(rules, bodies, strict=True)
    ]


def stored_values(db: sqlite3.Connection, expression: str, rules: list[Candidate]) -> list[Any]:
    """An SQL expression's value in the row of each rule."""
    query = f"""SELECT {expression} FROM json_each(:numbers) AS asked
        LEFT JOIN rules ON number = asked.value ORDER BY asked.key"""
    return column(db, query, numbers=json.dumps([each.number for each in rules]))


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
