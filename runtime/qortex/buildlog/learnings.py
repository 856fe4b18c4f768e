"""`learn_from_review`."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from qortex.buildlog.outbox import SOURCE, enqueue, recording
from qortex.buildlog.store import argument, current_project
from qortex.contracts import LearnedRules, Provenance, ReviewIssue, Rule, SeedMetadata
from qortex.ends import DEFAULT_CATEGORY, EXPERIENCE, digest
from qortex.interop import VERSION
from qortex.interop.system import as_utc

# buildlog's own id prefixes, so that one learning has one id whichever program learns it.
_PREFIXES = {
    "architectural": "arch",
    "workflow": "wf",
    "tool_usage": "tool",
    "domain_knowledge": "dk",
}


class Review(msgspec.Struct):
    """The learned rules as they were emitted. `skipped` counts the issues that named no rule."""

    new: list[Rule]
    reinforced: list[Rule]
    skipped: int


def learn_from_review(
    issues: Sequence[Mapping[str, Any] | ReviewIssue], source: str | None = None
) -> Review:
    """Store the `rule_learned` of each issue, and emit the new and the reinforced ones."""
    checked = argument(issues, list[ReviewIssue], "issues")
    source = None if source is None else argument(source, str, "source")
    lessons = [(issue, text) for issue in checked if (text := (issue.rule_learned or "").strip())]
    project, rules, new_ids = current_project(), {}, set()
    with recording() as db:
        for issue, text in lessons:
            category = issue.category or DEFAULT_CATEGORY
            rule_id = f"bl:{_PREFIXES.get(category, 'sk')}-{digest(text.lower())[:10]}"
            [(first_text, first_category, count)] = db.execute(
                """INSERT INTO learnings VALUES (?, ?, ?, ?, ?, ?, 1)
                ON CONFLICT DO UPDATE SET reinforcement_count = reinforcement_count + 1
                RETURNING rule, category, reinforcement_count""",
                (project, rule_id, text, category, issue.severity or None, source),
            )
            confidence = min(1.0, count * 0.3 + 0.4)
            origin = Provenance(
                id=rule_id, domain=EXPERIENCE, derivation="explicit", confidence=confidence
            )
            rules[rule_id] = Rule(rule=first_text, category=first_category, provenance=origin)
            if count == 1:
                new_ids.add(rule_id)
        if rules:
            enqueue(db, "learned_rules", project, _emission([*rules.values()], project))
    return Review(
        new=[rule for rule_id, rule in rules.items() if rule_id in new_ids],
        reinforced=[rule for rule_id, rule in rules.items() if rule_id not in new_ids],
        skipped=len(checked) - len(lessons),
    )


def _emission(rules: list[Rule], project: str) -> LearnedRules:
    metadata = SeedMetadata(
        source=SOURCE,
        source_version=VERSION,
        projected_at=as_utc(None).isoformat(),
        rule_count=len(rules),
    )
    return LearnedRules(persona=f"{SOURCE}_{project}", version=1, rules=rules, metadata=metadata)
