"""Where each coding agent looks for instructions, and how its files name the paths they cover."""

import json
from collections.abc import Callable

from msgspec import Struct

from qortex.agents.globs import is_plain, with_commas

# Codex reads no more than this of all AGENTS.md files together. The others get no more either.
MAX_BYTES = 32 * 1024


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
    if not all(map(is_plain, globs)):
        return None
    return "paths:" + "".join(f"\n  - {json.dumps(glob, ensure_ascii=False)}" for glob in globs)


def _cursor_keys(globs: list[str]) -> str | None:
    joined = with_commas(globs)
    return joined and f"globs: {joined}\nalwaysApply: false"


def _copilot_keys(globs: list[str]) -> str | None:
    joined = with_commas(globs)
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
        r"\.cursorrules|\.cursor/rules/.+\.mdc?",
        ".cursor/rules/qortex.mdc",
        ".cursor/rules/qortex-*.mdc",
        _cursor_keys,
        main_front_matter="alwaysApply: true",
        max_lines=500,
    ),
    "copilot": Format(
        r"\.github/(?:copilot-instructions|instructions/.+\.instructions)\.md",
        ".github/copilot-instructions.md",
        ".github/instructions/qortex-*.instructions.md",
        _copilot_keys,
        max_lines=1000,
    ),
}
