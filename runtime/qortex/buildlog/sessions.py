"""A session selects rules, and its outcome tells the bandit how they did."""

import sqlite3
from random import Random

import msgspec

from qortex.buildlog import bandit
from qortex.buildlog.outbox import SOURCE, enqueue, recording
from qortex.buildlog.skills import Skill
from qortex.buildlog.store import InvalidArgument, argument, current_project
from qortex.contracts import Concept, ConceptProperties, Edge, RewardMetadata, RewardSignal
from qortex.ends import EXPERIENCE, to_json
from qortex.interop import InteropError
from qortex.interop.system import as_utc, token

REWARDS = {"accepted": 1.0, "rejected": 0.0}
_GENERAL = "general"


class NoSession(InteropError):
    """The project has no open session."""


class Session(msgspec.Struct):
    id: str
    error_class: str
    skills: list[Skill]
    arms: list[bandit.Arm]
    outcome: str | None = None

    @property
    def selected_rules(self) -> list[str]:
        return [rule_id for _, rule_id in self.arms]


def start_session(
    error_class: str | None = None, k: int = 10, *, rng: Random | None = None
) -> Session:
    """Select `k` rules for work of this error class. An open session ends without a reward."""
    error_class = argument(error_class or _GENERAL, str, "error_class")
    if argument(k, int, "k") < 1:
        raise InvalidArgument("k must be at least 1")
    project = current_project()
    with recording() as db:
        _close(db, project, "abandoned")
        selected = bandit.select(db, error_class, k, rng or Random())
        session_id = f"session-{as_utc(None):%Y%m%d-%H%M%S}-{token()}"
        session = Session(session_id, error_class, [*selected.values()], [*selected])
        db.execute(
            "INSERT INTO sessions VALUES (?, ?, NULL, ?)", (session.id, project, to_json(session))
        )
    return session


def end_session(outcome: str) -> Session:
    """Reward the session's rules with 1 for `accepted` or 0 for `rejected`, and emit that."""
    if outcome not in REWARDS:
        raise InvalidArgument(f"the outcome is {' or '.join(REWARDS)}, not {outcome!r}")
    project = current_project()
    with recording() as db:
        if (session := open_session(db, project)) is None:
            raise NoSession("no session is open in this project; start one first")
        session.outcome = outcome
        _close(db, project, outcome)
        bandit.reward(db, session.error_class, session.arms, REWARDS[outcome])
        enqueue(db, "reward_signal", project, _reward_signal(session, outcome, project))
    return session


def open_session(db: sqlite3.Connection, project: str) -> Session | None:
    query = "SELECT body FROM sessions WHERE project = ? AND outcome IS NULL"
    row = db.execute(query, [project]).fetchone()
    return msgspec.json.decode(row[0], type=Session) if row else None


def _close(db: sqlite3.Connection, project: str, outcome: str) -> None:
    statement = "UPDATE sessions SET outcome = ? WHERE project = ? AND outcome IS NULL"
    db.execute(statement, (outcome, project))


def _reward_signal(session: Session, outcome: str, project: str) -> RewardSignal:
    reward_id, value, now = f"rew-{token()}", REWARDS[outcome], as_utc(None).isoformat()
    node, origin = f"reward:{reward_id}", f"{SOURCE}:{project}"
    facts = ConceptProperties(
        outcome=outcome,
        reward_value=value,
        timestamp=now,
        error_class=session.error_class,
        session_id=session.id,
    )
    return RewardSignal(
        source_id=origin,
        domain=EXPERIENCE,
        concepts=[Concept(name=node, domain=EXPERIENCE, properties=facts, source_id=origin)],
        edges=[
            Edge(
                source_id=node,
                target_id=rule_id,
                relation_type="supports" if value else "challenges",
                confidence=1.0,
            )
            for rule_id in session.selected_rules
        ],
        rules=[],
        metadata=RewardMetadata(
            source=SOURCE,
            emitted_at=now,
            project_id=project,
            reward_id=reward_id,
            session_id=session.id,
        ),
    )
