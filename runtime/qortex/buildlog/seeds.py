"""Takes seeds in, and drops the rules that a newer one leaves out."""

import os
import sqlite3
import time
from collections.abc import Callable, Mapping
from datetime import datetime

import msgspec

from qortex.buildlog.records import (
    CARRIED,
    FIRST_GRAPH,
    SOURCE,
    Holding,
    Shelf,
    put_rules,
    was_never_reviewed,
)
from qortex.buildlog.store import enter_project, logger, open_buildlog
from qortex.contracts import RuleFile, Seed
from qortex.ends import (
    InvalidArgument,
    WholeRule,
    complete_rules,
    fingerprint,
    has_filler,
    load_rules,
    receive,
    rules_in,
    source_names,
    transaction,
    upgraded_rule,
)
from qortex.interop import ConfigError, Document, Outcome, SeedSpool
from qortex.interop.spool import time_in_name
from qortex.interop.system import StrPath, printable

_IN_GROUP = "(source, persona, domain) = ('', :persona, :domain) AND graph IS :graph"


class SeedImport(msgspec.Struct):
    """`superseded` names the domains for which a newer seed is stored already.

    `retired` counts the stored rules that were dropped because this seed leaves them out.
    """

    name: str
    persona: str
    rules: int
    superseded: list[str]
    retired: int = 0


class SeedIntake(msgspec.Struct):
    imported: list[SeedImport]
    failed: list[Outcome]


def buildlog_import_seed(
    source: StrPath, *, approved: bool = True, folder: StrPath | None = None
) -> SeedImport:
    """Store the rules of a seed or a curated rule file, in place of that file's earlier ones.

    Unless `approved`, they serve only in the project of `folder`, and displace no other rule.
    """
    read = load_rules(source)
    typed = read.document
    with open_buildlog() as db:
        owner = None if approved else enter_project(db, folder).id
        with transaction(db):
            if approved and isinstance(typed, Seed) and _is_projection(read.name, typed):
                return _store_projection(db, read, typed)
            names = [f"{owner}/{name}" if owner else name for name in source_names(source)]
            return _store_file(db, read, Shelf(typed.persona, names[0], owner=owner), names)


def buildlog_ingest_seeds(*, on_outcome: Callable[[Outcome], object] | None = None) -> SeedIntake:
    """Consume the pending seeds, and read those that another consumer took first."""
    with open_buildlog() as db:
        return _ingest(db, on_outcome)


def forget_rules(name: str) -> int:
    """Drop the stored rules of a persona, or of a file that was imported, and count them."""
    with open_buildlog() as db, transaction(db):
        files = source_names(os.path.expanduser(name))
        dropped = db.executemany(
            """DELETE FROM rules
            WHERE persona = :name OR source = :file OR source = owner || '/' || :file""",
            ({"name": printable(name), "file": file} for file in files),
        ).rowcount
        if not dropped:
            personas = db.execute("SELECT DISTINCT persona FROM rules ORDER BY persona")
            known = ", ".join(persona for (persona,) in personas) or "none"
            raise InvalidArgument(
                f"no stored rule has the persona or the file {name!r}; the personas are {known}"
            )
    return dropped


def pick_up_seeds(db: sqlite3.Connection) -> None:
    """Ingest on the way to something else, and warn of whatever was not stored."""
    try:
        intake = _ingest(db, None)
    except (ConfigError, OSError) as error:
        logger.warning("no new seeds could be read, so the stored rules are served: %s", error)
        return
    for failure in intake.failed:
        logger.warning("a seed failed: %s", failure.error)
    for each in intake.imported:
        if each.superseded:
            domains = ", ".join(each.superseded)
            logger.warning("%s", printable(f"{each.name}: a newer seed is stored for {domains}"))


def _ingest(db: sqlite3.Connection, on_outcome: Callable[[Outcome], object] | None) -> SeedIntake:
    intake = SeedIntake([], [])

    def store(seed: Document[Seed], is_late: bool) -> None:
        imported = _store_projection(db, seed, seed.document)
        # That the spool's history holds older seeds is no news.
        if imported.rules or imported.retired or not is_late:
            intake.imported.append(imported)

    def note(outcome: Outcome) -> None:
        if outcome.error is not None:
            intake.failed.append(outcome)
        if on_outcome:
            on_outcome(outcome)

    receive(db, SeedSpool(), [Seed], SOURCE, store, note)
    return intake


def _is_projection(name: str, seed: Seed) -> bool:
    """Whether it takes the place of earlier seeds, whatever their files were called."""
    return bool(seed.metadata.covers or time_in_name(name))


