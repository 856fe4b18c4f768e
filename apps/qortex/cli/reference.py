"""Prints the command reference, docs/cli.md, from the help of the commands."""

import inspect
from collections.abc import Iterator

import click

from qortex.cli import qortex

_OPENING = """\
<!-- Generated from the help of the commands. To remake it, run `nox -s codegen`. -->

# Command reference

Results go to stdout and messages to stderr. The exit status is 0 for success, 1 for invalid input
or a failed check, 2 for wrong usage, and 130 or 143 after Ctrl-C or SIGTERM.

Every command takes `--help` and `--root DIR`. With `--root`, or with `QORTEX_ROOT` in the
environment, `~` stands for that folder, which moves every default folder, log, config file and
store. To have the real qortex or buildlog use the same files, run it with `HOME=DIR`.

For completion, put `eval "$(_QORTEX_COMPLETE=bash_source qortex)"` in your shell's start-up file.
`zsh_source` and `fish_source` work too.
"""


def reference() -> str:
    contexts = list(commands(click.Context(qortex, info_name="qortex")))
    index = ["| Command | What it does |", "|---|---|"]
    for context in contexts:
        path, summary = context.command_path, context.command.get_short_help_str(200)
        index.append(f"| [`{path}`](#{path.replace(' ', '-')}) | {_cell(summary)} |")
    return "\n".join([_OPENING, *index, *map(_section, contexts)]) + "\n"


def commands(context: click.Context) -> Iterator[click.Context]:
    """The context of each command under `context` that is not a group."""
    if not isinstance(context.command, click.Group):
        yield context
        return
    for name in context.command.list_commands(context):
        if command := context.command.get_command(context, name):
            yield from commands(click.Context(command, context, name))


def _section(context: click.Context) -> str:
    command, path = context.command, context.command_path
    usage = " ".join([path, *command.collect_usage_pieces(context)])
    text = inspect.cleandoc(command.help or "").replace("\b\n", "")
    parts = [f"\n## {path}", f"`{usage}`", text]
    options = [each for each in command.params if isinstance(each, click.Option)]
    records = (each.get_help_record(context) for each in options if each.expose_value)
    if rows := [f"| `{_cell(each[0])}` | {_cell(each[1])} |" for each in records if each]:
        parts.append("\n".join(["| Option | Meaning |", "|---|---|", *rows]))
    if command.epilog:
        parts.append(f"```sh\n{inspect.cleandoc(command.epilog)}\n```")
    return "\n\n".join(parts)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    print(reference(), end="")
