"""The group of all commands."""

import click

from qortex.cli.framework import Group
from qortex.interop import VERSION


@click.group(
    "qortex",
    cls=Group,
    lazy={
        "init": "hooks:init",
        "review": "review:review",
        "doctor": "hooks:doctor",
        "interop": "interop:interop",
        "emissions": "interop:emissions",
        "codegen": "codegen:codegen",
        "conformance": "conformance:conformance",
        "rules": "rules:rules",
        "ingest": "graph:ingest",
        "project": "graph:project",
        "buildlog": "buildlog:buildlog",
        "mcp": "mcp:mcp",
        "relay": "relay:relay",
        "backup": "backup:backup",
        "restore": "backup:restore",
        "hook": "hooks:hook",
    },
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""
    qortex --root demo interop publish seed.yaml
    qortex --root demo interop consume
    eval "$(_QORTEX_COMPLETE=bash_source qortex)"    # completion; also zsh_source, fish_source
    """,
)
@click.version_option(VERSION, prog_name="qortex-interop")
def qortex() -> None:
    """Exchange rules and mistakes between a knowledge graph and coding-agent tools.

    Exits with 0 for success, 1 for invalid input or a failed check, and 2 for wrong usage.
    """
