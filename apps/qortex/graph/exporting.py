"""The graph's active rules as a file that can be kept in git and imported elsewhere."""

import sqlite3

import msgspec

from qortex._rulebase.database import Store
from qortex._rulebase.rule_files import known_fields
from qortex.contracts import CuratedRule, RuleFile, Seed, SeedMetadata
from qortex.graph.rules import active_rows
from qortex.interop import get_contract, write_yaml


def export_rules(store: Store, domain: str | None = None, *, persona: str = "qortex") -> bytes:
    """A curated rule file in YAML. It changes only when a rule does, and holds no evidence."""
    with store.open(create=False) as db:
        rows = sorted(active_rows(db, domain), key=lambda r: (r["domain"], r["id"], r["body"]))
    if not rows:
        # A rule file cannot be empty, and importing this retires what the file held before.
        metadata = SeedMetadata(source="qortex", rule_count=0)
        empty = Seed(persona=persona, version=1, rules=[], metadata=metadata)
        return write_yaml(get_contract(Seed).checked(empty))
    export = RuleFile(persona=persona, version=1, exported=True, rules=[*map(_curated, rows)])
    return write_yaml(get_contract(RuleFile).checked(export))


def _curated(row: sqlite3.Row) -> CuratedRule:
    rule = msgspec.json.decode(row["body"])
    origin = known_fields(rule.pop("provenance"), CuratedRule)
    return msgspec.convert(rule | origin, CuratedRule)
