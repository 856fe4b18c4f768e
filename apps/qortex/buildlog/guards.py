"""The guards that hold in a checkout. Finding them needs no lock, free disk or writable folder."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from contextlib import ExitStack, contextmanager, suppress

from qortex import buildlog  # Its errors are slow to load, and are loaded only to be caught.
from qortex._rulebase.checkouts import rule_file_source, rule_file_state
from qortex._rulebase.database import BuildlogStore, column, connect, version_of
from qortex.buildlog.places import Place, names_of, stored_choice
from qortex.buildlog.visits import Visit, has_new_seeds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    RuleData = dict[str, Any]

_OLDEST_READABLE = 3
# A write that only saves later work, or counts, does not keep an agent waiting.
_PATIENCE = 0.2


@contextmanager
def reading() -> Iterator[sqlite3.Connection]:
    """A connection that only reads. A store that is missing or cannot be read counts as empty."""
    store = BuildlogStore()
    with ExitStack() as stack:
        try:
            db = stack.enter_context(store.read()) if store.exists() else None
            is_readable = db and version_of(db) >= _OLDEST_READABLE
        except (buildlog.StoreError, sqlite3.Error):
            is_readable = False
        if not (is_readable and db):
            store.upgrade(db := stack.enter_context(connect(":memory:")))
        yield db


def place_of(db: sqlite3.Connection, checkout: str) -> Place:
    """While git cannot tell which project a checkout is, it stays the one that it was."""
    try:
        return Place(db, checkout)
    except buildlog.UnknownProject:
        return Place(db, checkout, as_noted=True)


def is_behind(db: sqlite3.Connection, place: Place) -> bool:
    """Whether the checkout or the spool has news that the store lacks."""
    has_new_file = place.row.get("rules_state") != rule_file_state(place.checkout)
    return not place.is_noted or has_new_file or has_new_seeds(db)


def catch_up(checkout: str) -> None:
    """Store that news, if the store can be written at once."""
    from qortex.interop import InteropError

    if BuildlogStore().exists():
        with suppress(InteropError, OSError), Visit(checkout, timeout=_PATIENCE) as here:
            here.refresh_rules()


def guarded_rules(db: sqlite3.Connection, place: Place) -> list[RuleData]:
    """The rules with a guard that apply in a checkout, or did before its origin changed.

    What the store has not taken in yet is read from its file.
    """
    own, problem = None, place.row.get("rules_problem")
    if place.row.get("rules_state") != rule_file_state(place.checkout):
        from qortex.buildlog.checkout_rules import load_rule_file

        found = load_rule_file(place.checkout)
        own, problem = None if found.problem else found.rules, found.problem
    if own is None:
        own = _last_good_rules(db, place, is_broken=bool(problem))
    query = """SELECT persona, body FROM active_rules
        WHERE is_guarded AND checkout IS NULL AND project IS NULL"""
    shared = [(persona, json.loads(body)) for persona, body in db.execute(query)]
    shared += _pending_rules() if has_new_seeds(db) else []

    names = place.names | names_of(db, place.former)
    choice = stored_choice(db, place.former or place.project)

    def applies(rule: RuleData, persona: str | None) -> bool:
        if rule.get("projects"):
            return any(each.lower() in names for each in rule["projects"])
        # The project's choice does not hide what its own file says.
        chosen = {"domains": rule["provenance"]["domain"], "personas": persona}
        return persona is None or all(own in (choice[k] or [own]) for k, own in chosen.items())

    rules = [*((None, rule) for rule in own), *shared]
    return [rule for persona, rule in rules if rule.get("guard") and applies(rule, persona)]


def count_denials(denials: list[tuple[str, str]]) -> None:
    """Note that rules have denied a call. Each is given as its project and its id."""
    rows = [{"project": project, "rule": rule, "made": time.time()} for project, rule in denials]
    with BuildlogStore().open(create=False, timeout=_PATIENCE) as db:
        statement = "INSERT INTO denials (project, rule, made) VALUES (:project, :rule, :made)"
        db.executemany(statement, rows)


def _last_good_rules(db: sqlite3.Connection, place: Place, *, is_broken: bool) -> list[RuleData]:
    """A file that was never good in this checkout has those that it has in another."""
    name = rule_file_source(place.checkout)
    if is_broken and not column(db, "SELECT 1 FROM sources WHERE name = :name", name=name):
        query = """SELECT name FROM sources JOIN checkouts ON root = checkout
            WHERE checkouts.project = :project AND path = :path ORDER BY length(root)"""
        others = column(db, query, project=place.project, path=os.path.basename(name))
        name = [*others, name][0]
    query = "SELECT body FROM rules WHERE source = :name AND is_guarded"
    return [*map(json.loads, column(db, query, name=name))]


def _pending_rules() -> list[tuple[str, RuleData]]:
    from qortex._rulebase.receiving import spool_of
    from qortex._rulebase.rule_files import complete_rules, rules_in
    from qortex.contracts import Seed
    from qortex.interop import InteropError, backlog, load_document

    rules = []
    with suppress(InteropError, OSError):
        for waiting in backlog(spool_of(BuildlogStore())):
            with suppress(InteropError, OSError):
                seed = load_document(waiting.path, Seed).data
                persona = seed["persona"]
                guarded = [each for each in rules_in(seed) if each.get("guard")]
                rules += [(persona, each) for each in complete_rules(guarded, persona)]
    return rules
