"""`qortex backup` and `qortex restore`."""

import click

from qortex._system.text import printable
from qortex.cli.framework import Command
from qortex.cli.output import say
from qortex.graph import Graph


@click.command(cls=Command, epilog="qortex backup ~/backups/qortex")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False))
def backup(folder: str) -> None:
    """Copy both stores into a folder. Agents can go on working meanwhile."""
    for path in Graph().backup(folder):
        say(printable(f"wrote {path}"))


@click.command(cls=Command, epilog="qortex restore ~/backups/qortex")
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False))
def restore(folder: str) -> None:
    """Put a backup in place of the stores, which then read what the spools still keep."""
    for path in Graph().restore(folder):
        say(printable(f"restored {path}"))
