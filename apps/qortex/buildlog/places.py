"""Which project the store takes a checkout for. Every hook asks, so this loads little."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from sqlite3 import Connection, OperationalError

from qortex._rulebase.checkouts import PROJECT_VARIABLE, git_config
from qortex._rulebase.database import column, transaction, version_of
from qortex._rulebase.instructions.stamps import is_current, stamps
from qortex._system.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TABLES_WITH_A_PROJECT = (
    *("sessions", "mistakes", "sources", "checkouts", "instructions", "failures", "denials"),
    *("project_names", "reversals"),
)


class Place:
    """A checkout, its `project`, and the `names` by which a rule may call that.

    `former` is the project that it was before its origin changed, until a person decides what that
    means. Making one only reads, and `note` stores what it found.
    """

    def __init__(self, db: Connection, checkout: str, *, as_noted: bool = False) -> None:
        self.checkout = checkout
        self.override = printable(os.environ.get(PROJECT_VARIABLE, ""))
        self.row = row = checkout_row(db, checkout)
        is_same = row.get("override") == self.override and is_current("/", row["git_state"])
        self.is_noted = as_noted or is_same
        self.project: str = row.get("project", "")
        self.former: str | None = row.get("former")
        self.names = names_of(db, self.project) if self.is_noted else set()
        if not self.is_noted:
            self._work_out(db)

    def _work_out(self, db: Connection) -> None:
        from qortex._rulebase.projects import find_project, names_at, project_at

        self._git_state = json.dumps([stamps("/", [git_config(self.checkout)])])
        found = find_project(self.checkout)
        self.project, self._address = found.id, found.address
        # An alias may be the id of another checkout, such as a mirror's clone, which keeps its own.
        self._earlier = found.aliases & {*column(db, "SELECT id FROM projects")}
        for root, project in db.execute("SELECT root, project FROM checkouts").fetchall():
            if project in self._earlier and os.path.exists(f"{root}/.git"):
                self._earlier -= {project_at(root).id}
        ours = {found.id, *self._earlier}
        rows = db.execute("SELECT project, name FROM project_names").fetchall()
        # The id of a path stays with the repository that was there first.
        aliases = found.aliases - {name for project, name in rows if project not in ours}
        self.names = {name.lower() for name in (found.id, *aliases, *names_at(found.address))}
        self.names |= {name for project, name in rows if project in ours}
        self._birth = found.birth
        # With no origin, another repository cannot be told from a copy that was put back.
        is_stranger = "/" in found.address and self.row.get("birth") not in (None, found.birth)
        if is_stranger:
            self.former = None
        elif not (self.former or self.override or self.row.get("override")):
            self.former = self.row.get("project")
        self.former = None if self.former in ours else self.former

    def note(self, db: Connection) -> None:
        """Store it. The project takes over what is stored under any of its earlier ids."""
        row = {
            "id": self.project,
            "address": self._address,
            "root": printable(self.checkout),
            "override": self.override,
            "git_state": self._git_state,
            "former": self.former,
            "birth": self._birth,
        }
        # If only git's config has changed, a busy store costs no more than asking git again.
        is_news = self._earlier or self.row.get("project") != self.project
        harmless = () if is_news else (OperationalError,)
        with suppress(*harmless), transaction(db):
            for earlier in sorted(self._earlier):
                _take_over(db, self.project, earlier)
            db.execute(
                """INSERT INTO projects (id, address) VALUES (:id, :address)
                ON CONFLICT (id) DO UPDATE SET address = :address""",
                row,
            )
            db.executemany(
                "INSERT OR IGNORE INTO project_names (project, name) VALUES (:id, :name)",
                [row | {"name": name} for name in self.names],
            )
            db.execute(
                """INSERT INTO checkouts (root, override, project, git_state, former, birth)
                VALUES (:root, :override, :id, :git_state, :former, :birth) ON CONFLICT (root)
                DO UPDATE SET override = :override, project = :id, git_state = :git_state,
                    former = :former, birth = :birth""",
                row,
            )
            _forget_deleted_checkouts(db, printable(self.checkout))

    def settle(self, db: Connection, *, is_renamed: bool) -> None:
        """Let the project take over all that was its former one's, or else leave that behind."""
        row = {"root": printable(self.checkout), "project": self.project, "former": self.former}
        with transaction(db):
            db.execute(
                """UPDATE checkouts SET former = NULL
                WHERE root = :root OR (project = :project AND former = :former)""",
                row,
            )
            if self.former and is_renamed:
                _take_over(db, self.project, self.former)


