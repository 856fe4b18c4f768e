"""Finds the place of a problem in JSON text, and words a parser's error."""

import re
from collections.abc import Callable, Collection

import msgspec

from qortex._codec.errors import Location, Problem

Positions = dict[Location, tuple[int, int]]
"""The line and the column of each value."""

HALF_A_PAIR = "a \\u escape gives half of a surrogate pair; remove it, or add the other half"
CUT_SHORT = "the file may have been cut short"
FENCE = "remove the Markdown fence around it"

_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|[][{}]|[^][{}\s,:"]++')


def position_at(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def json_positions(text: str, locations: Collection[Location]) -> Positions:
    """Those of the locations that are written out in `text`."""
    offsets: dict[Location, int] = {}
    steps: list[str | int] = []
    for token in _TOKEN.finditer(text):
        if token[2]:
            steps[-1] = msgspec.json.decode(token[1])
        elif token[0] in "]}":
            steps.pop()
        else:
            if steps and isinstance(steps[-1], int):
                steps[-1] += 1
            if tuple(steps) in locations:
                offsets[tuple(steps)] = token.start()
            if token[0] in "[{":
                steps.append(-1)
            if len(offsets) == len(locations):
                break
    return {location: position_at(text, offset) for location, offset in offsets.items()}


def with_positions(
    problems: list[Problem],
    text: str,
    find: Callable[[str, Collection[Location]], Positions] = json_positions,
) -> list[Problem]:
    """Each problem at its value, or at the nearest value around it that the file spells out."""

    def around(problem: Problem) -> list[Location]:
        depth = len(problem.location) - (problem.code == "required")
        return [problem.location[:length] for length in range(depth, -1, -1)]

    positions = find(text, {place for problem in problems for place in around(problem)})

    def placed(problem: Problem) -> Problem:
        for place in around(problem):
            if place in positions and problem.code != "more":
                line, column = positions[place]
                return msgspec.structs.replace(problem, line=line, column=column)
        return problem

    return [*map(placed, problems)]


def json_problem(reason: str, text: str, offset: int) -> Problem:
    rest = text[offset : offset + len("Infinity")]
    if not text.strip():
        return Problem("syntax", "the file is empty")
    if reason.startswith("EOF"):
        reason, offset = f"it ends too early; {CUT_SHORT}", len(text)
    elif "hex escape" in reason:
        offset = _half_a_pair(text)
        reason = HALF_A_PAIR.replace("a \\u escape", text[offset : offset + 6])
    elif "escape" in reason:
        reason = "a backslash starts an escape; for a backslash itself, write two"
    elif "control character" in reason:
        reason = "text cannot hold a raw line break, tab or control character; escape it, as in \\n"
    elif rest.startswith("```"):
        reason = FENCE
    elif rest.startswith(("//", "/*", "#")):
        reason = "it cannot hold comments"
    elif rest.startswith(("NaN", "Infinity")):
        reason = "NaN and Infinity are not JSON numbers"
    elif rest.startswith(("'", "“")):
        reason = 'keys and text need straight double quotes (")'
    else:
        reason += f", at {rest[:1]!r}"
    return Problem("syntax", f"not JSON: {reason}", (), *position_at(text, offset))


def _half_a_pair(text: str) -> int:
    """Where the first escape of a surrogate without its partner starts."""
    escapes = re.finditer(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", text)
    return next((found.start() for found in escapes if found[1]), 0)
