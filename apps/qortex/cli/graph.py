"""`qortex ingest` and `qortex project`."""

import sys
from pathlib import Path

import click

from qortex import graph
from qortex._system.files import replace_file
from qortex._system.text import printable
from qortex.cli.framework import Group, json_option
from qortex.cli.outcomes import reporter
from qortex.cli.output import count, progress, say, say_json, warn
from qortex.interop import EmissionsConfig, InteropConfig, SignalsConfig


@click.group(cls=Group)
def ingest() -> None:
    """Take what the tools send back into the graph."""


@ingest.command(epilog="qortex ingest emissions --dry-run")
@click.option(
    "-d",
    "--dir",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Use the pending/ and processed/ in this folder, in place of the configured ones.",
)
@click.option("--dry-run", is_flag=True, help="Count what would change, and change nothing.")
@json_option
def emissions(folder: Path | None, dry_run: bool, as_json: bool) -> None:
    """Consume pending emissions, and read those that another consumer took first.

    The rules in them become proposals, which `qortex rules review` lists.
    """
    config = None
    if folder:
        folders = EmissionsConfig(folder / "pending", folder / "processed", folder / "failed")
        config = InteropConfig(
            emissions=folders, signals=SignalsConfig(emissions=folder / "signal.jsonl")
        )
    with progress("ingesting") as advance:
        intake = graph.ingest_emissions(config, dry_run=dry_run, on_outcome=reporter(advance))
    if as_json:
        say_json(intake)
    else:
        gains = [
            count(intake.concepts, "concept"),
            count(intake.edges, "edge"),
            count(intake.rules, "proposal"),
        ]
        verb = "would ingest" if dry_run else "ingested"
        taken = count(intake.emissions, "emission")
        say(f"{verb} {taken}: {', '.join(gains)}; {intake.failed:,} failed")
    sys.exit(1 if intake.failed else 0)


@click.group(cls=Group)
def project() -> None:
    """Turn the graph's rules into a seed."""


@project.command(
    epilog="""
    qortex project buildlog --domain error_handling --pending
    qortex project buildlog --top 50 --output seed.yaml
    qortex project buildlog --load
    """
)
@click.option(
    "-d", "--domain", help="Project only this domain. Approved lessons are in `experiential`."
)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write this file."
)
@click.option("-p", "--persona", default="qortex", show_default=True, help="Use this persona.")
@click.option("--pending", is_flag=True, help="Publish the seed to pending/.")
@click.option("--emit/--no-emit", default=True, help="With --pending, log the event.")
@click.option("--enrich/--no-enrich", default=True, help="Give tags to the rules that have none.")
@click.option("--no-edges", is_flag=True, help="Leave out the rules that were derived from edges.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Keep only the N best rules.")
@click.option(
    "--any-size", is_flag=True, help="With --pending, publish more than the real buildlog takes."
)
@click.option(
    "--replaces",
    multiple=True,
    metavar="ID",
    help="Take the place of the graph with this id, such as one on a lost machine. Repeatable.",
)
@click.option("--load", is_flag=True, help="Make the real buildlog serve this seed.")
@click.option(
    "--python",
    type=click.Path(dir_okay=False),
    help="With --load, use this Python. The default is the one beside the `buildlog` command.",
)
def buildlog(
    domain: str | None,
    output: Path | None,
    persona: str,
    pending: bool,
    emit: bool,
    enrich: bool,
    no_edges: bool,
    top: int | None,
    any_size: bool,
    replaces: tuple[str, ...],
    load: bool,
    python: str | None,
) -> None:
    """Turn the active rules into a seed for buildlog, best first.

    The seed is printed, unless --pending, --output or --load says where it goes.
    """
    if python and not load:
        raise click.UsageError("--python needs --load")
    seed = graph.project_seed(
        domain, persona=persona, enrich=enrich, edges=not no_edges, top=top, replaces=replaces
    )
    size = count(len(seed["rules"]) + len(seed.get("project_rules", ())), "rule")
    if pending:
        say(graph.publish_seed(seed, emit_signal=emit, any_size=any_size))
        warn(f"published {size}")
    if output:
        replace_file(output, graph.render_seed(seed), durable=True)
        warn(printable(f"wrote {size} to {output}"))
    if load:
        loaded = graph.load_into_buildlog(seed, python)
        say(f"buildlog now serves {count(loaded.rules, 'rule')}; {loaded.retired:,} retired")
        if loaded.switched_off:
            warn(f"{count(loaded.switched_off, 'rule')} that you switched off there stayed off")
        if loaded.left_out:
            scoped = count(loaded.left_out, "rule")
            warn(f"left out {scoped} for particular projects, which buildlog would serve to all")
    if not (pending or output or load):
        sys.stdout.buffer.write(graph.render_seed(seed))
