"""Projects the graph's rules as a seed for buildlog."""

from bisect import bisect_right
from pathlib import Path
from typing import Any

import msgspec

from qortex.contracts import Edge, Seed, SeedMetadata
from qortex.ends import EXPERIENCE
from qortex.graph.store import in_domain, open_graph
from qortex.graph.templates import derive_rule
from qortex.interop import (
    MAX_DOCUMENT_BYTES,
    TOO_LARGE,
    VERSION,
    InteropConfig,
    InteropError,
    InvalidDocument,
    domain_of,
    write_seed_to_pending,
)
from qortex.interop.documents import get_contract, write_yaml
from qortex.interop.system import as_utc

# buildlog 0.23.0 moves a pending seed beyond any of these to failed/.
BUILDLOG_MAX_BYTES = 1_048_576
BUILDLOG_MAX_RULES = 500
BUILDLOG_MAX_RULE_LENGTH = 10_000


class SeedTooLarge(InteropError, ValueError):
    """buildlog, or any consumer, would refuse the seed for its size."""


def project_seed(
    domain: str | None = None,
    *,
    persona: str = "qortex",
    enrich: bool = True,
    edges: bool = True,
    top: int | None = None,
) -> dict[str, Any]:
    """A seed of the rules in `domain`, or in every domain, most confident first.

    `edges` includes the rules derived from edges between concepts. `enrich` gives a rule a
    context and tags if it has none. `top` keeps only that many rules.
    """
    metadata = SeedMetadata(
        source="qortex",
        source_version=VERSION,
        projected_at=as_utc(None).isoformat(),
        rule_count=0,
    )
    seed = get_contract("seed").checked(
        Seed(persona=persona, version=1, rules=[], metadata=metadata)
    )
    # As mappings, because the generated type would drop their unknown fields.
    seed["rules"] = _ranked_rules(domain, edges, top)
    seed["metadata"]["rule_count"] = len(seed["rules"])
    for rule in seed["rules"] if enrich else ():
        home = rule["provenance"]["domain"]
        topic = rule["category"] if home == EXPERIENCE else home
        rule.setdefault("context", f"Work that touches {topic.replace('_', ' ')}")
        rule.setdefault("tags", list(dict.fromkeys([home, rule["category"]])))
    return seed


def publish_seed(
    seed: dict[str, Any], config: InteropConfig | None = None, *, emit_signal: bool = True
) -> Path:
    """Put a projected seed in pending/. Raises `SeedTooLarge` if buildlog would refuse it."""
    if refusal := _why_refused(seed):
        sizes = range(1, min(len(seed["rules"]), BUILDLOG_MAX_RULES) + 1)
        fitting = bisect_right(sizes, False, key=lambda size: bool(_why_refused(_cut(seed, size))))
        advice = (
            f"use --top {fitting} to publish the most confident rules that fit"
            if fitting
            else "no --top N would fit, so shorten or remove the most confident rule"
        )
        raise SeedTooLarge(f"buildlog would refuse this seed: {refusal}; {advice}")
    return write_seed_to_pending(seed, seed["persona"], domain_of(seed), config, emit_signal)


def render_seed(seed: dict[str, Any]) -> bytes:
    """A projected seed as YAML. Raises `SeedTooLarge` if no consumer could read that."""
    try:
        content = write_yaml(get_contract("seed").checked(seed))
        if len(content) > MAX_DOCUMENT_BYTES:
            raise InvalidDocument([TOO_LARGE])
    except InvalidDocument as error:
        raise SeedTooLarge(f"the seed is unreadable: {error}; use --domain or --top N") from None
    return content


def _ranked_rules(domain: str | None, edges: bool, top: int | None) -> list[dict[str, Any]]:
    if top is not None and top < 1:
        raise ValueError("top must be at least 1")
    parameters = {"domain": domain, "edges": edges, "top": top or -1}
    with open_graph(create=False) as db:
        chosen = in_domain(db, domain)
        stored = db.execute(
            f"""SELECT body FROM rules WHERE {chosen} AND (:edges OR derivation != 'derived')
            ORDER BY confidence DESC, id LIMIT :top""",
            parameters,
        )
        rules = [msgspec.json.decode(body) for (body,) in stored]
        between_concepts = db.execute(
            f"""SELECT domain, body FROM edges WHERE is_between_concepts AND :edges AND {chosen}
            AND source NOT IN (SELECT id FROM rules) AND target NOT IN (SELECT id FROM rules)
            ORDER BY confidence DESC, source, target, relation LIMIT :top""",
            parameters,
        )
        rules += [
            msgspec.to_builtins(derive_rule(msgspec.json.decode(body, type=Edge), home))
            for home, body in between_concepts
        ]
    return sorted(rules, key=lambda rule: -rule["provenance"]["confidence"])[:top]


def _cut(seed: dict[str, Any], size: int) -> dict[str, Any]:
    return seed | {"rules": seed["rules"][:size]}


def _why_refused(seed: dict[str, Any]) -> str | None:
    if (count := len(seed["rules"])) > BUILDLOG_MAX_RULES:
        return f"it has {count:,} rules, and the limit is {BUILDLOG_MAX_RULES}"
    for rule in seed["rules"]:
        if (length := len(rule["rule"])) > BUILDLOG_MAX_RULE_LENGTH:
            limit = f"the limit is {BUILDLOG_MAX_RULE_LENGTH:,}"
            return f"the rule {rule['provenance']['id']!r} has {length:,} characters, and {limit}"
    if (size := len(write_yaml(seed))) > BUILDLOG_MAX_BYTES:
        return f"it has {size:,} bytes, and the limit is {BUILDLOG_MAX_BYTES:,}"
    return None
