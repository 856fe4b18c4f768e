"""Projects the graph's rules as a seed for buildlog."""

import sqlite3
import time
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from qortex._rulebase.arguments import argument
from qortex._rulebase.database import Store, put_setting, setting, store_id, transaction
from qortex._rulebase.errors import InvalidArgument
from qortex._rulebase.evidence import NO_EVIDENCE, Evidence
from qortex._rulebase.rule_files import INSTRUCTIONS, RuleData, rules_in, stored_rules
from qortex._system.clock import as_utc
from qortex._system.files import replace_file
from qortex.contracts import Seed
from qortex.graph.decided import lineage_file, read_lineage, withdrawn
from qortex.graph.domains import known_domains
from qortex.graph.rules import active_rows, best_first
from qortex.interop import (
    MAX_DOCUMENT_BYTES,
    TOO_LARGE,
    VERSION,
    InteropConfig,
    InteropError,
    InvalidDocument,
    SeedSpool,
    domain_of,
    get_contract,
    load_document,
    write_seed_to_pending,
    write_yaml,
)

# buildlog 0.23.0 moves a pending seed beyond any of these to failed/.
BUILDLOG_MAX_BYTES = 1_048_576
BUILDLOG_MAX_RULES = 500
BUILDLOG_MAX_RULE_LENGTH = 10_000


class SeedTooLarge(InteropError, ValueError):
    """buildlog, or any consumer, would refuse the seed for its size."""


def project_seed(
    store: Store,
    domain: str | None = None,
    *,
    persona: str = "qortex",
    enrich: bool = True,
    edges: bool = True,
    top: int | None = None,
    replaces: Sequence[str] = (),
) -> dict[str, Any]:
    """A seed of the active rules in `domain`, or in every domain, best first.

    `edges` includes the approved rules that were derived from edges. `enrich` gives tags to a rule
    that has none. `top` keeps only that many rules, and a consumer then drops the others. From now
    on, this graph takes the place of those whose ids are in `replaces`.
    """
    if top is not None and top < 1:
        raise InvalidArgument("top must be at least 1")
    # One transaction, so that a higher revision never tells of an older state.
    with store.open(create=False) as db, transaction(db):
        seed = draft_seed(db, domain, persona, enrich=enrich, edges=edges, top=top)
        return with_revision(store, db, seed, argument(replaces, list[str], "replaces"))


def draft_seed(
    db: sqlite3.Connection,
    domain: str | None = None,
    persona: str = "qortex",
    *,
    enrich: bool = True,
    edges: bool = True,
    top: int | None = None,
) -> dict[str, Any]:
    """All of a seed that follows from the graph's content."""
    scored = best_first(db, active_rows(db, domain, with_derived=edges))[:top]
    stored = zip(stored_rules(each.body for each in scored), scored, strict=True)
    rules = [_projected(rule, each.evidence, enrich) for rule, each in stored]
    metadata: dict[str, Any] = {"source": "qortex", "source_version": VERSION, "rule_count": 0}
    seed = {"persona": persona, "version": 1, "rules": [], "metadata": metadata}
    get_contract(Seed).checked(seed)
    seed["rules"] = general = [rule for rule in rules if not rule.get("projects")]
    metadata["rule_count"] = len(general)
    if scoped := [rule for rule in rules if rule.get("projects")]:
        # A consumer that knows nothing of projects ignores these. They come before the metadata,
        # so that a seed which is cut short is invalid.
        seed |= {"project_rules": scoped, "metadata": seed.pop("metadata")}
    # A graph that has never had a rule speaks for nothing, and must not empty a consumer.
    if known_domains(db):
        metadata["covers"] = _coverage(db, domain)
    return seed


