"""Words a YAML parser's error, naming the cause where the text around it shows one."""

import re

from qortex._codec.errors import Problem
from qortex._codec.json_syntax import CUT_SHORT, FENCE, position_at

_NEARBY = 2000
_KEY = r"[\w.-]+"
_ODD_SPACES = r"\xa0\u2000-\u200b\u202f\u3000"


def needs_quotes(first_character: str) -> str:
    return f"text that starts with {first_character} needs quotes"


def odd_space(character: str) -> str:
    name = "a no-break space" if character == "\xa0" else f"the space U+{ord(character):04X}"
    return f"found {name}; type an ordinary one"


def yaml_problem(reason: str, text: str, offset: int, began: int) -> Problem:
    """The parser stopped at `offset`, in something that started at `began`."""
    cause, offset = _yaml_cause(reason, text, offset, began)
    return Problem("syntax", f"not YAML: {cause}", (), *position_at(text, offset))


def _yaml_cause(reason: str, text: str, offset: int, began: int) -> tuple[str, int]:
    nearby = max(0, offset - _NEARBY)
    start = max(nearby, text.rfind("\n", 0, offset) + 1)
    before, rest = text[start:offset], text[offset : offset + _NEARBY].partition("\n")[0]
    if not before and rest.startswith("```"):
        return FENCE, offset
    if conflict := re.compile(r"^<{7} ", re.MULTILINE).search(text):
        return "found the marker of a merge conflict; resolve it", conflict.start()
    if rest.startswith("\t"):
        is_blank = not (before + rest).strip()
        remedy = "remove it from this blank line" if is_blank else "indent with spaces"
        return f"found a tab; {remedy}", offset
    if "escape" in reason or "hexdecimal" in reason:
        cause = "a backslash in double quotes starts an escape; put the text in single quotes"
        return cause, text.rfind("\\", 0, offset + 1)
    if "quoted scalar" in reason:
        return f"this quote is never closed; {CUT_SHORT}", began
    # A parser notices such a space only a line or two later.
    if found := re.compile(f"[:\n-] *([{_ODD_SPACES}])").search(text, nearby, offset + 1):
        return odd_space(found[1]), found.start(1)
    if "simple key" in reason:
        return "expected `key: value`, with a space after the colon", began
    if value := re.match(rf" *(?:- +{_KEY}: +|{_KEY}: +|- +)(?=(\S))", before + rest[:1]):
        first = value[1]
        if first in "\"'" and value.end() < len(before):
            inner = "write each ' inside it as ''"
            return f"put the whole text in single quotes, and {inner}", start + value.end()
        if first in "*&!|>%@`,?-]}" or (first in "[{" and "flow" not in reason):
            return needs_quotes(first), start + value.end()
        if "mapping values" in reason and ":" in value[0]:
            return "text that holds ': ' or ends in ':' needs quotes", offset
    if "mapping values" in reason:
        return "line this key up with those above it, or quote the text that it is part of", offset
    if offset >= len(text):
        return f"{reason}; {CUT_SHORT}", offset
    if "block" in reason and not before.strip():
        return "this line does not line up with those above it; check its indentation", offset
    return reason, offset
