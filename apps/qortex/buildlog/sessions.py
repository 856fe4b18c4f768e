"""A session is served rules, and its outcome is evidence for or against them."""

import json
import os
import time
from collections.abc import Sequence
from random import Random
from typing import Any

import msgspec

from qortex._rulebase.arguments import argument
from qortex._rulebase.database import BuildlogStore, Store, snapshot, transaction
from qortex._rulebase.erased import ErasedTexts
from qortex._rulebase.errors import InvalidArgument
from qortex._rulebase.evidence import observe, verdict
from qortex._rulebase.identity import EXPERIENCE
from qortex._rulebase.secrets import as_name
from qortex._system.clock import as_utc
from qortex._system.files import StrPath, random_id
from qortex._system.text import printable
from qortex.buildlog.choices import checked_scope
from qortex.buildlog.manifest import SOURCE
from qortex.buildlog.mappers import Mistake
from qortex.buildlog.matching import index_new_rules, rules_for_files, rules_for_task
from qortex.buildlog.mistakes import log_mistake
from qortex.buildlog.open_sessions import (
    SESSION_VARIABLE,
    NoSession,
    SessionData,
    choose_session,
    note_started,
    open_sessions,
    own_key,
    this_process,
)
from qortex.buildlog.outbox import enqueue, recording
from qortex.buildlog.records import Skill, skills_of
from qortex.buildlog.scope import in_checkout, rules_in_scope
from qortex.buildlog.selection import GENERAL, Ranked, Skip, draw, rank, take
from qortex.buildlog.session_records import (
    new_session,
    resume_session,
    rules_of,
    save_session,
)
from qortex.buildlog.visits import Visit, visit
from qortex.contracts import Concept, ConceptProperties, Edge, RewardMetadata, RewardSignal

REWARDS = {"accepted": 1.0, "revision": 0.5, "rejected": 0.0}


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
            index_new_rules(here)
            if best:
                in_scope, query = rules_in_scope(here, files=files), " ".join([task, *files])
                found = draw(here.db, in_scope, self.error_class, query)
            else:
                matches = rules_for_task(here, task, files) + rules_for_files(here, files)
                found = [*map(Ranked, matches)]
            with transaction(here.db):
                data = resume_session(here, self.id)
                data["paths"] = [*data.get("paths", ()), *ErasedTexts(here.db).clean(files)]
                served = take(here.db, data, found, argument(k, int, "k"), skip)
                save_session(here, data, is_open=True)
            self._become(_as_session(here, data, is_open=True))
        return served

    def log_mistake(self, error_class: str, description: str, **fields: Any) -> Mistake:
        """Log a mistake of this session. It takes the keywords of `Buildlog.log_mistake`."""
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

    Without `local_evidence`, they and their order are what they would be on any machine.
    """
    asked = checked_scope(domains, personas if persona is None else [persona, *personas])
    with visit(store, folder) as here:
        here.refresh()
        files = in_checkout(here, argument(paths, list[str], "paths"))
        with snapshot(here.db):
            rules = rules_in_scope(here, asked.domains, asked.personas, files, local=local_evidence)
            ranked = rank(here.db, rules, local_evidence=local_evidence)
            return skills_of(here.db, [e.rule for e in ranked], [e.score for e in ranked])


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
        if query.strip():
            index_new_rules(here)
        given = ErasedTexts(here.db).clean(given | {"paths": [*map(printable, files)]})
        data = new_session(here, as_name(session_id), **given, process=this_process())
        in_scope = rules_in_scope(here, asked.domains, asked.personas, files)
        if rules is None:
            ranked = draw(here.db, in_scope, data["error_class"], query, rng)
        else:
            ids = {*argument(rules, list[str], "rules")}
            ranked = rank(here.db, [e for e in in_scope if e.id in ids], data["error_class"])
            k = len(ranked)
        with recording(store, here.db):
            for earlier in open_sessions(here, data["id"]):
                save_session(here, earlier, is_open=False)
            skills = take(here.db, data, ranked, k, skip)
            save_session(here, data, is_open=True)
        note_started(data)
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
        is_open = any(each["key"] == data["key"] for each in open_sessions(here, data["id"]))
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


def _as_session(
    here: Visit, data: SessionData, *, is_open: bool, skills: list[Skill] | None = None
) -> Session:
    session = msgspec.convert(data | {"is_open": is_open}, Session)
    if skills is None:
        with snapshot(here.db):
            skills = skills_of(here.db, rules_of(here, data))
    session.skills = skills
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
