// Code generated from contracts/ by `nox -s codegen`. DO NOT EDIT.

package contracts

// A node of the graph.
type Concept struct {
	// The domain that holds the node.
	Domain string `json:"domain"`

	// The node's id, such as `mistake:<id>`.
	Name string `json:"name"`

	// What is known about the node.
	Properties *ConceptProperties `json:"properties,omitempty,omitzero"`

	// The tool and project that reported the node.
	SourceID *string `json:"source_id,omitempty,omitzero"`
}

// Facts about a mistake, a reward or a session. Each kind of node uses some of
// them.
type ConceptProperties struct {
	// The task that the agent was on.
	Context *string `json:"context,omitempty,omitzero"`

	// What went wrong.
	Description *string `json:"description,omitempty,omitzero"`

	// The kind of mistake, such as `missing_test`.
	ErrorClass *string `json:"error_class,omitempty,omitzero"`

	// How the work was received, such as `accepted`.
	Outcome *string `json:"outcome,omitempty,omitzero"`

	// The reward that the outcome earned.
	RewardValue *float64 `json:"reward_value,omitempty,omitzero"`

	// The session in which it happened.
	SessionID *string `json:"session_id,omitempty,omitzero"`

	// Tells that session from others with the same id, where the caller chose the id.
	SessionKey *string `json:"session_key,omitempty,omitzero"`

	// How much harm the mistake did.
	Severity *Severity `json:"severity,omitempty,omitzero"`

	// When it happened.
	Timestamp *string `json:"timestamp,omitempty,omitzero"`

	// Whether the same mistake was made before.
	WasRepeat *bool `json:"was_repeat,omitempty,omitzero"`
}

// The file ~/.claude/qortex-consumers.yaml, which says where the folders and logs
// are. An unknown key is an error.
type ConsumersConfig struct {
	// Folders that `qortex codegen --output` wrote, whose contracts are used beside
	// the built-in ones. A relative path starts at the folder of the config file.
	Contracts *ConsumersConfigContracts `json:"contracts,omitempty,omitzero"`

	// The emission spool.
	Emissions *Folders `json:"emissions,omitempty,omitzero"`

	// The seed spool.
	Seeds *Folders `json:"seeds,omitempty,omitzero"`

	// The signal logs.
	Signals *Logs `json:"signals,omitempty,omitzero"`
}

// Folders that `qortex codegen --output` wrote, whose contracts are used beside
// the built-in ones. A relative path starts at the folder of the config file.
type ConsumersConfigContracts []string

// What a projection replaces, under whichever persona it was sent before.
type Coverage struct {
	// The one domain that was projected. Without it, the seed covers every domain.
	Domain *string `json:"domain,omitempty,omitzero"`

	// The lasting id of the graph that was projected.
	Graph string `json:"graph"`

	// The fingerprints of the lessons that a person rejected or reworded. A tool that
	// learned one of them stops serving it.
	Withdrawn []string `json:"withdrawn,omitempty,omitzero"`
}

// One piece of guidance.
type CuratedRule struct {
	// How a breach of the rule shows.
	Antipattern *string `json:"antipattern,omitempty,omitzero"`

	// The group to file the rule under.
	Category *string `json:"category,omitempty,omitzero"`

	// How far you trust the rule. Without it, the confidence is 1.
	Confidence *float64 `json:"confidence,omitempty,omitzero"`

	// The situation that calls for the rule.
	Context *string `json:"context,omitempty,omitzero"`

	// The domain of this rule, in place of the file's.
	Domain *string `json:"domain,omitempty,omitzero"`

	// A lasting name, with which the rule keeps its evidence when it is reworded.
	ID *string `json:"id,omitempty,omitzero"`

	// Globs for the files that the rule applies to.
	Paths []string `json:"paths,omitempty,omitzero"`

	// The ids or repository names of the projects that the rule applies to.
	Projects []string `json:"projects,omitempty,omitzero"`

	// The reason to follow the rule.
	Rationale *string `json:"rationale,omitempty,omitzero"`

	// Sources that back the rule.
	References []Reference `json:"references,omitempty,omitzero"`

	// The guidance itself.
	Rule string `json:"rule"`

	// Words to find the rule by.
	Tags []string `json:"tags,omitempty,omitzero"`
}

