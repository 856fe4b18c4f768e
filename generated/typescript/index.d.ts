// Code generated from contracts/ by `nox -s codegen`. DO NOT EDIT.

/**
 * The harm that a mistake did.
 */
export type Severity = "low" | "medium" | "high" | "critical";
/**
 * The three folders of a spool. A relative path starts at the folder of the config file.
 */
export type Folders = {
  /**
   * Where producers publish.
   */
  pending?: string;
  /**
   * Where handled artifacts go.
   */
  processed?: string;
  /**
   * Where refused artifacts go, each with its sidecar.
   */
  failed?: string;
  [k: string]: unknown;
} | null;
/**
 * The signal log of each direction.
 */
export type Logs = {
  /**
   * The log of seed events.
   */
  projections?: string;
  /**
   * The log of emission events.
   */
  emissions?: string;
  [k: string]: unknown;
} | null;
/**
 * Stated by a source (explicit), worded from an edge (derived) or inferred from a causal graph (causal).
 */
export type Derivation = "explicit" | "derived" | "causal";
/**
 * The kinds of edge that the graph knows.
 */
export type Relation =
  | "contradicts"
  | "requires"
  | "refines"
  | "implements"
  | "part_of"
  | "uses"
  | "similar_to"
  | "alternative_to"
  | "supports"
  | "challenges"
  | "belongs_to"
  | "instance_of"
  | "contains";

/**
 * A node of the graph.
 */
export interface Concept {
  /**
   * The node's id, such as `mistake:<id>`.
   */
  name: string;
  /**
   * The domain that holds the node.
   */
  domain: string;
  properties?: ConceptProperties;
  /**
   * The tool and project that reported the node.
   */
  source_id?: string;
  [k: string]: unknown;
}
/**
 * Facts about a mistake, a reward or a session. Each kind of node uses some of them.
 */
export interface ConceptProperties {
  /**
   * The kind of mistake, such as `missing_test`.
   */
  error_class?: string;
  /**
   * What went wrong.
   */
  description?: string;
  /**
   * When it happened.
   */
  timestamp?: string;
  /**
   * Whether the same mistake was made before.
   */
  was_repeat?: boolean;
  /**
   * The session in which it happened.
   */
  session_id?: string;
  /**
   * Tells that session from others with the same id, where the caller chose the id.
   */
  session_key?: string;
  severity?: Severity;
  /**
   * The task that the agent was on.
   */
  context?: string;
  /**
   * How the work was received, such as `accepted`.
   */
  outcome?: string;
  /**
   * The reward that the outcome earned.
   */
  reward_value?: number;
  [k: string]: unknown;
}
/**
 * The file ~/.claude/qortex-consumers.yaml, which says where the folders and logs are. An unknown key is an error.
 */
export interface ConsumersConfig {
  seeds?: Folders;
  emissions?: Folders;
  signals?: Logs;
  /**
   * Folders that `qortex codegen --output` wrote, whose contracts are used beside the built-in ones. A relative path starts at the folder of the config file.
   */
  contracts?: string[] | null;
  [k: string]: unknown;
}
/**
 * What a projection replaces, under whichever persona it was sent before.
 */
export interface Coverage {
  /**
   * The lasting id of the graph that was projected.
   */
  graph: string;
  /**
   * The one domain that was projected. Without it, the seed covers every domain.
   */
  domain?: string;
  /**
   * The fingerprints of the lessons that a person rejected or reworded. A tool that learned one of them stops serving it.
   *
   * Items: Text of at least one character.
   */
  withdrawn?: string[];
  [k: string]: unknown;
}
/**
 * One piece of guidance.
 */
export interface CuratedRule {
  /**
   * The guidance itself.
   */
  rule: string;
  /**
   * The group to file the rule under.
   */
  category?: string;
  /**
   * The situation that calls for the rule.
   */
  context?: string;
  /**
   * How a breach of the rule shows.
   */
  antipattern?: string;
  /**
   * The reason to follow the rule.
   */
  rationale?: string;
  /**
   * Words to find the rule by.
   */
  tags?: string[];
  /**
   * Sources that back the rule.
   */
  references?: Reference[];
  /**
   * Globs for the files that the rule applies to.
   *
   * Items: Text of at least one character.
   */
  paths?: string[];
  /**
   * The ids or repository names of the projects that the rule applies to.
   *
   * Items: Text of at least one character.
   */
  projects?: string[];
  /**
   * A lasting name, with which the rule keeps its evidence when it is reworded.
   */
  id?: string;
  /**
   * The domain of this rule, in place of the file's.
   */
  domain?: string;
  /**
   * How far you trust the rule. Without it, the confidence is 1.
   */
  confidence?: number;
  [k: string]: unknown;
}
/**
 * A source that backs a rule.
 */
