"""The graph's active rules as a file that can be kept in git and imported elsewhere."""

import msgspec

from qortex.contracts import CuratedRule, RuleFile, Seed, SeedMetadata
from qortex.graph.rules import decode_rule
from qortex.graph.store import in_domain, open_graph
from qortex.interop.documents import get_contract, write_yaml


def export_rules(domain: str | None = None, *, persona: str = "qortex") -> bytes:
    """A curated rule file in YAML. It changes only when a rule does, and holds no evidence."""
    with open_graph(create=False) as db:
        rows = db.execute(
            f"SELECT body FROM rules WHERE {in_domain(db, domain)} ORDER BY domain, id",
            {"domain": domain},
        ).fetchall()
    if not rows:
        # A rule file cannot be empty, and importing this retires what the file held before.
        metadata = SeedMetadata(source="qortex", rule_count=0)
        empty = Seed(persona=persona, version=1, rules=[], metadata=metadata)
        return write_yaml(get_contract("seed").checked(empty))
    rules = [_curated(body) for (body,) in rows]
    return write_yaml(
        get_contract("rule_file").checked(RuleFile(persona=persona, version=1, rules=rules))
    )


def _curated(body: str) -> CuratedRule:
    rule = decode_rule(body)
    fields = msgspec.to_builtins(rule) | msgspec.to_builtins(rule.provenance)
    del fields["provenance"]
    return msgspec.convert(fields, CuratedRule)
