"""The front matter that says when a file of rules applies.

It looks like YAML, but Cursor writes `globs: **/*.py`, which no YAML parser takes.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from qortex._rulebase.globs import alternatives
from qortex._rulebase.instructions.finding import agent_of
from qortex._rulebase.instructions.text_files import refuse
from qortex._rulebase.instructions.wording import is_condition

_SCOPE_KEYS = ("paths", "globs", "applyTo")
_KEY = re.compile(r"""['"]?([A-Za-z][\w-]*)['"]?\s*:(.*)""")
_QUOTED = r"""'[^']*'|"[^"]*\""""
_EVERYTHING = {"*", "**", "**/*"}
_OPENING_COMMENTS = re.compile(r"(?:\s*<!--.*?-->)*+\s*", re.DOTALL)
# A shell's extended patterns, and a path with the separators of Windows.
_FOREIGN_GLOB = re.compile(r"[!@+]\(|\([^()]*\||\\[A-Za-z0-9]")


class FrontMatter(Struct):
    """`fields` holds the lines of each key's value, and `lines` the indexes of all the lines."""

    lines: range = range(0)
    fields: dict[str, list[str]] = {}

    def text(self, key: str) -> str:
        return _unquoted(" ".join(self.fields.get(key, ())))


class Applicability(Struct):
    """When the rules of a file apply: to `paths` and on a `condition`, unless there is a reason."""

    paths: list[str] = []
    condition: str = ""
    reason_to_leave_out: str = ""


def read_front_matter(lines: list[str], path: Path) -> FrontMatter:
    """The front matter, which may follow a comment such as a licence."""
    opening = _OPENING_COMMENTS.match("\n".join(lines))
    assert opening
    start = opening[0].count("\n")
    if lines[start].strip() != "---":
        return FrontMatter()
    stop = next((n for n in range(start + 1, len(lines)) if lines[n].rstrip() == "---"), None)
    body = [*filter(None, map(_without_comment, lines[start + 1 : stop]))]
    indent = len(body[0]) - len(body[0].lstrip()) if body else 0
    fields: dict[str, list[str]] = {}
    values = None
    for line in body:
        if not line[:indent].strip() and (found := _KEY.fullmatch(line[indent:])):
            values = fields[found[1]] = [found[2].strip()]
        elif values is None:
            return FrontMatter()  # The first line was a thematic break.
        else:
            values.append(line.strip().removeprefix("- "))
    if stop is None:
        if fields.keys() & {*_SCOPE_KEYS, "alwaysApply", "trigger"}:
            refuse(path, "front-matter", "the front matter never ends; add a line ---", start + 1)
        return FrontMatter()
    fields = {key: [v for v in values if v.strip("|>-")] for key, values in fields.items()}
    return FrontMatter(range(start, stop + 1), fields)


def applicability(front: FrontMatter, path: Path) -> Applicability:
    """What the agent for which the file was written makes of its front matter."""
    always, trigger = front.text("alwaysApply").lower(), front.text("trigger")
    globs = [glob for key in _SCOPE_KEYS for glob in _globs(front.fields.get(key, []))]
    by_hand = Applicability(reason_to_leave_out="it applies only when someone attaches it by hand")
    if front.text("excludeAgent") not in ("", "[]"):
        return Applicability(reason_to_leave_out="excludeAgent hides it from some agents")
    if agent_of(path) == "cline" and front.text("paths") == "[]":
        return Applicability(reason_to_leave_out="its empty `paths` switch it off")
    if always == "true" or trigger == "always_on":
        return Applicability()
    if trigger == "manual":
        return by_hand
    if globs and trigger != "model_decision":
        return _for_globs([*dict.fromkeys(globs)])
    is_cursor_rule = agent_of(path) == "cursor" and path.name != ".cursorrules"
    if always or trigger or is_cursor_rule or path.name.endswith((".mdc", ".instructions.md")):
        if not (description := front.text("description")):
            return by_hand
        prefix = "" if is_condition(description) else "Only if the task is about this: "
        return Applicability(condition=prefix + description)
    return Applicability()


def _for_globs(globs: list[str]) -> Applicability:
    for glob in globs:
        if _FOREIGN_GLOB.search(glob[:1000]) or not alternatives(glob):
            reason = f"cannot match the glob {glob[:80]}; write it with /, *, ?, [], {{}} and !"
            return Applicability(reason_to_leave_out=reason)
    if _EVERYTHING.intersection(globs):
        return Applicability([glob for glob in globs if glob.startswith("!")])
    return Applicability(globs)


def _without_comment(line: str) -> str:
    return re.sub(rf"({_QUOTED})|(?:^|\s)#.*", r"\1", line).rstrip()


def _unquoted(text: str) -> str:
    if not re.fullmatch(_QUOTED, text):
        return text
    return text[1:-1].replace("\\\\", "\\") if text[0] == '"' else text[1:-1]


def _globs(values: list[str]) -> Iterator[str]:
    """The globs of a list in brackets, a list of lines, or a text with commas."""
    text = ",".join(values)
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    braces = r"\{(?:[^{}]|\{[^{}]*+\})*+\}"
    for item in re.findall(rf"(?:{_QUOTED}|{braces}|[^,])+", text):
        if item.strip() not in ("null", "~"):
            parts = re.findall(rf"(?:{braces}|[^,])+", _unquoted(item.strip()))
            yield from filter(None, map(str.strip, parts))
