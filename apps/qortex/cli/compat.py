"""`qortex interop compat`."""

import json
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
from msgspec import UNSET

from qortex._system.text import printable
from qortex.cli.framework import Command, json_option
from qortex.cli.output import count, say, say_json, warn
from qortex.codegen import LANGUAGES, ContractError
from qortex.codegen.compat import Change, Version, compare, read_version
from qortex.codegen.languages import NEEDS_EXTRA, can_name_python
from qortex.codegen.settings import SETTINGS_FILE
from qortex.codegen.sources import Sources
from qortex.interop import all_contracts, get_interop_config

_PATH = click.Path(exists=True, path_type=Path)
_MOST_LINES_ON_CODE = 6


@click.command(
    cls=Command,
    epilog="""
    qortex interop compat old/ new/
    qortex interop compat contracts/ --against origin/main --fail-on widening
    qortex interop compat contracts/ --against origin/main --only documents --format github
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
    "--only", type=click.Choice(["documents"]), help="Judge the documents alone, and no code."
)
@click.option(
    "-l",
    "--language",
    "languages",
    multiple=True,
    type=click.Choice(LANGUAGES),
    help="Judge code in this language only. It may be repeated. By default all three are judged.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["breaking", "widening"]),
    default="breaking",
    show_default=True,
    help="The mildest change that fails. Choose widening if consumers cannot be upgraded first.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "github"]),
    default="text",
    show_default=True,
    help="With github, each finding is an annotation for GitHub Actions.",
)
@json_option
def compat(
    old: Path,
    new: Path | None,
    against: str | None,
    only: str | None,
    languages: tuple[str, ...],
    fail_on: str,
    form: str,
    as_json: bool,
) -> None:
    """Check that the documents and code which worked under OLD still do under NEW.

    Each is a schema file or a folder of them, as `qortex codegen` takes it. Without NEW or
    --against, the new contracts are the installed ones.
    """
    if (only and languages) or (as_json and form != "text"):
        raise click.UsageError("--only takes no --language, and --json takes no --format")
    before = _read(old) if against is None else read_version(old, against)
    after = _read(new or old) if new or against is not None else _installed()
    if new and old.is_file() and new.is_file():
        before.sources = _named_as(before.sources, after.sources)
    changes = compare(before, after, () if only else languages or _every_language())
    for line in dict.fromkeys([*before.sources.skipped, *after.sources.skipped]):
        warn(line)
    failing = [each for each in changes if each.effect in ("unknown", "breaking", fail_on)]
    findings = [each for each in changes if each.effect != "warning"]
    if form == "github":
        say("\n".join(_annotation(each, each in failing) for each in changes) or "no changes")
    else:
        for warning in (each for each in changes if each.effect == "warning"):
            warn(_describe(warning))
        if as_json:
            say_json(findings)
        else:
            say("\n".join(map(_describe, findings)) or "no changes")
    if failing:
        warn("\n".join(_remedies(failing, after.folder / SETTINGS_FILE)))
    sys.exit(1 if failing else 0)


def _every_language() -> list[str]:
    if can_name_python():
        return [*LANGUAGES]
    warn(f"only TypeScript and Go are judged; {NEEDS_EXTRA}")
    return [language for language in LANGUAGES if language != "python"]


def _read(path: Path) -> Version:
    version = read_version(path)
    if not version.sources.files and not version.sources.refused:
        raise ContractError("\n".join([*version.sources.skipped, f"{path} holds no contract"]))
    return version


def _named_as(old: Sources, new: Sources) -> Sources:
    """Two files are two versions of one contract, whatever they are called."""
    match [*old.files], [*new.files, *new.refused]:
        case [was], [now] if not old.shared:
            return replace(old, files={now: old.files[was]}, origins={now: old.origins[was]})
    return old


def _installed() -> Version:
    get_interop_config()  # It may add contracts.
    return Version(Sources({each.file: each.read_schema() for each in all_contracts().values()}))


def _describe(change: Change) -> str:
    where = [f"at {change.file}:{change.line or 1}"] if change.file else []
    return "\n  ".join(map(printable, [str(change), *where, *_notes(change)]))


def _notes(change: Change) -> Iterator[str]:
    if change.example is not UNSET:
        yield f"no longer valid: {json.dumps(change.example)}"
    yield from (f"in code: {line}" for line in change.in_code[:_MOST_LINES_ON_CODE])
    if rest := change.in_code[_MOST_LINES_ON_CODE:]:
        yield f"in code: {len(rest)} more, which --json lists"
    yield from (f"to keep the name, add under [names]: {line}" for line in change.names)


def _annotation(change: Change, fails: bool) -> str:
    level = "error" if fails else "warning" if change.effect == "warning" else "notice"
    # GitHub wants a path from the top of the checkout, wherever the step runs.
    file = change.file and os.path.relpath(change.file, os.environ.get("GITHUB_WORKSPACE") or ".")
    facts = {"file": file, "line": change.line, "title": change.kind}
    properties = (
        f"{name}={_escaped(str(fact)).replace(':', '%3A').replace(',', '%2C')}"
        for name, fact in facts.items()
        if fact
    )
    message = "%0A".join(map(_escaped, [str(change), *_notes(change)]))
    return f"::{level} {','.join(properties)}::{message}"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")


def _remedies(failing: list[Change], settings: Path) -> Iterator[str]:
    effects = [change.effect for change in failing]
    if unknown := effects.count("unknown"):
        yield f"no verdict on {count(unknown, 'contract')}, which `qortex codegen` refuses too"
    if breaking := effects.count("breaking"):
        is_naming = all(each.names for each in failing if each.effect == "breaking")
        remedy = "add the lines shown" if is_naming else "keep the old file, and add a version"
        yield f"{count(breaking, 'breaking change')}: {remedy}"
    if widening := effects.count("widening"):
        yield f"{count(widening, 'widening change')}: old consumers would refuse some new documents"
    yield f"to let what you intend pass, list it in {settings}:\n[compat]\naccept = ["
    for entry in dict.fromkeys(change.acceptance for change in failing):
        yield printable(f"  {json.dumps(entry, ensure_ascii=False)},")
    yield "]"
