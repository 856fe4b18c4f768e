"""Takes emissions into the graph. Their rules become proposals, and their edges evidence.

What they add is the same in whatever order they come.
"""

import re
import sqlite3
from collections.abc import Callable
from typing import Any

import msgspec

from qortex._rulebase.aliases import HASHED_ID
from qortex._rulebase.database import Store, store_id, to_json, transaction
from qortex._rulebase.erased import ERASED, ErasedTexts
from qortex._rulebase.evidence import MISTAKE, NAMED, Evidence, observe, verdict
from qortex._rulebase.identity import EXPERIENCE, digest, wording_key
from qortex._rulebase.receiving import receive, spool_of, subscriber_name
from qortex._rulebase.rule_files import RuleData, complete_rules, known_fields, without_privileges
from qortex._system.files import read_regular
from qortex.contracts import (
    GauntletReview,
    LearnedRules,
    ManifestProvenance,
    ManifestRule,
    MistakeManifest,
    RewardSignal,
    SessionSummary,
)
from qortex.graph.decided import read_other_graphs
from qortex.graph.projects import note_project
from qortex.graph.proposals import Kind, is_taken, propose
from qortex.graph.templates import derive_rule
from qortex.interop import (
    MAX_DOCUMENT_BYTES,
    Document,
    InteropConfig,
    InvalidDocument,
    Outcome,
    Spool,
    backlog,
    get_contract,
)

Data = dict[str, Any]

# An emission of any other type stays pending, for a consumer that knows what it means.
_TYPES = (LearnedRules, MistakeManifest, RewardSignal, SessionSummary, GauntletReview)
_EPISODES = ("mistake:", "resolution:", "reward:", "session:", "review:")
_RULE_PREFIX = "gauntlet_rule:"
_SUMMARY_REWARDS = {"accepted": 1.0, "rejected": 0.0}
_UNSTATED_CONFIDENCE = 0.5


class Intake(msgspec.Struct):
    """What an ingestion added, and how many emissions were new or invalid.

    `rules` counts the new proposals.
    """

    concepts: int = 0
    edges: int = 0
    rules: int = 0
    emissions: int = 0
    failed: int = 0


def ingest_emissions(
    store: Store,
    config: InteropConfig | None = None,
    *,
    dry_run: bool = False,
    on_outcome: Callable[[Outcome], object] | None = None,
) -> Intake:
    """Store every concept, edge and proposal of the emissions. Doing so again changes nothing.

    With `dry_run`, no file moves and nothing is stored.
    """
    spool, intake = spool_of(store, config), Intake()

    def note(outcome: Outcome) -> None:
        intake.failed += outcome.error is not None
        if on_outcome:
            on_outcome(outcome)

    def keep(emission: Document[Any], _is_late: bool = False) -> None:
        for name, added in _store(db, spool, emission, erased).items():
            setattr(intake, name, getattr(intake, name) + added)

    with store.open(create=not dry_run) as db:
        erased = ErasedTexts(db)
        if dry_run:
            with transaction(db, commit=False):
                _rehearse(spool, subscriber_name(store, store_id(db)), keep, note)
        else:
            receive(store, db, spool, _TYPES, keep, note)
            read_other_graphs(store, db)
    return intake


def _rehearse(
    spool: Spool,
    subscriber: str,
    keep: Callable[[Document[Any]], None],
    note: Callable[[Outcome], None],
) -> None:
    ours = [*map(get_contract, _TYPES)]
    for path in {each.path: 0 for each in [*backlog(spool), *backlog(spool, subscriber)]}:
        if spool.contract_of(path.name) in ours:
            try:
                keep(spool.parse(path.name, read_regular(path, MAX_DOCUMENT_BYTES)))
                note(Outcome(path, None))
            except FileNotFoundError:
                continue
            except (OSError, InvalidDocument) as error:
                note(Outcome(path, str(error)))


def _store(
    db: sqlite3.Connection, spool: Spool, emission: Document[Any], erased: ErasedTexts
) -> dict[str, int]:
    """Returns how many things of each kind were new."""
    identity = digest(msgspec.json.encode(emission.data, order="sorted").decode())
    statement = "INSERT OR IGNORE INTO emissions (digest) VALUES (:digest)"
    if not db.execute(statement, {"digest": identity}).rowcount:
        return {}
    data = erased.clean(emission.data)
    if emission.contract == get_contract(GauntletReview):
        # A rule that led a review to a finding is supported by that review.
        project = spool.describe(emission.name, data)["project_id"]
        note_project(db, project, None)
        credit = {
            "source_id": f"review:{identity[:16]}",
            "relation_type": "supports",
            "confidence": 1,
        }
        edges = [credit | {"target_id": str(each)} for each in data.get("rules_credited", ())]
        added = _store_graph(db, {"domain": EXPERIENCE, "concepts": [], "edges": edges}, project)
    elif emission.contract == get_contract(LearnedRules):
        project = data["persona"].removeprefix(f"{data['metadata']['source']}_")
        note_project(db, project, data["metadata"].get("project_address"))
        added = {
            "rules": _propose_each(db, [*map(without_privileges, data["rules"])], "lesson", project)
        }
    else:
        project = data["metadata"]["project_id"]
        has_address = emission.contract == get_contract(MistakeManifest)
        note_project(db, project, data["metadata"].get("project_address") if has_address else None)
        added = _store_graph(db, data, project)
        rules = [
            known_fields(each, ManifestRule)
            | {"provenance": known_fields(each["provenance"], ManifestProvenance)}
            for each in data["rules"]
        ]
        mistake = next((each["name"] for each in data["concepts"]), None)
        added["rules"] += _propose_each(db, rules, "resolution", project, mistake)
    return added | {"emissions": 1}


