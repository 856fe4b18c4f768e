"""What a project has chosen: its domains and personas, and to have its own files read."""

from collections.abc import Sequence

import msgspec

from qortex._rulebase.arguments import argument
from qortex._rulebase.database import Store, to_json
from qortex._rulebase.rule_files import INSTRUCTIONS
from qortex._system.files import StrPath
from qortex.buildlog.places import stored_choice
from qortex.buildlog.visits import visit


class Scope(msgspec.Struct):
    """The domains and personas that a project has chosen. An empty list means all of them."""

    domains: list[str] = []
    personas: list[str] = []


def project_scope(store: Store, *, folder: StrPath | None = None) -> Scope:
    """The project's stored choice."""
    with visit(store, folder) as here:
        return Scope(**stored_choice(here.db, here.project))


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
