"""The instruction files of a folder: which there are, whose they are, and what they govern."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from qortex._rulebase.git import run_git
from qortex.interop import InteropError

# Where each agent reads instructions, from the folder that they govern.
_LOCATIONS = {
    "agents": r"AGENTS(?:\.override)?\.md",
    "claude": r"(?:\.claude/)?CLAUDE\.md|\.claude/rules/.+\.md",
    "cline": r"\.clinerules(?:/(?!workflows/|hooks/|skills/).+\.(?:md|txt))?",
    "copilot": r"\.github/(?:copilot-instructions|instructions/.+\.instructions)\.md",
    "cursor": r"\.cursorrules|\.cursor/rules/.+\.mdc?",
    "gemini": r"(?:\.gemini/)?GEMINI\.md",
    "windsurf": r"\.windsurfrules|\.windsurf/rules(?:/.+\.md)?",
}
_LOCATION = re.compile(
    "(?:^|/)(?:{})$".format("|".join(f"(?P<{agent}>{each})" for agent, each in _LOCATIONS.items()))
)
# Collections of rules keep these files outside the folders where the agents look.
_LOOSE = re.compile(r"(?:\.mdc|[.-]instructions\.md)$")
_AGENT_FOLDERS = {".claude", ".clinerules", ".cursor", ".gemini", ".github", ".windsurf"}
_DEPENDENCIES = {"node_modules", "vendor", "third_party", "site-packages"}
# These only spare git the listing of every file.
_PATHSPECS = (
    "*.md",
    "*.mdc",
    "*rules*",
    "*instructions*",
    *(f"*{name}" for name in _AGENT_FOLDERS),
)


class GitError(InteropError):
    """git could not say which files belong to a repository."""


def find_files(folder: Path, *, loose: bool = False) -> list[Path]:
    """The files that agents read in `folder`. With `loose`, also those kept where none looks."""
    top = Path(os.path.abspath(folder))
    is_in_git = any((each / ".git").exists() for each in (top, *top.parents))
    found = []
    for name in sorted({*(_listed_by_git(folder) if is_in_git else _walk(folder))}):
        whole = f"{top}/{name}"
        is_wanted = _LOCATION.search(whole) or (loose and _LOOSE.search(name))
        if is_wanted and _DEPENDENCIES.isdisjoint(name.split("/")) and os.path.isfile(whole):
            found.append(folder / name)
    return found


def agent_of(path: Path) -> str | None:
    """The agent that looks for instructions at `path`, if one does."""
    found = _LOCATION.search(os.path.abspath(path))
    return found.lastgroup if found else None


def governed_folder(path: Path) -> Path | None:
    """The folder that a file speaks for, such as `web` for `web/.claude/rules/a.md`."""
    found = _LOCATION.search(whole := os.path.abspath(path))
    return Path(whole[: found.start()] or "/") if found else None


def is_general(path: Path) -> bool:
    """Whether a file's name is one that an agent prescribes, and so says nothing of its topic."""
    return bool(re.match(r"\.|AGENTS|CLAUDE|GEMINI|copilot-instructions|rules$", path.name))


def _listed_by_git(folder: Path) -> Iterator[str]:
    """The files that are tracked or could be added, and those behind links to shared rules."""
    status, output = run_git(folder, "ls-files", "-zco", "--exclude-standard", *_PATHSPECS)
    if status:
        raise GitError(f"cannot list the files of {folder}: {output}")
    for name in output.split("\0")[:-1]:
        yield name
        if _is_shared_folder(f"{folder}/{name}"):
            yield from (f"{name}/{inner}" for inner in _walk(folder / name))


def _walk(folder: Path) -> Iterator[str]:
    """The files below `folder`, less those of other repositories and of virtual environments."""
    entered = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        is_foreign = {".git", "pyvenv.cfg"}.intersection(folders + names) or (
            os.path.islink(parent) and not _is_shared_folder(parent)
        )
        if (is_foreign and parent != str(folder)) or os.path.realpath(parent) in entered:
            folders.clear()
            continue
        entered.add(os.path.realpath(parent))
        folders[:] = sorted(filter(may_hold_instructions, folders))
        yield from (os.path.relpath(f"{parent}/{name}", folder) for name in names)


def _is_shared_folder(path: str) -> bool:
    """Teams link a folder of shared rules into an agent's folder."""
    return not _AGENT_FOLDERS.isdisjoint(path.split("/")) and os.path.islink(path)


def may_hold_instructions(name: str) -> bool:
    return name in _AGENT_FOLDERS or not (name.startswith(".") or name in _DEPENDENCIES)
