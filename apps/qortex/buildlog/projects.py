"""What this end keeps of a project: its names, its choice of rules and its instruction files."""

import json
import os
import sqlite3
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec

from qortex._rulebase.arguments import argument
from qortex._rulebase.checkouts import PROJECT_VARIABLE
from qortex._rulebase.database import BUSY_SECONDS, Store, column, to_json, transaction
from qortex._rulebase.instructions.stamps import stamps
from qortex._rulebase.projects import Project, find_project, git_config, names_at
from qortex._rulebase.rule_files import INSTRUCTIONS, complete_rules
from qortex._rulebase.sources import Source, forget_sources, replace_rules
from qortex._system.files import StrPath
from qortex._system.text import printable
from qortex.buildlog.manifest import SOURCE, logger
from qortex.buildlog.scope import stored_choice
from qortex.buildlog.serving import Serving


class Scope(msgspec.Struct):
    """The domains and personas that a project has chosen. An empty list means all of them."""

    domains: list[str] = []
    personas: list[str] = []


def visit(store: Store, folder: StrPath | None) -> AbstractContextManager[Serving]:
    """The store as the project of a folder sees it, for a caller that can wait its turn."""
    return Serving(folder, store.root, BUSY_SECONDS)


def project_scope(store: Store, *, folder: StrPath | None = None) -> Scope:
    """The project's stored choice."""
    with visit(store, folder) as here:
        return Scope(**stored_choice(here))


def set_project_scope(
    store: Store,
    domains: Sequence[str] = (),
    personas: Sequence[str] = (),
    *,
    folder: StrPath | None = None,
) -> Scope:
    """Store the project's choice, for the calls that name no domain or persona of their own."""
    scope = checked_scope(domains, personas)
    with visit(store, folder) as here:
        row = {"id": here.project, "choice": to_json(msgspec.to_builtins(scope))}
        here.db.execute("UPDATE projects SET choice = :choice WHERE id = :id", row)
    return scope


def checked_scope(domains: Sequence[str], personas: Sequence[str]) -> Scope:
    return Scope(argument(domains, list[str], "domains"), argument(personas, list[str], "personas"))


def set_up_instructions(
    store: Store, wanted: bool = True, *, domain: str | None = None, folder: StrPath | None = None
) -> None:
    """Have each checkout of the project served its own instruction files, or no longer."""
    with visit(store, folder) as here:
        here.db.execute(
            "REPLACE INTO instructions (project, source, domain) VALUES (:project, '', :domain)"
            if wanted
            else "DELETE FROM instructions WHERE project = :project AND source = ''",
            {"project": here.project, "domain": domain or INSTRUCTIONS},
        )
        here.refresh()


def read_instructions(db: sqlite3.Connection, root: str, domain: str | None, state: str) -> None:
    """Replace the rules of a checkout's instruction files. Without a domain, it has none."""
    from qortex._rulebase.instructions.checkout import Checkout, read_checkout

    found = Checkout("", {}, []) if domain is None else read_checkout(Path(root), state)
    for problem in found.problems:
        logger.warning("%s", problem)
    row = {"root": printable(root), "domain": domain, "state": found.state}
    with transaction(db):
        db.execute(
            "UPDATE checkouts SET domain = :domain, files_state = :state WHERE root = :root", row
        )
        if found.rules is None:
            return
        held = {*column(db, "SELECT name FROM sources WHERE checkout = :root", **row)}
        for file, rules in found.rules.items():
            name = printable(f"instructions:{root}/{file}")
            source = Source(name, "instructions", checkout=printable(root), path=printable(file))
            whole = complete_rules(msgspec.to_builtins(rules), domain or "")
            replace_rules(db, source, whole, "qortex")
            held.discard(name)
        forget_sources(db, held)


def enter_project(db: sqlite3.Connection, folder: StrPath | None) -> Project:
    """Note a folder's project, which takes over what is stored under any of its former ids."""
    project = find_project(folder)
    row = {
        "id": project.id,
        "address": project.address,
        "root": printable(str(project.root)),
        "override": printable(os.environ.get(PROJECT_VARIABLE, "")),
        "git_state": json.dumps([stamps("/", [git_config(project)])]),
    }
    with transaction(db):
        for former in sorted(project.aliases & {*column(db, "SELECT id FROM projects")}):
            _take_over(db, project.id, former)
        db.execute(
            """INSERT INTO projects (id, address) VALUES (:id, :address)
            ON CONFLICT (id) DO UPDATE SET address = :address""",
            row,
        )
        db.executemany(
            "INSERT OR IGNORE INTO project_names (project, name) VALUES (:id, lower(:name))",
            [row | {"name": n} for n in (project.id, *project.aliases, *names_at(project.address))],
        )
        db.execute(
            """INSERT INTO checkouts (root, override, project, git_state)
            VALUES (:root, :override, :id, :git_state) ON CONFLICT (root)
            DO UPDATE SET override = :override, project = :id, git_state = :git_state""",
            row,
        )
        for gone in [r for r in column(db, "SELECT root FROM checkouts") if not os.path.isdir(r)]:
            if gone != row["root"]:
                query = "SELECT name FROM sources WHERE checkout = :gone"
                forget_sources(db, column(db, query, gone=gone))
                db.execute("DELETE FROM checkouts WHERE root = :gone", {"gone": gone})
    return project


def _take_over(db: sqlite3.Connection, project: str, former: str) -> None:
    ids = {"id": project, "former": former, "source": SOURCE}
    for statement in (
        "UPDATE OR IGNORE projects SET id = :id WHERE id = :former",
        "DELETE FROM projects WHERE id = :former",
        "DELETE FROM project_names WHERE project = :former",
        """INSERT INTO lessons
            (project, wording, id, rule, category, severity, source, reinforcement_count)
        SELECT :id, wording, id, rule, category, severity, source, reinforcement_count
        FROM lessons WHERE project = :former ON CONFLICT (project, wording) DO UPDATE
        SET reinforcement_count = reinforcement_count + excluded.reinforcement_count""",
        "DELETE FROM lessons WHERE project = :former",
        """UPDATE rules SET source = replace(source, :former, :id),
            persona = replace(persona, :source || '_' || :former, :source || '_' || :id)
        WHERE source IN (SELECT name FROM sources WHERE project = :former)""",
        "UPDATE OR REPLACE sources SET name = replace(name, :former, :id) WHERE project = :former",
    ):
        db.execute(statement, ids)
    for table in ("sessions", "mistakes"):
        statement = "SET body = json_set(body, '$.project_id', :id) WHERE project = :former"
        db.execute(f"UPDATE {table} {statement}", ids)
    for table in (
        "sessions",
        "mistakes",
        "sources",
        "checkouts",
        "instructions",
        "failures",
        "denials",
    ):
        db.execute(f"UPDATE OR REPLACE {table} SET project = :id WHERE project = :former", ids)
