"""`qortex interop validate` and `schema`."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from qortex._system.text import printable
from qortex.cli.framework import Command, json_option
from qortex.cli.output import count, counted, progress, say, say_json, warn
from qortex.interop import (
    Contract,
    InteropError,
    Problem,
    UnknownContract,
    Verdict,
    all_contracts,
    check_file,
    get_contract,
    get_interop_config,
    write_yaml,
)

_EXTENSIONS = (".yaml", ".yml", ".json", ".jsonl")
_GITHUB_MESSAGE = {ord("%"): "%25", ord("\r"): "%0D", ord("\n"): "%0A"}
_GITHUB_PROPERTY = _GITHUB_MESSAGE | {ord(":"): "%3A", ord(","): "%2C"}


@click.command(
    cls=Command,
    epilog="""
    qortex interop validate seed.yaml
    qortex interop validate seeds/ ~/.qortex/signals/projections.jsonl
    qortex interop validate --strict --format github seeds/
    my-producer | qortex interop validate --type seed -
    """,
)
@click.argument("paths", nargs=-1, type=click.Path(allow_dash=True, readable=False))
@click.option(
    "-t",
    "--type",
    "contract",
    metavar="CONTRACT",
    help="Check against this contract, such as seed, rule_file or event. "
    "By default each file's name or content chooses one.",
)
@click.option("--strict", is_flag=True, help="Treat each warning as an error.")
@click.option(
    "--skip-unrelated",
    is_flag=True,
    help="Skip a file that neither its name nor its keys mark as a seed, rule file or emission.",
)
@click.option(
    "-f",
    "--format",
    "form",
    type=click.Choice(["text", "json", "github"]),
    help="Print text (the default), JSON, or annotations for GitHub Actions.",
)
@json_option
def validate(
    paths: tuple[str, ...],
    contract: str | None,
    strict: bool,
    skip_unrelated: bool,
    form: str | None,
    as_json: bool,
) -> None:
    """Check files, folders or stdin against the contracts, and for typing mistakes."""
    if not paths and sys.stdin.isatty():
        raise click.UsageError("name a file or folder, or pipe a document in")
    if as_json and form not in (None, "json"):
        raise click.UsageError(f"choose either --json or --format {form}")
    get_interop_config()  # It may add contracts.
    if contract is not None:
        _named_contract(contract, "--type")
    files = [file for path in paths or ("-",) for file in _expand(path)]
    verdicts = []
    with progress("validating", len(files)) as advance:
        for file in counted(files, advance):
            opened = sys.stdin.buffer if file == "-" else file
            if verdict := check_file(opened, contract, skip_unrelated=skip_unrelated):
                verdicts.append(_strictly(verdict) if strict else verdict)
            else:
                warn(printable(f"{file}: skipped, as it is no qortex document"))
    if as_json or form == "json":
        say_json([*map(_as_json, verdicts)])
    else:
        for verdict in verdicts:
            (_annotate if form == "github" else _describe)(verdict)
    if invalid := sum(bool(verdict.problems) for verdict in verdicts):
        if len(verdicts) > 1:
            warn(f"{invalid:,} of {count(len(verdicts), 'file')} invalid")
        sys.exit(1)


def _named_contract(name: str, option: str) -> Contract:
    try:
        return get_contract(name)
    except UnknownContract as error:
        raise click.BadParameter(str(error), param_hint=option) from None


def _expand(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    if files := list(_files_under(path)):
        return files
    raise InteropError(printable(f"{path}: holds no .yaml, .yml, .json or .jsonl file"))


def _files_under(folder: str) -> Iterator[str]:
    """The documents and logs in a folder tree. Dot-files and all but regular files are skipped."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _files_under(entry.path)
        elif entry.is_file(follow_symlinks=False) and entry.name.lower().endswith(_EXTENSIONS):
            yield entry.path


def _strictly(verdict: Verdict) -> Verdict:
    """The verdict with each warning as an error."""
    errors = [replace(warning, is_warning=False) for warning in verdict.warnings]
    return Verdict(verdict.source, None, errors) if errors else verdict


def _describe(verdict: Verdict) -> None:
    for problem in verdict.problems:
        say(problem.describe(verdict.source))
    for warning in verdict.warnings:
        warn(warning.describe(verdict.source))
    if not verdict.problems:
        say(f"{printable(verdict.source)}: valid {verdict.contract or 'empty log'}")


def _annotate(verdict: Verdict) -> None:
    """Print each problem as a workflow command, which GitHub shows beside its line."""
    for problem in (*verdict.problems, *verdict.warnings):
        level = "warning" if problem.is_warning else "error"
        place = {"file": verdict.source, "line": problem.line, "col": problem.column}
        properties = ",".join(
            f"{name}={str(value).translate(_GITHUB_PROPERTY)}"
            for name, value in place.items()
            if value
        )
        message = str(Problem(problem.code, problem.message, problem.location))
        say(f"::{level} {properties}::{message.translate(_GITHUB_MESSAGE)}")


def _as_json(verdict: Verdict) -> dict[str, Any]:
    def plain(problems: Iterable[Problem]) -> list[dict[str, Any]]:
        fields = ("code", "pointer", "message", "line", "column")
        return [{name: getattr(each, name) for name in fields} for each in problems]

    return {
        "file": verdict.source,
        "valid": not verdict.problems,
        "contract": verdict.contract,
        "problems": plain(verdict.problems),
        "warnings": plain(verdict.warnings),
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
    "-f",
    "--format",
    "form",
    type=click.Choice(["json", "yaml"]),
    default="json",
    show_default=True,
    help="Write the schemas in this format.",
)
@click.option(
    "-w",
    "--which",
    metavar="CONTRACT",
    help="Export one contract, `all` of them, or `both` seed and event. "
    "The default is all with --output, and otherwise seed.",
)
def schema(output: Path | None, form: str, which: str | None) -> None:
    """Export the contracts as self-contained JSON Schemas."""
    get_interop_config()  # It may add contracts.
    which = which or ("all" if output else "seed")
    sets = {"all": list(all_contracts()), "both": ["seed", "event"]}
    names = sets.get(which, [which])
    # `both` means ours, whatever a team has called its own.
    contracts = [_named_contract("qortex." * (which == "both") + name, "--which") for name in names]
    if output:
        for name, contract in zip(names, contracts, strict=True):
            is_namesake = which == "all" and name != contract.name
            say(contract.export(output / "qortex" if is_namesake else output, form))
        return
    shown = {name: each.schema for name, each in zip(names, contracts, strict=True)}
    shown = shown if which in sets else contracts[0].schema
    if form == "json":
        say_json(shown)
    else:
        say(write_yaml(shown).decode().rstrip())
