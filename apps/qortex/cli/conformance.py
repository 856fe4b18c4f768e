"""`qortex conformance`."""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import click

from qortex import conformance as suite
from qortex.cli.framework import Group, json_option, split_command
from qortex.cli.output import count, progress, say, say_json, warn
from qortex.codegen import LANGUAGES, apply
from qortex.codegen.drafts import Drafts, Expectations, generated_languages, read_output
from qortex.codegen.sources import Sources
from qortex.interop import InteropError

_LEVELS = ", ".join(f"{number} {name}" for number, name in suite.LEVELS.items())
_PLACES, _MOST_WARNINGS = 1000, 10
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_REPORT = click.Path(dir_okay=False, path_type=Path)


@click.group(cls=Group)
def conformance() -> None:
    """Test an implementation in any language against the protocol."""


@conformance.command(
    context_settings={"allow_interspersed_args": False},
    epilog="""
    qortex conformance run -- node adapter.js
    qortex conformance run --profile seed-consumer --junit report.xml -- ./adapter
    qortex conformance run --level 1 --id 'documents/seed/*' -- ./adapter
    qortex conformance run --contracts generated
    qortex conformance run --contracts generated -- ./adapter
    qortex conformance run --validator 'my-check --schema {schema} {}'
    """,
)
@click.argument("command", nargs=-1)
@click.option(
    "--contracts",
    metavar="OUT",
    type=_FOLDER,
    help="Test the packages that `qortex codegen` wrote to OUT, or else COMMAND, on the examples "
    "of their contracts and on drafted cases.",
)
@click.option(
    "--language",
    "languages",
    multiple=True,
    type=click.Choice(LANGUAGES),
    help="With --contracts, test only this package. It can be repeated. By default every package "
    "that was generated is tested.",
)
@click.option(
    "--places",
    type=click.IntRange(1),
    default=_PLACES,
    show_default=True,
    help="With --contracts, draft cases for at most this many places, the outermost first.",
)
@click.option(
    "--cases",
    metavar="DIR",
    type=_FOLDER,
    help="With --contracts, also run the cases in DIR, which `qortex codegen --draft-cases` began.",
)
@click.option(
    "--validator",
    metavar="'COMMAND {}'",
    help="Test a command that exits with 0 to accept the file {} and with 1 to refuse it. It gets "
    "the seed cases, or all of level 1 if it also takes {contract} or {schema}.",
)
@click.option(
    "-p",
    "--profile",
    "profiles",
    multiple=True,
    type=click.Choice(list(suite.PROFILES)),
    metavar="NAME",
    help=f"Run only the cases of this profile. It can be repeated. The profiles are "
    f"{', '.join(suite.PROFILES)}.",
)
@click.option(
    "-l",
    "--level",
    "levels",
    multiple=True,
    type=click.IntRange(min(suite.LEVELS), max(suite.LEVELS)),
    help=f"Run only the cases of this level. It can be repeated. The levels are {_LEVELS}.",
)
@click.option(
    "--id",
    "ids",
    multiple=True,
    metavar="GLOB",
    help="Run only the cases whose id matches GLOB. It can be repeated.",
)
@click.option(
    "--known-failures",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Expect the cases in this file, one id on each line, to fail. They may not pass.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600, min_open=True),
    default=suite.DEFAULT_TIMEOUT,
    show_default=True,
    help="Wait this many seconds for each answer.",
)
@click.option("--junit", type=_REPORT, help="Also write a JUnit XML report to this file.")
@click.option("--markdown", type=_REPORT, help="Also write a Markdown report to this file.")
@json_option
def run(
    command: tuple[str, ...],
    contracts: Path | None,
    languages: tuple[str, ...],
    places: int,
    cases: Path | None,
    validator: str | None,
    profiles: tuple[str, ...],
    levels: tuple[int, ...],
    ids: tuple[str, ...],
    known_failures: Path | None,
    timeout: float,
    junit: Path | None,
    markdown: Path | None,
    as_json: bool,
) -> None:
    """Run the cases through the adapter COMMAND, or through this package's own.

    The adapter says which profiles it claims. The exit status is 1 if a case fails or none ran.
    """
    if validator is not None and (command or "{}" not in validator):
        raise click.UsageError("--validator takes one quoted command with {}, and no adapter")
    if (cases and not contracts) or (contracts and validator):
        raise click.UsageError("--cases needs --contracts, and --contracts takes no --validator")
    if languages and (command or not contracts):
        raise click.UsageError("--language needs --contracts, and takes no adapter")
    expected, undrafted = None, ""
    if contracts:
        sources = read_output(contracts)
        every_case, undrafted = _own_cases(sources, cases, places)
        if not command:
            expected = Expectations(sources)
            every_case = [*suite.type_cases(expected.types), *every_case]
    else:
        every_case = suite.all_cases()
    chosen = suite.select(levels, ids, profiles, every_case)
    known = suite.read_known_failures(known_failures, every_case) if known_failures else set()
    with progress("running cases", len(chosen)) as advance:
        runner = suite.Runner(
            cases=chosen,
            suite=every_case,
            contracts=contracts,
            levels=levels,
            profiles=profiles,
            timeout=timeout,
            known_failures=known,
            on_result=advance,
        )
        if validator:
            outcome = runner.against_validator(split_command(validator))
        elif contracts and expected:
            tested = [*languages] or generated_languages(contracts)
            outcome = runner.against_packages(contracts, tested, expected)
        else:
            outcome = runner.against_adapter(command or suite.PYTHON_ADAPTER)
    outcome.undrafted = undrafted

    def rerun(case_id: str) -> str:
        target = ["--validator", validator] if validator else ["--", *command] if command else []
        options: list[tuple[str, object]] = [("contracts", contracts), ("cases", cases)]
        options += [("language", each) for each in languages]
        own = [f"--{name}={value}" for name, value in options if value]
        own += [f"--places={places}"] if places != _PLACES else []
        return shlex.join(["qortex", "conformance", "run", *own, "--id", case_id, *target])

    if as_json:
        say_json(suite.as_json(outcome, rerun))
    else:
        say(suite.as_text(outcome, rerun))
    for path, report in ((junit, suite.as_junit), (markdown, suite.as_markdown)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(report(outcome, rerun), encoding="utf-8")
    sys.exit(0 if outcome.passed else 1)


def _own_cases(sources: Sources, written: Path | None, places: int) -> tuple[list[suite.Case], str]:
    """The cases in `written` and drafts of those that they lack, and what was left out."""
    folder = Path(click.get_current_context().with_resource(tempfile.TemporaryDirectory()))
    if written:
        suite.read_cases(written)  # So that a fault is reported at the user's own path.
        shutil.copytree(written, folder, dirs_exist_ok=True)
    drafts = Drafts(sources, folder, for_round_trips=True, most_places=places)
    for line in drafts.left[:_MOST_WARNINGS]:
        warn(line)
    if rest := drafts.left[_MOST_WARNINGS:]:
        warn(f"found no valid value for {count(len(rest), 'other place')}")
    if not (drafts.files or written):
        raise InteropError("found no document that any of the contracts accepts")
    apply(drafts.files)
    return suite.read_cases(folder), drafts.left_out


@conformance.command(epilog="qortex conformance export testdata/qortex")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def export(folder: Path) -> None:
    """Copy the cases and the schemas to DIR, for use without this runner."""
    warn(f"wrote {count(suite.export(folder), 'case')} and the schemas to {folder}")
