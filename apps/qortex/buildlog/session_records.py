"""What is stored of a session, as plain data, since a hook has no time to load `Session`."""

from __future__ import annotations

import json
import os
import time
from datetime import UTC, datetime

from qortex._rulebase.database import column, to_json, transaction
from qortex._system.text import printable
from qortex.buildlog.scope import Candidate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from qortex.buildlog.visits import Visit

    SessionData = dict[str, Any]

SESSION_SECONDS = 24 * 3600
_MOST_PATHS_KEPT = 20
# A session that is resumed after this long is only read from its start again.
_POSITION_SECONDS = 7 * 24 * 3600


def new_session(here: Visit, session_id: str | None, **fields: Any) -> SessionData:
    now = datetime.now(UTC)
    key = f"session-{now:%Y%m%d-%H%M%S}-{os.urandom(8).hex()}"
    session = {"id": session_id or key, "key": key, "project_id": here.project}
    session |= {"started_at": now.isoformat(), "checkout": printable(here.checkout)}
    return {"error_class": "general", "selected_rules": [], **session, **fields}


def find_session(here: Visit, session_id: str) -> SessionData | None:
    """The project's newest session with this id, or any session with this key."""
    found = column(
        here.db,
        """SELECT body FROM sessions WHERE key = :id OR (id = :id AND project = :project)
        ORDER BY started DESC LIMIT 1""",
        id=session_id,
        project=here.project,
    )
    return json.loads(found[0]) if found else None


def resume_session(here: Visit, session_id: str, client: str | None = None) -> SessionData:
    """The session with this id, or a new one that carries on after the outcome of that."""
    earlier = find_session(here, session_id)
    if earlier and not earlier.get("outcome"):
        return earlier
    carried = {k: v for k, v in (earlier or {}).items() if k in ("served", "reminded", "client")}
    return new_session(here, session_id, **{"client": client} | carried)


def save_session(here: Visit, session: SessionData, *, is_open: bool) -> None:
    if "paths" in session:
        session["paths"] = [*dict.fromkeys(session["paths"])][-_MOST_PATHS_KEPT:]
    here.db.execute(
        """INSERT INTO sessions (key, id, project, started, open_until, outcome, reward, body)
        VALUES (:key, :id, :project_id, :started, :open_until, :outcome, :reward, :body)
        ON CONFLICT (key) DO UPDATE
        SET open_until = :open_until, outcome = :outcome, reward = :reward, body = :body""",
        {"outcome": None, "reward": None}
        | session
        | {
            "started": datetime.fromisoformat(session["started_at"]).timestamp(),
            "open_until": time.time() + SESSION_SECONDS if is_open else 0,
            "body": to_json(session | {"last_used": time.time()}),
        },
    )


def note_served(
    session: SessionData, rules: list[Candidate], records: Iterable[str] = ("served",)
) -> None:
    """Add the rules' ids to `selected_rules`, and their identities to the lists in `records`."""
    added = {name: [rule.identity for rule in rules] for name in records}
    for name, values in (added | {"selected_rules": [rule.id for rule in rules]}).items():
        session[name] = [*dict.fromkeys([*session.get(name, ()), *values])]


def rules_of(here: Visit, session: SessionData) -> list[Candidate]:
    """The rules that a session was served, as far as they are still stored."""
    found: dict[str, Candidate] = {}
    for rule_id in session["selected_rules"]:
        rows = here.db.execute(
            f"""SELECT {Candidate.COLUMNS} FROM active_rules
            WHERE id = :id AND ifnull(project, :project_id) = :project_id
                AND ifnull(checkout, :checkout) = :checkout ORDER BY project""",
            {"checkout": ""} | session | {"id": rule_id},
        )
        rules = [*map(Candidate, rows)]
        # One id may be that of several rules, and its rule may have been reworded since.
        had = [each for each in rules if each.identity in session.get("served", ())]
        found |= {each.identity: each for each in had or rules[:1]}
    return [*found.values()]


def position_in(here: Visit, path: str) -> int:
    """The byte from which a transcript has yet to be read."""
    query = "SELECT position FROM transcripts WHERE path = :path"
    return int(next(iter(column(here.db, query, path=printable(path))), 0))


def save_position(here: Visit, path: str, position: int) -> None:
    now = time.time()
    with transaction(here.db):
        here.db.execute(
            "REPLACE INTO transcripts (path, position, made) VALUES (:path, :position, :now)",
            {"path": printable(path), "position": position, "now": now},
        )
        old = {"old": now - _POSITION_SECONDS}
        here.db.execute("DELETE FROM transcripts WHERE made < :old", old)
