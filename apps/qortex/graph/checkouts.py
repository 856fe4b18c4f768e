"""What becomes of the graph's files and projects when their repositories change."""

import os
from contextlib import suppress

import msgspec

from qortex._rulebase.database import Store, column, transaction
from qortex._rulebase.identity import wording_key
from qortex._rulebase.projects import Project
from qortex._rulebase.rule_files import RuleData, complete_rules, load_rules, rules_in
from qortex._rulebase.sources import canonical, rename_sources
from qortex.graph.projects import note_project
from qortex.graph.proposals import serve_where_learned
from qortex.interop import InteropError


def changed_files(store: Store) -> list[str]:
    """The imported rule files that are still there, and now say something else."""
    changed = []
    with store.open(create=False) as db:
        query = "SELECT name, path FROM sources WHERE kind = 'file' AND path IS NOT NULL"
        for name, path in db.execute(query).fetchall():
            if not path.endswith((".yaml", ".yml", ".json")) or not os.path.isfile(path):
                continue
            bodies = column(db, "SELECT body FROM rules WHERE source = :name", name=name)
            stored = {_said(msgspec.json.decode(body)) for body in bodies}
            # What a person has taken out of the graph is no news from the file.
            query = """SELECT wording FROM retired WHERE source = :name
                UNION SELECT wording FROM proposals WHERE state = 'rejected'"""
            removed = {*column(db, query, name=name)}
            rules = None
            with suppress(InteropError, OSError):
                rules = complete_rules(rules_in(load_rules(path).data), "")
            kept = {_said(x) for x in rules or () if wording_key(x["rule"]) not in removed}
            if rules is None or not kept <= stored <= {*map(_said, rules)}:
                changed.append(path)
    return changed


def rename_project(store: Store, former: str, project: Project) -> None:
    """Give a project the files that were imported, and all that was sent, under a former id."""
    ids = {"former": former, "id": project.id}
    with store.open() as db, transaction(db):
        query = "SELECT name FROM sources WHERE instr(name, :former || ':') = 1"
        for name in column(db, query, former=former):
            rename_sources(db, [name], name.replace(former, project.id, 1))
        for table in ("sources", "concepts", "edges", "sightings"):
            db.execute(f"UPDATE OR IGNORE {table} SET project = :id WHERE project = :former", ids)
        note_project(db, project.id, project.address)
        # An approved lesson names its projects, and a teammate's fresh clone has only the new name.
        query = "SELECT DISTINCT id FROM proposals WHERE state = 'approved' AND follows"
        for rule_id in column(db, query):
            serve_where_learned(db, rule_id)


def _said(rule: RuleData) -> bytes:
    """An import may name another domain, and so give other ids."""
    return canonical(rule | {"provenance": rule["provenance"]["confidence"]})