export interface Reference {
  /**
   * The address of the source.
   */
  url: string;
  /**
   * The name of the source.
   */
  title: string;
  [k: string]: unknown;
}
/**
 * A directed relation. Either end may be a node or rule that this document does not hold.
 */
export interface Edge {
  /**
   * The node that the edge leaves.
   */
  source_id: string;
  /**
   * The node or rule that the edge reaches, as text. buildlog passes on whatever an agent gave as the id of an earlier mistake; such an edge reaches nothing.
   */
  target_id: {
    [k: string]: unknown;
  };
  relation_type: Relation;
  /**
   * How far the emitter trusts the edge.
   */
  confidence: number;
  /**
   * Free-form facts about the edge.
   */
  properties?: {
    [k: string]: unknown;
  };
  [k: string]: unknown;
}
/**
 * One line of the emission signal log, signal.jsonl.
 */
export interface EmissionSignal {
  /**
   * What happened: an emission was published, processed or failed.
   */
  event: "emitted" | "consumed" | "failed";
  /**
   * The emission's type, which is the name of its contract.
   */
  type: string;
  /**
   * The project that the emission is about.
   */
  project_id?: string;
  /**
   * Where the emission lay just after the event.
   */
  path: string;
  /**
   * When it happened.
   */
  ts: string;
  /**
   * The program that wrote the line. buildlog leaves it out of `consumed` lines.
   */
  source?: string;
  /**
   * How many edges the consumer stored.
   */
  edges_extracted?: number;
  /**
   * Why the emission failed.
   */
  error?: string;
  /**
   * The same on every copy of an event that recovery logged again.
   */
  id?: string;
  [k: string]: unknown;
}
/**
 * One line of the seed signal log, projections.jsonl.
 */
export interface Event {
  /**
   * What happened: a seed was published, processed, failed, or passed over by buildlog.
   */
  event: "projection_complete" | "seed_ingested" | "seed_failed" | "seed_skipped";
  /**
   * The persona of the seed.
   */
  persona?: string;
  /**
   * The domain that the seed was projected from.
   */
  domain?: string;
  /**
   * Where the seed lay just after the event.
   */
  path?: string;
  /**
   * How many rules the seed holds.
   */
  rule_count?: number;
  /**
   * When it happened.
   */
  ts: string;
  /**
   * The program that wrote the line.
   */
  source: string;
  /**
   * The release of that program.
   */
  source_version?: string;
  /**
   * Why the seed failed or was passed over.
   */
  error?: string;
  /**
   * The same on every copy of an event that recovery logged again.
   */
  id?: string;
  [k: string]: unknown;
}
/**
 * Counts of sessions and reviews. A session that ended as a revision counts in part.
 */
export interface Evidence {
  /**
   * The sessions that were shown the rule and were accepted.
   */
  supports: number;
  /**
   * The sessions that were shown the rule, and were rejected or had a mistake.
   */
  challenges: number;
  /**
   * The sessions and reviews that named the rule as the one that mends a mistake.
   */
  named: number;
  [k: string]: unknown;
}
/**
 * The emission of one round of a rule-driven code review.
 */
export interface GauntletReview {
  /**
   * The number of this round, by the agent's own count.
   */
  iteration: number;
  /**
   * What the review found.
   */
  issues: ReviewIssue[];
  /**
   * The step that the tool chose next, such as `fix_criticals`.
   */
  action: string;
  /**
   * The ids of the rules that led to a finding.
   */
  rules_credited?: string[];
  /**
   * By persona, the change in its chance of being selected.
   */
  sampling_delta?: {
    [k: string]: unknown;
  };
  [k: string]: unknown;
}
/**
 * One finding. An agent writes it and buildlog does not check it, so any field may be absent, and most may hold any value.
 */
