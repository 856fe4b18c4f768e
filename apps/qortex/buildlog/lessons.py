"""Lessons from a review or a person. Each serves at once in its project, and is proposed."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from qortex._rulebase.arguments import argument
from qortex._rulebase.database import Store, column
from qortex._rulebase.erased import ERASED, ErasedTexts
from qortex._rulebase.identity import (
    EXPERIENCE,
    LESSON_PREFIX,
    digest,
    fingerprint,
    plain_wording,
    wording_key,
)
from qortex._rulebase.rule_files import RuleData, as_rule
from qortex._rulebase.similarity import reverses
from qortex._rulebase.sources import Source, replace_rules
from qortex._system.clock import as_utc
from qortex._system.files import StrPath
from qortex.buildlog.manifest import SOURCE, logger
from qortex.buildlog.matching import REMEMBERED
from qortex.buildlog.outbox import enqueue, recording
from qortex.buildlog.scope import fields_of, rules_in_scope
from qortex.buildlog.visits import Visit, visit
from qortex.contracts import LearnedRules, ReviewIssue, Rule, SeedMetadata
from qortex.interop import VERSION

# buildlog's own id prefixes, so that one learning has one id whichever program learns it.
_PREFIXES = {
    "architectural": "arch",
    "workflow": "wf",
    "tool_usage": "tool",
    "domain_knowledge": "dk",
}
_DEFAULT_CATEGORY = "workflow"
WORDS_CHANGED = "what looks like a secret, or was erased, is left out of what is stored"


class Finding(msgspec.Struct):
    """What a review found. Only one with a `rule_learned` teaches anything."""

    severity: str | None = None
    category: str | None = None
    description: str | None = None
    rule_learned: str | None = None


class Review(msgspec.Struct):
    """The learned rules as they were emitted. `skipped` counts the issues that named no rule."""

    new: list[Rule]
    reinforced: list[Rule]
    skipped: int


def learn_from_review(
    store: Store,
    issues: Sequence[Mapping[str, Any] | ReviewIssue | Finding],
    source: str | None = None,
    *,
    folder: StrPath | None = None,
) -> Review:
    """Store the `rule_learned` of each issue, and emit the new and the reinforced ones."""
    source = None if source is None else argument(source, str, "source")
    given = [
        {
            "rule": (each.rule_learned or "").strip(),
            "category": _word(each.category) or _DEFAULT_CATEGORY,
            "weight": _word(each.severity),
            "source": source,
        }
        for each in argument(issues, list[ReviewIssue], "issues")
    ]
    with visit(store, folder) as here:
        return _learn(here, given)


def remember(here: Visit, texts: Sequence[str], *, again: bool = False) -> list[Rule]:
    """Keep lessons that a person typed, and return them as they are stored.

    One that the project has had is passed over, unless it is typed `again`.
    """
    query = "SELECT wording FROM lessons WHERE project = :project"
    known = () if again else {*column(here.db, query, project=here.project)}
    heard = {wording_key(text): text for text in ErasedTexts(here.db).clean([*texts])}
    given = [
        {"rule": text, "category": REMEMBERED, "weight": None, "source": None}
        for wording, text in heard.items()
        if wording not in known
    ]
    review = _learn(here, given, is_typed=True) if given else Review([], [], 0)
    return review.new + review.reinforced


def suspend_reversed(here: Visit, rule_id: str, text: str) -> None:
    """Stop serving this project the lessons that a new one reverses, and serve the new one."""
    row = {"project": here.project, "newer": rule_id, "fingerprint": fingerprint(text)}
    here.db.execute("DELETE FROM reversals WHERE project = :project AND older = :newer", row)
    query = "SELECT number FROM rules WHERE id GLOB :lesson"
    numbers = column(here.db, query, lesson=f"{LESSON_PREFIX}*")
    lessons = rules_in_scope(here, among=numbers, once=False, local=False)
    for lesson, fields in zip(lessons, fields_of(here.db, lessons), strict=True):
        texts = [fields["rule"]]
        match fields.get("failure"):  # Its reviewer may have given a fix other words.
            case {"command": str(command), "fix": str(fix)}:
                texts.append(f"{fix} instead of {command}")
        if lesson.id != rule_id and any(reverses(text, older) for older in texts):
            here.db.execute(
                """REPLACE INTO reversals (project, older, newer, fingerprint)
                VALUES (:project, :older, :newer, :fingerprint)""",
                row | {"older": lesson.id},
            )


def _learn(here: Visit, given: list[dict[str, Any]], *, is_typed: bool = False) -> Review:
    rules, new = {}, set()
    cleaned = ErasedTexts(here.db).clean(given)
    if cleaned != given:
        logger.warning(WORDS_CHANGED)
    lessons = [each for each in cleaned if plain_wording(each["rule"]) not in ("", ERASED)]
    holder = Source(f"lessons:{here.project}", "unreviewed", here.project)
    persona = f"{SOURCE}_{here.project}"
    with recording(here.store, here.db):
        for lesson in lessons:
            wording = wording_key(lesson["rule"])
            rules[wording], count = _count(here.db, here.project, wording, lesson)
            if count == 1:
                new.add(wording)
        if learned := [*rules.values()]:
            replace_rules(here.db, holder, learned, persona, lambda r: r["wording"] in rules)
            emission = _emission(learned, persona, here.address())
            enqueue(here.db, "learned_rules", here.project, emission)
        # In the order in which they were typed, so that the last word holds.
        for rule in learned if is_typed else ():
            suspend_reversed(here, rule["provenance"]["id"], rule["rule"])
    return Review(
        new=[as_rule(rule) for wording, rule in rules.items() if wording in new],
        reinforced=[as_rule(rule) for wording, rule in rules.items() if wording not in new],
        skipped=len(given) - len(lessons),
    )


def _count(
    db: sqlite3.Connection, project: str, wording: str, lesson: dict[str, str]
) -> tuple[RuleData, int]:
    """Count a lesson once more. It keeps the words and the category that it first had."""
    stem = f"{LESSON_PREFIX}{_PREFIXES.get(lesson['category'], 'sk')}"
    row = lesson | {"project": project, "wording": wording}
    db.execute(
        """INSERT INTO lessons
            (project, wording, id, rule, category, severity, source, reinforcement_count)
        VALUES (:project, :wording, :id, :rule, :category, :weight, :source, 1)
        ON CONFLICT (project, wording)
        DO UPDATE SET reinforcement_count = reinforcement_count + 1""",
        row | {"id": f"{stem}-{digest(lesson['rule'].lower())[:10]}"},
    )
    rule_id, text, category, count = db.execute(
        """SELECT id, rule, category, reinforcement_count FROM lessons
        WHERE project = :project AND wording = :wording""",
        row,
    ).fetchone()
    origin = {"id": rule_id, "domain": EXPERIENCE, "derivation": "explicit"}
    origin["confidence"] = min(1.0, count * 0.3 + 0.4)
    return {"rule": text, "category": category, "provenance": origin}, count


def _word(value: object) -> str | None:
    """An agent may put anything where a word belongs."""
    return str(value) if isinstance(value, str | int | float) else None


def _emission(rules: list[RuleData], persona: str, address: str) -> LearnedRules:
    metadata = SeedMetadata(
        source=SOURCE,
        source_version=VERSION,
        projected_at=as_utc(None).isoformat(),
        rule_count=len(rules),
        project_address=address,
    )
    return LearnedRules(persona=persona, version=1, rules=[*map(as_rule, rules)], metadata=metadata)