type Derivation string

const DerivationCausal Derivation = "causal"
const DerivationDerived Derivation = "derived"
const DerivationExplicit Derivation = "explicit"

// A directed relation. Either end may be a node or rule that this document does
// not hold.
type Edge struct {
	// How far the emitter trusts the edge.
	Confidence float64 `json:"confidence"`

	// Free-form facts about the edge.
	Properties EdgeProperties `json:"properties,omitempty,omitzero"`

	// How the source relates to the target.
	RelationType Relation `json:"relation_type"`

	// The node that the edge leaves.
	SourceID string `json:"source_id"`

	// The node or rule that the edge reaches, as text. buildlog passes on whatever an
	// agent gave as the id of an earlier mistake; such an edge reaches nothing.
	TargetID interface{} `json:"target_id"`
}

// Free-form facts about the edge.
type EdgeProperties map[string]interface{}

// One line of the emission signal log, signal.jsonl.
type EmissionSignal struct {
	// How many edges the consumer stored.
	EdgesExtracted *int `json:"edges_extracted,omitempty,omitzero"`

	// Why the emission failed.
	Error *string `json:"error,omitempty,omitzero"`

	// What happened: an emission was published, processed or failed.
	Event EmissionSignalEvent `json:"event"`

	// The same on every copy of an event that recovery logged again.
	ID *string `json:"id,omitempty,omitzero"`

	// Where the emission lay just after the event.
	Path string `json:"path"`

	// The project that the emission is about.
	ProjectID *string `json:"project_id,omitempty,omitzero"`

	// The program that wrote the line. buildlog leaves it out of `consumed` lines.
	Source *string `json:"source,omitempty,omitzero"`

	// When it happened.
	TS string `json:"ts"`

	// The emission's type, which is the name of its contract.
	Type string `json:"type"`
}

type EmissionSignalEvent string

const EmissionSignalEventConsumed EmissionSignalEvent = "consumed"
const EmissionSignalEventEmitted EmissionSignalEvent = "emitted"
const EmissionSignalEventFailed EmissionSignalEvent = "failed"

// One line of the seed signal log, projections.jsonl.
type Event struct {
	// The domain that the seed was projected from.
	Domain *string `json:"domain,omitempty,omitzero"`

	// Why the seed failed or was passed over.
	Error *string `json:"error,omitempty,omitzero"`

	// What happened: a seed was published, processed, failed, or passed over by
	// buildlog.
	Event EventEvent `json:"event"`

	// The same on every copy of an event that recovery logged again.
	ID *string `json:"id,omitempty,omitzero"`

	// Where the seed lay just after the event.
	Path *string `json:"path,omitempty,omitzero"`

	// The persona of the seed.
	Persona *string `json:"persona,omitempty,omitzero"`

	// How many rules the seed holds.
	RuleCount *int `json:"rule_count,omitempty,omitzero"`

	// The program that wrote the line.
	Source string `json:"source"`

	// The release of that program.
	SourceVersion *string `json:"source_version,omitempty,omitzero"`

	// When it happened.
	TS string `json:"ts"`
}

type EventEvent string

const EventEventProjectionComplete EventEvent = "projection_complete"
const EventEventSeedFailed EventEvent = "seed_failed"
const EventEventSeedIngested EventEvent = "seed_ingested"
const EventEventSeedSkipped EventEvent = "seed_skipped"

// Counts of sessions and reviews. A session that ended as a revision counts in
// part.
type Evidence struct {
	// The sessions that were shown the rule, and were rejected or had a mistake.
	Challenges float64 `json:"challenges"`

	// The sessions and reviews that named the rule as the one that mends a mistake.
	Named int `json:"named"`

	// The sessions that were shown the rule and were accepted.
	Supports float64 `json:"supports"`
}

