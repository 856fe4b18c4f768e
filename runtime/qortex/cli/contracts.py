"""`qortex interop validate` and `schema`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from qortex.cli.checking import Verdict, check_file, check_stream, files_under
from qortex.cli.framework import Command, json_option
from qortex.cli.output import count, progress, say, say_json, warn
from qortex.interop import InteropError
from qortex.interop.documents import all_contracts, get_contract, write_yaml
from qortex.interop.system import printable

_SCHEMA_SETS = {"all": list(all_contracts()), "both": ["seed", "event"]}


@click.command(
    cls=Command,
    epilog="""
    qortex interop validate seed.yaml
    qortex interop validate seeds/ ~/.qortex/signals/projections.jsonl
    my-producer | qortex interop validate --type seed -
    """,
)
@click.argument("paths", nargs=-1, type=click.Path(allow_dash=True, readable=False))
@click.option(
    "-t",
    "--type",
    "contract",
    type=click.Choice(list(all_contracts())),
    help="The contract to check against. By default each file's name or content tells.",
)
@json_option
def validate(paths: tuple[str, ...], contract: str | None, as_json: bool) -> None:
    """Check files, folders or stdin against the contracts."""
    if not paths and sys.stdin.isatty():
        raise click.UsageError("name a file or folder, or pipe a document in")
    files = [file for path in paths or ("-",) for file in _expand(path)]
    verdicts = []
    with progress("validating", len(files)) as advance:
        for file in files:
            if file == "-":
                verdicts.append(check_stream(sys.stdin.buffer, "<stdin>", contract))
            else:
                verdicts.append(check_file(file, contract))
            advance()
    if as_json:
        say_json([*map(_as_json, verdicts)])
    else:
        for verdict in verdicts:
            problems = [problem.describe(verdict.source) for problem in verdict.problems]
            valid = f"{printable(verdict.source)}: valid {verdict.contract or 'empty log'}"
            say("\n".join(problems) or valid)
    if invalid := sum(bool(verdict.problems) for verdict in verdicts):
        if len(verdicts) > 1:
            warn(f"{invalid:,} of {count(len(verdicts), 'file')} invalid")
        sys.exit(1)


def _expand(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    if files := list(files_under(path)):
        return files
    raise InteropError(printable(f"{path}: holds no .yaml, .yml, .json or .jsonl file"))


def _as_json(verdict: Verdict) -> dict[str, Any]:
    fields = ("code", "pointer", "message", "line", "column")
    return {
        "file": verdict.source,
        "valid": not verdict.problems,
        "contract": verdict.contract,
        "problems": [{name: getattr(each, name) for name in fields} for each in verdict.problems],
    }


@click.command(
    cls=Command,
    epilog="""
    qortex interop schema --output ./schemas/
    qortex interop schema --which event --format yaml
    """,
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write the schemas to. By default they are printed.",
)
@click.option(
    "-f", "--format", "form", type=click.Choice(["json", "yaml"]), default="json", show_default=True
)
@click.option(
    "-w",
    "--which",
    type=click.Choice([*all_contracts(), *_SCHEMA_SETS]),
    help="One contract, all, or both seed and event. [default: all with --output, else seed]",
)
def schema(output: Path | None, form: str, which: str | None) -> None:
    """Export the contracts as self-contained JSON Schemas."""
    which = which or ("all" if output else "seed")
    contracts = [*map(get_contract, _SCHEMA_SETS.get(which, [which]))]
    if output:
        for contract in contracts:
            say(contract.export(output, form))
        return
    shown = {each.name: each.schema for each in contracts}
    shown = shown if which in _SCHEMA_SETS else shown[which]
    if form == "json":
        say_json(shown)
    else:
        say(write_yaml(shown).decode().rstrip())
