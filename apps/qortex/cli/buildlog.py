"""`qortex buildlog`."""

import sys
from functools import partial
from typing import Any, BinaryIO, get_args

import click
import msgspec

from qortex import buildlog as end
from qortex._rulebase.projects import find_project
from qortex._system.text import printable, shorten
from qortex.buildlog.mappers import CHAIN_RELATIONS
from qortex.buildlog.sessions import REWARDS
from qortex.cli.asking import with_consent, yes_option
from qortex.cli.evidence import say_report
from qortex.cli.framework import Group, json_option
from qortex.cli.outcomes import reporter
from qortex.cli.output import count, progress, say, say_json, say_table, warn
from qortex.contracts import Severity
from qortex.interop import MAX_DOCUMENT_BYTES, parse_json

domain_option = click.option(
    "-d", "--domain", "domains", multiple=True, help="Use only this domain's rules. Repeatable."
)
persona_option = click.option(
    "-p", "--persona", "personas", multiple=True, help="Use only this persona's rules. Repeatable."
)
path_option = click.option(
    "--path",
    "paths",
    multiple=True,
    type=click.Path(resolve_path=True, readable=False),
    help="Name a file to work on, which leaves out the rules for other paths. Repeatable.",
)
session_option = click.option(
    "--session",
    metavar="ID",
    help="Name the session. The default is $QORTEX_SESSION, or else the project's only open one.",
)

Names = tuple[str, ...]


@click.group(cls=Group, lazy={"render": "agents:render", "scan": "scan:scan"})
def buildlog() -> None:
    """Take seeds in, select rules, and report mistakes and lessons."""


@buildlog.command(epilog="qortex buildlog ingest-seeds")
@json_option
def ingest_seeds(as_json: bool) -> None:
    """Consume the pending seeds, and read those that another consumer took first."""
    with progress("ingesting") as advance:
        intake = end.buildlog_ingest_seeds(on_outcome=reporter(advance))
    if as_json:
        say_json(intake)
    else:
        say("\n".join(map(_describe, intake.imported)) or "no seeds were ingested")
    sys.exit(1 if intake.failed else 0)


@buildlog.command(epilog="qortex buildlog import-seed team-rules.yaml")
@click.argument("file", type=click.Path())
@json_option
def import_seed(file: str, as_json: bool) -> None:
    """Store the rules of a seed or a curated rule file, in place of that file's earlier ones."""
    imported = end.buildlog_import_seed(file)
    if as_json:
        say_json(imported)
    else:
        say(_describe(imported))


@buildlog.command(
    epilog="""
    qortex buildlog forget team-rules.yaml
    qortex buildlog forget queue_reviewer
    """
)
@click.argument("name")
def forget(name: str) -> None:
    """Stop serving the rules of a persona, of a graph's id, or of a file from import-seed."""
    say(f"forgot {count(end.forget_rules(name), 'rule')}")


@buildlog.command(epilog="qortex buildlog erase < secret.txt")
@click.option("--dry-run", is_flag=True, help="Count what holds the text, and erase nothing.")
@yes_option
@json_option
def erase(dry_run: bool, yes: bool, as_json: bool) -> None:
    """Erase whatever holds the text on stdin from both stores, and never serve it again."""
    from qortex.cli.rules import tell_of_erasure

    erasure = with_consent(partial(end.erase_texts, [sys.stdin.read()], dry_run=dry_run), yes)
    if as_json:
        say_json(erasure)
    else:
        tell_of_erasure(erasure, "would erase" if dry_run else "erased")