def _rules_of(read: Document[Seed | RuleFile]) -> list[WholeRule]:
    rules, data = rules_in(read)
    return complete_rules(rules, read.document.persona, data)


def _drop(db: sqlite3.Connection, condition: str, values: Mapping[str, object]) -> set[str]:
    """Delete rules, and give their ids."""
    ids = {each for (each,) in db.execute(f"SELECT id FROM rules WHERE {condition}", values)}
    db.execute(f"DELETE FROM rules WHERE {condition}", values)
    return ids


def _store_file(
    db: sqlite3.Connection, read: Document[Seed | RuleFile], shelf: Shelf, names: list[str]
) -> SeedImport:
    """`names` are all that the file has been known by."""
    rules, dropped = _rules_of(read), set()
    for name in names:
        dropped |= _drop(db, "source = :name", {"name": name})
    approved = [] if shelf.owner else [whole.rule for whole in rules]
    # 0.1.0 kept one file for each persona and domain, and did not note its name.
    for domain in {rule.provenance.domain for rule in approved}:
        group = {"persona": shelf.persona, "domain": domain, "graph": CARRIED}
        dropped |= _drop(db, _IN_GROUP, group)
    # Another wording of this very rule goes too.
    db.executemany(
        """DELETE FROM rules WHERE (persona, domain, id) = (:persona, :domain, :id)
        AND owner IS NULL AND fingerprint != :fingerprint""",
        (
            {
                "persona": shelf.persona,
                "domain": rule.provenance.domain,
                "id": rule.provenance.id,
                "fingerprint": fingerprint(rule.rule),
            }
            for rule in approved
        ),
    )
    retired = len(dropped - {whole.rule.provenance.id for whole in rules})
    return SeedImport(read.name, shelf.persona, put_rules(db, shelf, rules), [], retired)


def _store_projection(
    db: sqlite3.Connection, read: Document[Seed | RuleFile], seed: Seed
) -> SeedImport:
    rules = _rules_of(read)
    holding = _holding(read.name, seed, sorted({each.rule.provenance.domain for each in rules}))
    shelf = Shelf(seed.persona, graph=holding.graph)
    # Both release 0.1.0 and the real qortex sign their seeds so, and neither has a review.
    if (seed.metadata.source, seed.metadata.source_version) == ("qortex", "0.1.0"):
        if any(has_filler(each.body) for each in rules):
            shelf = Shelf(seed.persona, graph=FIRST_GRAPH)
        rules = [upgraded_rule(each.body) for each in rules if not was_never_reviewed(each.rule)]
    stored = db.execute("SELECT body FROM holdings").fetchall()
    holdings = [msgspec.json.decode(body, type=Holding) for (body,) in stored]
    newer = [each for each in holdings if each.outdates(holding)]
    if all(each.scope != holding.scope for each in newer):
        holding.save(db)

    def is_newest(shelf: Shelf, domain: str) -> bool:
        return not any(each.replaces(shelf, domain) for each in newer)

    dropped = set()
    groups = db.execute("SELECT DISTINCT persona, graph, domain FROM rules WHERE source = ''")
    for group in groups.fetchall():
        place = Shelf(group["persona"], graph=group["graph"]), group["domain"]
        if holding.replaces(*place) and is_newest(*place):
            dropped |= _drop(db, _IN_GROUP, dict(group))
    superseded = [domain for domain in holding.domains if not is_newest(shelf, domain)]
    rules = [each for each in rules if each.rule.provenance.domain not in superseded]
    if seed.metadata.covers:
        db.executemany(
            "INSERT OR IGNORE INTO withdrawn (fingerprint) VALUES (:fingerprint)",
            ({"fingerprint": mark} for mark in seed.metadata.covers.withdrawn or ()),
        )
    retired = len(dropped - {each.rule.provenance.id for each in rules})
    return SeedImport(read.name, seed.persona, put_rules(db, shelf, rules), superseded, retired)


def _holding(name: str, seed: Seed, domains: list[str]) -> Holding:
    facts = seed.metadata
    graph = covered = None
    if facts.covers:
        graph = facts.covers.graph
        covered = None if facts.covers.domain is msgspec.UNSET else facts.covers.domain
    return Holding(
        persona=seed.persona,
        domains=domains,
        graph=graph,
        covered_domain=covered,
        producer=facts.source,
        version=seed.version,
        made=_made(name, seed),
        name=name,
    )


def _made(name: str, seed: Seed) -> float:
    """When the seed was projected, or else published, or else now."""
    try:
        return datetime.fromisoformat(seed.metadata.projected_at or "").timestamp()
    except ValueError:
        return time_in_name(name) or time.time()