def checkout_row(db: Connection, checkout: str) -> dict[str, Any]:
    """What is stored of a checkout. A guard may read a store that is not upgraded yet."""
    newer = ", former, birth, rules_state, rules_problem" if version_of(db) > 3 else ""
    query = f"""SELECT override, project, git_state, domain, files_state {newer} FROM checkouts
        WHERE root = :root"""
    return dict(db.execute(query, {"root": printable(checkout)}).fetchone() or ())


def names_of(db: Connection, project: str | None) -> set[str]:
    """Its ids, earlier ones too, and the ends of its address, in lower case."""
    return {*column(db, "SELECT name FROM project_names WHERE project = :id", id=project)}


def stored_choice(db: Connection, project: str) -> dict[str, list[str]]:
    """The domains and personas that a project has chosen. An empty list means all."""
    choices = column(db, "SELECT choice FROM projects WHERE id = :id", id=project)
    return {"domains": [], "personas": [], **json.loads(next(iter(choices), None) or "{}")}


def address_of_project(db: Connection, project: str) -> str:
    """The host and path of its origin, or else its name."""
    query = "SELECT address FROM projects WHERE id = :id"
    return "".join(filter(None, column(db, query, id=project)))


def instruction_domain(db: Connection, project: str) -> str | None:
    """The domain of the rules in a project's own files, or None if those are not read."""
    query = """SELECT domain FROM instructions WHERE lower(project) IN (
        SELECT name FROM project_names WHERE project = :project) ORDER BY source DESC"""
    return next(iter(column(db, query, project=project)), None)


def names_in_use(db: Connection) -> set[str]:
    """The names of the projects that still have a checkout on this machine."""
    rows = db.execute("SELECT root, name FROM checkouts JOIN project_names USING (project)")
    return {name for root, name in rows if os.path.isdir(root)}


def last_sessions(db: Connection, project: str) -> dict[str, float]:
    """The time at which each client last started a session in a project."""
    query = """SELECT json_extract(body, '$.client') AS client, max(started) FROM sessions
        WHERE project = :project GROUP BY client"""
    return dict(db.execute(query, {"project": project}).fetchall())


def _forget_deleted_checkouts(db: Connection, kept: str) -> None:
    from qortex._rulebase.sources import forget_sources

    for root in column(db, "SELECT root FROM checkouts WHERE root != :kept", kept=kept):
        if not os.path.isdir(root):
            query = "SELECT name FROM sources WHERE checkout = :root"
            forget_sources(db, column(db, query, root=root))
            db.execute("DELETE FROM checkouts WHERE root = :root", {"root": root})


def _take_over(db: Connection, project: str, former: str) -> None:
    from qortex.buildlog.manifest import SOURCE

    ids = {"id": project, "former": former, "source": SOURCE}
    its_sources = "project = :former OR instr(name, :former || ':') = 1"
    for statement in (
        "UPDATE OR IGNORE projects SET id = :id WHERE id = :former",
        """UPDATE projects SET choice = (SELECT choice FROM projects WHERE id = :former)
        WHERE id = :id AND choice IS NULL""",
        "DELETE FROM projects WHERE id = :former",
        "UPDATE checkouts SET former = nullif(:id, project) WHERE former = :former",
        """INSERT INTO lessons
            (project, wording, id, rule, category, severity, source, reinforcement_count)
        SELECT :id, wording, id, rule, category, severity, source, reinforcement_count
        FROM lessons WHERE project = :former ON CONFLICT (project, wording) DO UPDATE
        SET reinforcement_count = reinforcement_count + excluded.reinforcement_count""",
        "DELETE FROM lessons WHERE project = :former",
        f"""UPDATE rules SET source = replace(source, :former, :id),
            persona = replace(persona, :source || '_' || :former, :source || '_' || :id)
        WHERE source IN (SELECT name FROM sources WHERE {its_sources})""",
        f"UPDATE OR REPLACE sources SET name = replace(name, :former, :id) WHERE {its_sources}",
    ):
        db.execute(statement, ids)
    for table in ("sessions", "mistakes"):
        statement = "SET body = json_set(body, '$.project_id', :id) WHERE project = :former"
        db.execute(f"UPDATE {table} {statement}", ids)
    for table in _TABLES_WITH_A_PROJECT:
        db.execute(f"UPDATE OR REPLACE {table} SET project = :id WHERE project = :former", ids)