// The three folders of a spool. A relative path starts at the folder of the config
// file.
type Folders struct {
	// Where refused artifacts go, each with its sidecar.
	Failed *string `json:"failed,omitempty,omitzero"`

	// Where producers publish.
	Pending *string `json:"pending,omitempty,omitzero"`

	// Where handled artifacts go.
	Processed *string `json:"processed,omitempty,omitzero"`
}

// The emission of one round of a rule-driven code review.
type GauntletReview struct {
	// The step that the tool chose next, such as `fix_criticals`.
	Action string `json:"action"`

	// What the review found.
	Issues []ReviewIssue `json:"issues"`

	// The number of this round, by the agent's own count.
	Iteration int `json:"iteration"`

	// The ids of the rules that led to a finding.
	RulesCredited []string `json:"rules_credited,omitempty,omitzero"`

	// By persona, the change in its chance of being selected.
	SamplingDelta GauntletReviewSamplingDelta `json:"sampling_delta,omitempty,omitzero"`
}

// By persona, the change in its chance of being selected.
type GauntletReviewSamplingDelta map[string]interface{}

// The emission of rules that a tool learned from a review. It is a seed that
// travels the other way.
type LearnedRules struct {
	// Who made the seed, and when.
	Metadata SeedMetadata `json:"metadata"`

	// The flat name of this rule set.
	Persona string `json:"persona"`

	// The rules. The list may be empty.
	Rules []Rule `json:"rules"`

	// The revision of this rule set. A higher number is newer.
	Version int `json:"version"`
}

// The signal log of each direction.
type Logs struct {
	// The log of emission events.
	Emissions *string `json:"emissions,omitempty,omitzero"`

	// The log of seed events.
	Projections *string `json:"projections,omitempty,omitzero"`
}

// The origin of a manifest's rule. The consumer fills in what is left out.
type ManifestProvenance struct {
	// How far the emitter trusts the rule.
	Confidence *float64 `json:"confidence,omitempty,omitzero"`

	// How the rule came to be.
	Derivation *Derivation `json:"derivation,omitempty,omitzero"`

	// The domain that holds the rule.
	Domain string `json:"domain"`

	// The emitter's lasting name for the rule.
	ID *string `json:"id,omitempty,omitzero"`
}

// A rule drawn from the way a mistake was mended.
type ManifestRule struct {
	// The group to file the rule under.
	Category string `json:"category"`

	// Where the rule came from.
	Provenance ManifestProvenance `json:"provenance"`

	// The guidance itself.
	Rule string `json:"rule"`
}

// The file ~/.buildlog/emissions.yaml, which turns edge mappers off. An unknown
// key is an error.
type MapperSettings struct {
	// The names of the mappers that add nothing to a mistake manifest.
	DisabledMappers *MapperSettingsDisabledMappers `json:"disabled_mappers,omitempty,omitzero"`
}

// The names of the mappers that add nothing to a mistake manifest.
type MapperSettingsDisabledMappers []string

// The emission of one mistake, as concepts, edges and rules for a knowledge graph.
type MistakeManifest struct {
	// The nodes to add to the graph.
	Concepts []Concept `json:"concepts"`

	// The domain that the contents belong to.
	Domain string `json:"domain"`

	// The relations to add to the graph.
	Edges []Edge `json:"edges"`

	// Who emitted the mistake, and when.
	Metadata MistakeMetadata `json:"metadata"`

	// The rules to add to the graph.
	Rules []ManifestRule `json:"rules"`

	// The emitting tool and project, as `tool:project`.
	SourceID string `json:"source_id"`
}

// Facts about a mistake manifest as a whole.
type MistakeMetadata struct {
	// When the emission was made.
	EmittedAt string `json:"emitted_at"`

	// The emitter's id for the mistake.
	MistakeID string `json:"mistake_id"`

	// The project that the emission is about.
	ProjectID string `json:"project_id"`

	// The emitting program.
	Source string `json:"source"`

	// The release of that program.
	SourceVersion *string `json:"source_version,omitempty,omitzero"`
}

