"""The blocks of a Markdown text. The parser is imported on first use, since it loads slowly."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

_LONE_TAG = re.compile(r"</?[A-Za-z][\w.-]*(?:\s[^<>]*|/)?>\s*")


class Item(Struct):
    """An item of a list. `text` lacks its marker, and that marker's indentation."""

    place: range
    text: str


class Block(Struct):
    """A top-level block, of the `type` of its token. `place` holds the indexes of its lines.

    An exhibit is code or a table, which belongs to the text before it. A heading has a `level`
    and its title as `text`, and a numbered list has a `first_number`.
    """

    type: str
    place: range
    text: str
    is_exhibit: bool
    level: int = 0
    first_number: int | None = None
    items: list[Item] = []

    @property
    def is_text(self) -> bool:
        return not (self.items or self.is_exhibit)


def read_blocks(lines: list[str]) -> list[Block]:
    found: list[Block] = []
    for token in tokens(lines):
        if token.level == 0 and token.map:
            is_exhibit = token.type in ("fence", "code_block", "table_open")
            found.append(Block(token.type, span(token), text_of(lines, span(token)), is_exhibit))
            if token.type == "heading_open":
                found[-1].level = int(token.tag[1])
            elif token.type == "ordered_list_open":
                found[-1].first_number = int(token.attrs.get("start", 1))
        elif token.level == 1 and token.type == "list_item_open":
            found[-1].items.append(_item(token, lines))
        elif token.type == "inline" and found[-1].level:
            found[-1].text = token.content
    _keep_tags_around_code(found)
    return found


def text_of(lines: list[str], place: range) -> str:
    return "\n".join(lines[place.start : place.stop]).rstrip()


def tokens(lines: Sequence[str]) -> "list[Token]":
    """The tokens of the blocks, with the text inside them left unparsed.

    A line that holds only a tag is a block of the type `tag`. An `html_block` opens with a comment.
    """
    return _block_parser().parse("\n".join(lines) + "\n") if any(lines) else []


def span(token: "Token") -> range:
    """The indexes of the lines that a token covers."""
    return range(*token.map) if token.map else range(0)


@lru_cache(maxsize=1)  # Rendering looks for the block of one text several times.
def fenced_lines(lines: tuple[str, ...]) -> set[int]:
    """The indexes of the lines of fenced code."""
    found = tokens(lines) if any("```" in line or "~~~" in line for line in lines) else []
    return {index for token in found if token.type == "fence" for index in span(token)}


@cache
def standard_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark")


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
    interrupts = ["paragraph", "reference", "blockquote"]
    parser.block.ruler.at("html_block", _tag_or_comment, {"alt": interrupts})
    return parser


def _tag_or_comment(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """Prompts put tags around sections, and CommonMark would take the lists in them for HTML."""
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]]
    if line.startswith("<!--"):
        from markdown_it.rules_block import html_block

        return html_block(state, start, end, silent)
    if not _LONE_TAG.fullmatch(line) or state.is_code_block(start):
        return False
    if not silent:
        token = state.push("tag", "", 0)
        token.map, token.content = [start, start + 1], line
        state.line = start + 1
    return True


def _item(token: "Token", lines: list[str]) -> Item:
    first, *rest = lines[span(token).start : span(token).stop]
    marker = re.match(r"\s*(?:[-+*]|\d+[.)])\s*", first)
    assert marker
    width = len(marker[0].expandtabs(4))
    own = [first[marker.end() :], *(_dedented(line, width) for line in rest)]
    return Item(span(token), "\n".join(own).strip())


def _dedented(line: str, width: int) -> str:
    """`line` without its first `width` columns of indentation. Deeper tabs stay tabs."""
    column = 0
    for index, character in enumerate(line):
        if column >= width or character not in " \t":
            return " " * (column - width) + line[index:]
        column += 4 - column % 4 if character == "\t" else 1
    return ""


def _keep_tags_around_code(found: list[Block]) -> None:
    """A pair of tags around code stays with it, since it may say that the code is wrong."""
    runs = [[*run] for _, run in groupby(found, lambda block: block.is_exhibit)]
    for before, run, after in zip(runs, runs[1:], runs[2:], strict=False):
        pair = before[-1], after[0]
        closes = ["</" in each.text for each in pair if each.type == "tag"]
        if run[0].is_exhibit and closes == [False, True]:
            pair[0].is_exhibit = pair[1].is_exhibit = True
