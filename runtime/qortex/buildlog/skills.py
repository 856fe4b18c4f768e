"""Takes seeds in, and gives their rules out as skills that are fit for a prompt."""

import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from typing import Any

import msgspec

from qortex.buildlog.outbox import logger
from qortex.buildlog.store import open_buildlog
from qortex.contracts import Rule
from qortex.ends import complete_rules, load_rules, pending_on_failure, to_json, transaction
from qortex.interop import Document, Outcome, consume_seeds, sanitize_rule_text
from qortex.interop.spool import time_in_name
from qortex.interop.system import StrPath

_decode_rule = msgspec.json.Decoder(Rule).decode


class Skill(msgspec.Struct):
    """A rule whose text has been sanitized. `id` is the producer's own, for feedback to cite."""

    id: str
    persona: str
    domain: str
    confidence: float
    rule: str
    category: str
    context: str
    antipattern: str
    rationale: str
    tags: list[str]

    @classmethod
    def from_row(cls, persona: str, body: str) -> "Skill":
        rule, clean = _decode_rule(body), sanitize_rule_text
        return cls(
            id=clean(rule.provenance.id),
            persona=clean(persona),
            domain=clean(rule.provenance.domain),
            confidence=rule.provenance.confidence,
            rule=clean(rule.rule),
            category=clean(rule.category),
            context=clean(rule.context or ""),
            antipattern=clean(rule.antipattern or ""),
            rationale=clean(rule.rationale or ""),
            tags=[*map(clean, rule.tags or ())],
        )


class SeedImport(msgspec.Struct):
    """`superseded` names the domains for which a newer seed of this persona is stored already."""

    name: str
    persona: str
    rules: int
    superseded: list[str]


class SeedIntake(msgspec.Struct):
    imported: list[SeedImport]
    failed: list[Outcome]


def buildlog_import_seed(source: StrPath) -> SeedImport:
    """Store the rules of a seed or a curated rule file, which stays where it is."""
    document = load_rules(source)
    with open_buildlog() as db:
        return _store(db, document)


def buildlog_ingest_seeds(*, on_outcome: Callable[[Outcome], object] | None = None) -> SeedIntake:
    """Consume the pending seeds."""
    intake = SeedIntake([], [])

    def handle(seed: Document[Any]) -> None:
        with pending_on_failure("store the seed"):
            intake.imported.append(_store(db, seed))

    def note(outcome: Outcome) -> None:
        if outcome.error is not None:
            intake.failed.append(outcome)
        if on_outcome:
            on_outcome(outcome)

    with open_buildlog() as db:
        consume_seeds(handle, source="buildlog", on_outcome=note)
    return intake


def buildlog_gauntlet_rules(persona: str | None = None) -> list[Skill]:
    """Consume the pending seeds, then return the skills of one persona or all, best first."""
    for failure in buildlog_ingest_seeds().failed:
        logger.warning("a seed failed: %s", failure.error)
    with open_buildlog() as db:
        rows = db.execute(
            """SELECT persona, body FROM rules WHERE :persona IS NULL OR persona = :persona
            ORDER BY confidence DESC, rowid""",
            {"persona": persona},
        )
        return [Skill.from_row(*row) for row in rows]


def as_markdown(skills: list[Skill]) -> str:
    """A numbered list. No text of a skill can open a heading, link, tag or code block."""

    def literal(text: str) -> str:
        escaped = re.sub(r"[\\`*\[\]<>&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
        return " ".join(escaped.split())

    lines = []
    for number, skill in enumerate(skills, 1):
        origin = literal(f"{skill.id}, {skill.persona}, confidence {skill.confidence:g}")
        lines.append(f"{number}. **{literal(skill.rule)}** ({origin})")
        notes = {"When": skill.context, "Avoid": skill.antipattern, "Why": skill.rationale}
        indent = " " * len(f"{number}. ")
        lines += [f"{indent}- {label}: {literal(text)}" for label, text in notes.items() if text]
    return "\n".join(lines)


def _store(db: sqlite3.Connection, seed: Document[Any]) -> SeedImport:
    """Replace the persona's rules in each domain of the seed, unless newer ones are stored."""
    persona, age = seed.data["persona"], (int(seed.data["version"]), _made(seed))
    by_domain = defaultdict(list)
    for rule in complete_rules(seed.data):
        by_domain[rule["provenance"]["domain"]].append(rule)
    result = SeedImport(seed.name, persona, 0, [])
    with transaction(db):
        for domain, rules in by_domain.items():
            is_newest = db.execute(
                """INSERT INTO seeds VALUES (?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET version = excluded.version, made = excluded.made
                WHERE (excluded.version, excluded.made) >= (version, made)""",
                (persona, domain, *age),
            ).rowcount
            if not is_newest:
                result.superseded.append(domain)
                continue
            db.execute("DELETE FROM rules WHERE (persona, domain) = (?, ?)", (persona, domain))
            origins = ((rule["provenance"], to_json(rule)) for rule in rules)
            rows = ((persona, domain, o["id"], o["confidence"], body) for o, body in origins)
            result.rules += db.executemany(
                "INSERT INTO rules VALUES (?, ?, ?, ?, ?)", rows
            ).rowcount
    return result


def _made(seed: Document[Any]) -> float:
    """When the seed was projected, or else published, or else now."""
    try:
        return datetime.fromisoformat(seed.data["metadata"]["projected_at"]).timestamp()
    except (KeyError, ValueError):
        return time_in_name(seed.name) or time.time()
