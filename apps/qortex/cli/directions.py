"""What differs between the commands for seeds and those for emissions, and what they share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import click

from qortex.cli.framework import Command
from qortex.cli.output import Advance, say_json, say_table
from qortex.interop import (
    ConfigError,
    Contract,
    EmissionSpool,
    InteropConfig,
    SeedSpool,
    Spool,
    UnknownContract,
    get_contract,
)


class Direction(NamedTuple):
    """Seeds or emissions, as the commands for them differ."""

    group: str
    spool: type[SeedSpool | EmissionSpool]
    label: str
    """What a publisher may say of a file: its domain or its project."""
    example_file: str
    example_type: str

    @property
    def noun(self) -> str:
        return self.spool.noun

    def command(self, text: str, *examples: str) -> Callable[[Callable[..., None]], click.Command]:
        epilog = "\n".join(f"qortex {self.group} {example}" for example in examples)
        return click.command(cls=Command, help=text, epilog=epilog)


SEEDS = Direction("interop", SeedSpool, "domain", "seed.yaml", "seed")
EMISSIONS = Direction("emissions", EmissionSpool, "project", "manifest.json", "learned_rules")


def subscriber_option(text: str, flag: str = "--subscriber") -> Callable[[Any], Any]:
    def check(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
        try:
            if name is not None:
                SeedSpool(InteropConfig()).for_subscriber(name)
        except ConfigError as error:
            raise click.BadParameter(str(error)) from None
        return name

    return click.option(flag, "subscriber", metavar="NAME", callback=check, help=text)


def named_contracts(spool: Spool, given: Iterable[str]) -> list[Contract]:
    """The values of --type. They are checked this late because the config can add contracts."""
    try:
        return [get_contract(name, spool.noun) for name in given]
    except UnknownContract as error:
        raise click.BadParameter(str(error), param_hint="'--type'") from None


def show_paths(paths: Iterable[Path], advance: Advance, as_json: bool) -> None:
    """Print what was done, even if an error cuts the job short."""
    done = []
    try:
        for path in paths:
            done.append(path)
            advance()
    finally:
        if as_json:
            say_json(done)
        else:
            say_table([path] for path in done)
