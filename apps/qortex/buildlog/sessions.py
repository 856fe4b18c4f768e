"""A session is served rules, and its outcome is evidence for or against them."""

import json
import os
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from random import Random
from typing import TYPE_CHECKING, Any

import msgspec

from qortex._rulebase.arguments import argument
from qortex._rulebase.database import BuildlogStore, Store, column, snapshot, transaction
from qortex._rulebase.erased import ErasedTexts
from qortex._rulebase.errors import InvalidArgument
from qortex._rulebase.evidence import observe, verdict
from qortex._rulebase.identity import EXPERIENCE
from qortex._system.clock import as_utc
from qortex._system.files import StrPath, random_id
from qortex._system.text import printable
from qortex.buildlog.manifest import SOURCE
from qortex.buildlog.outbox import enqueue, recording
from qortex.buildlog.projects import checked_scope, visit
from qortex.buildlog.records import Skill, as_skills
from qortex.buildlog.scope import in_checkout, rules_in_scope, served_fields, stored_values
from qortex.buildlog.selection import GENERAL, rank
from qortex.buildlog.serving import Serving
from qortex.buildlog.session_records import (
    find_session,
    new_session,
    resume_session,
    rules_of,
    save_session,
)
from qortex.contracts import Concept, ConceptProperties, Edge, RewardMetadata, RewardSignal
from qortex.interop import InteropError

if TYPE_CHECKING:
    from qortex.buildlog.mappers import Mistake

REWARDS = {"accepted": 1.0, "revision": 0.5, "rejected": 0.0}
SESSION_VARIABLE = "QORTEX_SESSION"
NO_SESSION = ""
"""As `session`, this ties a mistake to none."""

SessionData = dict[str, Any]
Skip = Callable[[Skill], bool] | None

# The keys of the sessions that this task or thread started last, oldest first.
_started_here: ContextVar[tuple[str, ...]] = ContextVar("started_here", default=())
# With the pid, this tells a process from the earlier ones that had its pid, and from its parent.
_RUN = random_id()


class NoSession(InteropError):
    """The call has no session to act on."""


class AmbiguousSession(NoSession):
    """Several sessions are open, and the call does not say which it means."""


class Session(msgspec.Struct, kw_only=True, dict=True):
    """A piece of work and the rules that it was served. A caller may reuse an `id`, but no `key`.

    `client` is the program that started it, if that said so, and `checkout` is where.
    """

    id: str
    key: str
    project_id: str
    started_at: str
    error_class: str
    skills: list[Skill] = []
    selected_rules: list[str]
    notes: str | None = None
    outcome: str | None = None
    reward: float | None = None
    client: str | None = None
    checkout: str | None = None
    is_open: bool = False

    def serve(
        self,
        task: str = "",
        paths: Sequence[str] = (),
        k: int = 3,
        *,
        best: bool = False,
        skip: Skip = None,
    ) -> list[Skill]:
        """Serve up to `k` more rules, which clearly match the task or are for these paths.

        With `best`, they are selected as `start_session` does, whether they match or not.
        """
        task, paths = argument(task, str, "task"), argument(paths, list[str], "paths")
        with visit(*self._place) as here:
            here.refresh()
            files = in_checkout(here, paths)
            if best:
                in_scope = rules_in_scope(here, files=files)
                found = here.drawn(in_scope, self.error_class, " ".join([task, *files]))
            else:
                found = here.matching(task, files)
            with transaction(here.db):
                data = resume_session(here, self.id)
                data["paths"] = [*data.get("paths", ()), *ErasedTexts(here.db).clean(files)]
                served = as_skills(here.add(data, found, argument(k, int, "k"), skip))
                save_session(here, data, is_open=True)
            self._become(_as_session(here, data, is_open=True))
        return served

    def log_mistake(self, error_class: str, description: str, **fields: Any) -> "Mistake":
        """Log a mistake of this session. It takes the keywords of `Buildlog.log_mistake`."""
        from qortex.buildlog.mistakes import log_mistake

        store, folder = self._place
        return log_mistake(
            store, error_class, description, session=self.key, folder=folder, **fields
        )

    def end(self, outcome: str | None = None, *, revision_distance: float | None = None) -> None:
        """End this session, as `Buildlog.end_session` does."""
        store, folder = self._place
        self._become(
            end_session(
                store, outcome, revision_distance=revision_distance, session=self.key, folder=folder
            )
        )

    @property
    def _place(self) -> tuple[Store, str]:
        return BuildlogStore(vars(self)["root"]), vars(self)["folder"]

    def _become(self, other: "Session") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(other, name))


