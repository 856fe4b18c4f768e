"""The marked block that holds rendered rules, inside a file that a person may also write in."""

import re
from pathlib import Path

from qortex._rulebase.instructions.markdown import fenced_lines
from qortex._rulebase.instructions.text_files import refuse, split_lines

BEGIN = "<!-- qortex:begin (`qortex buildlog render` replaces this block) -->"
END = "<!-- qortex:end -->"

_MARKER = re.compile(r"\s*<!--\s*qortex:(begin|end)\b")


def find_block(lines: list[str], path: Path) -> range:
    """The indexes of the block's lines, markers included. It is empty if there is no block."""
    markers = {
        index: found[1] for index, line in enumerate(lines) if (found := _MARKER.match(line))
    }
    # A marker in fenced code is an example of one.
    fenced = fenced_lines(tuple(lines[: max(markers) + 1])) if markers else set()
    places = [index for index in markers if index not in fenced]
    for index, expected in zip(places, ("begin", "end", None), strict=False):
        if markers[index] != expected or "-->" not in lines[index] or len(places) == 1:
            message = (
                "the markers of the rendered block are damaged; keep one qortex:begin line "
                "and one qortex:end line after it, or delete the whole block"
            )
            refuse(path, "markers", message, index + 1)
        if lines[index].partition("-->")[2].strip():
            refuse(path, "markers", "move the text after this marker to its own line", index + 1)
    return range(places[0], places[1] + 1) if places else range(0)


def with_block(text: str, body: str, path: Path) -> str:
    """`text` with `body` as its block, or with no block if `body` is empty.

    Adding a block and removing it again gives back the same characters.
    """
    old = find_block(split_lines(text), path)
    ends = [*re.finditer(r"\r\n|\r|\n", text)]
    newline = ends[old.start if old else -1][0] if ends else "\n"
    block = f"{BEGIN}\n\n{body}\n\n{END}".replace("\n", newline) if body else ""
    if old:
        start = ends[old.start - 1].end() if old.start else int(text.startswith("\ufeff"))
        stop = ends[old.stop - 1].start() if old.stop <= len(ends) else len(text)
        before, after = text[:start], text[stop:]
        if block:
            return before + block + after
        if before.endswith(newline * 2):
            return before.removesuffix(newline * 2) + after
        return before + after.removeprefix(newline)
    if not block:
        return text
    if not text:
        return block + newline
    last = ends[-1][0] if ends and ends[-1].end() == len(text) else ""
    result = text.removesuffix(last) + newline * 2 + block + last
    if not find_block(split_lines(result), path):
        refuse(path, "markers", "the file ends inside a code block; close its fence")
    return result


def disarmed(text: str) -> str:
    """`text`, in which nothing can pass for a marker."""
    return re.sub(r"(<!--\s*qortex):(?=begin|end)", r"\1\\:", text)
