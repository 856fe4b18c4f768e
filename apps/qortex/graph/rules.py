"""Lists the graph's rules and proposals, and tells all that is known of one."""

import sqlite3
from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec

from qortex._rulebase.aliases import ids_for
from qortex._rulebase.database import Store, column, snapshot, to_json
from qortex._rulebase.evidence import (
    NO_EVIDENCE,
    Evidence,
    estimate,
    first_score,
    read_evidence,
    summed,
    weigh,
)
from qortex._rulebase.rule_files import as_rule
from qortex._rulebase.similarity import cluster, nearest
from qortex._rulebase.standing import Standing
from qortex._system.text import printable
from qortex.contracts import Rule
from qortex.graph.cautions import Opposites, cautions
from qortex.graph.domains import check_domain
from qortex.graph.proposals import Kind
from qortex.graph.waiting import WAITING
from qortex.interop import InteropError

State = Literal["active", "proposed", "rejected"]

# Comparing wordings takes time, and nobody reads further than this in one review.
_COMPARED = 500


class UnknownRule(InteropError, ValueError):
    """No rule that the call could act on has that id."""


class NeedsConsent(InteropError):
    """A call would also take away `rules`, which are texts by id. With `force=True`, it does."""

    def __init__(self, reason: str, rules: dict[str, str]) -> None:
        listed = (printable(f"  {rule_id}  {text}") for rule_id, text in rules.items())
        super().__init__("\n".join([f"{printable(reason)}:", *listed]))
        self.rules = rules


class RuleRecord(Standing):
    """A rule with its evidence.

    For a rule that came in emissions, `kind` says as what, `count` how often, `projects` from
    where, and `mistakes` what it mended there. `served_in` names the only projects that may
    be served it, which for a proposal are those that learned it.

    In a review, `similar_to` is the id of a proposal with nearly the same words, and `resembles`
    is such an active rule. It `opposes` the rules and earlier proposals that advise the reverse in
    its projects. `cautions` are the safeguards that it switches off.
    """

    rule: Rule
    state: State = "active"
    kind: Kind | None = None
    count: int = 0
    projects: list[str] = msgspec.field(default_factory=list)
    mistakes: list[str] = msgspec.field(default_factory=list)
    similar_to: str | None = None
    resembles: Rule | None = None
    served_in: list[str] = msgspec.field(default_factory=list)
    opposes: "list[RuleRecord]" = msgspec.field(default_factory=list)
    cautions: list[str] = msgspec.field(default_factory=list)


class HistoryItem(msgspec.Struct, omit_defaults=True):
    """One entry of a rule's history. `rule` is its text at the time."""

    at: str
    event: str
    rule: str | None = None
    source: str | None = None


class RuleStory(RuleRecord, kw_only=True):
    """`sources` are the files that hold the rule, and `aliases` the other ids that cite it."""

    sources: list[str]
    aliases: list[str]
    history: list[HistoryItem]


class Scored(NamedTuple):
    id: str
    body: str
    evidence: Evidence
    score: float


def list_rules(store: Store, domain: str | None = None) -> list[RuleRecord]:
    """The active rules, best first."""
    with store.open(create=False) as db, snapshot(db):
        return _records(db, best_first(db, active_rows(db, domain, with_own=True)), "active")


