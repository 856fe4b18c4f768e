"""Stores the rules that a checkout has in its own files, which apply there alone."""

import sqlite3
from pathlib import Path

import msgspec

from qortex._rulebase.checkouts import RULE_FILE, rule_file_source, rule_file_state
from qortex._rulebase.database import column, transaction
from qortex._rulebase.rule_files import RuleData, complete_rules, rules_in
from qortex._rulebase.sources import Source, forget_sources, replace_rules
from qortex._system.text import printable
from qortex.buildlog.manifest import logger
from qortex.contracts import RuleFile, Seed
from qortex.interop import InteropError, load_document


class TeamRules(msgspec.Struct):
    """What a checkout's rule file holds. With a `problem`, it cannot be read."""

    persona: str = ""
    rules: list[RuleData] = []
    warnings: list[str] = []
    problem: str | None = None


def load_rule_file(root: str) -> TeamRules:
    """The checkout's rule file as it is now. A missing one holds no rules."""
    if rule_file_state(root) is None:
        return TeamRules()
    try:
        read = load_document(path := Path(root, RULE_FILE), Seed, RuleFile, proofread=True)
    except (InteropError, OSError) as error:
        return TeamRules(problem=printable(str(error).partition("\n")[0]))
    persona, warnings = read.data["persona"], [x.describe(str(path)) for x in read.warnings]
    return TeamRules(persona, complete_rules(rules_in(read.data), persona), warnings)


def read_rule_file(db: sqlite3.Connection, root: str, state: str | None) -> None:
    """Replace the rules of the file, whose `state` is None if it is not to be read.

    While the file is broken, its last good rules stay.
    """
    found, name = load_rule_file(root) if state else TeamRules(), rule_file_source(root)
    with transaction(db):
        db.execute(
            """UPDATE checkouts SET rules_state = :state, rules_problem = :problem
            WHERE root = :root""",
            {"root": printable(root), "state": state, "problem": found.problem},
        )
        if found.problem:
            logger.warning("%s", found.problem)
        elif state:
            source = Source(name, "instructions", checkout=printable(root), path=RULE_FILE)
            replace_rules(db, source, found.rules, found.persona)
        else:
            forget_sources(db, [name])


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
        forget_sources(db, held - {rule_file_source(root)})
