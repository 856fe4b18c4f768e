"""`qortex buildlog`."""

import sys
from typing import Any, BinaryIO, get_args

import click

from qortex import buildlog as end
from qortex.buildlog.mappers import CHAIN_RELATIONS
from qortex.buildlog.sessions import REWARDS
from qortex.cli.framework import Group, json_option
from qortex.cli.outcomes import reporter
from qortex.cli.output import count, progress, say, say_json, say_table, warn
from qortex.contracts import Severity
from qortex.interop.documents import parse_json, read_limited
from qortex.interop.system import printable


@click.group(cls=Group)
def buildlog() -> None:
    """Take seeds in, select rules, and report mistakes and learnings."""


@buildlog.command(epilog="qortex buildlog ingest-seeds")
@json_option
def ingest_seeds(as_json: bool) -> None:
    """Consume the pending seeds."""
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
    """Store the rules of one seed or curated rule file."""
    imported = end.buildlog_import_seed(file)
    if as_json:
        say_json(imported)
    else:
        say(_describe(imported))


@buildlog.command(epilog="qortex buildlog rules --persona qortex > RULES.md")
@click.option("-p", "--persona", help="Only this persona's rules.")
@json_option
def rules(persona: str | None, as_json: bool) -> None:
    """Pick up pending seeds, and print the rules as Markdown, most confident first."""
    skills = end.buildlog_gauntlet_rules(persona)
    if as_json:
        say_json(skills)
    elif skills:
        say(end.as_markdown(skills))
    else:
        warn(f"no rules for the persona {persona!r}" if persona else "no seed has come in yet")


@buildlog.command(
    epilog="qortex buildlog log-mistake lost_message 'An order vanished' --resolution 'Store first'"
)
@click.argument("error_class")
@click.argument("description")
@click.option(
    "--corrected-by-rule", "--rule", metavar="ID", help="The rule that would have helped."
)
@click.option(
    "--concept", "related_concepts", multiple=True, help="A concept involved. Repeatable."
)
@click.option("--prior", metavar="ID", help="An earlier mistake that this one follows from.")
@click.option("--chain", metavar="TYPE", help=f"How it follows: {', '.join(CHAIN_RELATIONS)}.")
@click.option("--resolution", "resolution_action", help="What mended it. This becomes a rule.")
@click.option("--context", help="The task at hand.")
@click.option("--severity", type=click.Choice(get_args(Severity)))
@json_option
def log_mistake(prior: str | None, chain: str | None, as_json: bool, **fields: Any) -> None:
    """Record a mistake, emit its manifest and print its id."""
    if chain and not prior:
        raise click.UsageError("--chain needs --prior")
    relation = {"id": prior, "type": chain or ""} if prior else None
    mistake = end.log_mistake(**fields, relation_to_prior=relation)
    if as_json:
        say_json(mistake)
    else:
        say(printable(mistake.id))


@buildlog.command(epilog="qortex buildlog learn review.json --source 'PR 42'")
@click.argument("file", type=click.File("rb"))
@click.option("--source", help="Where the review took place.")
@json_option
def learn(file: BinaryIO, source: str | None, as_json: bool) -> None:
    """Learn rules from a review, and emit them.

    FILE, or - for stdin, is a JSON list of {severity, category, description, rule_learned}.
    """
    issues = parse_json(read_limited(file), file.name)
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


@session.command(epilog="qortex buildlog session start --error-class lost_message -k 5")
@click.option("--error-class", help="The kind of mistake to guard against.")
@click.option("-k", type=click.IntRange(1), default=10, show_default=True, help="How many rules.")
@json_option
def start(error_class: str | None, k: int, as_json: bool) -> None:
    """Select rules by Thompson sampling, and print them as Markdown."""
    started = end.start_session(error_class, k)
    if as_json:
        say_json(started)
        return
    if started.skills:
        say(end.as_markdown(started.skills))
    warn(f"started {started.id} with {count(len(started.skills), 'rule')}")


@session.command("end", epilog="qortex buildlog session end accepted")
@click.argument("outcome", type=click.Choice(list(REWARDS)))
@json_option
def end_(outcome: str, as_json: bool) -> None:
    """Reward or mark down the rules of the open session."""
    ended = end.end_session(outcome)
    if as_json:
        say_json(ended)
    else:
        say(f"ended {ended.id} as {outcome}")


def _describe(imported: end.SeedImport) -> str:
    stale = ", ".join(imported.superseded)
    note = f"; a newer seed is stored for {stale}" if stale else ""
    return printable(
        f"{imported.name}: {count(imported.rules, 'rule')} for {imported.persona}{note}"
    )
