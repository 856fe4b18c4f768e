"""A rule as a list item of an instruction file, in which its text can do nothing but be read."""

import re
from typing import Any

from qortex._rulebase.instructions.markdown import standard_parser
from qortex._rulebase.instructions.markers import disarmed
from qortex.buildlog import Skill, markdown_item

_ACTIVE = {"heading_open", "hr", "html_block", "html_inline", "image"}
# Most rules need no parser: words that open with a letter, and have no sign of markup that acts.
_PLAIN_LINE = re.compile(r" *- [^\W\d_][^@<\[]*")
# The parser does not look below level 20.
_MAX_LEVEL = 18
_FILE_IMPORT = re.compile(r"(?<!\w)@\S")
# No rule holds this, because control characters are taken out of them.
_PROBE = "\x01"


def as_item(skill: Skill) -> str:
    """The rule as typed. If it holds an `@path`, a heading or HTML, it is written as code."""
    item = disarmed(markdown_item(skill, cite=False))
    if _is_inert(item):
        return item
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", item)), default=0))
    body = item.replace("-", " ", 1).removeprefix(" \n")
    return f"- {fence}text\n{body}\n  {fence}"


def _is_inert(item: str) -> bool:
    if all(map(_PLAIN_LINE.fullmatch, item.split("\n"))):
        return True
    definitions: dict[str, Any] = {}
    # A fence that the text leaves open would swallow the probe.
    tokens = standard_parser().parse(f"{item}\n\n  {_PROBE}", definitions)
    if definitions.get("references") or _PROBE not in (token.content for token in tokens):
        return False
    return not any(
        token.type in _ACTIVE
        or token.level >= _MAX_LEVEL
        or (token.type == "text" and _FILE_IMPORT.search(token.content))
        for block in tokens
        for token in (block, *(block.children or ()))
    )
