"""`qortex codegen`."""

import sys
from pathlib import Path

import click

from qortex.cli.framework import Command
from qortex.cli.output import say, warn
from qortex.codegen import LANGUAGES, ContractError, apply, draft_cases, stale_files


@click.command(
    cls=Command,
    epilog="""
    qortex codegen contracts --output generated
    qortex codegen contracts --output generated --language go --check
    qortex codegen contracts --output generated --draft-cases conformance/cases
    """,
)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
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
@click.option("--check", is_flag=True, help="Change nothing, and exit with 1 if a file is stale.")
@click.option(
    "--draft-cases",
    "cases",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also add to this folder a conformance case for each constraint and field that has none.",
)
def codegen(
    folder: Path, output: Path, languages: tuple[str, ...], check: bool, cases: Path | None
) -> None:
    """Check the contracts in FOLDER, and generate their Python, TypeScript and Go types.

    To validate, publish and consume them, set QORTEX_CONTRACTS to the output folder.
    """
    try:
        files = stale_files(folder, output, languages or LANGUAGES)
        drafts, left = draft_cases(folder, cases) if cases else ({}, [])
    except ContractError as error:
        warn(str(error))
        sys.exit(1)
    files |= drafts
    for line in left:
        warn(line)
    if check:
        for path in files:
            warn(f"{path} does not match {folder}; generate it again")
        sys.exit(1 if files else 0)
    apply(files)
    for path, text in files.items():
        say(f"{'removed' if text is None else 'wrote'} {path}")
