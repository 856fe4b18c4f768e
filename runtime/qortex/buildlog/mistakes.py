"""`log_mistake`."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from qortex.buildlog import bandit
from qortex.buildlog.manifest import build_manifest
from qortex.buildlog.mappers import DEFAULT_REGISTRY, EdgeMapperRegistry, Mistake
from qortex.buildlog.outbox import enqueue, recording
from qortex.buildlog.sessions import open_session
from qortex.buildlog.store import InvalidArgument, argument, current_project
from qortex.contracts import Severity
from qortex.ends import digest, to_json
from qortex.interop.system import as_utc, token


def log_mistake(
    error_class: str,
    description: str,
    *,
    corrected_by_rule: str | None = None,
    related_concepts: Sequence[str] | None = None,
    relation_to_prior: Mapping[str, str] | None = None,
    resolution_action: str | None = None,
    context: str | None = None,
    severity: Severity | None = None,
    registry: EdgeMapperRegistry = DEFAULT_REGISTRY,
) -> Mistake:
    """Store a mistake, count it against the open session's rules, and emit its manifest.

    `relation_to_prior` is `{"id": an earlier mistake's id, "type": a chain type}`. A manifest that
    cannot be written now is sent by a later call.
    """
    now, project = as_utc(None), current_project()
    given = {
        "project_id": project,
        "timestamp": now.isoformat(),
        "error_class": error_class,
        "description": description,
        "corrected_by_rule": corrected_by_rule,
        "related_concepts": related_concepts,
        "relation_to_prior": relation_to_prior,
        "resolution_action": resolution_action,
        "context": context,
        "severity": severity,
        "id": f"mistake-{error_class!s:.10}-{now:%Y%m%d-%H%M%S}-{token()}",
    }
    mistake = argument(given, Mistake, "log_mistake")
    if (prior := mistake.relation_to_prior) and prior.type and not prior.id:
        raise InvalidArgument("relation_to_prior needs the id of the earlier mistake")
    likeness = digest(to_json([project, error_class, description.casefold().split()]))

    with recording() as db:
        seen = db.execute("SELECT 1 FROM mistakes WHERE likeness = ?", [likeness]).fetchone()
        mistake = replace(mistake, was_repeat=bool(seen))
        if session := open_session(db, project):
            bandit.reward(db, session.error_class, session.arms, 0.0)
            selected = tuple(session.selected_rules)
            mistake = replace(mistake, session_id=session.id, selected_rules=selected)
        row = (mistake.id, mistake.session_id, likeness, to_json(mistake))
        db.execute("INSERT INTO mistakes VALUES (?, ?, ?, ?)", row)
        enqueue(db, "mistake_manifest", project, build_manifest(mistake, registry))
    return mistake
