"""`qortex mcp`."""

import os
import sys

import click

from qortex._system.home import root_folder
from qortex.agents.clients import ALL_CLIENTS
from qortex.cli.framework import Command
from qortex.cli.output import say, warn
from qortex.interop import ROOT_VARIABLE


@click.command(
    cls=Command,
    epilog="""
    qortex mcp --install claude
    qortex mcp --project ~/code/shop
    """,
)
@click.option(
    "--install",
    "clients",
    type=click.Choice(sorted(ALL_CLIENTS)),
    multiple=True,
    help="Register the server in this client's file for the project, and exit. Repeatable.",
)
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False),
    help="Work in this project. [default: CLAUDE_PROJECT_DIR, or else the current folder]",
)
def mcp(clients: tuple[str, ...], project: str | None) -> None:
    """Serve rules to a coding agent, and take its mistakes, as an MCP server on stdio.

    No tool approves a rule or makes one active in another project.
    """
    from qortex import agents
    from qortex._rulebase.projects import find_project

    for client in clients:
        done = agents.register_server(client, find_project(project).root)
        state = "registered qortex" if done.changed else "qortex is already registered"
        say(f"{state} in {os.path.relpath(done.path)}")
    if clients:
        if os.environ.get(ROOT_VARIABLE):
            warn(f"the entry runs {done.command}, which others will not have")
        return

    if os.environ.get(ROOT_VARIABLE):
        os.environ[ROOT_VARIABLE] = root_folder()
    os.chdir(project or os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    if sys.stdin.isatty():
        warn("waiting for an MCP client on stdin; to register with one, use --install")
    agents.serve()