def list_skills(
    store: Store,
    persona: str | None = None,
    *,
    domains: Sequence[str] = (),
    personas: Sequence[str] = (),
    paths: Sequence[str] = (),
    local_evidence: bool = True,
    folder: StrPath | None = None,
) -> list[Skill]:
    """Take in what is new, then return all the rules in the project's scope, best first.

    Without `local_evidence`, only what the seeds say ranks them, as it would on any machine.
    """
    asked = checked_scope(domains, personas if persona is None else [persona, *personas])
    with visit(store, folder) as here:
        here.refresh()
        files = in_checkout(here, argument(paths, list[str], "paths"))
        with snapshot(here.db):
            rules = rules_in_scope(here, asked.domains, asked.personas, files)
            ranked = rank(here.db, rules, local_evidence=local_evidence)
            bodies = stored_values(here.db, "body", [each.rule for each in ranked])
    return [
        Skill(**served_fields(each.rule, msgspec.json.decode(body), each.score))
        for each, body in zip(ranked, bodies, strict=True)
    ]


def start_session(
    store: Store,
    error_class: str | None = None,
    k: int = 10,
    *,
    task: str | None = None,
    domains: Sequence[str] = (),
    personas: Sequence[str] = (),
    paths: Sequence[str] = (),
    rules: Sequence[str] | None = None,
    notes: str | None = None,
    session: str | None = None,
    client: str | None = None,
    skip: Skip = None,
    folder: StrPath | None = None,
    rng: Random | None = None,
) -> Session:
    """Take in what is new, and select `k` rules in scope by the task, the paths and the evidence.

    Every pinned rule is among them. `task` is not stored. `session`, or else $QORTEX_SESSION,
    chooses the id, and an open session with that id ends without an outcome. With `rules`, the
    session has just those in scope that have these ids. A rule for which `skip` is true takes no
    place.
    """
    if argument(k, int, "k") < 1:
        raise InvalidArgument("k must be at least 1")
    asked = checked_scope(domains, personas)
    session_id = argument(session or os.environ.get(SESSION_VARIABLE) or "", str, "session")
    given = {
        "error_class": argument(error_class or GENERAL, str, "error_class"),
        "notes": notes and argument(notes, str, "notes"),
        "client": client and argument(client, str, "client"),
    }
    with visit(store, folder) as here:
        here.refresh()
        files = in_checkout(here, argument(paths, list[str], "paths"))
        query = " ".join([argument(task or "", str, "task"), *files])
        given = ErasedTexts(here.db).clean(given | {"paths": [*map(printable, files)]})
        data = new_session(here, session_id, **given, process=_process())
        in_scope = rules_in_scope(here, asked.domains, asked.personas, files)
        if rules is None:
            found = here.drawn(in_scope, data["error_class"], query, rng)
        else:
            ids = {*argument(rules, list[str], "rules")}
            named = rank(here.db, [e for e in in_scope if e.id in ids], data["error_class"])
            found, k = [(each.rule, each.score) for each in named], len(named)
        with recording(store, here.db):
            for earlier in _open_sessions(here, data["id"]):
                save_session(here, earlier, is_open=False)
            skills = as_skills(here.add(data, found, k, skip))
            save_session(here, data, is_open=True)
        _started_here.set((*_started_here.get()[-100:], data["key"]))
        return _as_session(here, data, is_open=True, skills=skills)


def end_session(
    store: Store,
    outcome: str | None = None,
    *,
    revision_distance: float | None = None,
    session: str | None = None,
    folder: StrPath | None = None,
) -> Session:
    """Close a session as `accepted`, `revision` or `rejected`, and emit that as a reward.

    `revision_distance` says how much had to be redone, from 0 to 1. An outcome of None gives no
    evidence, and a later call that names the session may still give one.
    """
    reward = _reward(outcome, revision_distance)
    with visit(store, folder) as here:
        with recording(store, here.db):
            data = choose_session(here, session)
            if outcome and (earlier := data.get("outcome")):
                raise NoSession(f"the session {data['id']!r} has ended already, as {earlier}")
            if reward is not None:
                data |= {"outcome": outcome, "reward": reward}
                seen = verdict(reward)
                observe(here.db, data["key"], data["error_class"], data["selected_rules"], seen)
                enqueue(here.db, "reward_signal", data["project_id"], _reward_signal(data))
            save_session(here, data, is_open=False)
        return _as_session(here, data, is_open=False)


def get_session(
    store: Store, session: str | None = None, *, folder: StrPath | None = None
) -> Session:
    """The session with this id, or the one that a call without an id means."""
    with visit(store, folder) as here:
        data = choose_session(here, session)
        is_open = any(each["key"] == data["key"] for each in _open_sessions(here, data["id"]))
        return _as_session(here, data, is_open=is_open)


