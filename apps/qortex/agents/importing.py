"""Instruction files, and folders of them, as rule sets for the graph."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from msgspec import UNSET, Struct

from qortex._rulebase.instructions.checkout import read_file, whole_file
from qortex._rulebase.instructions.finding import agent_of, find_files, governed_folder
from qortex._rulebase.instructions.splitting import LeftOut
from qortex._rulebase.projects import Project, find_project
from qortex._rulebase.rule_files import INSTRUCTIONS
from qortex._system.files import StrPath
from qortex.contracts import CuratedRule
from qortex.graph import RuleSet


class InstructionFile(Struct):
    """What one file gave. With no `projects`, its rules are for every project."""

    path: Path
    rule_set: RuleSet
    projects: list[Project]
    left_out: list[LeftOut]


def read_instruction_files(
    paths: Iterable[StrPath],
    *,
    domain: str | None = None,
    projects: Sequence[StrPath] = (),
    everywhere: bool = False,
    prose: bool = False,
) -> list[InstructionFile]:
    """Read files and folders. Pass each `rule_set` to `qortex.graph.import_rule_sets`.

    A file's rules apply to the project that holds it, unless `projects` gives the folders of
    others or `everywhere` is set. With `prose`, the descriptions beside a list are rules too.
    """
    chosen = [*map(find_project, projects)]
    given = [*map(Path, paths)]
    found = [
        path
        for each in given
        for path in (find_files(each, loose=True) if each.is_dir() else [each])
    ]
    named_folders = {each.resolve() for each in given if each.is_dir()}
    files_of = cache(_files_of_checkout)
    files = []
    for path in dict.fromkeys(found):
        home = _project_of(path)
        scope = [] if everywhere else chosen or [home]
        root = home.root if scope == [home] else None
        own_files = files_of(root) if root else None
        whole = path.parent.resolve() / path.name
        # A file among a repository's examples or templates is not meant to govern it.
        is_stray = root in named_folders and not agent_of(path) and path not in given
        rules: list[CuratedRule] = []
        if own_files is not None and is_stray:
            left_out = [whole_file(path, "no agent looks here; name it to import it")]
        else:
            rules, left_out = read_file(path, root, beside=found, prose=prose)
        # Each checkout reads its own files, so the graph need not hand out a copy of them.
        is_own = whole in (own_files or ()) and not prose
        for rule in [] if is_own else rules:
            rule.projects = [project.id for project in scope] or UNSET
        rule_set = RuleSet(path, rules, domain or INSTRUCTIONS, own=is_own)
        files.append(InstructionFile(path, rule_set, scope, left_out))
    return files


def _files_of_checkout(root: Path) -> set[Path] | None:
    if not (root / ".git").exists():
        return None
    return {path.parent.resolve() / path.name for path in find_files(root)}


def _project_of(path: Path) -> Project:
    folder = governed_folder(path)
    project = find_project(folder or path.parent)
    # Outside git every folder is a project, but docs/style.md is not meant for docs/ alone.
    is_loose = not folder and not (project.root / ".git").exists()
    return find_project() if is_loose and project.root.is_relative_to(Path.cwd()) else project
