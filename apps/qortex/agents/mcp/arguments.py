"""What the tools take. The names are buildlog's, so that prompts written for it work."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from qortex.buildlog import Finding, Prior
from qortex.buildlog.mappers import CHAIN_RELATIONS
from qortex.contracts import Severity

Unused = Annotated[str | None, Meta(description="Has no effect; leave it out.")]
ErrorClass = Meta(description="A short name for a kind of mistake, such as missing_test.")
Paths = Annotated[
    list[str],
    Meta(
        description="The files you will work on, absolute or from the top of the repository. "
        "Rules for other files are left out."
    ),
]
SessionId = Annotated[
    str | None, Meta(description="From buildlog_experiment_start. Without it, the latest.")
]


class Arguments(Struct, kw_only=True):
    buildlog_dir: Unused = None


class GauntletRules(Arguments):
    persona: Annotated[str | None, Meta(description="Only the rules of this rule set.")] = None
    format: Literal["json", "yaml", "markdown"] = "json"
    compact: Annotated[bool, Meta(description="Leave out reasons, antipatterns and tags.")] = True
    paths: Paths = []
    offset: Annotated[int, Meta(ge=0, description="The next_offset of the last result.")] = 0


class ImportSeed(Arguments):
    source: Annotated[str, Meta(description="A seed or a curated rule file in this project.")]
    target_dir: Unused = None


class IngestSeeds(Arguments):
    source: Annotated[Literal["qortex"] | None, Meta(description="The only source.")] = None


class LogMistake(Arguments):
    error_class: Annotated[str, ErrorClass]
    description: Annotated[str, Meta(description="What went wrong. Leave secrets out.")]
    corrected_by_rule: Annotated[
        str | None, Meta(description="The id of the rule that would have prevented it.")
    ] = None
    related_concepts: list[str] | None = None
    relation_to_prior: Annotated[
        Prior | None,
        Meta(
            description=f"The id of an earlier mistake, and a type: {', '.join(CHAIN_RELATIONS)}."
        ),
    ] = None
    resolution_action: Annotated[
        str | None, Meta(description="What mended it, worded as advice for the next time.")
    ] = None
    context: Annotated[str | None, Meta(description="The task at hand.")] = None
    severity: Severity | None = None
    session_id: SessionId = None


class LearnFromReview(Arguments):
    issues: list[Finding] | None = None
    source: Annotated[str | None, Meta(description="Where the review was, such as PR 42.")] = None
    issues_file: Annotated[
        str | None, Meta(description="A JSON file in this project, in place of `issues`.")
    ] = None


class ExperimentStart(Arguments):
    task: Annotated[
        str | None,
        Meta(description="What you are to do, in a sentence or two. It selects the rules."),
    ] = None
    error_class: Annotated[str | None, ErrorClass] = None
    notes: Annotated[str | None, Meta(description="A note to keep with the session.")] = None
    select_k: Annotated[int, Meta(ge=0, description="How many rules; 0 for the default.")] = 0
    paths: Paths = []


class LogReward(Arguments):
    outcome: Literal["accepted", "revision", "rejected"]
    revision_distance: (
        Annotated[float, Meta(ge=0, le=1, description="From 0, a tweak, to 1, a redo.")] | None
    ) = None
    session_id: SessionId = None
    rules_active: Annotated[
        list[str], Meta(description="If you started no session, the ids of the rules you followed.")
    ] = []
    error_class: Annotated[str | None, ErrorClass] = None
    notes: Unused = None


class ExperimentEnd(Arguments):
    session_id: SessionId = None
    entry_file: Unused = None
    notes: Unused = None


class AskStatus(Arguments):
    min_confidence: Unused = None


class BanditStatus(Arguments):
    context: Annotated[str | None, Meta(description="Rank the rules for this error class.")] = None
    top_k: Annotated[int, Meta(ge=1, description="How many rules.")] = 10