def review_rules(
    store: Store, *, rejected: bool = False, limit: int | None = None
) -> list[RuleRecord]:
    """The proposals, most often learned first, each followed by those that are much like it.

    With `rejected`, the ones that were turned down.
    """
    with store.open(create=False) as db, snapshot(db):
        rows = db.execute(
            f"""SELECT id, confidence, body, min(number) FROM (
                SELECT id, confidence, body, rowid AS number,
                    (SELECT sum(times) FROM sightings WHERE wording = proposals.wording) AS times
                FROM proposals WHERE {"state = 'rejected'" if rejected else WAITING})
            GROUP BY id ORDER BY sum(times) DESC, confidence DESC, number LIMIT :limit""",
            {"limit": -1 if limit is None else limit},
        ).fetchall()
        records = _records(db, _scored(db, rows), "rejected" if rejected else "proposed")
        if records and not rejected:
            _examine(db, records[:_COMPARED])
        query = "SELECT json_extract(body, '$.rule'), body FROM active_rules"
        active = db.execute(query).fetchall() if records else []
    texts = [each.rule.rule for each in records[:_COMPARED]]
    for record, index in zip(records, nearest(texts, [text for text, _ in active]), strict=False):
        record.resembles = None if index is None else as_rule(active[index]["body"])
    firsts = [*cluster(texts), *range(len(texts), len(records))]
    for index, first in enumerate(firsts):
        if first != index:
            records[index].similar_to = records[first].rule.provenance.id
    return [records[index] for index in sorted(range(len(records)), key=firsts.__getitem__)]


def examine_rules(store: Store, ids: Sequence[str]) -> list[RuleRecord]:
    """Active rules, with the `cautions` and the `opposes` that a review gives a proposal."""
    with store.open(create=False) as db, snapshot(db):
        rows = db.execute(
            """SELECT id, confidence, body FROM active_rules
            WHERE id IN (SELECT value FROM json_each(:ids)) GROUP BY id""",
            {"ids": to_json(ids)},
        ).fetchall()
        records = _records(db, _scored(db, rows), "active")
        _examine(db, records)
        return records


def show_rule(store: Store, name: str) -> RuleStory:
    """The origin, history and evidence of the rule with this id or alias, in whatever state."""
    with store.open(create=False) as db, snapshot(db):
        rule_id = resolve(db, name)
        row = db.execute(
            """SELECT id, confidence, body, 'active' AS state, -1 AS place FROM active_rules
            WHERE id = :id UNION ALL
            SELECT id, confidence, body, state, reworded FROM proposals WHERE id = :id
            ORDER BY place LIMIT 1""",
            {"id": rule_id},
        ).fetchone()
        [record] = _records(db, _scored(db, [row]), row["state"])
        sources = """SELECT DISTINCT CASE kind WHEN 'review' THEN kind ELSE source END
            FROM active_rules WHERE id = :id ORDER BY 1"""
        aliases = "SELECT name FROM aliases WHERE id = :id AND name != :id AND name NOT LIKE '#%'"
        history = column(db, "SELECT body FROM history WHERE id = :id ORDER BY rowid", id=rule_id)
        return RuleStory(
            **msgspec.structs.asdict(record),
            sources=column(db, sources, id=rule_id),
            aliases=column(db, aliases, id=rule_id),
            history=[msgspec.json.decode(each, type=HistoryItem) for each in history],
        )


def active_rows(
    db: sqlite3.Connection, domain: str | None, *, with_own: bool = False, with_derived: bool = True
) -> list[sqlite3.Row]:
    """Each active rule once, in the order of its source.

    The rules of a project's own instruction files never leave the graph, so they need `with_own`.
    """
    check_domain(db, domain)
    rows = db.execute(
        """SELECT id, domain, confidence, body FROM active_rules
        WHERE ifnull(:domain, domain) = domain AND (:with_own OR project IS NULL)
            AND (:with_derived OR json_extract(body, '$.provenance.derivation') != 'derived')
        ORDER BY source_number, position""",
        {"domain": domain, "with_own": with_own, "with_derived": with_derived},
    )
    return [*{row["body"]: row for row in rows}.values()]


def best_first(db: sqlite3.Connection, rows: Sequence[sqlite3.Row]) -> list[Scored]:
    return sorted(_scored(db, rows), key=lambda each: -each.score)