// The origin of a rule. It is information, never proof.
type Provenance struct {
	// How far the producer trusts the rule. Consumers rank by it.
	Confidence float64 `json:"confidence"`

	// How the rule came to be.
	Derivation Derivation `json:"derivation"`

	// The field of knowledge that holds the rule.
	Domain string `json:"domain"`

	// What the producer has heard about the rule in use.
	Evidence *Evidence `json:"evidence,omitempty,omitzero"`

	// The state of the graph that was projected.
	GraphVersion ProvenanceGraphVersion `json:"graph_version,omitempty,omitzero"`

	// The producer's lasting name for the rule. Feedback cites it.
	ID string `json:"id"`

	// For a derived rule, the relation of its edge.
	RelationType ProvenanceRelationType `json:"relation_type,omitempty,omitzero"`

	// How well the rule matched the query that selected it.
	Relevance *float64 `json:"relevance,omitempty,omitzero"`

	// The ids of the concepts behind the rule.
	SourceConcepts []string `json:"source_concepts,omitempty,omitzero"`

	// For a derived rule, the template that worded it.
	TemplateID ProvenanceTemplateID `json:"template_id,omitempty,omitzero"`

	// The weight that the template gives a breach.
	TemplateSeverity ProvenanceTemplateSeverity `json:"template_severity,omitempty,omitzero"`

	// The variant of that template.
	TemplateVariant ProvenanceTemplateVariant `json:"template_variant,omitempty,omitzero"`
}

// The state of the graph that was projected.
type ProvenanceGraphVersion *string

// For a derived rule, the relation of its edge.
type ProvenanceRelationType *string

// For a derived rule, the template that worded it.
type ProvenanceTemplateID *string

// The weight that the template gives a breach.
type ProvenanceTemplateSeverity *string

// The variant of that template.
type ProvenanceTemplateVariant *string

// A source that backs a rule.
type Reference struct {
	// The name of the source.
	Title string `json:"title"`

	// The address of the source.
	URL string `json:"url"`
}

type Relation string

const RelationAlternativeTo Relation = "alternative_to"
const RelationBelongsTo Relation = "belongs_to"
const RelationChallenges Relation = "challenges"
const RelationContains Relation = "contains"
const RelationContradicts Relation = "contradicts"
const RelationImplements Relation = "implements"
const RelationInstanceOf Relation = "instance_of"
const RelationPartOf Relation = "part_of"
const RelationRefines Relation = "refines"
const RelationRequires Relation = "requires"
const RelationSimilarTo Relation = "similar_to"
const RelationSupports Relation = "supports"
const RelationUses Relation = "uses"

// One finding. An agent writes it and buildlog does not check it, so any field may
// be absent, and most may hold any value.
type ReviewIssue struct {
	// The group that the finding falls in, usually as text.
	Category interface{} `json:"category,omitempty,omitzero"`

	// What is wrong, usually as text.
	Description interface{} `json:"description,omitempty,omitzero"`

	// Where it is, such as `cart.py:12`.
	Location interface{} `json:"location,omitempty,omitzero"`

	// The general rule to draw from it.
	RuleLearned ReviewIssueRuleLearned `json:"rule_learned,omitempty,omitzero"`

	// Why each of those rules applies, usually as a mapping from its id.
	RuleReasoning interface{} `json:"rule_reasoning,omitempty,omitzero"`

	// The ids of the rules that the reviewer applied, usually as a list.
	RulesConsulted interface{} `json:"rules_consulted,omitempty,omitzero"`

	// The reviewer's word for its weight, such as `major`.
	Severity interface{} `json:"severity,omitempty,omitzero"`
}

// The general rule to draw from it.
type ReviewIssueRuleLearned *string

// Facts about the emission of a reward.
type RewardMetadata struct {
	// When the emission was made.
	EmittedAt string `json:"emitted_at"`

	// The project that the emission is about.
	ProjectID string `json:"project_id"`

	// The emitter's id for the reward.
	RewardID string `json:"reward_id"`

	// The session that earned the reward, if there was one.
	SessionID RewardMetadataSessionID `json:"session_id,omitempty,omitzero"`

	// The emitting program.
	Source string `json:"source"`
}

// The session that earned the reward, if there was one.
type RewardMetadataSessionID *string