@buildlog.command(
    epilog="""
    qortex buildlog scope
    qortex buildlog scope --domain python --domain experiential
    """
)
@domain_option
@persona_option
@click.option("--clear", is_flag=True, help="Go back to every domain and persona.")
@json_option
def scope(domains: Names, personas: Names, clear: bool, as_json: bool) -> None:
    """Show this project's id and the rules that it has chosen, or store a new choice."""
    if clear and (domains or personas):
        raise click.UsageError("--clear cannot be used with --domain or --persona")
    is_new = clear or domains or personas
    chosen = end.set_project_scope(domains, personas) if is_new else end.project_scope()
    project = find_project()
    if as_json:
        say_json({"project": project.id, "name": project.name} | msgspec.to_builtins(chosen))
    else:
        say_table(
            [
                ("project:", f"{project.id} ({project.address})"),
                ("domains:", ", ".join(chosen.domains) or "all"),
                ("personas:", ", ".join(chosen.personas) or "all"),
            ]
        )


@buildlog.command(epilog="qortex buildlog rules --persona qortex > RULES.md")
@domain_option
@persona_option
@path_option
@json_option
def rules(domains: Names, personas: Names, paths: Names, as_json: bool) -> None:
    """Pick up pending seeds, and print this project's rules as Markdown, best first."""
    skills = end.buildlog_gauntlet_rules(domains=domains, personas=personas, paths=paths)
    if as_json:
        say_json(skills)
    elif skills:
        _say_skills(skills)
    else:
        warn("no rules are in scope for this project")


@buildlog.command(
    epilog="qortex buildlog log-mistake lost_message 'An order vanished' --rule rule:ack-last"
)
@click.argument("error_class")
@click.argument("description")
@click.option(
    "--corrected-by-rule",
    "--rule",
    metavar="ID",
    help="Name the rule that would have prevented it.",
)
@click.option(
    "--concept", "related_concepts", multiple=True, help="Name a concept involved. Repeatable."
)
@click.option("--prior", metavar="ID", help="Name an earlier mistake that this one follows from.")
@click.option("--chain", metavar="TYPE", help=f"Say how it follows: {', '.join(CHAIN_RELATIONS)}.")
@click.option(
    "--resolution",
    "resolution_action",
    help="Say what mended it. This is proposed as a rule, and served only if a person approves it.",
)
@click.option("--context", help="Describe the task at hand.")
@click.option("--severity", type=click.Choice(get_args(Severity)), help="Say how much harm it did.")
@click.option(
    "--path",
    "paths",
    multiple=True,
    type=click.Path(resolve_path=True, readable=False),
    help="Name a file that it was about, which helps to find its rule. Repeatable.",
)
@session_option
@json_option
def log_mistake(prior: str | None, chain: str | None, as_json: bool, **fields: Any) -> None:
    """Record a mistake, emit its manifest and print its id."""
    if chain and not prior:
        raise click.UsageError("--chain needs --prior")
    relation = end.Prior(prior, chain or "") if prior else None
    mistake = end.log_mistake(**fields, relation_to_prior=relation)
    if as_json:
        say_json(mistake)
    else:
        say(printable(mistake.id))


@buildlog.command(epilog="qortex buildlog mistakes --limit 5")
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, 2**53),
    default=50,
    show_default=True,
    metavar="N",
    help="List at most this many.",
)
@click.option("--all-projects", is_flag=True, help="List the mistakes of every project.")
@json_option
def mistakes(limit: int, all_projects: bool, as_json: bool) -> None:
    """List this project's mistakes, newest first."""
    found = end.list_mistakes(limit=limit + 1, all_projects=all_projects)
    rows = [
        (
            each.timestamp[:16].replace("T", " "),
            each.error_class,
            "yes" if each.was_repeat else "",
            each.id,
            shorten(each.description, 200),
        )
        for each in found[:limit]
    ]
    if as_json:
        say_json(found[:limit])
    elif rows:
        say_table([("WHEN (UTC)", "CLASS", "REPEAT", "ID", "DESCRIPTION"), *rows])
    else:
        warn("no mistakes have been logged")
    if len(found) > limit:
        warn(f"these are the newest {limit:,}; raise --limit to see more")


