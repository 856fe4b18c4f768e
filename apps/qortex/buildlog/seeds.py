"""Takes seeds in from the spool, and keeps the newest of each source."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

import msgspec

from qortex._rulebase.database import Store, column, put_setting, to_json
from qortex._rulebase.erased import without_secrets
from qortex._rulebase.identity import EXPERIENCE, LESSON_PREFIX, plain_wording
from qortex._rulebase.instructions.stamps import stamps
from qortex._rulebase.receiving import Documents, receive, spool_of
from qortex._rulebase.rule_files import (
    RuleData,
    complete_rules,
    rules_in,
)
from qortex._rulebase.sources import (
    Source,
    replace_rules,
    retire_rules,
)
from qortex._system.stamps import is_settled
from qortex._system.text import printable
from qortex.buildlog.manifest import logger
from qortex.buildlog.recovery import recover_lessons
from qortex.contracts import Seed
from qortex.interop import (
    CONFIG_FILE,
    DEFAULT_LEASE,
    ConfigError,
    Document,
    LeavePending,
    Outcome,
    backlog,
    expand,
    time_in_name,
)

Age = tuple[int, float, float]
"""How new a seed is: its revision or version, when it was made, and when it was published."""

_NO_AGE = (-1, 0.0, 0.0)
_EVERY_DOMAIN = to_json(None)
_DAY = 24 * 3600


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


def ingest_seeds(
    store: Store, *, on_outcome: Callable[[Outcome], object] | None = None
) -> SeedIntake:
    """Consume the pending seeds, and read those that another consumer took first."""
    with store.open() as db:
        return _ingest(store, db, on_outcome)


def has_seeds(store: Store) -> bool:
    """Whether any rule from a seed or a rule file is stored, for whichever project."""
    with store.open(create=False) as db:
        query = "SELECT 1 FROM active_rules WHERE checkout IS NULL AND project IS NULL LIMIT 1"
        return bool(column(db, query))


def pick_up_seeds(store: Store, db: sqlite3.Connection) -> None:
    """Ingest on the way to something else, and warn of whatever was not stored.

    It notes the state of the spool, so that the next call need not come here until that changes.
    """
    try:
        spool = spool_of(store)
        places = (expand(CONFIG_FILE, store.root), spool.pending, spool.processed)
        state, now = stamps("/", map(str, places)), time.time()
        recover_lessons(store, db)
        intake = _ingest(store, db, None)
        changed = max([stamp[-1] for stamp in state.values() if stamp], default=0)
        if is_settled(changed, now) and not backlog(spool):
            # The claim of a consumer that died runs out without any change to these folders.
            lapse = changed / 1e9 + 2 * DEFAULT_LEASE
            put_setting(
                db, "spool_state", [json.dumps([state]), lapse if lapse > now else now + _DAY]
            )
    except (ConfigError, OSError, LeavePending, sqlite3.OperationalError) as error:
        logger.warning("no new seeds could be read, so the stored rules are served: %s", error)
        return
    for failure in intake.failed:
        logger.warning("a seed failed: %s", failure.error)
    for each in intake.imported:
        if each.superseded:
            domains = ", ".join(each.superseded)
            logger.warning("%s", printable(f"{each.name}: a newer seed is stored for {domains}"))


def _ingest(
    store: Store, db: sqlite3.Connection, on_outcome: Callable[[Outcome], object] | None
) -> SeedIntake:
    intake = SeedIntake([], [])

    def keep(seed: Document[Seed], is_late: bool) -> None:
        imported = store_seed(db, seed)
        # That the spool's history holds older seeds is no news.
        if imported.rules or imported.retired or not is_late:
            intake.imported.append(imported)

    def note(outcome: Outcome) -> None:
        if outcome.error is not None:
            intake.failed.append(outcome)
        if on_outcome:
            on_outcome(outcome)

    receive(store, db, spool_of(store), [Seed], keep, note, _newest_projections)
    return intake


def _newest_projections(seeds: Documents) -> Documents:
    """Leave out each projection that a later one of the same graph and domain will replace."""
    newest = {}
    for seed in sorted(seeds, key=_age):
        if not (covers := seed.data["metadata"].get("covers", {})).get("abridged"):
            newest[(covers["graph"], covers.get("domain")) if covers else id(seed)] = seed
    wanted = {*map(id, newest.values())}
    return [seed for seed in seeds if id(seed) in wanted]


def store_seed(db: sqlite3.Connection, seed: Document[Any]) -> SeedImport:
    """Replace the parts of its source that a seed stands for, except those that are newer."""
    persona, metadata, age = seed.data["persona"], seed.data["metadata"], _age(seed)
    if covers := metadata.get("covers"):
        source = Source(f"graph:{covers['graph']}", "graph")
        # Two of a graph's sources may give one id a scope each, so the ids stay as they are.
        rules = [rule for rule in rules_in(seed.data) if plain_wording(rule["rule"])]
        parts = {to_json(covers.get("domain"))}
    else:
        source = Source(f"seed:{to_json([metadata['source'], persona])}", "seed")
        rules = complete_rules(rules_in(seed.data), persona)
        parts = {to_json(rule["provenance"]["domain"]) for rule in rules}
        if metadata["source"] == "qortex":
            rules = [rule for rule in rules if not _is_unreviewed(rule)]
    ages = _ages(db, source.name)

    def is_replaced(domain: str | None) -> bool:
        part = to_json(domain)
        stored = max(ages.get(part, _NO_AGE), ages.get(_EVERY_DOMAIN, _NO_AGE))
        return (part in parts or _EVERY_DOMAIN in parts) and age >= stored

    domains = {rule["provenance"]["domain"] for rule in rules}
    superseded = sorted(domain for domain in domains if not is_replaced(domain))
    if not any(is_replaced(json.loads(part)) for part in parts):
        return SeedImport(seed.name, persona, 0, superseded)
    rules = [without_secrets(e) for e in rules if e["provenance"]["domain"] not in superseded]
    replaced = replace_rules(db, source, rules, persona, lambda row: is_replaced(row["domain"]))
    for part in parts:
        _note_age(db, source.name, part, max(age, ages.get(part, _NO_AGE)))
    if covers and age >= max(ages.values(), default=_NO_AGE):
        _store_coverage(db, source.name, covers, age)
    return SeedImport(seed.name, persona, replaced.stored, superseded, len(replaced.retired))


def _store_coverage(db: sqlite3.Connection, source: str, covers: dict[str, Any], age: Age) -> None:
    """Store what a graph's newest projection says beside its rules."""
    domain, part = covers.get("domain"), to_json(covers.get("domain"))
    formers = {f"graph:{each}" for each in covers.get("replaces", ())} - {source}
    for former in formers:
        retire_rules(db, former, lambda row: domain in (None, row["domain"]))
        # So that a seed of that graph which is still on its way is passed over.
        _note_age(db, former, part, (max([age, *_ages(db, former).values()])[0] + 1, 0, 0))
    for each in [source, *formers]:
        row = {"source": each, "domain": domain}
        db.execute("DELETE FROM withdrawn WHERE source = :source", row)
        db.execute(
            "DELETE FROM instructions WHERE source = :source AND ifnull(:domain, domain) = domain",
            row,
        )
    store_withdrawn(db, source, covers.get("withdrawn", ()))
    db.executemany(
        "REPLACE INTO instructions (project, source, domain) VALUES (:project, :source, :domain)",
        [each | {"source": source} for each in covers.get("instructions", ())],
    )


