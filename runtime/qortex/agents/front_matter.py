"""The front matter that limits a rule file to some paths.

It looks like YAML, but Cursor writes `globs: **/*.py`, which no YAML parser takes.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

_KEY = re.compile(r"([A-Za-z][\w-]*)\s*:(.*)")
_QUOTED = r"""'[^']*'|"[^"]*\""""
_EVERYTHING = {"*", "**", "**/*"}


class FrontMatter(Struct):
    lines: int = 0
    paths: list[str] = []
    condition: str = ""
    """When the rules apply, for a file that Cursor attaches by its description."""


def read_front_matter(lines: list[str]) -> FrontMatter:
    filled = (index for index, line in enumerate(lines) if line.strip())
    start = next(filled, None)
    if start is None or lines[start].rstrip() != "---":
        return FrontMatter()
    stop = next((index for index in filled if lines[index].rstrip() == "---"), start)
    fields: dict[str, list[str]] = {}
    values = None
    for line in filter(None, map(_without_comment, lines[start + 1 : stop])):
        if found := _KEY.fullmatch(line):
            values = fields[found[1]] = [found[2].strip()]
        elif values is None:
            return FrontMatter()  # The first line was a thematic break.
        else:
            values.append(line.strip().removeprefix("- "))
    fields = {key: [v for v in values if v.strip("|>-")] for key, values in fields.items()}

    always = " ".join(fields.get("alwaysApply", ())).strip("'\"").lower()
    globs = [glob for key in ("paths", "globs", "applyTo") for glob in _globs(fields.get(key, []))]
    if always == "true" or _EVERYTHING.intersection(globs):
        return FrontMatter(stop + 1)
    description = _unquoted(" ".join(fields.get("description", ())))
    condition = description if always == "false" and not globs else ""
    return FrontMatter(stop + 1, [*dict.fromkeys(globs)], condition)


def _without_comment(line: str) -> str:
    return re.sub(rf"({_QUOTED})|(?:^|\s)#.*", r"\1", line).rstrip()


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _globs(values: list[str]) -> Iterator[str]:
    """The globs of a list in brackets, a list of lines, or a text with commas."""
    text = ",".join(values)
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    for item in re.findall(rf"(?:{_QUOTED}|\{{[^{{}}]*\}}|[^,])+", text):
        if item.strip() not in ("null", "~"):
            parts = re.findall(r"(?:\{[^{}]*\}|[^,])+", _unquoted(item.strip()))
            yield from filter(None, map(str.strip, parts))
