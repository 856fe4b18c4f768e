"""`qortex conformance`."""

import shlex
import sys
from pathlib import Path

import click

from qortex.cli.framework import Group, json_option, split_command
from qortex.cli.output import count, progress, say, say_json, warn
from qortex.conformance import cases, reports
from qortex.conformance.runner import DEFAULT_TIMEOUT, PYTHON_ADAPTER, Runner

_LEVELS = ", ".join(f"{number} {name}" for number, name in cases.LEVELS.items())
_REPORT = click.Path(dir_okay=False, path_type=Path)


@click.group(cls=Group)
def conformance() -> None:
    """Test an implementation in any language against the protocol."""


@conformance.command(
    context_settings={"allow_interspersed_args": False},
    epilog="""
    qortex conformance run -- node adapter.js
    qortex conformance run --level 1 --id 'documents/seed/*' -- ./adapter
    qortex conformance run --validator 'my-check --schema {schema} {}'
    """,
)
@click.argument("command", nargs=-1)
@click.option(
    "--validator",
    metavar="'COMMAND {}'",
    help="Test a command that exits with 0 to accept the file {} and with 1 to refuse it. It gets "
    "the seed cases, or all of level 1 if it also takes {contract} or {schema}.",
)
@click.option(
    "-l",
    "--level",
    "levels",
    multiple=True,
    type=click.IntRange(min(cases.LEVELS), max(cases.LEVELS)),
    help=f"Only this level: {_LEVELS}. Repeatable.",
)
@click.option("--id", "ids", multiple=True, metavar="GLOB", help="Only these cases. Repeatable.")
@click.option(
    "--known-failures",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file with one case id on each line. These must fail.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600, min_open=True),
    default=DEFAULT_TIMEOUT,
    show_default=True,
    help="Seconds to wait for each answer.",
)
@click.option("--junit", type=_REPORT, help="Also write a JUnit XML report to this file.")
@click.option("--markdown", type=_REPORT, help="Also write a Markdown report to this file.")
@json_option
def run(
    command: tuple[str, ...],
    validator: str | None,
    levels: tuple[int, ...],
    ids: tuple[str, ...],
    known_failures: Path | None,
    timeout: float,
    junit: Path | None,
    markdown: Path | None,
    as_json: bool,
) -> None:
    """Run the cases through the adapter COMMAND, or through this package's own."""
    if validator is not None and (command or "{}" not in validator):
        raise click.UsageError("--validator takes one quoted command with {}, and no adapter")
    chosen = cases.select(levels, ids)
    known = cases.read_known_failures(known_failures) if known_failures else set()
    with progress("running cases", len(chosen)) as advance:
        runner = Runner(cases=chosen, timeout=timeout, known_failures=known, on_result=advance)
        if validator:
            outcome = runner.against_validator(split_command(validator))
        else:
            outcome = runner.against_adapter(command or PYTHON_ADAPTER, levels)

    def rerun(case_id: str) -> str:
        target = ["--validator", validator] if validator else ["--", *command] if command else []
        return shlex.join(["qortex", "conformance", "run", "--id", case_id, *target])

    if as_json:
        say_json(reports.as_json(outcome, rerun))
    else:
        say(reports.as_text(outcome, rerun))
    for path, report in ((junit, reports.as_junit), (markdown, reports.as_markdown)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(report(outcome, rerun), encoding="utf-8")
    sys.exit(0 if outcome.passed else 1)


@conformance.command(epilog="qortex conformance export testdata/qortex")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def export(folder: Path) -> None:
    """Copy the cases and the schemas to DIR, for use without this runner."""
    warn(f"wrote {count(cases.export(folder), 'case')} and the schemas to {folder}")