export interface ReviewIssue {
  /**
   * The reviewer's word for its weight, such as `major`.
   */
  severity?: {
    [k: string]: unknown;
  };
  /**
   * The group that the finding falls in, usually as text.
   */
  category?: {
    [k: string]: unknown;
  };
  /**
   * What is wrong, usually as text.
   */
  description?: {
    [k: string]: unknown;
  };
  /**
   * The general rule to draw from it.
   */
  rule_learned?: string | null;
  /**
   * Where it is, such as `cart.py:12`.
   */
  location?: {
    [k: string]: unknown;
  };
  /**
   * The ids of the rules that the reviewer applied, usually as a list.
   */
  rules_consulted?: {
    [k: string]: unknown;
  };
  /**
   * Why each of those rules applies, usually as a mapping from its id.
   */
  rule_reasoning?: {
    [k: string]: unknown;
  };
  [k: string]: unknown;
}
/**
 * The emission of rules that a tool learned from a review. It is a seed that travels the other way.
 */
export interface LearnedRules {
  /**
   * The flat name of this rule set.
   */
  persona: string;
  /**
   * The revision of this rule set. A higher number is newer.
   */
  version: number;
  /**
   * The rules. The list may be empty.
   */
  rules: Rule[];
  metadata: SeedMetadata;
  [k: string]: unknown;
}
/**
 * One piece of guidance, with its origin.
 */
export interface Rule {
  /**
   * The guidance itself. Sanitize it before it enters a prompt.
   */
  rule: string;
  /**
   * The group that consumers file the rule under.
   */
  category: string;
  /**
   * The situation that calls for the rule.
   */
  context?: string;
  /**
   * How a breach of the rule shows.
   */
  antipattern?: string;
  /**
   * The reason to follow the rule.
   */
  rationale?: string;
  /**
   * Words to find the rule by.
   */
  tags?: string[];
  /**
   * Sources that back the rule.
   */
  references?: Reference[];
  /**
   * Globs for the files that the rule applies to, relative to the repository. Without any, it applies to every file.
   *
   * Items: Text of at least one character.
   */
  paths?: string[];
  /**
   * The ids or repository names of the projects that the rule applies to. Without any, it applies to every project.
   *
   * Items: Text of at least one character.
   */
  projects?: string[];
  provenance: Provenance;
  [k: string]: unknown;
}
/**
 * The origin of a rule. It is information, never proof.
 */
export interface Provenance {
  /**
   * The producer's lasting name for the rule. Feedback cites it.
   */
  id: string;
  /**
   * The field of knowledge that holds the rule.
   */
  domain: string;
  derivation: Derivation;
  /**
   * How far the producer trusts the rule. Consumers rank by it.
   */
  confidence: number;
  evidence?: Evidence;
  /**
   * How well the rule matched the query that selected it.
   */
  relevance?: number;
  /**
   * The ids of the concepts behind the rule.
   */
  source_concepts?: string[];
  /**
   * For a derived rule, the relation of its edge.
   */
  relation_type?: string | null;
  /**
   * For a derived rule, the template that worded it.
   */
  template_id?: string | null;
  /**
   * The variant of that template.
   */
  template_variant?: string | null;
  /**
   * The weight that the template gives a breach.
   */
  template_severity?: string | null;
  /**
   * The state of the graph that was projected.
   */
  graph_version?: string | null;
  [k: string]: unknown;
}
/**
 * Facts about a seed as a whole.
 */
export interface SeedMetadata {
  /**
   * The program or person that made the seed.
   */
  source: string;
  /**
   * The release of that program.
   */
  source_version?: string;
  /**
   * When the seed was made.
   */
  projected_at?: string;
  /**
   * The length of `rules`. A seed in which the two differ is invalid.
   */
  rule_count: number;
  covers?: Coverage;
  [k: string]: unknown;
}
/**
 * The origin of a manifest's rule. The consumer fills in what is left out.
 */
export interface ManifestProvenance {
  /**
   * The emitter's lasting name for the rule.
   */
  id?: string;
  /**
   * The domain that holds the rule.
   */
  domain: string;
  derivation?: Derivation;
  /**
   * How far the emitter trusts the rule.
   */
  confidence?: number;
  [k: string]: unknown;
}
/**
 * A rule drawn from the way a mistake was mended.
 */
