"""`qortex rules`."""

import os
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

from qortex import buildlog, graph
from qortex._rulebase.erased import ERASED
from qortex._rulebase.identity import EXPERIENCE
from qortex._system.files import replace_file
from qortex._system.text import printable
from qortex.cli.agents import holds_instructions, left_out_of, read_files
from qortex.cli.asking import with_consent, yes_option
from qortex.cli.evidence import amount
from qortex.cli.framework import Group, json_option
from qortex.cli.output import count, counted, progress, say, say_json, say_table, warn
from qortex.cli.review import decide, tell_next_step
from qortex.cli.showing import background, details, first_line, places, sightings, whole
from qortex.contracts import Rule
from qortex.interop import InteropError

_LISTED = 100

ids_argument = click.argument("ids", nargs=-1, required=True)


@click.group(cls=Group)
def rules() -> None:
    """Keep the graph's rules, and decide which proposals join them."""


@rules.command(
    "import",
    epilog="""
    qortex rules import team-rules.yaml --domain error_handling
    qortex rules import AGENTS.md --dry-run
    """,
)
@click.argument("files", nargs=-1, required=True, type=click.Path())
@click.option(
    "-d",
    "--domain",
    help="File the rules in this domain. [default: the file's persona, or `instructions`]",
)
@click.option(
    "--project",
    "projects",
    type=click.Path(exists=True, file_okay=False),
    multiple=True,
    help="Give an instruction file's rules to the project in this folder, not its own. Repeatable.",
)
@click.option(
    "--everywhere", is_flag=True, help="Give an instruction file's rules to every project."
)
@click.option(
    "--prose", is_flag=True, help="Also import the descriptions that stand beside a list."
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@yes_option
@json_option
def import_(
    files: tuple[str, ...],
    domain: str | None,
    projects: tuple[str, ...],
    everywhere: bool,
    prose: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Add the rules of seeds, curated rule files and instruction files to the graph.

    An instruction file is Markdown for a coding agent, such as AGENTS.md. Its rules apply to the
    repository that holds it, whose checkouts then each read their own. A folder stands for
    the instruction files in it.

    Importing a file again makes the graph match it, so a rule that has left the file is retired.
    If that rule came from another checkout of the file, it asks first.
    """
    instructions = [path for path in files if holds_instructions(path)]
    others = [path for path in files if not holds_instructions(path)]
    if projects and everywhere:
        raise click.UsageError("give --project or --everywhere, not both")
    if projects and others:
        raise click.UsageError("--project is for instruction files; a YAML rule has `projects`")
    with progress("reading", len(others)) as advance:
        sets = [graph.read_rule_set(path, domain) for path in counted(others, advance)]
    found = read_files(instructions, domain, projects, everywhere, prose) if instructions else []
    sets += [file.rule_set for file in found]
    folders = [*filter(os.path.isdir, files)]
    change = partial(graph.import_rule_sets, sets, folders=folders, dry_run=dry_run)
    imported = with_consent(change, yes)
    if not (sets or imported.retired):
        raise InteropError("found no instruction files, such as AGENTS.md; name each other file")
    for folder, its_domain in {(e.folder, e.domain) for e in sets if e.own and not dry_run}:
        buildlog.Buildlog().read_instructions(domain=its_domain, folder=folder)
    if as_json:
        say_json(msgspec.to_builtins(imported) | {"left_out": left_out_of(found)})
    else:
        _tell_of_import(imported, dry_run)
        if (imported.changed or imported.retired) and not (dry_run or all(e.own for e in sets)):
            tell_next_step()


def _tell_of_import(imported: graph.Imported, dry_run: bool) -> None:
    changes = {"added": imported.added, "changed": imported.updated, "retired": imported.retired}
    # A first import would only repeat the file.
    if dry_run or len(imported.added) < imported.rules or imported.retired:
        for label, changed in changes.items():
            for rule in changed:
                say(whole(label, rule) if dry_run else f"{label}: {first_line(rule)}")
    where = printable(", ".join(imported.domains)) or "no domain"
    sums = ", ".join(f"{len(changed):,} {label}" for label, changed in changes.items())
    say(f"{count(imported.rules, 'rule')} in {where}; {sums}{' (dry run)' if dry_run else ''}")
    for rule in imported.kept:
        warn(f"still active: {printable(rule.provenance.id)}  {first_line(rule)}")
    if imported.kept:
        warn("another source holds these; `qortex rules remove ID` retires one")


@rules.command("list", epilog="qortex rules list --domain error_handling")
@click.option("-d", "--domain", help="List only the rules of this domain.")
@json_option
def list_(domain: str | None, as_json: bool) -> None:
    """List the active rules, best first, with the evidence for and against each."""
    records = graph.list_rules(domain)
    if as_json:
        say_json(records)
    elif not records:
        warn("no rules are active; use `qortex rules import FILE` or `qortex review`")
    else:
        # A column is left out if every rule has its usual value.
        usual = {"CONF": "1.00", "FOR": "0", "AGAINST": "0", "DOMAIN": "", "WHERE": "every project"}
        rows = [*map(_rule_row, records)]
        names = [name for name in rows[0] if any(row[name] != usual.get(name) for row in rows)]
        say_table([names, *([row[name] for name in names] for row in rows)])


def _rule_row(each: graph.RuleRecord) -> dict[str, str]:
    origin = each.rule.provenance
    return {
        "CONF": f"{origin.confidence:.2f}",
        "FOR": amount(each.supports),
        "AGAINST": amount(each.challenges),
        "DOMAIN": "" if origin.domain == EXPERIENCE else origin.domain,
        "WHERE": places(each),
        "ID": origin.id,
        "RULE": first_line(each.rule),
    }


@rules.command(epilog="qortex rules show rule:ack-last")
@click.argument("id")
@json_option
def show(id: str, as_json: bool) -> None:
    """Show a rule's origin, history and evidence. ID may be another program's id for it."""
    story = graph.show_rule(id)
    if as_json:
        say_json(story)
        return
    origin = story.rule.provenance
    named = f" (named as the remedy {count(story.named, 'time')})" if story.named else ""
    facts = {
        "id": origin.id,
        "aliases": ", ".join(story.aliases),
        "held by": ", ".join(story.sources),
        "learned": sightings(story) if story.count else "",
        "confidence": f"{origin.confidence:g}",
        "evidence": f"{amount(story.supports)} for{named}, {amount(story.challenges)} against",
        "score": f"{story.score:+.2f}",
    }
    names = story.rule.projects and story.served_in
    say(whole(story.state, msgspec.structs.replace(story.rule, projects=names)))
    say_table(((f"{name}:", value) for name, value in facts.items() if value), "  ")
    say("history:")
    say_table(
        ((each.at, each.event, each.rule or each.source or "") for each in story.history), "  "
    )


@rules.command(epilog="qortex rules remove rule:ack-last")
@ids_argument
@click.option("-d", "--domain", help="Remove the rules only from this domain.")
def remove(ids: tuple[str, ...], domain: str | None) -> None:
    """Retire rules. One that came in an emission is rejected, so that it never comes back."""
    say(f"removed {count(graph.remove_rules(ids, domain), 'rule')}")
    tell_next_step()


@rules.command(
    epilog="""
    qortex rules review
    qortex rules review --interactive
    """
)
@click.option("-i", "--interactive", is_flag=True, help="Ask for a decision on each proposal.")
@click.option("--rejected", is_flag=True, help="List the rejected proposals instead.")
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, 2**53),
    metavar="N",
    help=f"Take only the first N. [default: {_LISTED} in the table, and otherwise all]",
)
@json_option
def review(interactive: bool, rejected: bool, limit: int | None, as_json: bool) -> None:
    """List the proposals that wait for a decision, most often learned first.

    A line that starts with ~ has nearly the same words as the proposal above it.
    """
    if interactive and as_json:
        raise click.UsageError("--interactive and --json cannot be used together")
    limit = limit or (None if as_json or interactive else _LISTED)
    proposals = graph.review_rules(rejected=rejected, limit=limit)
    if as_json:
        say_json(proposals)
    elif not proposals:
        warn("no proposal was rejected" if rejected else "no proposals are waiting")
    elif interactive:
        decide(graph.Graph(), proposals)
    else:
        say_table([("TIMES", "PROJECTS", "ID", "RULE"), *map(_proposal_row, proposals)])
        if len(proposals) == limit:
            warn(f"these are the first {limit:,}; raise --limit to see any more")
        if not rejected:
            warn("decide with `qortex review`, or with `qortex rules approve` and `reject`")


def _proposal_row(each: graph.RuleRecord) -> tuple[object, ...]:
    # The whole text, since the reader is about to vouch for it.
    notes = [*details(each.rule), *background(each)]
    text = each.rule.rule + "".join(f" [{name}: {value}]" for name, value in notes)
    times = "~" * bool(each.similar_to) + str(each.count)
    return times, len(each.projects), each.rule.provenance.id, text


@rules.command(
    epilog="""
    qortex rules approve bl:arch-5f8086812b
    qortex rules approve bl:fix-1a2b3c4d5e --as 'Commit before you acknowledge' --domain messaging
    """
)
@ids_argument
@click.option(
    "--as", "text", metavar="TEXT", help="Use these words. Several proposals become one rule."
)
@click.option("-d", "--domain", help="File the rules in this domain.")
@click.option(
    "--project",
    "projects",
    multiple=True,
    metavar="NAME",
    help="Add a project, by name, folder or URL, to the only ones that get the rules. Repeatable.",
)
@click.option("--everywhere", is_flag=True, help="Serve the rules in every project.")
@click.option("--replaces", multiple=True, metavar="ID", help="Retire this older rule. Repeatable.")
@click.option(
    "--path",
    "paths",
    multiple=True,
    metavar="GLOB",
    help="Serve the rules only for these files. Repeatable.",
)
@click.option("--pin/--no-pin", "pinned", default=None, help="Serve the rules to every session.")
@click.option(
    "--guard-command", multiple=True, metavar="GLOB", help="Stop such commands. Repeatable."
)
@click.option(
    "--guard-path", multiple=True, metavar="GLOB", help="Stop edits to such files. Repeatable."
)
@click.option("--no-guard", is_flag=True, help="Take the rules' guard away.")
@json_option
def approve(
    ids: tuple[str, ...],
    paths: tuple[str, ...],
    guard_command: tuple[str, ...],
    guard_path: tuple[str, ...],
    no_guard: bool,
    as_json: bool,
    **changes: Any,
) -> None:
    """Make proposals active, or change rules that were approved before.

    A rule is served only in the projects that learn it, unless you say otherwise.
    """
    if changes["projects"] and changes["everywhere"]:
        raise click.UsageError("give --project or --everywhere, not both")
    if guard_command or guard_path:
        changes["guard"] = {"commands": guard_command, "paths": guard_path}
    elif no_guard:
        changes["guard"] = {}
    approved = graph.approve_rules(ids, paths=paths or None, **changes)
    _tell("approved", approved, as_json)
    _warn_of_approved([each.provenance.id for each in approved], bool(changes["projects"]))


def _warn_of_approved(ids: list[str], has_named_projects: bool) -> None:
    records = graph.Graph().examine_rules(ids)
    for each in records:
        for caution in each.cautions:
            warn(printable(f"warning: {each.rule.provenance.id}: {caution}"))
        for older in each.opposes:
            advice = f"to retire it, approve again with --replaces {older.rule.provenance.id}"
            warn(printable(f'warning: this contradicts "{first_line(older.rule)}"; {advice}'))
    homes = sorted({name for each in records for name in each.served_in})
    if homes and not has_named_projects:
        warn(printable(f"served only in {', '.join(homes)}; --everywhere shares a rule"))


@rules.command(
    epilog="""
    qortex rules reject bl:fix-1a2b3c4d5e
    qortex rules reject bl:fix-1a2b3c4d5e --erase
    """
)
@ids_argument
@click.option(
    "--erase", is_flag=True, help="Also erase the text from both stores on this machine, for good."
)
@yes_option
@json_option
def reject(ids: tuple[str, ...], erase: bool, yes: bool, as_json: bool) -> None:
    """Turn proposals down. They stay rejected however often they are learned again."""
    if erase:
        wordings, erasure = with_consent(partial(graph.Graph().erase_rules, ids), yes)
        wordings = [Rule(rule=ERASED, category="", provenance=e.provenance) for e in wordings]
    else:
        wordings = graph.reject_rules(ids)
    _tell("rejected", {rule.provenance.id: rule for rule in reversed(wordings)}.values(), as_json)
    if erase and not as_json:
        tell_of_erasure(erasure)


@rules.command(
    epilog="""
    qortex rules forget old-rules.yaml
    qortex rules forget --project acme/api
    """
)
@click.argument("file", required=False, type=click.Path())
@click.option("--project", metavar="NAME", help="Drop all that this project has sent instead.")
def forget(file: str | None, project: str | None) -> None:
    """Forget an imported file, or those in a folder, with all their rules."""
    if file and not project:
        say(f"forgot {count(graph.Graph().forget_source(file), 'rule')}")
        if os.path.exists(file) and holds_instructions(file):
            buildlog.Buildlog().read_instructions(False, folder=file)
    elif project and not file:
        dropped = graph.Graph().forget_project(project)
        say(f"forgot {', '.join(count(number, noun) for noun, number in dropped.items())}")
    else:
        raise click.UsageError("give either FILE or --project")
    tell_next_step()


@rules.command(epilog="qortex rules export --output team-rules.yaml")
@click.option("-d", "--domain", help="Export only the rules of this domain.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write this file, in place of stdout.",
)
def export(domain: str | None, output: Path | None) -> None:
    """Print the active rules as a rule file, to keep in git and import elsewhere."""
    content = graph.export_rules(domain)
    if output:
        replace_file(output, content, durable=True)
    else:
        sys.stdout.buffer.write(content)


def _tell(verb: str, decided: Iterable[Rule], as_json: bool) -> None:
    if as_json:
        say_json([*decided])
    else:
        say_table((verb, rule.provenance.id, first_line(rule)) for rule in decided)
        tell_next_step()


def tell_of_erasure(erasure: graph.Erasure, verb: str = "erased") -> None:
    if removed := ", ".join(count(number, noun) for noun, number in erasure.removed.items()):
        say(f"{verb} the text from {removed}")
    elif erasure.copies or erasure.deleted:
        say("neither store holds the text")
    else:
        say("nothing that is stored holds the text")
    for each in erasure.rules:
        say(printable(f"{verb} the rule {each.id}{' and its guard' if each.is_guarded else ''}"))
    if erasure.deleted:
        say(f"deleted {count(len(erasure.deleted), 'file')} that held it from the spools")
    if erasure.copies:
        warn("\n  ".join(["these files still hold it:", *map(printable, erasure.copies)]))
    warn("change a leaked secret: other machines, a relay's server and git were not searched")
