"""`qortex rules`, `qortex ingest` and `qortex project`."""

import sys
from pathlib import Path

import click

from qortex import graph
from qortex.cli.framework import Group, json_option
from qortex.cli.outcomes import reporter
from qortex.cli.output import count, counted, progress, say, say_json, say_table, warn
from qortex.interop import EmissionsConfig, InteropConfig, SignalsConfig
from qortex.interop.system import printable, replace_file


@click.group(cls=Group)
def rules() -> None:
    """Keep the graph's rules."""


@rules.command("import", epilog="qortex rules import team-rules.yaml --domain error_handling")
@click.argument("files", nargs=-1, required=True, type=click.Path())
@click.option("-d", "--domain", help="The domain of curated rules. [default: the file's persona]")
@json_option
def import_(files: tuple[str, ...], domain: str | None, as_json: bool) -> None:
    """Add the rules of seeds and curated rule files to the graph."""
    with progress("reading", len(files)) as advance:
        imported = graph.import_rules(counted(files, advance), domain)
    if as_json:
        say_json(imported)
    else:
        where = printable(", ".join(imported.domains)) or "no domain"
        say(f"{count(imported.rules, 'rule')} in {where}; {imported.changed:,} new or changed")


@rules.command("list", epilog="qortex rules list --domain error_handling")
@click.option("-d", "--domain", help="Only this domain.")
@json_option
def list_(domain: str | None, as_json: bool) -> None:
    """Show the rules, with the evidence for and against each."""
    records = graph.list_rules(domain)
    if as_json:
        say_json(records)
    elif not records:
        warn("the graph has no rules yet; add some with `qortex rules import FILE`")
    else:
        rows = [
            (
                f"{origin.confidence:.2f}",
                each.supports,
                each.challenges,
                origin.domain,
                origin.id,
                each.rule.rule,
            )
            for each in records
            for origin in [each.rule.provenance]
        ]
        say_table([("CONF", "FOR", "AGAINST", "DOMAIN", "ID", "RULE"), *rows])


@rules.command(epilog="qortex rules remove rule:ack-last")
@click.argument("ids", nargs=-1, required=True)
@click.option("-d", "--domain", help="Only in this domain.")
def remove(ids: tuple[str, ...], domain: str | None) -> None:
    """Take rules out of the graph."""
    say(f"removed {count(graph.remove_rules(ids, domain), 'rule')}")


@click.group(cls=Group)
def ingest() -> None:
    """Take what the tools send back into the graph."""


@ingest.command(epilog="qortex ingest emissions --dry-run")
@click.option(
    "-d",
    "--dir",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds pending/ and processed/, in place of the configured ones.",
)
@click.option("--dry-run", is_flag=True, help="Count what would change, and change nothing.")
@json_option
def emissions(folder: Path | None, dry_run: bool, as_json: bool) -> None:
    """Consume pending emissions, and read those that another consumer has processed."""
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
            count(intake.rules, "rule"),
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
    """
)
@click.option("-d", "--domain", help="Only this domain. Learned rules are in `experiential`.")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write here.")
@click.option("-p", "--persona", default="qortex", show_default=True, help="The seed's persona.")
@click.option("--pending", is_flag=True, help="Publish the seed to pending/.")
@click.option("--emit/--no-emit", default=True, help="With --pending, log the event.")
@click.option("--enrich/--no-enrich", default=True, help="Fill in missing contexts and tags.")
@click.option("--no-edges", is_flag=True, help="Leave out the rules derived from edges.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Only the N most confident rules.")
def buildlog(
    domain: str | None,
    output: Path | None,
    persona: str,
    pending: bool,
    emit: bool,
    enrich: bool,
    no_edges: bool,
    top: int | None,
) -> None:
    """Project a seed for buildlog, and print it unless --pending or --output is given."""
    seed = graph.project_seed(domain, persona=persona, enrich=enrich, edges=not no_edges, top=top)
    size = count(len(seed["rules"]), "rule")
    if pending:
        say(graph.publish_seed(seed, emit_signal=emit))
        warn(f"published {size}")
    if output:
        replace_file(output, graph.render_seed(seed), durable=True)
        warn(printable(f"wrote {size} to {output}"))
    elif not pending:
        sys.stdout.buffer.write(graph.render_seed(seed))