def store_withdrawn(db: sqlite3.Connection, source: str, fingerprints: Iterable[str]) -> None:
    """Make these all the lessons that a source has withdrawn."""
    db.execute("DELETE FROM withdrawn WHERE source = :source", {"source": source})
    db.executemany(
        "REPLACE INTO withdrawn (fingerprint, source) VALUES (:fingerprint, :source)",
        [{"fingerprint": each, "source": source} for each in fingerprints],
    )


def _is_unreviewed(rule: RuleData) -> bool:
    """The real qortex has no review, and projects the agents' lessons as they came."""
    origin = rule["provenance"]
    return bool(origin["domain"] == EXPERIENCE and origin["id"].startswith(LESSON_PREFIX))


def _age(seed: Document[Any]) -> Age:
    """A time that lies ahead counts as now, so that one wrong clock holds up no later seed."""
    metadata, now = seed.data["metadata"], time.time()
    published = min(time_in_name(seed.name) or now, now)
    try:
        made = min(datetime.fromisoformat(metadata["projected_at"]).timestamp(), now)
    except (KeyError, ValueError):
        made = published
    covers = metadata.get("covers")
    return int(covers.get("revision", 0) if covers else seed.data["version"]), made, published


def _ages(db: sqlite3.Connection, source: str) -> dict[str, Age]:
    query = "SELECT part, number, made, published FROM revisions WHERE source = :source"
    return {part: (n, made, at) for part, n, made, at in db.execute(query, {"source": source})}


def _note_age(db: sqlite3.Connection, source: str, part: str, age: Age) -> None:
    db.execute(
        """REPLACE INTO revisions (source, part, number, made, published)
        VALUES (:source, :part, :number, :made, :published)""",
        {"source": source, "part": part, "number": age[0], "made": age[1], "published": age[2]},
    )
