"""Where each coding agent looks for instructions, and how its files name the paths they cover."""

import json
import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

# Codex reads no more than this of all AGENTS.md files together. The others get no more either.
MAX_BYTES = 32 * 1024

_MAX_EXPANSIONS = 100
_AGENT_FOLDERS = (".claude", ".cursor", ".github")
_OTHER_PEOPLES_CODE = ("node_modules", "vendor", "third_party", "site-packages")


class Format(Struct, frozen=True):
    sources: str
    """A pattern for the paths of the files that this agent reads."""
    main: str
    """The file for the rules that apply to every path."""
    scoped: str | None = None
    """The file for each set of paths, with `*` for its name."""
    front_matter: Callable[[list[str]], str | None] = lambda _: None
    """The keys that limit a file to these globs, or None if the format cannot say that."""
    main_front_matter: str = ""
    max_lines: int | None = None
    """The length that the agent's makers advise for one file."""


def _claude_keys(globs: list[str]) -> str | None:
    if not all(map(_is_plain, globs)):
        return None
    return "paths:" + "".join(f"\n  - {json.dumps(glob, ensure_ascii=False)}" for glob in globs)


def _cursor_keys(globs: list[str]) -> str | None:
    joined = _with_commas(globs)
    return joined and f"globs: {joined}\nalwaysApply: false"


def _copilot_keys(globs: list[str]) -> str | None:
    joined = _with_commas(globs)
    return joined and f'applyTo: "{joined}"'


FORMATS = {
    "agents": Format(r"AGENTS\.md", "AGENTS.md"),
    "claude": Format(
        r"CLAUDE\.md|\.claude/rules/.+\.md",
        ".claude/rules/qortex.md",
        ".claude/rules/qortex-*.md",
        _claude_keys,
        max_lines=200,
    ),
    "cursor": Format(
        r"\.cursorrules|[^/]+\.mdc|\.cursor/rules/.+\.md",
        ".cursor/rules/qortex.mdc",
        ".cursor/rules/qortex-*.mdc",
        _cursor_keys,
        main_front_matter="alwaysApply: true",
        max_lines=500,
    ),
    "copilot": Format(
        r"copilot-instructions\.md|[^/]+\.instructions\.md",
        ".github/copilot-instructions.md",
        ".github/instructions/qortex-*.instructions.md",
        _copilot_keys,
        max_lines=1000,
    ),
}


def find_files(folder: Path, *formats: Format) -> Iterator[Path]:
    """The instruction files under `folder`, less those of dependencies and other repositories."""
    pattern = re.compile("/(?:{})$".format("|".join(each.sources for each in formats)))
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


def _is_plain(glob: str) -> bool:
    """Whether every agent's reader of front matter takes the glob as one piece of text."""
    return bool(re.fullmatch(r"[\w*./][\w*?./@$+!,(){}\[\] -]*", glob)) and "---" not in glob


def _with_commas(globs: list[str]) -> str | None:
    """These formats split at every comma, so `*.{ts,tsx}` must become two globs."""
    expanded = [*islice((each for glob in globs for each in _expand(glob)), _MAX_EXPANSIONS + 1)]
    fits = len(expanded) <= _MAX_EXPANSIONS and all(_is_plain(g) and "," not in g for g in expanded)
    return ",".join(expanded) if fits else None


def _expand(glob: str) -> Iterator[str]:
    waiting = [glob]
    while waiting:
        glob = waiting.pop()
        if found := re.search(r"\{([^{}]*,[^{}]*)\}", glob):
            before, after = glob[: found.start()], glob[found.end() :]
            waiting += [before + choice + after for choice in reversed(found[1].split(","))]
        else:
            yield glob