// The emission of a verdict on a piece of work, as evidence for or against the
// rules that were active.
type RewardSignal struct {
	// The node of the reward.
	Concepts []Concept `json:"concepts"`

	// The domain that the contents belong to.
	Domain string `json:"domain"`

	// One edge to each active rule, and one to the session.
	Edges []Edge `json:"edges"`

	// Who emitted the reward, and when.
	Metadata RewardMetadata `json:"metadata"`

	// The rules to add to the graph, usually none.
	Rules []ManifestRule `json:"rules"`

	// The emitting tool and project.
	SourceID string `json:"source_id"`
}

// One piece of guidance, with its origin.
type Rule struct {
	// How a breach of the rule shows.
	Antipattern *string `json:"antipattern,omitempty,omitzero"`

	// The group that consumers file the rule under.
	Category string `json:"category"`

	// The situation that calls for the rule.
	Context *string `json:"context,omitempty,omitzero"`

	// Globs for the files that the rule applies to, relative to the repository.
	// Without any, it applies to every file.
	Paths []string `json:"paths,omitempty,omitzero"`

	// The ids or repository names of the projects that the rule applies to. Without
	// any, it applies to every project.
	Projects []string `json:"projects,omitempty,omitzero"`

	// Where the rule came from, by the producer's own account.
	Provenance Provenance `json:"provenance"`

	// The reason to follow the rule.
	Rationale *string `json:"rationale,omitempty,omitzero"`

	// Sources that back the rule.
	References []Reference `json:"references,omitempty,omitzero"`

	// The guidance itself. Sanitize it before it enters a prompt.
	Rule string `json:"rule"`

	// Words to find the rule by.
	Tags []string `json:"tags,omitempty,omitzero"`
}

// Curated rules as a person writes them: a seed without provenance or metadata.
type RuleFile struct {
	// The flat name of this rule set.
	Persona string `json:"persona"`

	// The rules.
	Rules []CuratedRule `json:"rules"`

	// The revision of this rule set.
	Version int `json:"version"`
}

// A set of rules that a knowledge graph hands to a coding-agent tool.
type Seed struct {
	// Who made the seed, and when.
	Metadata SeedMetadata `json:"metadata"`

	// The flat name of this rule set.
	Persona string `json:"persona"`

	// The rules. The list may be empty.
	Rules []Rule `json:"rules"`

	// The revision of this rule set. A higher number is newer.
	Version int `json:"version"`
}

// Facts about a seed as a whole.
type SeedMetadata struct {
	// The part of a graph that the seed stands for. A consumer drops the rules of
	// that part which the seed leaves out.
	Covers *Coverage `json:"covers,omitempty,omitzero"`

	// When the seed was made.
	ProjectedAt *string `json:"projected_at,omitempty,omitzero"`

	// The length of `rules`. A seed in which the two differ is invalid.
	RuleCount int `json:"rule_count"`

	// The program or person that made the seed.
	Source string `json:"source"`

	// The release of that program.
	SourceVersion *string `json:"source_version,omitempty,omitzero"`
}

// Facts about the emission of a session.
type SessionMetadata struct {
	// When the emission was made.
	EmittedAt string `json:"emitted_at"`

	// The project that the emission is about.
	ProjectID string `json:"project_id"`

	// The emitter's id for the session.
	SessionID string `json:"session_id"`

	// The emitting program.
	Source string `json:"source"`
}

// The emission of a finished session, with the rules that it used and the mistakes
// made in it.
type SessionSummary struct {
	// The node of the session.
	Concepts []Concept `json:"concepts"`

	// The domain that the contents belong to.
	Domain string `json:"domain"`

	// One edge to each rule used and to each mistake made.
	Edges []Edge `json:"edges"`

	// Who emitted the session, and when.
	Metadata SessionMetadata `json:"metadata"`

	// The rules to add to the graph, usually none.
	Rules []ManifestRule `json:"rules"`

	// The emitting tool and project.
	SourceID string `json:"source_id"`
}

type Severity string

const SeverityCritical Severity = "critical"
const SeverityHigh Severity = "high"
const SeverityLow Severity = "low"
const SeverityMedium Severity = "medium"
