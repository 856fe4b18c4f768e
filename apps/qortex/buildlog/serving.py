"""Serves a client's own session through its hooks, and keeps track of what it has had.

A hook runs this for most events of an agent, so it loads little until there is a rule to serve.
"""

from __future__ import annotations

import sqlite3
from contextlib import suppress

from qortex._rulebase.database import snapshot, transaction
from qortex.buildlog import matching
from qortex.buildlog.scope import Candidate, in_checkout
from qortex.buildlog.session_records import (
    find_session,
    note_served,
    resume_session,
    rules_of,
    save_session,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from qortex.buildlog.records import Skill
    from qortex.buildlog.visits import Visit

_MOST_MATCHES = 2


def rules_due_at_start(here: Visit, is_loaded: matching.IsLoaded) -> list[Skill]:
    """What a new session would be served if there were room for all. This opens none."""
    from qortex.buildlog.records import skills_of

    here.refresh()
    with snapshot(here.db):
        return skills_of(here.db, matching.standing_rules(here, is_loaded))


class HookedSession:
    """A session that gets no rule twice, and none for which `is_loaded` is true.

    `room` says how many of some rules, from the first on, the client can be given at once.
    A busy or full store costs the session no rule: what cannot be written is left unwritten.
    """

    def __init__(
        self,
        here: Visit,
        session_id: str,
        client: str,
        is_loaded: matching.IsLoaded,
        room: Callable[[list[Skill]], int],
    ) -> None:
        self._here, self._id, self._client = here, session_id, client
        self._is_loaded, self._room = is_loaded, room

    def start(self, *, has_forgotten: bool = False) -> list[Skill]:
        """Open the session, and serve the rules that hold whatever its task will be."""
        self._refresh()
        with snapshot(self._here.db):
            due = matching.standing_rules(self._here, self._is_loaded)
            rules, skills = self._with_room(due if has_forgotten else self._not_in("served", due))
        self._note(rules, has_forgotten=has_forgotten)
        return skills

    def for_task(self, task: str) -> list[Skill]:
        """At most two rules that clearly match a person's words."""
        self._refresh(and_index=True)
        return self._serve(lambda: matching.rules_for_task(self._here, task), _MOST_MATCHES)

    def for_files(self, paths: Sequence[str]) -> list[Skill]:
        """The rules whose `paths` cover any of these."""
        self._refresh()
        files = in_checkout(self._here, paths)
        return self._serve(lambda: matching.rules_for_files(self._here, files))

    def for_failure(self, commands: Mapping[str, list[str]], error: str) -> list[Skill]:
        """The rules about this very failure. One that it has had is worth one reminder."""
        self._refresh()
        return self._serve(
            lambda: matching.rules_for_failure(self._here, commands, error),
            _MOST_MATCHES,
            "reminded",
        )

    def served(self) -> list[Skill]:
        """The rules that it has been served, as far as they are still stored and have room."""
        with snapshot(self._here.db):
            session = find_session(self._here, self._id)
            return self._with_room(rules_of(self._here, session) if session else [])[1]

    def keep_open(self) -> None:
        self._note([])

    def end(self) -> None:
        """Close it without an outcome. It can still be given one, or be resumed."""
        with suppress(sqlite3.OperationalError), transaction(self._here.db):
            if session := find_session(self._here, self._id):
                save_session(self._here, session, is_open=False)

    def _refresh(self, *, and_index: bool = False) -> None:
        with suppress(sqlite3.OperationalError):
            self._here.refresh()
            if and_index:
                matching.index_new_rules(self._here)

    def _serve(
        self, find: Callable[[], list[Candidate]], most: int | None = None, record: str = "served"
    ) -> list[Skill]:
        with snapshot(self._here.db):
            best = matching.not_loaded(self._here, find(), self._is_loaded)[:most]
            rules, skills = self._with_room(self._not_in(record, best))
        # The hooks of parallel tool calls find the same rules, and the first to note one serves it.
        had = self._note(rules, record) if rules else []
        return [
            skill for rule, skill in zip(rules, skills, strict=True) if rule.identity not in had
        ]

    def _not_in(self, record: str, rules: list[Candidate]) -> list[Candidate]:
        session = find_session(self._here, self._id) if rules else None
        return [rule for rule in rules if rule.identity not in (session or {}).get(record, ())]

    def _with_room(self, rules: list[Candidate]) -> tuple[list[Candidate], list[Skill]]:
        if not rules:
            return [], []
        from qortex.buildlog.records import skills_of

        skills = skills_of(self._here.db, rules)
        count = self._room(skills)
        return rules[:count], skills[:count]

    def _note(
        self, rules: list[Candidate], record: str = "served", *, has_forgotten: bool = False
    ) -> list[str]:
        """Add the rules to one of the session's records, and return what that held before."""
        had: list[str] = []
        with suppress(sqlite3.OperationalError), transaction(self._here.db):
            session = resume_session(self._here, self._id, self._client)
            if has_forgotten:
                session |= {"served": [], "reminded": []}
            had = session.get(record, [])
            note_served(session, rules, {"served", record})
            save_session(self._here, session, is_open=True)
        return had