def _propose_each(
    db: sqlite3.Connection,
    rules: list[RuleData],
    kind: Kind,
    project: str,
    mistake: str | None = None,
) -> int:
    """One emission counts once for a text, however often it has it."""
    whole = complete_rules(rules, EXPERIENCE, _UNSTATED_CONFIDENCE)
    firsts = {wording_key(each["rule"]): each for each in reversed(whole) if each["rule"] != ERASED}
    return sum(propose(db, each, kind, project, mistake) for each in reversed(firsts.values()))


def _store_graph(db: sqlite3.Connection, data: Data, project: str) -> dict[str, int]:
    nodes = {concept["name"]: concept for concept in data["concepts"]}
    edges = [_with_mistake_prefix(e) for e in data["edges"] if isinstance(e["target_id"], str)]
    # A concept that is known already keeps its properties and gains those that it lacked.
    concepts = db.executemany(
        """INSERT INTO concepts (id, domain, project, body) VALUES (:name, :domain, :project, :body)
        ON CONFLICT (id) DO UPDATE SET body = json_patch(excluded.body, body)
        WHERE length(json_patch(excluded.body, body)) > length(body)""",
        [each | {"project": project, "body": to_json(each)} for each in data["concepts"]],
    ).rowcount
    new_edges, derived = 0, []
    episode = f"{project}/{_episode(nodes, edges)}"
    for edge in edges:
        node, target = nodes.get(edge["source_id"], {}), edge["target_id"]
        domain = node.get("domain", data["domain"])
        new_edges += db.execute(
            """INSERT INTO edges (source, target, relation, domain, project, confidence, body)
            VALUES (:source_id, :target_id, :relation_type, :domain, :project, :confidence, :body)
            ON CONFLICT (source, target, relation, domain)
            DO UPDATE SET confidence = :confidence, body = :body WHERE :confidence > confidence""",
            edge | {"domain": domain, "project": project, "body": to_json(edge)},
        ).rowcount
        if not target.startswith(_EPISODES) and (seen := _meaning(edge, node)):
            observe(db, episode, project, [target.removeprefix(_RULE_PREFIX)], seen)
        if _is_a_concept(db, edge["source_id"]) and _is_a_concept(db, target):
            derived.append(derive_rule(edge, domain))
    rules = _propose_each(db, derived, "edge", project, next(iter(nodes), None))
    return {"concepts": max(concepts, 0), "edges": new_edges, "rules": rules}


def _episode(nodes: dict[str, Data], edges: list[Data]) -> str:
    """The one session that an emission tells of, or else its mistake, reward or review."""
    for name, node in nodes.items():
        facts = node.get("properties", {})
        session = facts.get("session_key") or facts.get("session_id")
        if name.startswith("session:"):
            return name.removeprefix("session:")
        # buildlog makes up an id of this form for a mistake outside any session.
        if session and not session.startswith("no-session-"):
            return str(session)
    return re.sub("^resolution:", "mistake:", edges[0]["source_id"]) if edges else ""


def _meaning(edge: Data, node: Data) -> Evidence | None:
    """What an edge says of the rule that it leads to. `node` is the concept that it leaves."""
    match edge["source_id"].partition(":")[0], edge["relation_type"]:
        case _ if not edge["confidence"]:
            return None
        case "session", "uses":
            reward = _SUMMARY_REWARDS.get(node.get("properties", {}).get("outcome"))
            return None if reward is None else verdict(reward)
        case "mistake" | "resolution" | "review", "supports":
            return NAMED
        # The confidence of a reward's edge is how far the reward lies from one half.
        case "reward", "supports":
            return verdict((1 + edge["confidence"]) / 2)
        case "reward", "challenges":
            return verdict((1 - edge["confidence"]) / 2)
        case _, "supports":
            return verdict(1)
        case _, "challenges":
            return MISTAKE
    return None


def _is_a_concept(db: sqlite3.Connection, name: str) -> bool:
    is_other = name.startswith((*_EPISODES, _RULE_PREFIX, ERASED)) or HASHED_ID.fullmatch(name)
    return not (is_other or is_taken(db, name))


def _with_mistake_prefix(edge: Data) -> Data:
    """buildlog 0.23.0 leaves `mistake:` off the target of a chain edge, so it reaches no node."""
    target = edge["target_id"]
    is_chain = "chain_type" in edge.get("properties", ()) or target.startswith("mistake-")
    if is_chain and edge["source_id"].startswith("mistake:") and not target.startswith("mistake:"):
        return edge | {"target_id": f"mistake:{target}"}
    return edge
