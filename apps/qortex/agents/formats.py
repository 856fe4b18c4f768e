"""The files into which rules are rendered for each coding agent, and their front matter."""

import json
import re
from collections.abc import Callable

from msgspec import Struct

from qortex._rulebase.globs import alternatives, from_the_top

_MAX_GLOBS = 100
# Agents differ on exclusions, brackets and escapes, and their front matter cannot hold all text.
_PLAIN_GLOB = re.compile(r"(?!.*---)[\w*./][\w*?./@$+!,(){} -]*")


class Format(Struct, frozen=True):
    main: str
    """The file for the rules that apply to every path."""
    scoped: str | None = None
    """The file for each set of paths, with `*` for its name."""
    front_matter: Callable[[list[str]], str] = lambda _: ""
    """The keys that limit a file to these globs, or nothing if the format cannot say that."""
    main_front_matter: str = ""
    max_lines: int | None = None
    """The length that the agent's makers advise for one file."""


def spelled_out(globs: list[str]) -> list[str]:
    """Globs that match the same files for any agent, or none if there are no such globs."""
    if not all(map(_PLAIN_GLOB.fullmatch, (glob.replace("{", "*") for glob in globs))):
        return []
    spelled = set()
    for glob in globs:
        for whole in from_the_top(glob):
            if not glob.endswith("/"):
                spelled.add(whole)
            if glob.endswith("/") or not re.search(r"\*|.\.", whole.rpartition("/")[2]):
                spelled.add(f"{whole}/**")
    return sorted(spelled)


def _with_commas(globs: list[str]) -> str:
    """The globs for a format that splits at every comma, so that `*.{ts,tsx}` becomes two."""
    groups = [*map(alternatives, globs)]
    expanded = [each for group in groups for each in group]
    are_plain = all(_PLAIN_GLOB.fullmatch(each) and "," not in each for each in expanded)
    return ",".join(expanded) if all(groups) and are_plain and len(expanded) <= _MAX_GLOBS else ""


def _claude_keys(globs: list[str]) -> str:
    return "paths:" + "".join(f"\n  - {json.dumps(glob, ensure_ascii=False)}" for glob in globs)


def _cursor_keys(globs: list[str]) -> str:
    joined = _with_commas(globs)
    return joined and f"globs: {joined}\nalwaysApply: false"


def _copilot_keys(globs: list[str]) -> str:
    joined = _with_commas(globs)
    return joined and f'applyTo: "{joined}"'


# A format comes after those whose files its agent may read too.
FORMATS = {
    "agents": Format("AGENTS.md"),
    "gemini": Format("GEMINI.md"),
    "claude": Format(
        ".claude/rules/qortex.md", ".claude/rules/qortex-*.md", _claude_keys, max_lines=200
    ),
    "cursor": Format(
        ".cursor/rules/qortex.mdc",
        ".cursor/rules/qortex-*.mdc",
        _cursor_keys,
        main_front_matter="alwaysApply: true",
        max_lines=500,
    ),
    "copilot": Format(
        ".github/copilot-instructions.md",
        ".github/instructions/qortex-*.instructions.md",
        _copilot_keys,
        max_lines=1000,
    ),
}