@buildlog.command(epilog="qortex report --weeks 26")
@click.option("--error-class", help="Rank the rules for this kind of mistake.")
@click.option(
    "--weeks",
    type=click.IntRange(1, 520),
    default=12,
    show_default=True,
    metavar="N",
    help="Chart this many weeks.",
)
@json_option
def report(error_class: str | None, weeks: int, as_json: bool) -> None:
    """Chart this project's success and repeated mistakes, and list the best and suspect rules."""
    (say_json if as_json else say_report)(end.make_report(error_class, weeks=weeks))


@buildlog.command(epilog="qortex buildlog learn review.json --source 'PR 42'")
@click.argument("file", type=click.File("rb"))
@click.option("--source", help="Say where the review took place.")
@json_option
def learn(file: BinaryIO, source: str | None, as_json: bool) -> None:
    """Learn lessons from a review. They serve at once in this project, and are proposed to all.

    FILE, or - for stdin, is a JSON list of {severity, category, description, rule_learned}, or an
    object with that list under "issues".
    """
    match parse_json(file.read(MAX_DOCUMENT_BYTES + 1), file.name):
        case {"issues": issues} | issues:
            review = end.learn_from_review(issues, source)
    if as_json:
        say_json(review)
        return
    say_table(
        (label, f"{rule.provenance.confidence:.2f}", rule.provenance.id, rule.rule)
        for label, learned in (("new", review.new), ("reinforced", review.reinforced))
        for rule in learned
    )
    if review.skipped:
        warn(f"skipped {count(review.skipped, 'issue')} with no rule_learned")


@buildlog.group(cls=Group)
def session() -> None:
    """Select rules for a piece of work, and say how it went."""


@session.command(
    epilog="qortex buildlog session start --task 'Retry failed payments' --path src/queue.py"
)
@click.option("--task", metavar="TEXT", help="Describe the work, to get the rules that it needs.")
@click.option("--error-class", help="Name the kind of mistake to guard against.")
@click.option(
    "-k", type=click.IntRange(1), default=10, show_default=True, help="Select this many rules."
)
@domain_option
@persona_option
@path_option
@click.option(
    "--session",
    metavar="ID",
    help="Give the session this id. The default is $QORTEX_SESSION, or else a new one.",
)
@json_option
def start(as_json: bool, **choices: Any) -> None:
    """Select rules by the task and the evidence, and print them as Markdown."""
    started = end.start_session(**choices)
    if as_json:
        say_json(started)
        return
    if started.skills:
        _say_skills(started.skills)
    warn(printable(f"started {started.id} with {count(len(started.skills), 'rule')}"))


@session.command(
    "end",
    epilog="""
    qortex buildlog session end accepted
    qortex buildlog session end revision --distance 0.2
    """,
)
@click.argument(
    "outcome", type=click.Choice(list(REWARDS)), required=False, metavar=f"[{'|'.join(REWARDS)}]"
)
@click.option(
    "--distance",
    type=click.FloatRange(0, 1),
    help="For a revision, say what share of the work was redone. The default is 0.5.",
)
@session_option
@json_option
def end_(outcome: str | None, distance: float | None, session: str | None, as_json: bool) -> None:
    """End a session. An outcome counts for or against the rules that it was served."""
    if distance is not None and outcome != "revision":
        raise click.UsageError("--distance is only for a revision")
    ended = end.end_session(outcome, revision_distance=distance, session=session)
    if as_json:
        say_json(ended)
    else:
        say(printable(f"ended {ended.id} {f'as {outcome}' if outcome else 'without an outcome'}"))


def _say_skills(skills: list[end.Skill]) -> None:
    # Skills are sanitized already, and say() would turn the tabs of their code into spaces.
    sys.stdout.buffer.write(f"{end.as_markdown(skills)}\n".encode())


def _describe(imported: end.SeedImport) -> str:
    notes = [f"{imported.name}: {count(imported.rules, 'rule')} for {imported.persona}"]
    if imported.retired:
        notes.append(f"{imported.retired:,} retired")
    if imported.superseded:
        notes.append(f"a newer seed is stored for {', '.join(imported.superseded)}")
    return printable("; ".join(notes))
