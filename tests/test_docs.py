"""Runs the examples in the docs, and checks their links and reference tables.

On each page, `python` blocks and the `$` lines of `console` blocks run in order in one folder. The
lines after a command are its stdout, where `...` stands for any text.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import click
import pytest

from qortex import interop, interop_schemas
from qortex.cli import qortex
from qortex.cli.reference import commands, reference
from tests.environments import run
from tests.support import CHECKOUT

PAGES = [
    *CHECKOUT.glob("*.md"),
    *sorted(CHECKOUT.glob("docs/*.md")),
    CHECKOUT / "conformance/README.md",
    CHECKOUT / "conformance/cases/README.md",
    *sorted(CHECKOUT.glob("conformance/consumers/*/README.md")),
    CHECKOUT / "contracts/PROTOCOL.md",
]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name(page):
    return str(page.relative_to(CHECKOUT))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=name
)
def test_examples_work_as_shown(page, tmp_path, monkeypatch):
    shutil.copytree(CHECKOUT / "docs/examples", tmp_path / "docs/examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for language, block in EXAMPLE.findall(page.read_text()):
        if language == "python":
            run(sys.executable, "-c", block)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            if command.startswith("export "):
                monkeypatch.setenv(*command.split()[1].split("="))
            output = run("bash", "-c", command)
            pattern = ".*".join(map(re.escape, shown.strip().split("...")))
            assert re.fullmatch(pattern, output.strip(), re.DOTALL), f"$ {command}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings
            ]


def test_command_reference_is_what_the_commands_say():
    assert (CHECKOUT / "docs/cli.md").read_text() == reference(), "run nox -s codegen"


def test_every_option_is_explained():
    unexplained = [
        f"{context.command_path} {option.opts[-1]}"
        for context in commands(click.Context(qortex, info_name="qortex"))
        for option in context.command.params
        if isinstance(option, click.Option) and not option.help
    ]
    assert unexplained == []


@pytest.mark.parametrize("module", [interop, interop_schemas], ids=lambda module: module.__name__)
def test_python_reference_has_every_public_name(module):
    shown = set(re.findall(r"`(\w+)[`(]", (CHECKOUT / "docs/python.md").read_text()))
    assert [each for each in module.__all__ if each not in shown] == []


@pytest.mark.parametrize("module", [interop, interop_schemas], ids=lambda module: module.__name__)
def test_every_public_name_can_be_imported(module):
    assert [each for each in module.__all__ if not hasattr(module, each)] == []


def test_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]*)", (CHECKOUT / "README.md").read_text()))
    assert {name(page) for page in CHECKOUT.glob("docs/*.md")} - linked == set()


def test_readme_shows_the_seed_that_it_publishes():
    seed = (CHECKOUT / "docs/examples/one_rule.yaml").read_text()
    assert f"```yaml\n{seed}```" in (CHECKOUT / "README.md").read_text()


def test_ci_runs_the_test_command_of_the_readme():
    [command] = re.findall(r"^python3 .*nox$", (CHECKOUT / "README.md").read_text(), re.MULTILINE)
    assert f"\n{command}\n" in (CHECKOUT / ".ci/run").read_text()