def recent_sessions(
    store: Store, *, limit: int = 100, folder: StrPath | None = None
) -> list[Session]:
    """The sessions of a checkout, open or not and without their skills, the last used first."""
    with visit(store, folder) as here:
        rows = here.db.execute(
            """SELECT body, open_until FROM sessions
            WHERE project = :project AND json_extract(body, '$.checkout') = :checkout
            ORDER BY json_extract(body, '$.last_used') DESC LIMIT :limit""",
            {"project": here.project, "checkout": printable(here.checkout), "limit": limit},
        ).fetchall()
        return [
            _as_session(here, json.loads(body), is_open=at > time.time(), skills=[])
            for body, at in rows
        ]


def choose_session(here: Serving, session_id: str | None) -> SessionData:
    """The session that a call means. Only an id that the call itself gives finds a closed one."""
    if session_id is not None:
        if found := find_session(here, argument(session_id, str, "session")):
            return found
        raise NoSession(f"no session of this project has the id {session_id!r}")
    named = os.environ.get(SESSION_VARIABLE) or None
    candidates = _open_sessions(here, named)
    if not candidates:
        which = f" with the id {named!r} (from ${SESSION_VARIABLE})" if named else ""
        raise NoSession(f"no session{which} is open in this project; start one first")
    ours = [each for each in candidates if each.get("process") == _process()]
    this_tasks = [each for each in ours if each["key"] in _started_here.get()]
    candidates = this_tasks[-1:] or ours or candidates
    if len(candidates) > 1:
        ids = printable(", ".join(each["id"] for each in candidates))
        raise AmbiguousSession(f"several sessions are open; choose one with --session: {ids}")
    return candidates[0]


def own_key(session: SessionData) -> str | None:
    """The key, where the id alone would not tell a session from all others."""
    return None if session["key"] == session["id"] else str(session["key"])


def _open_sessions(here: Serving, session_id: str | None) -> list[SessionData]:
    """Those that have neither ended nor expired, oldest first."""
    query = """SELECT body FROM sessions WHERE project = :project AND open_until > :now
        AND (:id IS NULL OR id = :id) ORDER BY started"""
    bodies = column(here.db, query, project=here.project, now=time.time(), id=session_id)
    return [*map(json.loads, bodies)]


def _process() -> str:
    return f"{os.getpid()}-{_RUN}"


def _as_session(
    here: Serving, data: SessionData, *, is_open: bool, skills: list[Skill] | None = None
) -> Session:
    session = msgspec.convert(data | {"is_open": is_open}, Session)
    session.skills = as_skills(rules_of(here, data)) if skills is None else skills
    vars(session).update(root=here.store.root, folder=here.checkout)
    return session


def _reward(outcome: str | None, distance: float | None) -> float | None:
    if outcome is not None and outcome not in REWARDS:
        raise InvalidArgument(f"the outcome is {', '.join(REWARDS)}, not {outcome!r}")
    if distance is not None and not 0 <= argument(distance, float, "revision_distance") <= 1:
        raise InvalidArgument("revision_distance must be from 0 to 1")
    if outcome == "revision" and distance is not None:
        return round(1 - distance, 6)
    return REWARDS[outcome] if outcome else None


def _reward_signal(session: SessionData) -> RewardSignal:
    reward_id, now, seen = (
        f"rew-{random_id()}",
        as_utc(None).isoformat(),
        verdict(session["reward"]),
    )
    node, origin = f"reward:{reward_id}", f"{SOURCE}:{session['project_id']}"
    facts = ConceptProperties(
        outcome=session["outcome"],
        reward_value=session["reward"],
        timestamp=now,
        error_class=session["error_class"],
        session_id=session["id"],
        session_key=own_key(session) or msgspec.UNSET,
    )
    return RewardSignal(
        source_id=origin,
        domain=EXPERIENCE,
        concepts=[Concept(name=node, domain=EXPERIENCE, properties=facts, source_id=origin)],
        edges=[
            Edge(
                source_id=node,
                target_id=rule_id,
                relation_type="supports" if seen.successes else "challenges",
                confidence=seen.successes or seen.failures,
            )
            for rule_id in session["selected_rules"]
            if seen.successes or seen.failures
        ],
        rules=[],
        metadata=RewardMetadata(
            source=SOURCE,
            emitted_at=now,
            project_id=session["project_id"],
            reward_id=reward_id,
            session_id=session["id"],
        ),
    )
