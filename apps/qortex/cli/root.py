"""The group of all commands."""

import click

from qortex.cli.framework import Group
from qortex.interop import VERSION

_COMMANDS = {
    "If you own schemas": {
        "codegen": "codegen:codegen",
        "conformance": "conformance:conformance",
    },
    "If you write a consumer": {
        "interop": "interop:interop",
        "emissions": "interop:emissions",
        "relay": "relay:relay",
    },
    "If you use coding agents": {
        "init": "hooks:init",
        "review": "review:review",
        "doctor": "hooks:doctor",
        "rules": "rules:rules",
        "buildlog": "buildlog:buildlog",
        "project": "graph:project",
        "ingest": "graph:ingest",
        "backup": "backup:backup",
        "restore": "backup:restore",
        "mcp": "mcp:mcp",
        "hook": "hooks:hook",
    },
}
# What people type for a command that is listed under `buildlog`.
_SHORTCUTS = {"scan": "scan:scan", "report": "buildlog:report"}


class _ByReader(Group):
    """Lists the commands under the reader whom they serve, as the README does."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for commands in _COMMANDS.values() for name in commands]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for reader, names in _COMMANDS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            rows = [
                (name.ljust(width), command.get_short_help_str(limit=200))
                for name, command in commands.items()
                if command
            ]
            with formatter.section(reader):
                formatter.write_dl(rows)


@click.group(
    "qortex",
    cls=_ByReader,
    lazy={
        name: place for group in (*_COMMANDS.values(), _SHORTCUTS) for name, place in group.items()
    },
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""
    qortex interop compat schemas/ --against main
    qortex --root demo interop publish seed.yaml
    qortex buildlog report
    eval "$(_QORTEX_COMPLETE=bash_source qortex)"    # completion; also zsh_source, fish_source
    """,
)
@click.version_option(VERSION, prog_name="qortex-interop")
def qortex() -> None:
    """Exchange rules and mistakes between a knowledge graph and coding-agent tools.

    Exits with 0 for success, 1 for invalid input or a failed check, and 2 for wrong usage.
    """
