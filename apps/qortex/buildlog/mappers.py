"""Mappers turn a mistake into the edges and rules of its manifest."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import msgspec

from qortex._rulebase.identity import EXPERIENCE
from qortex.contracts import (
    Concept,
    Edge,
    FailedCommand,
    ManifestProvenance,
    ManifestRule,
    Relation,
    Severity,
)

CHAIN_RELATIONS: dict[str, Relation] = {
    "escalation": "refines",
    "same_pattern": "similar_to",
    "regression": "contradicts",
    "caused_by": "requires",
    "part_of": "part_of",
}
UNKNOWN_CHAIN: Relation = "similar_to"


class Prior(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An earlier mistake, and how the new one follows from it."""

    id: str = ""
    type: str = ""


class Mistake(msgspec.Struct, frozen=True, kw_only=True):
    """What `log_mistake` stores and returns, and what each mapper is given."""

    id: str
    project_id: str
    timestamp: str
    error_class: str
    description: str
    session_id: str | None = None
    session_key: str | None = None
    selected_rules: tuple[str, ...] = ()
    was_repeat: bool = False
    corrected_by_rule: str | None = None
    related_concepts: tuple[str, ...] | None = None
    relation_to_prior: Prior | None = None
    resolution_action: str | None = None
    context: str | None = None
    severity: Severity | None = None
    failure: FailedCommand | None = None
    """The command that failed and its fix, if a hook captured them."""
    paths: tuple[str, ...] = ()
    """The files that it was about. They help to find its rule, and are never sent."""
    warnings: tuple[str, ...] = ()
    """What the caller may have got wrong, such as the id of a rule."""

    @property
    def node(self) -> str:
        """The mistake's name in the graph."""
        return f"mistake:{self.id}"


Part = Concept | Edge | ManifestRule
Mapper = Callable[[Mistake], Iterable[Part]]
M = TypeVar("M", bound=Mapper)


def concept_involvement(mistake: Mistake) -> Iterator[Part]:
    for concept in mistake.related_concepts or ():
        yield _edge(mistake.node, "uses", concept, 0.8)


def mistake_chain(mistake: Mistake) -> Iterator[Part]:
    if (prior := mistake.relation_to_prior) and prior.id:
        relation = CHAIN_RELATIONS.get(prior.type, UNKNOWN_CHAIN)
        edge = _edge(mistake.node, relation, f"mistake:{prior.id.removeprefix('mistake:')}", 0.75)
        edge.properties = {"chain_type": prior.type}
        yield edge


def resolution_edges(mistake: Mistake) -> Iterator[Part]:
    if mistake.resolution_action:
        resolution = f"resolution:{mistake.id}"
        yield _edge(resolution, "implements", mistake.node, 0.8)
        if mistake.corrected_by_rule:
            yield _edge(resolution, "supports", mistake.corrected_by_rule, 0.7)


def resolution_rule(mistake: Mistake) -> Iterator[Part]:
    if mistake.resolution_action:
        origin = ManifestProvenance(
            id=f"bl:{mistake.id}", domain=EXPERIENCE, derivation="explicit", confidence=0.6
        )
        yield ManifestRule(
            rule=mistake.resolution_action,
            category=mistake.error_class,
            provenance=origin,
            failure=mistake.failure or msgspec.UNSET,
        )


def rule_challenge(mistake: Mistake) -> Iterator[Part]:
    for rule_id in mistake.selected_rules:
        yield _edge(mistake.node, "challenges", rule_id, 0.7)


def rule_support(mistake: Mistake) -> Iterator[Part]:
    if mistake.corrected_by_rule:
        yield _edge(mistake.node, "supports", mistake.corrected_by_rule, 0.9)


def _edge(source: str, relation: Relation, target: str, confidence: float) -> Edge:
    return Edge(source_id=source, target_id=target, relation_type=relation, confidence=confidence)


STANDARD_MAPPERS = (
    concept_involvement,
    mistake_chain,
    resolution_edges,
    resolution_rule,
    rule_challenge,
    rule_support,
)


class EdgeMapperRegistry:
    """The mappers that `log_mistake` runs, by name. A new registry has the six standard ones."""

    def __init__(self) -> None:
        self.mappers: dict[str, Mapper] = {}
        for mapper in STANDARD_MAPPERS:
            self.register(mapper)

    def register(self, mapper: M, name: str | None = None) -> M:
        """Add a mapper, or replace the one of that name. It also works as a decorator."""
        if not callable(mapper):
            raise TypeError("a mapper is a function of one Mistake")
        self.mappers[name or getattr(mapper, "__name__", type(mapper).__name__)] = mapper
        return mapper


DEFAULT_REGISTRY = EdgeMapperRegistry()