def with_revision(
    store: Store, db: sqlite3.Connection, seed: dict[str, Any], replaces: Sequence[str] = ()
) -> dict[str, Any]:
    """Give a seed its time, the next revision, and the graphs whose place this one has taken."""
    seed["metadata"]["projected_at"] = as_utc(None).isoformat()
    if covers := seed["metadata"].get("covers"):
        lineage = read_lineage(store)
        # The clock carries a revision past those that a lost machine gave out after its backup.
        last = max(setting(db, "revision") or 0, lineage.revision, time.time_ns() // 10**6)
        covers["revision"] = lineage.revision = last + 1
        formers = {*(setting(db, "replaces") or ()), *filter(None, replaces)}
        if rules_in(seed):
            formers |= lineage.graphs
        if formers := formers - {covers["graph"]}:
            covers["replaces"] = sorted(formers)
        put_setting(db, "revision", lineage.revision)
        put_setting(db, "replaces", sorted(formers))
        lineage.graphs.add(covers["graph"])
        replace_file(lineage_file(store), msgspec.json.encode(lineage), durable=False)
    return seed


def publish_seed(
    store: Store,
    seed: dict[str, Any],
    config: InteropConfig | None = None,
    *,
    emit_signal: bool = True,
    any_size: bool = False,
) -> Path:
    """Put a projected seed in pending/. Raises `SeedTooLarge` if buildlog would refuse it.

    `any_size` lifts those limits, which `qortex.buildlog` does not have. The real buildlog copies
    each YAML seed into a repository. So one with `project_rules` is published as JSON, after a YAML
    seed without them.
    """
    general = abridged(seed) if "project_rules" in seed else seed
    if not any_size and (refusal := _why_refused(general)):
        rules = general["rules"]
        fitting = bisect_right(
            range(1, len(rules) + 1),
            False,
            key=lambda size: bool(_why_refused(general | {"rules": rules[:size]})),
        )
        advice = (
            f"use --top {fitting} to publish the best rules that fit"
            if fitting
            else "no --top N would fit, so shorten or remove the first rule"
        )
        raise SeedTooLarge(
            f"the real buildlog would refuse this seed: {refusal}; {advice}. "
            "If you do not run that program, use --any-size to publish it whole."
        )
    domain = seed["metadata"].get("covers", {}).get("domain") or domain_of(seed)
    config = config or store.config()
    rest = seed["persona"], domain, config, emit_signal
    if general is not seed:
        write_seed_to_pending(general, *rest)
    path = write_seed_to_pending(seed, *rest)
    clear_superseded(SeedSpool(config), seed)
    return path


def clear_superseded(spool: SeedSpool, seed: dict[str, Any]) -> None:
    """Move the pending JSON projections that a published seed replaces to processed/.

    The real buildlog never takes them, and would report each one at every scan.
    """
    new = seed["metadata"].get("covers")
    for path in [p for p in spool.paths(spool.pending) if new and p.suffix == ".json"]:
        # A consumer may take it first, and then there is nothing left to do.
        with suppress(OSError, InvalidDocument):
            old = load_document(path, Seed).data["metadata"].get("covers", {})
            if (
                old.get("graph") in (new["graph"], *new.get("replaces", ()))
                and new.get("domain") in (None, old.get("domain"))
                and old.get("revision", 0) < new.get("revision", 0)
            ):
                spool.create()
                path.rename(spool.processed / path.name)


def render_seed(seed: dict[str, Any]) -> bytes:
    """A projected seed as YAML. Raises `SeedTooLarge` if no consumer could read that."""
    try:
        content = write_yaml(get_contract(Seed).checked(seed))
        if len(content) > MAX_DOCUMENT_BYTES:
            raise InvalidDocument([TOO_LARGE])
    except InvalidDocument as error:
        raise SeedTooLarge(f"the seed is unreadable: {error}; use --domain or --top N") from None
    return content


def _coverage(db: sqlite3.Connection, domain: str | None) -> dict[str, Any]:
    instructions = db.execute(
        """SELECT project, ifnull(min(domain), :usual) AS domain
        FROM sources LEFT JOIN rules ON source = name
        WHERE kind = 'instructions' GROUP BY project""",
        {"usual": INSTRUCTIONS},
    )
    lists = {
        "withdrawn": withdrawn(db),
        "instructions": [dict(row) for row in instructions if domain in (None, row["domain"])],
    }
    part = {} if domain is None else {"domain": domain}
    return {"graph": store_id(db), **part} | {name: each for name, each in lists.items() if each}


def _projected(rule: RuleData, evidence: Evidence, enrich: bool) -> RuleData:
    if evidence != NO_EVIDENCE:
        rule["provenance"]["evidence"] = evidence.for_seed()
    if enrich:
        rule.setdefault(
            "tags", list(dict.fromkeys([rule["provenance"]["domain"], rule["category"]]))
        )
    return rule


def abridged(seed: dict[str, Any]) -> dict[str, Any]:
    """The seed without its `project_rules`, which gives way to the whole one (USE-2)."""
    metadata = dict(seed["metadata"])
    if covers := metadata.get("covers"):
        earlier = max(covers.get("revision", 0) - 1, 0)
        metadata["covers"] = covers | {"revision": earlier, "abridged": True}
    return {key: seed[key] for key in seed if key != "project_rules"} | {"metadata": metadata}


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
