"""The instruction files that a client loads by itself, whose rules must not be repeated to it.

Hooks import this for most events, so it loads little.
"""

from __future__ import annotations

import os
import re
from functools import cached_property

from qortex.agents.clients.base import HookedClient, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from qortex._rulebase.instructions.checkout import HandWritten

# The clients do not follow an `@path` in code.
_IMPORT = r"(?s)```.*?```|`[^`\n]*`|(?<!\S)@(\S+\.md)\b"
_RENDERED = r"(?s)qortex:begin.*?qortex:end"
_MARKER = re.compile(r"^(?:[-+*]|\d+[.)])\s+")


class Loaded:
    """What a client has read in a checkout, once it has worked in these folders of it.

    The first folder is where its session runs. No file is read before the first question.
    """

    def __init__(self, client: HookedClient, checkout: str, folders: list[str]) -> None:
        self._client, self._checkout = client, checkout
        self._folders = folders if client.loads_on_its_way else folders[:1]

    def holds(self, rule: Mapping[str, Any]) -> bool:
        """Whether a rule, given by its fields, is there, be it written by hand or rendered.

        Parsing is slow, so it is left for a rule that has no `file` in this checkout, and whose
        very words are there all the same.
        """
        lines = [*filter(None, map(str.strip, rule["rule"].splitlines()))]
        if not all(line in self._text for line in lines):
            return False
        opening = _bare(lines[0])
        is_own = bool(rule.get("file")) and opening in self._lines
        return is_own or opening in self._rendered_lines or self._hand_written.holds(rule)

    @cached_property
    def _files(self) -> list[str]:
        return loaded_files(self._client, self._checkout, self._folders)

    @cached_property
    def _text(self) -> str:
        whole = b"\n".join(map(read_bytes, self._files))
        return whole[: self._client.instruction_bytes].decode(errors="replace")

    @cached_property
    def _lines(self) -> set[str]:
        return {*map(_bare, self._text.splitlines())}

    @cached_property
    def _rendered_lines(self) -> set[str]:
        """Each also without the labels in front, such as its heading and its paths."""
        lines = "\n".join(re.findall(_RENDERED, self._text)).splitlines()
        return {
            line[label.end() :]
            for line in map(_bare, lines)
            for label in re.finditer(r"^|[:.?!\uff1a\u3002][*_]* ", line)
        }

    @cached_property
    def _hand_written(self) -> HandWritten:
        from qortex._rulebase.instructions.checkout import HandWritten

        return HandWritten(self._checkout, self._files)


def loaded_files(
    client: HookedClient,
    checkout: str,
    folders: Iterable[str],
    has: Callable[[str], bool] = os.path.isfile,
) -> list[str]:
    """The files that a client loads on its way to `folders`, with those that they import.

    `has` says which instruction files count as being there.
    """
    files: list[str] = []
    for folder in _chain(checkout, folders):
        names = client.instruction_files(folder, _chain(checkout, [folder]), has)
        files += filter(has, (os.path.join(folder, name) for name in names))
    for file in files if client.follows_imports else ():  # The list grows with each import.
        text = read_bytes(file).decode(errors="replace")
        for name in filter(None, re.findall(_IMPORT, text) if "@" in text else ()):
            path = os.path.normpath(os.path.join(os.path.dirname(file), name))
            if path not in files and (has(path) or os.path.isfile(path)):
                files.append(path)
    return files


def _bare(line: str) -> str:
    """The line without its indentation and its list marker."""
    return _MARKER.sub("", line.strip())


def _chain(checkout: str, folders: Iterable[str]) -> list[str]:
    """The top of the checkout, and each folder on the way from there to these."""
    chain = {checkout}
    for each in folders:
        folder = each
        while folder.startswith(f"{checkout}/"):
            chain.add(folder)
            folder = os.path.dirname(folder)
    return sorted(chain)
