"""Finds the instruction files in a folder, and the folder that each of them speaks for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_AGENT_FOLDERS = (".claude", ".cursor", ".github")
_OTHER_PEOPLES_CODE = ("node_modules", "vendor", "third_party", "site-packages")


def find_files(folder: Path, *patterns: str) -> Iterator[Path]:
    """The files whose paths end in a pattern, less those of dependencies and other repositories."""
    pattern = re.compile("/(?:{})$".format("|".join(patterns)))
    linked: set[str] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        is_foreign = parent != str(folder) and {".git", "pyvenv.cfg"}.intersection(folders + names)
        if is_foreign or (os.path.islink(parent) and not _follows(parent, folder, linked)):
            folders.clear()
            continue
        folders[:] = sorted(filter(_may_hold_instructions, folders))
        whole = os.path.abspath(parent)
        for name in sorted(names):
            if pattern.search(f"{whole}/{name}") and Path(parent, name).is_file():
                yield Path(parent, name)


def governed_folder(path: Path) -> Path:
    """The folder that an instruction file speaks for: `web` for `web/.claude/rules/a.md`."""
    for parent in () if path.name == "AGENTS.md" else path.parents:
        if parent.name in _AGENT_FOLDERS:
            return parent.parent
        if (parent / ".git").exists():
            break
    return path.parent


def _follows(link: str, top: Path, linked: set[str]) -> bool:
    """Teams link shared rules into an agent's folder. Each target is entered once."""
    target = os.path.realpath(link)
    if link != str(top) and (target in linked or set(Path(link).parts).isdisjoint(_AGENT_FOLDERS)):
        return False
    linked.add(target)
    return True


def _may_hold_instructions(name: str) -> bool:
    return name in _AGENT_FOLDERS or not (name.startswith(".") or name in _OTHER_PEOPLES_CODE)
