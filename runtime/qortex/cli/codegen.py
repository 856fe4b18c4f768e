"""`qortex codegen`."""

import sys
from pathlib import Path

import click

from qortex.cli.framework import Command
from qortex.cli.output import say, warn
from qortex.codegen import ContractError, outputs

LANGUAGES = ("python", "typescript", "go")


@click.command(cls=Command, epilog="qortex codegen contracts --output generated")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("-l", "--language", "languages", multiple=True, type=click.Choice(LANGUAGES))
@click.option("--check", is_flag=True, help="Change nothing, and exit with 1 if a file is stale.")
def codegen(folder: Path, output: Path, languages: tuple[str, ...], check: bool) -> None:
    """Check a folder of contracts, and generate their types."""
    try:
        files = outputs(folder, output, list(languages or LANGUAGES))
    except ContractError as error:
        warn(str(error))
        sys.exit(1)
    stale = {
        path: text
        for path, text in files.items()
        if text != (path.read_text(encoding="utf-8") if path.exists() else None)
    }
    for path, text in stale.items():
        if check:
            warn(f"{path} does not match {folder}")
        elif text is None:
            path.unlink()
            say(f"removed {path}")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            say(f"wrote {path}")
    sys.exit(int(check and bool(stale)))
