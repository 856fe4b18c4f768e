"""Importing, listing and removing the graph's rules."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from qortex.contracts import Rule
from qortex.ends import complete_rules, load_rules, transaction
from qortex.graph.store import in_domain, open_graph, put_rules
from qortex.interop import InteropError
from qortex.interop.system import StrPath


class Imported(msgspec.Struct):
    """`changed` counts the rules that were new or differed from the stored ones."""

    rules: int
    changed: int
    domains: list[str]


class RuleRecord(msgspec.Struct):
    """A rule, and how many mistakes, resolutions, rewards and reviews speak for and against it."""

    rule: Rule
    supports: int
    challenges: int


def import_rules(paths: Iterable[StrPath], domain: str | None = None) -> Imported:
    """Store the rules of seeds and curated rule files, or none if any file is invalid.

    A curated file's rules go to `domain`, or else to a domain named for its persona. A rule
    replaces the stored one with its domain and id.
    """
    rules = {
        (rule["provenance"]["domain"], rule["provenance"]["id"]): rule
        for path in paths
        for rule in complete_rules(load_rules(path).data, domain=domain)
    }
    with open_graph() as db, transaction(db):
        changed = put_rules(db, list(rules.values()), overrule=True)
    return Imported(len(rules), changed, sorted({home for home, _ in rules}))


def list_rules(domain: str | None = None) -> list[RuleRecord]:
    """The stored rules, most confident first."""
    decode = msgspec.json.Decoder(Rule).decode
    with open_graph(create=False) as db:
        chosen, parameters = in_domain(db, domain), {"domain": domain}
        witnesses = db.execute(
            f"""WITH names AS (SELECT * FROM rule_hashes WHERE {chosen})
            SELECT names.domain, id, relation, source FROM names CROSS JOIN edges ON target_id = id
            WHERE relation IN ('supports', 'challenges')
            UNION
            SELECT names.domain, id, relation, source FROM names
            CROSS JOIN edges ON target_hash = hash
            WHERE relation IN ('supports', 'challenges')
            AND target_id NOT IN (SELECT id FROM rules)""",
            parameters,
        )
        evidence = Counter(witness[:3] for witness in witnesses)
        rows = db.execute(
            f"SELECT domain, id, body FROM rules WHERE {chosen} ORDER BY confidence DESC, id",
            parameters,
        )
        return [
            RuleRecord(
                decode(body), evidence[home, id, "supports"], evidence[home, id, "challenges"]
            )
            for home, id, body in rows
        ]


def remove_rules(ids: Iterable[str], domain: str | None = None) -> int:
    """Remove the rules with these ids, or none if an id is unknown. Their evidence stays."""
    removed = 0
    with open_graph() as db, transaction(db):
        statement = f"DELETE FROM rules WHERE id = :id AND {in_domain(db, domain)}"
        for rule_id in dict.fromkeys(ids):
            if not (found := db.execute(statement, {"id": rule_id, "domain": domain}).rowcount):
                raise InteropError(f"no rule has the id {rule_id!r}")
            removed += found
    return removed
