"""`qortex codegen`."""

import sys
from pathlib import Path

import click

from qortex.cli.framework import Command
from qortex.cli.output import say, warn
from qortex.codegen import LANGUAGES, apply, plan


@click.command(
    cls=Command,
    epilog="""
    qortex codegen order.schema.json --output generated
    qortex codegen contracts --output generated --language go --check
    qortex codegen contracts --output generated --draft-cases conformance/cases
    """,
)
@click.argument(
    "paths",
    metavar="PATH...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Write one package for each language, and the field reference, into this folder.",
)
@click.option(
    "-l",
    "--language",
    "languages",
    multiple=True,
    type=click.Choice(LANGUAGES),
    help="Generate only this language. It may be repeated. By default all three are generated.",
)
@click.option("--strict", is_flag=True, help="Fail on a warning, and on a breach of the style.")
@click.option("--check", is_flag=True, help="Change nothing, and exit with 1 if a file is stale.")
@click.option(
    "--draft-cases",
    "cases",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also add to this folder a conformance case for each constraint and field that has none.",
)
def codegen(
    paths: tuple[Path, ...],
    output: Path,
    languages: tuple[str, ...],
    strict: bool,
    check: bool,
    cases: Path | None,
) -> None:
    """Generate Python, TypeScript and Go types from JSON Schemas.

    Each PATH is a schema of any draft, an OpenAPI or AsyncAPI document, or a folder of them. To
    validate, publish and consume their documents, set QORTEX_CONTRACTS to the output folder.
    """
    planned = plan(paths, output, languages or LANGUAGES, strict=strict, cases=cases)
    for note in planned.notes:
        warn(note)
    if check:
        for path in planned.files:
            warn(f"{path} does not match the contracts; generate it again")
        sys.exit(1 if planned.files else 0)
    apply(planned.files)
    for path, text in planned.files.items():
        say(f"{'removed' if text is None else 'wrote'} {path}")
