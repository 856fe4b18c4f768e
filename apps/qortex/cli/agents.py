"""`qortex buildlog render`, and the part of `qortex rules import` that is for instruction files."""

import os
import sys
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from qortex._system.text import printable
from qortex.cli.framework import Command, json_option
from qortex.cli.output import count, say, say_json, warn

if TYPE_CHECKING:
    from qortex.agents import InstructionFile, Rendering


@click.command(
    cls=Command,
    epilog="""
    qortex buildlog render --to agents
    qortex buildlog render --to claude --to cursor --check
    """,
)
@click.option(
    "--to",
    "formats",
    type=click.Choice(["agents", "claude", "gemini", "cursor", "copilot"]),
    multiple=True,
    required=True,
    help="Write AGENTS.md, .claude/rules/, GEMINI.md, .cursor/rules/ or .github/. Repeatable.",
)
@click.option("-p", "--persona", help="Write only this persona's rules.")
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False),
    help="Write the files of the project in this folder. [default: the current folder]",
)
@click.option("--check", is_flag=True, help="Write nothing, and fail if a file is out of date.")
@json_option
def render(
    formats: tuple[str, ...], persona: str | None, project: str | None, check: bool, as_json: bool
) -> None:
    """Write the project's approved rules into a coding agent's instruction files.

    It changes only its own marked block, and removes what it wrote for rules that are gone.
    """
    from qortex.agents import render_rules

    renderings = render_rules(formats, persona=persona, check=check, folder=project)
    if as_json:
        say_json(renderings)
    else:
        for rendering in renderings:
            _describe(rendering, check)
    if check and any(file.changed for each in renderings for file in each.files):
        warn("run the same command without --check to bring the files up to date")
        sys.exit(1)


def _describe(rendering: "Rendering", check: bool) -> None:
    for file in rendering.files:
        done = "written" if file.rules else "removed the rendered block"
        same = "unchanged" if file.too_long else "up to date"
        state = same if not file.changed else "out of date" if check else done
        rest = f"; no room for {file.too_long} more" if file.too_long else ""
        say(printable(f"{file.path}: {count(file.rules, 'rule')}, {state}{rest}"))
    if not rendering.files:
        say(f"{rendering.format}: no rules to write")
    reasons = {
        "no room within the size limit": sum(file.too_long for file in rendering.files),
        "the agent reads them in another rendered file": rendering.rendered_elsewhere,
        "not approved; see `qortex rules review`": rendering.unapproved,
        "already in a hand-written file": rendering.hand_written,
    }
    for reason, number in reasons.items():
        if number:
            warn(f"{rendering.format}: left out {count(number, 'rule')}: {reason}")


def holds_instructions(path: str) -> bool:
    """Whether `path` is a folder or a Markdown file, as opposed to a YAML or JSON rule file."""
    endings = (".md", ".mdc", ".markdown", ".txt", "rules")
    return os.path.isdir(path) or path.lower().endswith(endings)


def read_files(
    paths: list[str], domain: str | None, projects: tuple[str, ...], everywhere: bool, prose: bool
) -> "list[InstructionFile]":
    """Read instruction files, and say whom their rules are for and which lines gave none."""
    from qortex._rulebase.instructions.splitting import PROSE
    from qortex.agents import read_instruction_files

    files = read_instruction_files(
        paths, domain=domain, projects=projects, everywhere=everywhere, prose=prose
    )
    for file in files:
        scope = ", ".join(project.name for project in file.projects) or "every project"
        warn(printable(f"{file.path}: {count(len(file.rule_set.rules), 'rule')} for {scope}"))
        for each in file.left_out:
            lines = f"{each.line}-{each.last_line}" if each.last_line > each.line else each.line
            warn(printable(f"{file.path}:{lines}: left out: {each.reason}"))
    if any(each.reason == PROSE for file in files for each in file.left_out):
        warn("add --prose to import the descriptions too")
    return files


def left_out_of(files: "list[InstructionFile]") -> list[dict[str, object]]:
    """The lines that gave no rule, for `--json`."""
    return [{"path": file.path, **asdict(each)} for file in files for each in file.left_out]
