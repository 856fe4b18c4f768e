"""The projects that send emissions: what they are called, and what each has taught."""

import os
import sqlite3
from collections.abc import Collection
from contextlib import suppress

from qortex._rulebase.database import BuildlogStore, Store, column, to_json, transaction
from qortex._rulebase.errors import UnknownProject
from qortex._rulebase.projects import address_of, find_project, id_from, ids_at, names_at
from qortex._system.text import suggest


def note_project(db: sqlite3.Connection, project: str, address: str | None) -> None:
    db.execute(
        """INSERT INTO projects (id, address) VALUES (:id, :address)
        ON CONFLICT (id) DO UPDATE SET address = ifnull(address, :address)""",
        {"id": project, "address": address},
    )


def learners(db: sqlite3.Connection, rule_id: str) -> dict[str, str | None]:
    """The address of each project that sent a rule, by its id. The real buildlog tells none."""
    query = """SELECT DISTINCT project, address FROM proposals JOIN sightings USING (wording)
        JOIN projects ON projects.id = project WHERE proposals.id = :id ORDER BY project"""
    return dict(db.execute(query, {"id": rule_id}).fetchall())


def home_projects(db: sqlite3.Connection, rule_id: str) -> list[str]:
    """The `projects` that keep a rule where it was learned.

    There are none if no sender told its address, since such a tool can be served no scoped rule.
    """
    found = learners(db, rule_id)
    return [_label(*each) for each in found.items()] if any(found.values()) else []


def _label(project: str, address: str | None) -> str:
    """The address of a project, unless it is only a folder's name that others may have too."""
    return address if address and id_from(address) == project else project


def resolve_project(
    store: Store, db: sqlite3.Connection, name: str, likely: Collection[str] = ()
) -> tuple[str, set[str]]:
    """What a rule's `projects` should call a project, and the ids that it may have sent.

    `name` is a checkout, an origin's URL, an id, or the end of an address that this machine has
    seen. Of several projects with that name, it means the only one whose id is `likely`.
    """
    query = "SELECT id, ifnull(address, id) FROM projects"
    known = dict(db.execute(query).fetchall())
    with BuildlogStore(store.root).open(create=False) as local:
        known |= {
            key: each for key, each in local.execute(query) if each != key or key not in known
        }
    is_folder = name == "." or os.path.exists(os.path.join(name, ".git"))
    aliases = {}
    with suppress(UnknownProject):
        project = find_project(name if is_folder else None)
        known[project.id], aliases[project.id] = project.address, project.aliases
        name = project.id if is_folder else name
    if address := address_of(name):
        known[name := id_from(address)] = address
    found = {
        key: {key, *ids_at(address), *aliases.get(key, ())}
        for key, address in known.items()
        if name.lower() in (key.lower(), *names_at(address.lower()))
    }
    if len(narrowed := {k: ids for k, ids in found.items() if not ids.isdisjoint(likely)}) == 1:
        found = narrowed
    labels = {key: _label(key, known[key]) for key in found}
    if len(found) > 1:
        choices = ", ".join(sorted(labels.values()))
        raise UnknownProject(f"several projects are called {name!r}; choose from {choices}")
    for key, ids in found.items():
        return labels[key], ids
    hint = suggest(name, sorted({names_at(each)[-1] for each in known.values()}))
    raise UnknownProject(f"no known project is called {name!r} (give its folder or URL); {hint}")


def forget_project(store: Store, name: str) -> dict[str, int]:
    """Drop all that a project has sent, and count it by kind. A person's decisions stay."""
    with store.open() as db, transaction(db):
        _, ids = resolve_project(store, db, name)

        def drop(table: str, condition: str = "project IN {}") -> int:
            condition = condition.format("(SELECT value FROM json_each(:ids))")
            statement = f"DELETE FROM {table} WHERE {condition}"
            return db.execute(statement, {"ids": to_json([*ids])}).rowcount

        dropped = {"concept": drop("concepts"), "edge": drop("edges")}
        dropped["count"] = drop("observations", "stratum IN {}")
        drop("totals", "stratum IN {}")
        drop("sightings")
        unseen = "state = 'proposed' AND wording NOT IN (SELECT wording FROM sightings)"
        for rule_id in column(db, f"SELECT id FROM proposals WHERE {unseen}"):
            for table in ("aliases", "history"):
                db.execute(f"DELETE FROM {table} WHERE id = :id", {"id": rule_id})
        return dropped | {"proposal": drop("proposals", unseen)}
