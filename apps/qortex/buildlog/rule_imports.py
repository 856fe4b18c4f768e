"""Stores the rules of a file that a person or an agent names, and forgets them again."""

import os

from qortex._rulebase.database import Store, column, to_json, transaction
from qortex._rulebase.erased import ErasedTexts, without_secrets
from qortex._rulebase.errors import InvalidArgument
from qortex._rulebase.projects import source_names
from qortex._rulebase.rule_files import (
    complete_rules,
    is_copy,
    load_rules,
    rules_in,
    without_privileges,
)
from qortex._rulebase.sources import Source, forget_sources, rename_sources, replace_rules
from qortex._system.files import StrPath
from qortex._system.text import printable
from qortex.buildlog.seeds import SeedImport, store_seed, store_withdrawn
from qortex.buildlog.visits import visit
from qortex.interop import time_in_name


def import_seed(
    store: Store, source: StrPath, *, approved: bool = True, folder: StrPath | None = None
) -> SeedImport:
    """Store the rules of a seed or a curated rule file, in place of that file's earlier ones.

    Unless `approved`, they serve only in the project of `folder`, and displace no other rule.
    """
    read = load_rules(source)
    persona, metadata = read.data["persona"], read.data.get("metadata")
    rules = complete_rules(rules_in(read.data), persona)
    names, path = source_names(source), printable(os.path.abspath(source))
    with visit(store, folder) as here, transaction(db := here.db):
        if not approved:
            names = [f"{here.project}/{name}" for name in names]
            rules = ErasedTexts(db).clean([*map(without_privileges, rules)])
            holder = Source(names[0], "unreviewed", here.project, path=path)
        elif metadata and ("covers" in metadata or time_in_name(read.name)):
            return store_seed(db, read)
        else:
            holder = Source(names[0], "copy" if is_copy(read.data) else "file", path=path)
        rename_sources(db, names, holder.name)
        if holder.kind == "copy":
            rules = [*map(without_secrets, rules)]
        replaced = replace_rules(db, holder, rules, persona)
        if approved:
            store_withdrawn(db, holder.name, read.data.get("withdrawn", ()))
    return SeedImport(read.name, persona, replaced.stored, [], len(replaced.retired))


def forget_rules(store: Store, name: str) -> int:
    """Forget the sources of a persona, a file that was imported or a graph, and count the rules."""
    files = to_json(source_names(os.path.expanduser(name)))
    with store.open() as db, transaction(db):
        sources = column(
            db,
            """SELECT source FROM rules WHERE persona = :name
                AND source NOT IN (SELECT name FROM sources WHERE checkout IS NOT NULL)
            UNION SELECT name FROM sources, json_each(:files)
            WHERE name IN (value, project || '/' || value, 'graph:' || :name)""",
            name=printable(name),
            files=files,
        )
        if not sources:
            known = ", ".join(column(db, "SELECT DISTINCT persona FROM rules ORDER BY persona"))
            raise InvalidArgument(
                f"no stored rule has the persona, file or graph {name!r}; "
                f"the personas are {known or 'none'}"
            )
        return forget_sources(db, sources)
