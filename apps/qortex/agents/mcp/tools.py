"""The tools. A docstring here is what the agent reads to decide when to call one.

None of them approves, rejects or removes a rule, or makes a text active in another project.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from qortex import buildlog
from qortex._rulebase.arguments import InvalidArgument
from qortex._rulebase.projects import find_project
from qortex._system.text import printable, shorten, suggest
from qortex.agents.mcp import arguments, results
from qortex.agents.mcp.results import BriefRule, Room, fitted
from qortex.agents.mcp.sessions import Conversation
from qortex.interop import MAX_DOCUMENT_BYTES, parse_json, write_yaml

# Codex shows only the first line.
INSTRUCTIONS = """\
Before each coding task, call buildlog_experiment_start with the task, and follow its rules.
When you make a mistake or the user corrects you, call buildlog_log_mistake.
When the user accepts, revises or rejects the work, call buildlog_log_reward."""

_DEFAULT_K = 10
_REASONS = ("antipattern", "rationale")

Tool = Callable[[Any, Conversation], results.Result]


def gauntlet_rules(given: arguments.GauntletRules, _: Conversation) -> results.Rules:
    """List all of this project's rules, best first.

    Call this before you review code, or to look up a rule's id. To begin a task, call
    buildlog_experiment_start instead.
    """
    skills = buildlog.buildlog_gauntlet_rules(given.persona, paths=given.paths)
    rest = skills[given.offset :]
    details = () if given.compact else (*_REASONS, "tags", "confidence")

    def page(count: int) -> results.Rules:
        result = results.Rules(len(skills))
        rules = [BriefRule.of(skill, *details) for skill in rest[:count]]
        if given.format == "json":
            result.rules = rules
        elif given.format == "yaml":
            result.formatted = write_yaml({"rules": msgspec.to_builtins(rules)}).decode()
        else:
            cut = dict.fromkeys(_REASONS, "") if given.compact else {}
            result.formatted = buildlog.as_markdown([replace(s, **cut) for s in rest[:count]])
        if rest and not count:
            result.notes.append("The next rule is too long; `qortex buildlog rules` prints it.")
        if max(count, 1) < len(rest):
            result.next_offset = given.offset + max(count, 1)
            result.notes.append(f"Call again with offset={result.next_offset} for more.")
        return result

    if not skills:
        return results.Rules(0, [], notes=[_why_no_rules(given.persona)])
    return fitted(page, len(rest), "rules")


def import_seed(given: arguments.ImportSeed, _: Conversation) -> results.Imported:
    """Add the rules of one YAML or JSON file, for this project only.

    Call this when the user points you to such a file. Its rules replace no others, and count as
    unapproved until a person runs `qortex rules import` on it.
    """
    return results.Imported([buildlog.buildlog_import_seed(_file(given.source), approved=False)])


def ingest_seeds(_given: arguments.IngestSeeds, _: Conversation) -> results.Imported:
    """Take in the rule sets that the knowledge graph has published.

    Call this to see which came in and why any failed. The tools that return rules take them in
    by themselves.
    """
    intake = buildlog.buildlog_ingest_seeds()
    failures = [shorten(f"A seed failed: {each.error}", 500) for each in intake.failed]
    return fitted(
        lambda count: results.Imported(
            intake.imported[: max(0, count - len(failures))], notes=failures[:count]
        ),
        len(intake.imported) + len(failures),
        "seeds",
    )


def experiment_start(
    given: arguments.ExperimentStart, conversation: Conversation
) -> results.Started:
    """Start a session, and get the rules to follow in it.

    Call this before each task. Afterwards, report how the task went with buildlog_log_reward.
    """
    task, k = given.task or given.notes or "", given.select_k or _DEFAULT_K
    # The outcome must count only for the rules that the agent saw, so one that has no room is
    # never selected.
    room = Room(lambda skill: BriefRule.of(skill, *_REASONS))
    notes = []
    if session := conversation.hooked_session():
        had_rules = bool(session.selected_rules)
        skills = session.serve(task, given.paths, k, best=True, skip=room.lacks)
        notes += ["The rules that you were given earlier still apply."] * had_rules
    else:
        session = buildlog.start_session(
            given.error_class,
            k,
            task=task,
            paths=given.paths,
            notes=given.notes,
            client=conversation.label,
            skip=room.lacks,
        )
        conversation.started(session)
        skills = session.skills
    if left_out := min(room.refused, max(0, k - len(skills))):
        notes.append(results.size_note(left_out, "rules"))
    return results.Started(session.id, [*map(room.entry, skills)], notes=notes)


def log_mistake(given: arguments.LogMistake, conversation: Conversation) -> results.Logged:
    """Record a mistake, so that the rules which prevent it are shown more often.

    Call this as soon as you notice one of your own, or the user corrects you. Name the rule that
    would have prevented it if there is one. A resolution becomes a proposal for a person to review.
    """
    latest = conversation.latest()
    current = latest.id if latest and latest.is_open else buildlog.NO_SESSION
    mistake = buildlog.log_mistake(
        given.error_class,
        given.description,
        corrected_by_rule=given.corrected_by_rule,
        related_concepts=given.related_concepts,
        relation_to_prior=given.relation_to_prior,
        resolution_action=given.resolution_action,
        context=given.context,
        severity=given.severity,
        session=given.session_id or current,
    )
    notes = [shorten(warning, 500) for warning in mistake.warnings]
    return results.Logged(mistake.id, mistake.session_id or None, mistake.was_repeat, notes=notes)


def learn_from_review(given: arguments.LearnFromReview, _: Conversation) -> results.Learned:
    """Keep the lessons of a code review.

    Call this after a review, with a `rule_learned` that holds beyond this change for each issue.
    A lesson serves in this project at once, and in others only if a person approves it.
    """
    if (given.issues is None) == (given.issues_file is None):
        raise InvalidArgument("pass either `issues` or `issues_file`")
    issues: Any = given.issues
    if given.issues_file is not None:
        with _file(given.issues_file).open("rb") as file:
            issues = parse_json(file.read(MAX_DOCUMENT_BYTES + 1), given.issues_file)
    review = buildlog.learn_from_review(issues, given.source)
    new, again = ([rule.provenance.id for rule in part] for part in (review.new, review.reinforced))
    result = fitted(
        lambda count: results.Learned(new[:count], again[: max(0, count - len(new))]),
        len(new) + len(again),
        "ids",
    )
    if review.skipped:
        result.notes.append(f"{review.skipped} of the issues had no `rule_learned`.")
    return result


def log_reward(given: arguments.LogReward, conversation: Conversation) -> results.Ended:
    """Say how the work went, which ends its session and teaches which rules help.

    Call this once the user has accepted the work, asked for a revision or rejected it. Do not
    guess the outcome.
    """
    session_id, notes = given.session_id, []
    latest = conversation.latest(or_orphan=not given.rules_active)
    if not session_id and latest and not latest.outcome:
        session_id = latest.id
    if not session_id and not given.rules_active:
        advice = "Pass its session_id, or the ids of the rules that you followed as rules_active."
        return results.Ended(None, None, notes=[f"No session awaits this outcome. {advice}"])
    if not session_id:
        started = buildlog.start_session(given.error_class, rules=given.rules_active)
        session_id = started.id
        if unknown := ", ".join(sorted({*given.rules_active} - {*started.selected_rules})):
            notes.append(shorten(f"No rule of this project has these ids: {unknown}", 500))
    buildlog.end_session(
        given.outcome, revision_distance=given.revision_distance, session=session_id
    )
    return results.Ended(session_id, given.outcome, notes=notes)


def experiment_end(given: arguments.ExperimentEnd, conversation: Conversation) -> results.Ended:
    """End a session without an outcome.

    Call this when you stop before the user has judged the work. buildlog_log_reward can still
    give the outcome later.
    """
    latest = conversation.latest()
    if not (session_id := given.session_id or (latest and latest.id)):
        raise buildlog.NoSession("no session of yours is open; for an earlier one, pass session_id")
    session = buildlog.end_session(None, session=session_id)
    return results.Ended(session.id, session.outcome)


def status(_given: arguments.AskStatus, _: Conversation) -> results.ProjectReport:
    """Show this project's counts of rules, sessions and mistakes, and their trend by week.

    Call this when the user asks whether things improve, or to see which project you are in.
    """
    report = buildlog.make_report()
    lists = {name: getattr(report, name) for name in ("open_sessions", "best", "suspects")}
    folder = printable(str(find_project().root))

    def cut_to(count: int) -> results.ProjectReport:
        return results.ProjectReport(
            folder, replace(report, **{k: v[:count] for k, v in lists.items()})
        )

    return fitted(cut_to, max(map(len, lists.values())), "entries of the longest list")


def bandit_status(given: arguments.BanditStatus, _: Conversation) -> results.Standings:
    """Show the evidence for and against the best rules.

    Call this when the user asks which rules help.
    """
    standings = buildlog.rule_standings(given.context)
    top = standings[: given.top_k]
    return fitted(lambda count: results.Standings(len(standings), top[:count]), len(top), "rules")


def _why_no_rules(persona: str | None) -> str:
    personas = sorted({skill.persona for skill in buildlog.buildlog_gauntlet_rules()})
    if personas and persona is not None and persona not in personas:
        return shorten(f"No rule has this persona; {suggest(persona, personas)}", 500)
    return "No rules apply. A person adds them with `qortex rules import`."


def _file(name: str) -> Path:
    """A file of the project. A client may keep its agent from others, and so must we."""
    root = find_project().root
    path = Path(os.path.realpath(root / name.replace("\0", " ")))
    if not path.is_relative_to(root):
        raise InvalidArgument(f"{name} leads out of the project; copy the file into {root}")
    if not path.is_file():  # Reading a pipe would never end.
        raise InvalidArgument(f"{name} is not a file; a relative path starts at {root}")
    return path


_ALL: list[Tool] = [
    experiment_start,
    log_mistake,
    log_reward,
    experiment_end,
    learn_from_review,
    gauntlet_rules,
    import_seed,
    ingest_seeds,
    status,
    bandit_status,
]
TOOLS = {f"buildlog_{tool.__name__}": tool for tool in _ALL}
# Plan mode allows only these. They change nothing of the user's, and keep only our own records.
READ_ONLY: list[Tool] = [experiment_start, gauntlet_rules, status, bandit_status]
