"""Words a parser's error, naming the cause where the text around it shows one."""

import re

from qortex.interop.errors import Problem

_CUT_SHORT = "the file may have been cut short"
_FENCE = "remove the Markdown fence around it"
_NEARBY = 2000


def position_at(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def yaml_problem(reason: str, text: str, offset: int) -> Problem:
    culprit = text[offset : offset + 1]
    # A parser notices such a space only a line or two later.
    odd_space = re.compile(r"[:\n-] *(\xa0)").search(text, max(0, offset - _NEARBY), offset + 1)
    if text.startswith("```", offset):
        reason = _FENCE
    elif culprit == "\t":
        reason = "found a tab; indent with spaces"
    elif odd_space:
        reason, offset = "found a no-break space; type an ordinary one", odd_space.start(1)
    elif culprit in ("@", "`", "%", ":"):
        reason += f"; for text that holds '{culprit}', use quotes"
    elif not culprit:
        reason += f"; {_CUT_SHORT}"
    return Problem("syntax", f"not YAML: {reason}", (), *position_at(text, offset))


def json_problem(reason: str, text: str, offset: int) -> Problem:
    if not text.strip():
        return Problem("syntax", "the file is empty")
    if text.startswith("```", offset):
        reason = _FENCE
    elif text.startswith(("//", "/*", "#"), offset):
        reason = "it cannot hold comments"
    elif text.startswith(("NaN", "Infinity"), offset):
        reason = "NaN and Infinity are not JSON numbers"
    elif offset >= len(text):
        reason += f"; {_CUT_SHORT}"
    else:
        reason += f", at {text[offset]!r}"
    return Problem("syntax", f"not JSON: {reason}", (), *position_at(text, offset))
