"""Counts the texts that come in emissions as proposals, and keeps each rule's history."""

import sqlite3
from typing import Literal

from qortex._rulebase.aliases import add_aliases
from qortex._rulebase.database import column, to_json
from qortex._rulebase.identity import LESSON_PREFIX, fingerprint, resolution_id, wording_key
from qortex._rulebase.rule_files import RuleData, stored_rules
from qortex._rulebase.sources import Source, replace_rules
from qortex._system.clock import as_utc
from qortex.graph.domains import add_domains
from qortex.graph.projects import home_projects

Kind = Literal["lesson", "resolution", "edge"]


def record(db: sqlite3.Connection, rule_id: str, event: str, **details: str) -> None:
    """Add to a rule's history."""
    body = to_json({"at": as_utc(None).isoformat(timespec="seconds"), "event": event, **details})
    db.execute("INSERT INTO history (id, body) VALUES (:id, :body)", {"id": rule_id, "body": body})


def propose(
    db: sqlite3.Connection, rule: RuleData, kind: Kind, project: str, mistake: str | None = None
) -> bool:
    """Count a text once more. `mistake` is the concept that it mended. True if the text is new."""
    text, origin = rule["rule"], rule["provenance"]
    row = {"wording": wording_key(text), "fingerprint": fingerprint(text), "kind": kind}
    known = db.execute(
        """SELECT wording, id, erased, state = 'approved' AND follows AS spreads FROM proposals
        WHERE wording = :wording OR (erased AND fingerprint = :fingerprint)
        ORDER BY wording != :wording""",
        row,
    ).fetchone()
    given = [] if is_taken(db, origin["id"]) else [origin["id"]]
    # The emitter's id stays, unless that names one mistake of many, or another rule.
    made = [resolution_id(text)] if kind == "resolution" else given
    row["id"] = next(iter(made), f"{LESSON_PREFIX}new-{row['wording'][:10]}")
    row |= dict(known or ())
    row |= {"confidence": origin["confidence"], "project": project}
    db.execute(
        """INSERT INTO proposals (wording, fingerprint, id, state, kind, confidence, body)
        VALUES (:wording, :fingerprint, :id, 'proposed', :kind, :confidence,
            json_set(:body, '$.provenance.id', :id))
        ON CONFLICT (wording) DO UPDATE SET confidence = max(confidence, :confidence),
            kind = CASE :kind WHEN 'lesson' THEN :kind ELSE kind END,
            body = json_set(body, '$.provenance.confidence', max(confidence, :confidence))""",
        row | {"body": to_json(rule)},
    )
    db.execute(
        """INSERT INTO sightings (wording, project, times, mistake)
        VALUES (:wording, :project, 1, :mistake) ON CONFLICT (wording, project)
        DO UPDATE SET times = times + 1, mistake = ifnull(:mistake, mistake)""",
        row | {"mistake": mistake},
    )
    if not row.get("erased"):
        add_aliases(db, row["id"], text, *given)
    if row.get("spreads"):
        serve_where_learned(db, row["id"])
    if not known:
        add_domains(db, [origin["domain"]])
        record(db, row["id"], "proposed", source=project)
    return not known


def serve_where_learned(db: sqlite3.Connection, rule_id: str) -> None:
    """Add the projects that have learned an approved rule since its approval."""
    source = Source(f"review:{rule_id}", "review")
    held = column(db, "SELECT body FROM rules WHERE source = :name", name=source.name)
    for rule in stored_rules(held):
        rule["projects"] = [*dict.fromkeys([*rule["projects"], *home_projects(db, rule_id)])]
        replace_rules(db, source, [rule])


def is_taken(db: sqlite3.Connection, name: str) -> bool:
    """Whether some rule or proposal is known by a name."""
    return bool(column(db, "SELECT 1 FROM aliases WHERE name = :name", name=name))
