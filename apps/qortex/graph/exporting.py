"""The graph's active rules as a file that can be kept in git and imported elsewhere."""

import msgspec

from qortex._rulebase.database import Store
from qortex._rulebase.rule_files import RuleData, known_fields, stored_rules
from qortex.contracts import CuratedRule, RuleFile, Seed, SeedMetadata
from qortex.graph.decided import withdrawn
from qortex.graph.rules import active_rows
from qortex.interop import get_contract, write_yaml


def export_rules(store: Store, domain: str | None = None, *, persona: str = "qortex") -> bytes:
    """A curated rule file in YAML. It holds no evidence, so only a person changes it."""
    with store.open(create=False) as db:
        rows = sorted(active_rows(db, domain), key=lambda r: (r["domain"], r["id"], r["body"]))
        gone = withdrawn(db) or msgspec.UNSET
    if not rows:
        # A rule file cannot be empty, and importing this retires what the file held before.
        metadata = SeedMetadata(source="qortex", rule_count=0)
        empty = Seed(persona=persona, version=1, rules=[], withdrawn=gone, metadata=metadata)
        return write_yaml(get_contract(Seed).checked(empty))
    rules = [*map(_curated, stored_rules(row["body"] for row in rows))]
    export = RuleFile(persona=persona, version=1, exported=True, rules=rules, withdrawn=gone)
    return write_yaml(get_contract(RuleFile).checked(export))


def _curated(rule: RuleData) -> CuratedRule:
    origin = known_fields(rule.pop("provenance"), CuratedRule)
    return msgspec.convert(rule | origin, CuratedRule)