export interface ManifestRule {
  /**
   * The guidance itself.
   */
  rule: string;
  /**
   * The group to file the rule under.
   */
  category: string;
  provenance: ManifestProvenance;
  [k: string]: unknown;
}
/**
 * The file ~/.buildlog/emissions.yaml, which turns edge mappers off. An unknown key is an error.
 */
export interface MapperSettings {
  /**
   * The names of the mappers that add nothing to a mistake manifest.
   */
  disabled_mappers?: string[] | null;
  [k: string]: unknown;
}
/**
 * The emission of one mistake, as concepts, edges and rules for a knowledge graph.
 */
export interface MistakeManifest {
  /**
   * The emitting tool and project, as `tool:project`.
   */
  source_id: string;
  /**
   * The domain that the contents belong to.
   */
  domain: string;
  /**
   * The nodes to add to the graph.
   */
  concepts: Concept[];
  /**
   * The relations to add to the graph.
   */
  edges: Edge[];
  /**
   * The rules to add to the graph.
   */
  rules: ManifestRule[];
  metadata: MistakeMetadata;
  [k: string]: unknown;
}
/**
 * Facts about a mistake manifest as a whole.
 */
export interface MistakeMetadata {
  /**
   * The emitting program.
   */
  source: string;
  /**
   * The release of that program.
   */
  source_version?: string;
  /**
   * When the emission was made.
   */
  emitted_at: string;
  /**
   * The project that the emission is about.
   */
  project_id: string;
  /**
   * The emitter's id for the mistake.
   */
  mistake_id: string;
  [k: string]: unknown;
}
/**
 * Facts about the emission of a reward.
 */
export interface RewardMetadata {
  /**
   * The emitting program.
   */
  source: string;
  /**
   * When the emission was made.
   */
  emitted_at: string;
  /**
   * The project that the emission is about.
   */
  project_id: string;
  /**
   * The emitter's id for the reward.
   */
  reward_id: string;
  /**
   * The session that earned the reward, if there was one.
   */
  session_id?: string | null;
  [k: string]: unknown;
}
/**
 * The emission of a verdict on a piece of work, as evidence for or against the rules that were active.
 */
export interface RewardSignal {
  /**
   * The emitting tool and project.
   */
  source_id: string;
  /**
   * The domain that the contents belong to.
   */
  domain: string;
  /**
   * The node of the reward.
   */
  concepts: Concept[];
  /**
   * One edge to each active rule, and one to the session.
   */
  edges: Edge[];
  /**
   * The rules to add to the graph, usually none.
   */
  rules: ManifestRule[];
  metadata: RewardMetadata;
  [k: string]: unknown;
}
/**
 * Curated rules as a person writes them: a seed without provenance or metadata.
 */
export interface RuleFile {
  /**
   * The flat name of this rule set.
   */
  persona: string;
  /**
   * The revision of this rule set.
   */
  version: number;
  /**
   * The rules.
   */
  rules: CuratedRule[];
  [k: string]: unknown;
}
/**
 * A set of rules that a knowledge graph hands to a coding-agent tool.
 */
export interface Seed {
  /**
   * The flat name of this rule set.
   */
  persona: string;
  /**
   * The revision of this rule set. A higher number is newer.
   */
  version: number;
  /**
   * The rules. The list may be empty.
   */
  rules: Rule[];
  metadata: SeedMetadata;
  [k: string]: unknown;
}
/**
 * Facts about the emission of a session.
 */
export interface SessionMetadata {
  /**
   * The emitting program.
   */
  source: string;
  /**
   * When the emission was made.
   */
  emitted_at: string;
  /**
   * The project that the emission is about.
   */
  project_id: string;
  /**
   * The emitter's id for the session.
   */
  session_id: string;
  [k: string]: unknown;
}
/**
 * The emission of a finished session, with the rules that it used and the mistakes made in it.
 */
export interface SessionSummary {
  /**
   * The emitting tool and project.
   */
  source_id: string;
  /**
   * The domain that the contents belong to.
   */
  domain: string;
  /**
   * The node of the session.
   */
  concepts: Concept[];
  /**
   * One edge to each rule used and to each mistake made.
   */
  edges: Edge[];
  /**
   * The rules to add to the graph, usually none.
   */
  rules: ManifestRule[];
  metadata: SessionMetadata;
  [k: string]: unknown;
}
