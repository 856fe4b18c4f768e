"""Gives a restored store the lessons that it learned after its backup, from its own emissions."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from qortex._rulebase.database import Store, setting, transaction
from qortex._rulebase.erased import ERASED, ErasedTexts
from qortex._rulebase.identity import fingerprint, wording_key
from qortex._rulebase.rule_files import DEFAULT_CATEGORY, without_privileges
from qortex._rulebase.similarity import reverses
from qortex._rulebase.sources import Source, replace_rules
from qortex._system.files import read_regular
from qortex.buildlog.manifest import SOURCE
from qortex.contracts import LearnedRules
from qortex.interop import MAX_DOCUMENT_BYTES, EmissionSpool, InvalidDocument, get_contract


def recover_lessons(store: Store, db: sqlite3.Connection) -> None:
    """Do so once after a restore. Other machines' lessons lie in the spool too, and stay there."""
    if not (own_ids := setting(db, "restored")):
        return
    found: dict[str, dict[str, Any]] = {}
    erased = ErasedTexts(db)
    for emission in _learned_rules(EmissionSpool(store.config())):
        if emission["metadata"].get("source_id") in own_ids:
            rules = erased.clean([*map(without_privileges, emission["rules"])])
            lessons = found.setdefault(emission["persona"], {})
            lessons |= {wording_key(each["rule"]): each for each in rules if each["rule"] != ERASED}
    with transaction(db):
        for persona, lessons in found.items():
            project = persona.removeprefix(f"{SOURCE}_")
            new = [rule for key, rule in lessons.items() if _add_lesson(db, project, key, rule)]
            db.execute("INSERT OR IGNORE INTO projects (id) VALUES (:id)", {"id": project})
            holder = Source(f"lessons:{project}", "unreviewed", project)
            replace_rules(db, holder, new, persona, lambda _row: False)
        db.execute("DELETE FROM settings WHERE name = 'restored'")


def _add_lesson(db: sqlite3.Connection, project: str, wording: str, rule: dict[str, Any]) -> bool:
    """False if the store knows it. One that a person typed suspends those that it reverses."""
    statement = """INSERT OR IGNORE INTO lessons
            (project, wording, id, rule, category, reinforcement_count)
        VALUES (:project, :wording, :id, :rule, :category, 1)"""
    row = rule | {"project": project, "wording": wording, "id": rule["provenance"]["id"]}
    if not db.execute(statement, row).rowcount:
        return False
    for older, text in db.execute("SELECT id, rule FROM lessons WHERE project = :project", row):
        if rule["category"] == DEFAULT_CATEGORY and reverses(rule["rule"], text):
            db.execute(
                """REPLACE INTO reversals (project, older, newer, fingerprint)
                VALUES (:project, :older, :id, :fingerprint)""",
                row | {"older": older, "fingerprint": fingerprint(rule["rule"])},
            )
    return True


def _learned_rules(spool: EmissionSpool) -> Iterator[Any]:
    for folder in (spool.processed, spool.pending, spool.processed):  # One may move meanwhile.
        for path in spool.paths(folder):
            if spool.contract_of(path.name) == get_contract(LearnedRules):
                with suppress(FileNotFoundError, InvalidDocument):
                    yield spool.parse(path.name, read_regular(path, MAX_DOCUMENT_BYTES)).data
