"""Serves rules to the sessions of one checkout.

A hook runs this for every event of an agent. So it loads little, runs no git and writes nothing
until something has changed, and only then imports the module that deals with the change.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import ExitStack

from qortex._rulebase.checkouts import PROJECT_VARIABLE, checkout_of
from qortex._rulebase.database import BuildlogStore, column, setting, snapshot, transaction
from qortex._rulebase.instructions.stamps import is_current
from qortex._system.text import printable
from qortex.buildlog.scope import Candidate, as_served, in_checkout, is_stored, rules_in_scope
from qortex.buildlog.session_records import find_session, resume_session, rules_of, save_session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from random import Random
    from typing import Any, Self

    from qortex._system.files import StrPath
    from qortex.buildlog.records import Skill
    from qortex.buildlog.session_records import SessionData

    Skip = Callable[[Skill], bool] | None

_UNREVIEWED_IN_TEN = 3


class Serving:
    """The open store, and the `project` and `checkout` of a folder. Use it in a `with` block."""

    def __init__(
        self, folder: StrPath | None = None, root: StrPath | None = None, timeout: float = 1.0
    ) -> None:
        folder = os.path.realpath(folder or ".")
        self.store = BuildlogStore(root)
        self.checkout = checkout_of(folder) or folder
        self.override = printable(os.environ.get(PROJECT_VARIABLE, ""))
        self._timeout = timeout

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.db = stack.enter_context(self.store.open(timeout=self._timeout))
            known = self._checkout_row()
            if known.get("override") == self.override and is_current("/", known["git_state"]):
                self.project: str = known["project"]
            else:
                from qortex.buildlog.projects import enter_project

                self.project = enter_project(self.db, self.checkout).id
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    @property
    def is_set_up(self) -> bool:
        """Whether the project's own instruction files are read from each of its checkouts."""
        return self._domain_of_instructions() is not None

    def refresh(self) -> None:
        """Take in the new seeds, and the checkout's instruction files if they have changed."""
        self._pick_up_seeds()
        known, domain = self._checkout_row(), self._domain_of_instructions()
        state = known.get("files_state") if known.get("domain") == domain else None
        if known.get("domain") != domain or (domain and not is_current(self.checkout, state or "")):
            from qortex.buildlog.projects import read_instructions

            read_instructions(self.db, self.checkout, domain, state or "")

    def guards(self) -> list[Skill]:
        """The rules in scope that have a guard."""
        self._pick_up_seeds()
        with snapshot(self.db):
            guarded = column(self.db, "SELECT number FROM rules WHERE is_guarded")
            return [as_served(self.db, e) for e in rules_in_scope(self, among=guarded, once=False)]

    def begin(
        self,
        session_id: str,
        k: int = 5,
        skip: Skip = None,
        client: str | None = None,
        again: bool = False,
    ) -> list[Skill]:
        """Open a session, and serve it the pinned rules and the best general ones.

        A session that has begun gets nothing more, unless `again` says that it has forgotten all.
        """
        self.refresh()
        general = [each for each in rules_in_scope(self) if each.is_pinned or _is_general(each)]
        found = self.drawn(general, resume_session(self, session_id)["error_class"])
        with transaction(self.db):
            session = resume_session(self, session_id, client)
            if again:
                session["served"] = []
            elif session.get("has_begun"):
                k = 0
            session["has_begun"] = True
            skills = self.add(session, found, k, skip)
            save_session(self, session, is_open=True)
            return skills

    def serve(
        self,
        session_id: str,
        task: str = "",
        paths: Sequence[str] = (),
        k: int = 3,
        skip: Skip = None,
        again: bool = False,
        client: str | None = None,
    ) -> list[Skill]:
        """Serve up to `k` rules that clearly match a task, or that are for these paths.

        The session gets none twice, unless `again`. With `k=0` it is only kept open.
        """
        found = []
        if k:
            self.refresh()
            found = self.matching(task, in_checkout(self, paths))
            had = () if again else (find_session(self, session_id) or {}).get("served", ())
            if not (found := [each for each in found if each[0].identity not in had]):
                return []
        with transaction(self.db):
            session = resume_session(self, session_id, client)
            if (skills := self.add(session, found, k, skip, again=again)) or not k:
                save_session(self, session, is_open=True)
            return skills

    def served(self, session_id: str) -> list[Skill]:
        """The rules that a session has been served, and that are still stored."""
        return rules_of(self, session) if (session := find_session(self, session_id)) else []

    def end(self, session_id: str) -> None:
        """Close a session without an outcome. It can still be given one, or be resumed."""
        if find_session(self, session_id):
            with transaction(self.db):
                save_session(self, find_session(self, session_id) or {}, is_open=False)

    def matching(self, task: str, files: list[str]) -> list[tuple[Candidate, float]]:
        """The clear matches of a task, best first, and then the rules for just these files."""
        matches, scoped = [], []
        if task.strip():
            from qortex._rulebase.search import clear_matches, sharing_words

            self.index()
            matches = clear_matches(self.db, task, dict(sharing_words(self.db, task, 20)))
        if files:
            query = "SELECT number FROM rules WHERE paths IS NOT NULL AND NOT is_secondary"
            scoped = column(self.db, f"{query} ORDER BY confidence DESC, number")
        numbers = [*dict.fromkeys(matches + scoped)]
        rules = {each.number: each for each in rules_in_scope(self, files=files, among=numbers)}
        return [(rules[number], 0) for number in numbers if number in rules]

    def drawn(
        self,
        rules: list[Candidate],
        error_class: str,
        task: str = "",
        rng: Random | None = None,
    ) -> list[tuple[Candidate, float]]:
        """The pinned rules, and then all the others by their evidence and by the task."""
        from qortex._rulebase.search import relevance
        from qortex.buildlog.selection import draw

        matches = {}
        if task := task.strip():
            self.index()
            matches = relevance(self.db, task, {each.number for each in rules})
        ranked = draw(self.db, rules, error_class, matches, rng)
        ranked.sort(key=lambda each: not each.rule.is_pinned)
        return [(each.rule, each.score) for each in ranked]

    def add(
        self,
        session: SessionData,
        ranked: Iterable[tuple[Candidate, float]],
        k: int,
        skip: Skip = None,
        *,
        again: bool = False,
    ) -> list[Skill]:
        """Give a session the first `k` rules that it lacks, and any pinned ones that lead the list.

        Few of them are unreviewed while others are at hand.
        """
        skills: list[Skill] = []
        served, queue, unreviewed = session.setdefault("served", []), [*ranked], 0
        had, first_round = {*served}, len(queue)
        for place, (rule, score) in enumerate(queue):
            if len(skills) >= k and not rule.is_pinned:
                break
            if (rule.identity in had and not again) or not is_stored(self.db, rule):
                continue
            is_surplus = not rule.is_approved and 10 * unreviewed >= _UNREVIEWED_IN_TEN * k
            if is_surplus and place < first_round:
                queue.append((rule, score))
                continue
            skill = as_served(self.db, rule, score)
            if not (skip and skip(skill)):
                skills.append(skill)
                unreviewed += not rule.is_approved
                served += [rule.identity] * (rule.identity not in had)
                session["selected_rules"] += [rule.id] * (rule.id not in session["selected_rules"])
        return skills

    def index(self) -> None:
        """Make the rules findable that are new, or that have mended another mistake."""
        query = "SELECT number, id, body FROM rules WHERE NOT is_indexed"
        if not self.db.execute(query).fetchone():
            return
        from qortex._rulebase.search import index_rule

        with transaction(self.db):
            for number, rule_id, body in self.db.execute(query).fetchall():
                rule = json.loads(body)
                about = ("category", "context", "antipattern", "rationale")
                detail = [*(rule.get(name, "") for name in about), *rule.get("tags", ())]
                history = column(
                    self.db,
                    """SELECT json_extract(body, '$.description') || ' '
                        || ifnull(json_extract(body, '$.paths'), '') FROM mistakes
                    WHERE rule IN (SELECT name FROM aliases WHERE id = :id) OR resolution = :id
                    ORDER BY made DESC LIMIT 50""",
                    id=rule_id,
                )
                index_rule(self.db, number, rule["rule"], " ".join(detail), " ".join(history))
            self.db.execute("UPDATE rules SET is_indexed = 1 WHERE NOT is_indexed")

    def address(self) -> str:
        """The host and path of the project's origin, or else its name."""
        query = "SELECT address FROM projects WHERE id = :id"
        return "".join(filter(None, column(self.db, query, id=self.project)))

    def _pick_up_seeds(self) -> None:
        state, until = setting(self.db, "spool_state") or ("", 0)
        if time.time() > until or not is_current("/", state):
            from qortex.buildlog.seeds import pick_up_seeds

            pick_up_seeds(self.store, self.db)

    def _checkout_row(self) -> dict[str, Any]:
        query = """SELECT override, project, git_state, domain, files_state FROM checkouts
            WHERE root = :root"""
        return dict(self.db.execute(query, {"root": printable(self.checkout)}).fetchone() or ())

    def _domain_of_instructions(self) -> str | None:
        domains: list[str] = column(
            self.db,
            """SELECT domain FROM instructions WHERE lower(project) IN (
                SELECT name FROM project_names WHERE project = :project) ORDER BY source DESC""",
            project=self.project,
        )
        return domains[0] if domains else None


def _is_general(rule: Candidate) -> bool:
    """An approved lesson is about one kind of task, so it waits for that task."""
    return not (rule.paths or rule.is_secondary or (rule.is_approved and rule.is_lesson))