def resolve(db: sqlite3.Connection, name: str) -> str:
    """The id of the active, proposed or rejected rule that has this id or alias."""
    query = "SELECT 1 FROM active_rules WHERE id = :id UNION SELECT 1 FROM proposals WHERE id = :id"
    found = [each for each in ids_for(db, name) if column(db, query, id=each)]
    if name in found:
        return name
    if len(found) > 1:
        raise UnknownRule(f"{name!r} stands for several rules; choose from {', '.join(found)}")
    if not found:
        raise UnknownRule(f"no rule has the id {name!r}")
    return found[0]


def _examine(db: sqlite3.Connection, records: list[RuleRecord]) -> None:
    """Fill in what each of the rules opposes, and its cautions."""
    # In order of age, so that of two waiting opposites the newer offers to replace the older.
    others = db.execute(
        f"""SELECT id, confidence, body, 'active' AS state, 0 AS age FROM active_rules
        WHERE project IS NULL GROUP BY id UNION ALL
        SELECT id, confidence, body, state, rowid FROM proposals WHERE {WAITING} ORDER BY age"""
    ).fetchall()
    ages = {row["id"]: row["age"] for row in others}
    opposites = Opposites([as_rule(row["body"]) for row in others])
    pairs = []
    for record in records:
        own = record.rule.provenance.id
        record.cautions = cautions(record.rule)
        for row in map(others.__getitem__, opposites.of(record.rule)):
            if row["id"] != own and row["age"] <= ages.get(own, 0):
                pairs.append((record, row))
    # All at once, since scoring reads the evidence of the whole store.
    scores = _scored(db, [row for _, row in pairs]) if pairs else []
    for (record, row), scored in zip(pairs, scores, strict=True):
        [other] = _records(db, [scored], row["state"])
        if _share_a_project(record, other):
            record.opposes.append(other)


def _share_a_project(one: RuleRecord, other: RuleRecord) -> bool:
    pairs = [(f"/{a}".lower(), f"/{b}".lower()) for a in one.served_in for b in other.served_in]
    return not pairs or any(a.endswith(b) or b.endswith(a) for a, b in pairs)


def _scored(db: sqlite3.Connection, rows: Sequence[sqlite3.Row]) -> list[Scored]:
    """Rows with an id, a confidence and a body, each with its evidence and score."""
    strata = read_evidence(db).values()
    totals, weights = summed(strata), weigh(strata)
    return [
        Scored(
            row["id"],
            row["body"],
            totals.get(row["id"], NO_EVIDENCE),
            estimate(first_score(row["confidence"]), *weights.get(row["id"], ()))[0],
        )
        for row in rows
    ]


def _records(db: sqlite3.Connection, scored: list[Scored], state: State) -> list[RuleRecord]:
    """Each rule with how, how often and where it was learned."""
    records = [
        RuleRecord(as_rule(body), state, **evidence.for_seed(), score=round(score, 3))
        for _, body, evidence, score in scored
    ]
    by_id = {each.id: record for each, record in zip(scored, records, strict=True)}
    for rule_id, kind, times, project, description, context in db.execute(
        """SELECT proposals.id, kind, times, ifnull(address, sightings.project),
            json_extract(concepts.body, '$.properties.description'),
            json_extract(concepts.body, '$.properties.context')
        FROM proposals JOIN sightings USING (wording) LEFT JOIN concepts ON concepts.id = mistake
            LEFT JOIN projects ON projects.id = sightings.project
        WHERE proposals.id IN (SELECT value FROM json_each(:ids))""",
        {"ids": to_json([*by_id])},
    ):
        record = by_id[rule_id]
        record.kind, record.count = min(kind, record.kind or kind), record.count + times
        record.projects = sorted({*record.projects, project} - {""})
        if description:
            record.mistakes.append(f"{description}\n{context}" if context else description)
    names = dict(db.execute("SELECT id, address FROM projects WHERE address NOTNULL").fetchall())
    for record in records:
        chosen = [names.get(each, each) for each in record.rule.projects or ()]
        record.served_in = chosen if state == "active" else record.projects
    return records
