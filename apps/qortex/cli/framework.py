"""What every command shares: --root, examples in its help, lazy loading and tidy errors."""

import inspect
import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

from qortex._system.files import need_unix
from qortex._system.home import ROOT_VARIABLE, root_folder
from qortex._system.text import printable
from qortex.cli.output import warn
from qortex.interop import InteropError

_PORTABLE = ("codegen", "compat", "validate", "schema")
"""The commands that need nothing that only Unix has."""

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def split_command(text: str) -> list[str]:
    """The words of a command that was given as one argument."""
    import shlex

    try:
        words = shlex.split(text)
    except ValueError as error:
        raise click.UsageError(f"cannot read the command {text!r}: {error}") from None
    if not words:
        raise click.UsageError("the command is empty")
    return words


def _set_root(_context: click.Context, _option: click.Parameter, root: str | None) -> None:
    if root == "":
        raise click.BadParameter("it is empty")
    if root is not None:
        os.environ[ROOT_VARIABLE] = root_folder(root)


class Command(click.Command):
    """A command whose epilog is a list of examples."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        root = click.Option(
            ["--root"],
            type=click.Path(file_okay=False),
            expose_value=False,
            callback=_set_root,
            help="Keep every folder, log, config and store under here. [env: QORTEX_ROOT]",
        )
        self.params.append(root)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.epilog:
            with formatter.section("Examples"):
                for example in inspect.cleandoc(self.epilog).splitlines():
                    formatter.write(f"  {example}\n")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            if not isinstance(self, click.Group) and self.name not in _PORTABLE:
                need_unix(f"`{ctx.command_path}`")
            result = super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            raise  # click ends quietly on it.
        except InteropError as error:
            warn(str(error))
            ctx.exit(1)
        except UnicodeEncodeError as error:
            raise click.UsageError(f"{error.object!a:.80} is not valid UTF-8") from None
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            warn(printable(f"{place}{error.strerror or error}"))
            ctx.exit(1)
        return result


class Group(Command, click.Group):
    """A group whose `lazy` commands, each a `module:attribute`, are imported on first use."""

    command_class = Command

    def __init__(self, *args: Any, lazy: dict[str, str] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.lazy = lazy or {}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *self.lazy]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.lazy:
            return self.commands.get(cmd_name)
        module, _, attribute = self.lazy[cmd_name].partition(":")
        found = getattr(import_module(f"qortex.cli.{module}"), attribute)
        command: click.Command = found[cmd_name] if isinstance(found, dict) else found
        return command
