# Code generated from contracts/ by `nox -s codegen`. DO NOT EDIT.
"""The typed form of each contract. The schemas lie in schemas/."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType


class Coverage(Struct, kw_only=True):
    """
    What a projection replaces, under whichever persona it was sent before.
    """

    graph: str
    """
    The lasting id of the graph that was projected.
    """
    domain: str | UnsetType = UNSET
    """
    The one domain that was projected. Without it, the seed covers every domain.
    """
    withdrawn: list[str] | UnsetType = UNSET
    """
    The fingerprints of the lessons that a person rejected or reworded. A tool that learned one of them stops serving it.
    """


Derivation: TypeAlias = Literal["explicit", "derived", "causal"]
"""
Stated by a source (explicit), worded from an edge (derived) or inferred from a causal graph (causal).
"""


class EmissionSignal(Struct, kw_only=True):
    """
    One line of the emission signal log, signal.jsonl.
    """

    event: Literal["emitted", "consumed", "failed"]
    """
    What happened: an emission was published, processed or failed.
    """
    type: str
    """
    The emission's type, which is the name of its contract.
    """
    path: str
    """
    Where the emission lay just after the event.
    """
    ts: str
    """
    When it happened.
    """
    project_id: str | UnsetType = UNSET
    """
    The project that the emission is about.
    """
    source: str | UnsetType = UNSET
    """
    The program that wrote the line. buildlog leaves it out of `consumed` lines.
    """
    edges_extracted: int | UnsetType = UNSET
    """
    How many edges the consumer stored.
    """
    error: str | UnsetType = UNSET
    """
    Why the emission failed.
    """
    id: str | UnsetType = UNSET
    """
    The same on every copy of an event that recovery logged again.
    """


class Event(Struct, kw_only=True):
    """
    One line of the seed signal log, projections.jsonl.
    """

    event: Literal["projection_complete", "seed_ingested", "seed_failed", "seed_skipped"]
    """
    What happened: a seed was published, processed, failed, or passed over by buildlog.
    """
    ts: str
    """
    When it happened.
    """
    source: str
    """
    The program that wrote the line.
    """
    persona: str | UnsetType = UNSET
    """
    The persona of the seed.
    """
    domain: str | UnsetType = UNSET
    """
    The domain that the seed was projected from.
    """
    path: str | UnsetType = UNSET
    """
    Where the seed lay just after the event.
    """
    rule_count: int | UnsetType = UNSET
    """
    How many rules the seed holds.
    """
    source_version: str | UnsetType = UNSET
    """
    The release of that program.
    """
    error: str | UnsetType = UNSET
    """
    Why the seed failed or was passed over.
    """
    id: str | UnsetType = UNSET
    """
    The same on every copy of an event that recovery logged again.
    """


class Evidence(Struct, kw_only=True):
    """
    Counts of sessions and reviews. A session that ended as a revision counts in part.
    """

    supports: float
    """
    The sessions that were shown the rule and were accepted.
    """
    challenges: float
    """
    The sessions that were shown the rule, and were rejected or had a mistake.
    """
    named: int
    """
    The sessions and reviews that named the rule as the one that mends a mistake.
    """


class Folders(Struct, kw_only=True):
    """
    The three folders of a spool. A relative path starts at the folder of the config file.
    """

    pending: str | UnsetType = UNSET
    """
    Where producers publish.
    """
    processed: str | UnsetType = UNSET
    """
    Where handled artifacts go.
    """
    failed: str | UnsetType = UNSET
    """
    Where refused artifacts go, each with its sidecar.
    """


class Logs(Struct, kw_only=True):
    """
    The signal log of each direction.
    """

    projections: str | UnsetType = UNSET
    """
    The log of seed events.
    """
    emissions: str | UnsetType = UNSET
    """
    The log of emission events.
    """


class ManifestProvenance(Struct, kw_only=True):
    """
    The origin of a manifest's rule. The consumer fills in what is left out.
    """

    domain: str
    """
    The domain that holds the rule.
    """
    id: str | UnsetType = UNSET
    """
    The emitter's lasting name for the rule.
    """
    derivation: Derivation | UnsetType = UNSET
    confidence: float | UnsetType = UNSET
    """
    How far the emitter trusts the rule.
    """


class ManifestRule(Struct, kw_only=True):
    """
    A rule drawn from the way a mistake was mended.
    """

    rule: str
    """
    The guidance itself.
    """
    category: str
    """
    The group to file the rule under.
    """
    provenance: ManifestProvenance


class MapperSettings(Struct, kw_only=True):
    """
    The file ~/.buildlog/emissions.yaml, which turns edge mappers off. An unknown key is an error.
    """

    disabled_mappers: list[str] | UnsetType | None = UNSET
    """
    The names of the mappers that add nothing to a mistake manifest.
    """


class MistakeMetadata(Struct, kw_only=True):
    """
    Facts about a mistake manifest as a whole.
    """

    source: str
    """
    The emitting program.
    """
    emitted_at: str
    """
    When the emission was made.
    """
    project_id: str
    """
    The project that the emission is about.
    """
    mistake_id: str
    """
    The emitter's id for the mistake.
    """
    source_version: str | UnsetType = UNSET
    """
    The release of that program.
    """


class Provenance(Struct, kw_only=True):
    """
    The origin of a rule. It is information, never proof.
    """

    id: str
    """
    The producer's lasting name for the rule. Feedback cites it.
    """
    domain: str
    """
    The field of knowledge that holds the rule.
    """
    derivation: Derivation
    confidence: float
    """
    How far the producer trusts the rule. Consumers rank by it.
    """
    evidence: Evidence | UnsetType = UNSET
    relevance: float | UnsetType = UNSET
    """
    How well the rule matched the query that selected it.
    """
    source_concepts: list[str] | UnsetType = UNSET
    """
    The ids of the concepts behind the rule.
    """
    relation_type: str | UnsetType | None = UNSET
    """
    For a derived rule, the relation of its edge.
    """
    template_id: str | UnsetType | None = UNSET
    """
    For a derived rule, the template that worded it.
    """
    template_variant: str | UnsetType | None = UNSET
    """
    The variant of that template.
    """
    template_severity: str | UnsetType | None = UNSET
    """
    The weight that the template gives a breach.
    """
    graph_version: str | UnsetType | None = UNSET
    """
    The state of the graph that was projected.
    """


class Reference(Struct, kw_only=True):
    """
    A source that backs a rule.
    """

    url: str
    """
    The address of the source.
    """
    title: str
    """
    The name of the source.
    """


Relation: TypeAlias = Literal[
    "contradicts",
    "requires",
    "refines",
    "implements",
    "part_of",
    "uses",
    "similar_to",
    "alternative_to",
    "supports",
    "challenges",
    "belongs_to",
    "instance_of",
    "contains",
]
"""
The kinds of edge that the graph knows.
"""


class ReviewIssue(Struct, kw_only=True):
    """
    One finding. An agent writes it and buildlog does not check it, so any field may be absent, and most may hold any value.
    """

    severity: Any | UnsetType = UNSET
    """
    The reviewer's word for its weight, such as `major`.
    """
    category: Any | UnsetType = UNSET
    """
    The group that the finding falls in, usually as text.
    """
    description: Any | UnsetType = UNSET
    """
    What is wrong, usually as text.
    """
    rule_learned: str | UnsetType | None = UNSET
    """
    The general rule to draw from it.
    """
    location: Any | UnsetType = UNSET
    """
    Where it is, such as `cart.py:12`.
    """
    rules_consulted: Any | UnsetType = UNSET
    """
    The ids of the rules that the reviewer applied, usually as a list.
    """
    rule_reasoning: Any | UnsetType = UNSET
    """
    Why each of those rules applies, usually as a mapping from its id.
    """


class RewardMetadata(Struct, kw_only=True):
    """
    Facts about the emission of a reward.
    """

    source: str
    """
    The emitting program.
    """
    emitted_at: str
    """
    When the emission was made.
    """
    project_id: str
    """
    The project that the emission is about.
    """
    reward_id: str
    """
    The emitter's id for the reward.
    """
    session_id: str | UnsetType | None = UNSET
    """
    The session that earned the reward, if there was one.
    """


class Rule(Struct, kw_only=True):
    """
    One piece of guidance, with its origin.
    """

    rule: str
    """
    The guidance itself. Sanitize it before it enters a prompt.
    """
    category: str
    """
    The group that consumers file the rule under.
    """
    provenance: Provenance
    context: str | UnsetType = UNSET
    """
    The situation that calls for the rule.
    """
    antipattern: str | UnsetType = UNSET
    """
    How a breach of the rule shows.
    """
    rationale: str | UnsetType = UNSET
    """
    The reason to follow the rule.
    """
    tags: list[str] | UnsetType = UNSET
    """
    Words to find the rule by.
    """
    references: list[Reference] | UnsetType = UNSET
    """
    Sources that back the rule.
    """
    paths: list[str] | UnsetType = UNSET
    """
    Globs for the files that the rule applies to, relative to the repository. Without any, it applies to every file.
    """
    projects: list[str] | UnsetType = UNSET
    """
    The ids or repository names of the projects that the rule applies to. Without any, it applies to every project.
    """


class SeedMetadata(Struct, kw_only=True):
    """
    Facts about a seed as a whole.
    """

    source: str
    """
    The program or person that made the seed.
    """
    rule_count: int
    """
    The length of `rules`. A seed in which the two differ is invalid.
    """
    source_version: str | UnsetType = UNSET
    """
    The release of that program.
    """
    projected_at: str | UnsetType = UNSET
    """
    When the seed was made.
    """
    covers: Coverage | UnsetType = UNSET


class SessionMetadata(Struct, kw_only=True):
    """
    Facts about the emission of a session.
    """

    source: str
    """
    The emitting program.
    """
    emitted_at: str
    """
    When the emission was made.
    """
    project_id: str
    """
    The project that the emission is about.
    """
    session_id: str
    """
    The emitter's id for the session.
    """


Severity: TypeAlias = Literal["low", "medium", "high", "critical"]
"""
The harm that a mistake did.
"""


class ConceptProperties(Struct, kw_only=True):
    """
    Facts about a mistake, a reward or a session. Each kind of node uses some of them.
    """

    error_class: str | UnsetType = UNSET
    """
    The kind of mistake, such as `missing_test`.
    """
    description: str | UnsetType = UNSET
    """
    What went wrong.
    """
    timestamp: str | UnsetType = UNSET
    """
    When it happened.
    """
    was_repeat: bool | UnsetType = UNSET
    """
    Whether the same mistake was made before.
    """
    session_id: str | UnsetType = UNSET
    """
    The session in which it happened.
    """
    session_key: str | UnsetType = UNSET
    """
    Tells that session from others with the same id, where the caller chose the id.
    """
    severity: Severity | UnsetType = UNSET
    context: str | UnsetType = UNSET
    """
    The task that the agent was on.
    """
    outcome: str | UnsetType = UNSET
    """
    How the work was received, such as `accepted`.
    """
    reward_value: float | UnsetType = UNSET
    """
    The reward that the outcome earned.
    """


class ConsumersConfig(Struct, kw_only=True):
    """
    The file ~/.claude/qortex-consumers.yaml, which says where the folders and logs are. An unknown key is an error.
    """

    seeds: Folders | UnsetType | None = UNSET
    emissions: Folders | UnsetType | None = UNSET
    signals: Logs | UnsetType | None = UNSET
    contracts: list[str] | UnsetType | None = UNSET
    """
    Folders that `qortex codegen --output` wrote, whose contracts are used beside the built-in ones. A relative path starts at the folder of the config file.
    """


class CuratedRule(Struct, kw_only=True):
    """
    One piece of guidance.
    """

    rule: str
    """
    The guidance itself.
    """
    category: str | UnsetType = UNSET
    """
    The group to file the rule under.
    """
    context: str | UnsetType = UNSET
    """
    The situation that calls for the rule.
    """
    antipattern: str | UnsetType = UNSET
    """
    How a breach of the rule shows.
    """
    rationale: str | UnsetType = UNSET
    """
    The reason to follow the rule.
    """
    tags: list[str] | UnsetType = UNSET
    """
    Words to find the rule by.
    """
    references: list[Reference] | UnsetType = UNSET
    """
    Sources that back the rule.
    """
    paths: list[str] | UnsetType = UNSET
    """
    Globs for the files that the rule applies to.
    """
    projects: list[str] | UnsetType = UNSET
    """
    The ids or repository names of the projects that the rule applies to.
    """
    id: str | UnsetType = UNSET
    """
    A lasting name, with which the rule keeps its evidence when it is reworded.
    """
    domain: str | UnsetType = UNSET
    """
    The domain of this rule, in place of the file's.
    """
    confidence: float | UnsetType = UNSET
    """
    How far you trust the rule. Without it, the confidence is 1.
    """


class Edge(Struct, kw_only=True):
    """
    A directed relation. Either end may be a node or rule that this document does not hold.
    """

    source_id: str
    """
    The node that the edge leaves.
    """
    target_id: Any
    """
    The node or rule that the edge reaches, as text. buildlog passes on whatever an agent gave as the id of an earlier mistake; such an edge reaches nothing.
    """
    relation_type: Relation
    confidence: float
    """
    How far the emitter trusts the edge.
    """
    properties: dict[str, Any] | UnsetType = UNSET
    """
    Free-form facts about the edge.
    """


class GauntletReview(Struct, kw_only=True):
    """
    The emission of one round of a rule-driven code review.
    """

    iteration: int
    """
    The number of this round, by the agent's own count.
    """
    issues: list[ReviewIssue]
    """
    What the review found.
    """
    action: str
    """
    The step that the tool chose next, such as `fix_criticals`.
    """
    rules_credited: list[str] | UnsetType = UNSET
    """
    The ids of the rules that led to a finding.
    """
    sampling_delta: dict[str, Any] | UnsetType = UNSET
    """
    By persona, the change in its chance of being selected.
    """


class LearnedRules(Struct, kw_only=True):
    """
    The emission of rules that a tool learned from a review. It is a seed that travels the other way.
    """

    persona: str
    """
    The flat name of this rule set.
    """
    version: int
    """
    The revision of this rule set. A higher number is newer.
    """
    rules: list[Rule]
    """
    The rules. The list may be empty.
    """
    metadata: SeedMetadata


class RuleFile(Struct, kw_only=True):
    """
    Curated rules as a person writes them: a seed without provenance or metadata.
    """

    persona: str
    """
    The flat name of this rule set.
    """
    version: int
    """
    The revision of this rule set.
    """
    rules: list[CuratedRule]
    """
    The rules.
    """


class Seed(Struct, kw_only=True):
    """
    A set of rules that a knowledge graph hands to a coding-agent tool.
    """

    persona: str
    """
    The flat name of this rule set.
    """
    version: int
    """
    The revision of this rule set. A higher number is newer.
    """
    rules: list[Rule]
    """
    The rules. The list may be empty.
    """
    metadata: SeedMetadata


class Concept(Struct, kw_only=True):
    """
    A node of the graph.
    """

    name: str
    """
    The node's id, such as `mistake:<id>`.
    """
    domain: str
    """
    The domain that holds the node.
    """
    properties: ConceptProperties | UnsetType = UNSET
    source_id: str | UnsetType = UNSET
    """
    The tool and project that reported the node.
    """


class MistakeManifest(Struct, kw_only=True):
    """
    The emission of one mistake, as concepts, edges and rules for a knowledge graph.
    """

    source_id: str
    """
    The emitting tool and project, as `tool:project`.
    """
    domain: str
    """
    The domain that the contents belong to.
    """
    concepts: list[Concept]
    """
    The nodes to add to the graph.
    """
    edges: list[Edge]
    """
    The relations to add to the graph.
    """
    rules: list[ManifestRule]
    """
    The rules to add to the graph.
    """
    metadata: MistakeMetadata


class RewardSignal(Struct, kw_only=True):
    """
    The emission of a verdict on a piece of work, as evidence for or against the rules that were active.
    """

    source_id: str
    """
    The emitting tool and project.
    """
    domain: str
    """
    The domain that the contents belong to.
    """
    concepts: list[Concept]
    """
    The node of the reward.
    """
    edges: list[Edge]
    """
    One edge to each active rule, and one to the session.
    """
    rules: list[ManifestRule]
    """
    The rules to add to the graph, usually none.
    """
    metadata: RewardMetadata


class SessionSummary(Struct, kw_only=True):
    """
    The emission of a finished session, with the rules that it used and the mistakes made in it.
    """

    source_id: str
    """
    The emitting tool and project.
    """
    domain: str
    """
    The domain that the contents belong to.
    """
    concepts: list[Concept]
    """
    The node of the session.
    """
    edges: list[Edge]
    """
    One edge to each rule used and to each mistake made.
    """
    rules: list[ManifestRule]
    """
    The rules to add to the graph, usually none.
    """
    metadata: SessionMetadata
