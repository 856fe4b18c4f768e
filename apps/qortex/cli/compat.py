"""`qortex interop compat`."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import click
from msgspec import UNSET

from qortex._system.text import printable
from qortex.cli.framework import Command, json_option
from qortex.cli.output import count, say, say_json, warn
from qortex.codegen import ContractError
from qortex.codegen.compat import Change, compare, read_at
from qortex.codegen.reading import read_sources
from qortex.codegen.sources import Sources
from qortex.interop import InteropError, all_contracts, get_interop_config

_PATH = click.Path(exists=True, path_type=Path)


@click.command(
    cls=Command,
    epilog="""
    qortex interop compat old/ new/
    qortex interop compat contracts/ --against origin/main --fail-on widening
    """,
)
@click.argument("old", type=_PATH)
@click.argument("new", type=_PATH, required=False)
@click.option(
    "--against",
    metavar="GIT_REF",
    help="Take the old contracts from this commit, branch or tag. With one path, that path is "
    "compared with its own earlier state.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["breaking", "widening"]),
    default="breaking",
    show_default=True,
    help="The mildest change that fails. Choose widening if consumers cannot be upgraded first.",
)
@json_option
def compat(old: Path, new: Path | None, against: str | None, fail_on: str, as_json: bool) -> None:
    """Check that documents which were valid under OLD stay valid under NEW.

    Each is a schema file or a folder of them, as `qortex codegen` takes it. Without NEW or
    --against, the new contracts are the installed ones.
    """
    try:
        before = _read(old) if against is None else read_at(old, against)
        after = _read(new or old) if new or against is not None else _installed()
        if new and old.is_file() and new.is_file():
            before = _named_as(before, after)
        changes = compare(before, after)
    except ContractError as error:
        raise InteropError(str(error)) from None
    for line in dict.fromkeys([*before.skipped, *after.skipped]):
        warn(line)
    if as_json:
        say_json(changes)
    else:
        say("\n".join(map(_describe, changes)) or "no changes")
    effects: list[str] = [change.effect for change in changes]
    if unknown := effects.count("unknown"):
        warn(f"no verdict on {count(unknown, 'contract')}, which `qortex codegen` would refuse too")
    if breaking := effects.count("breaking"):
        warn(f"{count(breaking, 'breaking change')}: keep the old file, and add the next version")
    elif widening := effects.count(fail_on):
        warn(f"{count(widening, 'widening change')}: old consumers would refuse some new documents")
    sys.exit(1 if {"unknown", "breaking", fail_on}.intersection(effects) else 0)


def _read(path: Path) -> Sources:
    sources = read_sources([path], lenient=True)
    if not sources.files and not sources.refused:
        raise ContractError("\n".join([*sources.skipped, f"{path} holds no contract"]))
    return sources


def _named_as(old: Sources, new: Sources) -> Sources:
    """Two files are two versions of one contract, whatever they are called."""
    match [*old.files], [*new.files, *new.refused]:
        case [was], [now]:
            return replace(old, files={now: old.files[was]}, origins={now: old.origins[was]})
    return old


def _installed() -> Sources:
    get_interop_config()  # It may add contracts.
    return Sources({each.file: each.read_schema() for each in all_contracts().values()})


def _describe(change: Change) -> str:
    if change.example is UNSET:
        return printable(str(change))
    return f"{printable(str(change))}\n  no longer valid: {json.dumps(change.example)}"
