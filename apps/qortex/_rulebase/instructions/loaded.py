"""The instruction files that a client loads by itself, which hooks and rendering must not repeat.

Hooks import this for most events, so it loads little.
"""

import os
import re
from collections.abc import Callable, Iterable

OVERRIDE = "AGENTS.override.md"
# Codex reads no more than this of all its files together.
CODEX_BYTES = 32 * 1024

_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
# The clients do not follow an `@path` in code.
_IMPORT = r"(?s)```.*?```|`[^`\n]*`|(?<!\S)@(\S+\.md)\b"


class Loaded:
    """What a client has read in a checkout, once it has worked in these folders of it.

    The first folder is where its session runs. No file is read before the first question.
    """

    def __init__(self, client: str, checkout: str, folders: Iterable[str]) -> None:
        self._client, self._checkout, self._folders = client, checkout, [*folders]
        self._text: str | None = None

    def holds(self, text: str) -> bool:
        """Whether a rule's text is there, be it written by hand or rendered."""
        if self._text is None:
            is_codex = self._client == "codex"
            folders = self._folders[:1] if is_codex else self._folders
            whole = b"\n".join(map(_read, loaded_files(self._client, self._checkout, folders)))
            self._text = whole[: CODEX_BYTES if is_codex else None].decode(errors="replace")
        return all(line.strip() in self._text for line in text.splitlines())


def loaded_files(
    client: str, checkout: str, folders: Iterable[str], has: Callable[[str], bool] = os.path.isfile
) -> list[str]:
    """The files that `claude`, `codex` or `gemini` loads on its way to `folders`, with imports.

    `has` says which instruction files count as being there.
    """
    files: list[str] = []
    gemini_names = gemini_file_names(checkout) if client == "gemini" else []
    for folder in _chain(checkout, folders):
        if client == "codex":
            override = f"{folder}/{OVERRIDE}"
            names = [OVERRIDE if has(override) and _read(override).strip() else "AGENTS.md"]
        elif client == "claude":
            above = _chain(checkout, [folder])
            has_own = any(has(f"{each}/{name}") for each in above for name in _CLAUDE_FILES)
            names = [*_CLAUDE_FILES] if has_own else ["AGENTS.md"]
            for top, _, inside in os.walk(f"{folder}/.claude/rules"):
                names += [os.path.join(top, name) for name in inside if name.endswith(".md")]
        else:
            names = gemini_names
        files += filter(has, (os.path.join(folder, name) for name in names))
    for file in files if client != "codex" else ():  # The list grows with each import.
        text = _read(file).decode(errors="replace")
        for name in filter(None, re.findall(_IMPORT, text) if "@" in text else ()):
            path = os.path.normpath(os.path.join(os.path.dirname(file), name))
            if path not in files and (has(path) or os.path.isfile(path)):
                files.append(path)
    return files


def gemini_file_names(checkout: str) -> list[str]:
    """The names of the instruction files that the project's settings tell Gemini to read."""
    settings = _read(f"{checkout}/.gemini/settings.json").decode(errors="replace")
    if '"fileName"' not in settings:
        return ["GEMINI.md"]
    from qortex._system import json_text

    try:
        names = json_text.loads(settings)["context"]["fileName"]
        return [names] if isinstance(names, str) else [*map(str, names)]
    except (ValueError, LookupError, TypeError):  # Gemini itself reports such settings.
        return ["GEMINI.md"]


def _chain(checkout: str, folders: Iterable[str]) -> list[str]:
    """The top of the checkout, and each folder on the way from there to these."""
    chain = {checkout}
    for each in folders:
        folder = each
        while folder.startswith(f"{checkout}/"):
            chain.add(folder)
            folder = os.path.dirname(folder)
    return sorted(chain)


def _read(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(2**20)
