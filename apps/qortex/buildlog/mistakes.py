"""Logging mistakes, and listing them."""

import re
import sqlite3
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from qortex._rulebase.aliases import ids_for
from qortex._rulebase.arguments import argument
from qortex._rulebase.database import Store, column, to_json
from qortex._rulebase.erased import ErasedTexts
from qortex._rulebase.errors import InvalidArgument
from qortex._rulebase.evidence import MISTAKE, NAMED, observe
from qortex._rulebase.identity import fingerprint, resolution_id
from qortex._system.clock import as_utc
from qortex._system.files import StrPath, random_id
from qortex._system.text import printable
from qortex.buildlog.lessons import WORDS_CHANGED
from qortex.buildlog.manifest import build_manifest, logger
from qortex.buildlog.mappers import DEFAULT_REGISTRY, EdgeMapperRegistry, Mistake, Prior
from qortex.buildlog.open_sessions import (
    NO_SESSION,
    AmbiguousSession,
    NoSession,
    SessionData,
    choose_session,
    own_key,
)
from qortex.buildlog.outbox import enqueue, recording
from qortex.buildlog.scope import in_checkout
from qortex.buildlog.visits import Visit, visit
from qortex.contracts import Severity

# The numbers and hashes in an error differ from one time to the next.
_PARTICULARS = re.compile(r"\b[0-9a-f]{7,}\b|[0-9]+")


def log_mistake(
    store: Store,
    error_class: str,
    description: str,
    *,
    corrected_by_rule: str | None = None,
    related_concepts: Sequence[str] | None = None,
    relation_to_prior: Mapping[str, str] | Prior | None = None,
    resolution_action: str | None = None,
    context: str | None = None,
    severity: Severity | None = None,
    paths: Sequence[str] = (),
    session: str | None = None,
    folder: StrPath | None = None,
    registry: EdgeMapperRegistry = DEFAULT_REGISTRY,
) -> Mistake:
    """Store a mistake, count it against its session's rules, and emit its manifest.

    It counts for `corrected_by_rule`. `relation_to_prior` is `{"id": an earlier mistake's id,
    "type": a chain type}`. A manifest that cannot be written now is sent by a later call.
    """
    with visit(store, folder) as here:
        fields = {
            "error_class": error_class,
            "description": description,
            "corrected_by_rule": corrected_by_rule,
            "related_concepts": related_concepts,
            "relation_to_prior": relation_to_prior,
            "resolution_action": resolution_action,
            "context": context,
            "severity": severity,
            "paths": in_checkout(here, argument(paths, list[str], "paths")),
        }
        with recording(store, here.db):
            mistake = record_mistake(here, fields, session=session, registry=registry)
    for warning in mistake.warnings:
        logger.warning("%s", warning)
    return mistake


def record_mistake(
    here: Visit,
    fields: dict[str, Any],
    *,
    at: datetime | None = None,
    session: str | None = NO_SESSION,
    registry: EdgeMapperRegistry = DEFAULT_REGISTRY,
) -> Mistake:
    """What `log_mistake` does within its transaction. `fields` are those of a `Mistake`."""
    db, now = here.db, as_utc(at)
    facts = {"id": "", "project_id": here.project, "timestamp": now.isoformat()}
    checked = msgspec.to_builtins(argument(fields | facts, Mistake, "log_mistake"))
    mistake = msgspec.convert(cleaned := ErasedTexts(db).clean(checked), Mistake)
    if (prior := mistake.relation_to_prior) and prior.type and not prior.id:
        raise InvalidArgument("relation_to_prior needs the id of the earlier mistake")
    found, doubts = _session_of(here, session)
    doubts += [WORDS_CHANGED] * (to_json(cleaned) != to_json(checked))
    named, resolution = mistake.corrected_by_rule or None, mistake.resolution_action
    error = _PARTICULARS.sub("0", mistake.description)
    row = {
        "project": here.project,
        "repeat_key": fingerprint(f"{mistake.error_class}: {error}"),
        "rule": named,
        "resolution": resolution_id(resolution) if resolution else None,
    }
    earlier = """SELECT 1 FROM mistakes WHERE project = :project AND repeat_key = :repeat_key
        UNION ALL SELECT 1 FROM mistakes WHERE rule = :rule AND +project = :project LIMIT 1"""
    mistake = replace(
        mistake,
        id=f"mistake-{mistake.error_class:.10}-{now:%Y%m%d-%H%M%S}-{random_id()}",
        session_id=found.get("id"),
        session_key=own_key(found) if found else None,
        selected_rules=tuple(found.get("selected_rules", ())),
        paths=mistake.paths or tuple(found.get("paths", ())),
        was_repeat=bool(column(db, earlier, **row)),
        warnings=(*doubts, *_doubts_of_rule(db, named)),
    )
    data = msgspec.to_builtins(mistake)
    db.execute(
        """INSERT INTO mistakes (id, project, made, repeat_key, was_repeat, rule, resolution, body)
        VALUES (:id, :project, :made, :repeat_key, :was_repeat, :rule, :resolution, :body)""",
        data | row | {"made": now.timestamp(), "body": to_json(data)},
    )
    db.execute(
        """UPDATE rules SET is_indexed = 0
        WHERE id IN (SELECT id FROM aliases WHERE name IN (:rule, :resolution))""",
        row,
    )
    episode = found.get("key", mistake.id), found.get("error_class", mistake.error_class)
    observe(db, *episode, mistake.selected_rules, MISTAKE)
    observe(db, *episode, filter(None, [named]), NAMED)
    manifest = build_manifest(here.store.root, mistake, here.address(), registry)
    enqueue(db, "mistake_manifest", here.project, *manifest)
    return mistake


def list_mistakes(
    store: Store,
    *,
    limit: int | None = None,
    all_projects: bool = False,
    folder: StrPath | None = None,
) -> list[Mistake]:
    """The project's mistakes, newest first."""
    if limit is not None and argument(limit, int, "limit") < 1:
        raise InvalidArgument("limit must be at least 1")
    with visit(store, folder) as here:
        rows = here.db.execute(
            f"""SELECT body FROM mistakes WHERE {"1" if all_projects else "project = :project"}
            ORDER BY made DESC LIMIT :limit""",
            {"project": here.project, "limit": limit or -1},
        )
        return [msgspec.json.decode(body, type=Mistake) for (body,) in rows]


def _session_of(here: Visit, session_id: str | None) -> tuple[SessionData, list[str]]:
    """A mistake is worth keeping even where its session is in doubt."""
    try:
        return ({} if session_id == NO_SESSION else choose_session(here, session_id)), []
    except NoSession as error:
        is_news = session_id is not None or isinstance(error, AmbiguousSession)
        return {}, [f"the mistake is stored without a session: {error}"] if is_news else []


def _doubts_of_rule(db: sqlite3.Connection, rule_id: str | None) -> list[str]:
    if not rule_id or ids_for(db, rule_id):
        return []
    from difflib import get_close_matches

    known = column(db, "SELECT DISTINCT id FROM active_rules WHERE project IS NULL")
    close = get_close_matches(rule_id, known, n=1, cutoff=0.8)
    hint = f"did you mean {close[0]}?" if close else "`qortex buildlog rules` lists the ids"
    return [printable(f"the mistake is stored, but no rule here has the id {rule_id!r}; {hint}")]
