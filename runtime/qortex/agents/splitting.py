"""Splits the Markdown of an instruction file into rules, and accounts for every other line."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from qortex.agents.front_matter import read_front_matter
from qortex.agents.markdown import blocks, span
from qortex.agents.markers import find_block
from qortex.agents.text_files import read_text, split_lines

if TYPE_CHECKING:
    from markdown_it.token import Token

PROSE = "prose beside a list"

_EXHIBITS = ("fence", "code_block", "table_open")
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)]|#+)\s")
_COMMENTS = re.compile(r"(?:\s*<!--(?:(?!-->).)*-->)+\s*", re.DOTALL)
_LABEL = re.compile(r"(?:.*[:：][*_]*|(\*\*|__)[^*_\n]+\1)\s*", re.DOTALL)
_FILE_IMPORTS = re.compile(r"(?:\s*@[\w~.][\w~./-]*(?!\S))+\s*")


class Instruction(Struct):
    """One rule of an instruction file. `context` is the sentence that introduced its list."""

    line: int
    rule: str
    category: str
    context: str


class LeftOut(Struct):
    """Lines that gave no rule, counted from 1."""

    line: int
    last_line: int
    reason: str


class Instructions(Struct):
    rules: list[Instruction]
    paths: list[str]
    left_out: list[LeftOut]


class _Block(Struct):
    """A top-level block. `items` is set for a list, and `title` for a heading.

    An exhibit is code or a table, which belongs to the text before it.
    """

    token: "Token"
    items: "list[Token]" = []
    title: str = ""
    is_exhibit: bool = False


def read_instructions(path: Path, *, prose: bool = False) -> Instructions:
    """The rules of one file. With `prose`, paragraphs beside a list are rules too."""
    lines = split_lines(read_text(path))
    front = read_front_matter(lines)
    reader = _Reader([""] * front.lines + lines[front.lines :], front.condition)
    reader.erase(find_block(lines, path), "rendered by qortex")
    reader.mend_spaces()
    reader.erase_comments()
    reader.read(prose)
    reader.left_out.sort(key=lambda each: each.line)
    return Instructions(reader.rules, front.paths, reader.left_out)


class _Reader:
    def __init__(self, lines: list[str], condition: str) -> None:
        self.lines = lines
        self.condition = condition
        self.category = ""
        self.rules: list[Instruction] = []
        self.left_out: list[LeftOut] = []

    def leave_out(self, place: range, reason: str) -> None:
        if filled := [index + 1 for index in place if self.lines[index].strip()]:
            self.left_out.append(LeftOut(filled[0], filled[-1], reason))

    def erase(self, place: range, reason: str) -> None:
        self.leave_out(place, reason)
        self.lines[place.start : place.stop] = [""] * len(place)

    def mend_spaces(self) -> None:
        """A list or a heading that was pasted from a web page may have no-break spaces."""
        if any("\xa0" in line for line in self.lines):
            paragraphs = (token for token in blocks(self.lines) if token.type == "paragraph_open")
            for index in (index for token in paragraphs for index in span(token)):
                if found := _MARKER.match(line := self.lines[index]):
                    self.lines[index] = found[0].replace("\xa0", " ") + line[found.end() :]

    def erase_comments(self) -> None:
        for token in blocks(self.lines) if any("<!--" in line for line in self.lines) else ():
            if token.type == "html_block" and _COMMENTS.fullmatch(self.text(span(token))):
                self.erase(span(token), "a comment")

    def read(self, prose: bool) -> None:
        found = _top_level(blocks(self.lines))
        self.leave_out_gaps(found)
        found = self.without_tags(found)
        headings = [block for block in found if block.token.type == "heading_open"]
        has_list = any(block.items for block in found)
        first_level = [block for block in headings if block.token.tag == "h1"]
        title = headings[0] if headings and first_level == headings[:1] else None
        trail: list[_Block] = []
        for heading, body, following in _sections(found):
            if heading:
                trail = [*(each for each in trail if each.token.tag < heading.token.tag), heading]
                names = [each.title for each in trail if each is not title] or [heading.title]
                self.category = " / ".join(filter(None, names))
                if not body and not (following and following.token.tag > heading.token.tag):
                    self.leave_out(span(heading.token), "a heading with nothing under it")
            is_opening = heading is None or heading is title
            near_list = has_list if is_opening else any(block.items for block in body)
            self.read_section(body, prose or not near_list)

    def leave_out_gaps(self, found: list[_Block]) -> None:
        """Link definitions are the only text for which the parser gives no token."""
        covered = {index for block in found for index in span(block.token)}
        for is_covered, run in groupby(range(len(self.lines)), covered.__contains__):
            if not is_covered:
                indexes = [*run]
                self.leave_out(range(indexes[0], indexes[-1] + 1), "a link definition")

    def without_tags(self, found: list[_Block]) -> list[_Block]:
        """Only a pair of tags around code stays, since it may say that the code is wrong."""
        runs = [[*run] for _, run in groupby(found, lambda block: block.is_exhibit)]
        for before, run, after in zip(runs, runs[1:], runs[2:], strict=False):
            opening, closing = before[-1], after[0]
            if run[0].is_exhibit and _are_a_pair(opening.token, closing.token):
                opening.is_exhibit = closing.is_exhibit = True
        kept = []
        for block in found:
            if block.token.type == "tag" and not block.is_exhibit:
                self.leave_out(span(block.token), "a tag")
            else:
                kept.append(block)
        return kept

    def read_section(self, body: list[_Block], prose: bool) -> None:
        context = ""
        groups = _with_exhibits(body)
        steps_from = None
        for position, (block, place) in enumerate(groups):
            following = groups[position + 1][0] if position + 1 < len(groups) else None
            text = self.text(place)
            has_exhibit = place != span(block.token) or block.is_exhibit
            if steps_from is not None:
                self.add(range(steps_from, place.stop))
            elif block.items:
                before = len(self.rules)
                self.add_items(block.items, place.stop, context)
                if context and len(self.rules) == before:
                    self.leave_out(groups[position - 1][1], "it introduces an empty list")
            elif _FILE_IMPORTS.fullmatch(text):
                self.leave_out(place, "it includes another file; import that file too")
            elif following and following.items and not has_exhibit and _LABEL.fullmatch(text):
                # Numbered steps mean nothing apart, so they stay with their introduction.
                are_steps = following.token.type == "ordered_list_open"
                steps_from, context = (place.start, "") if are_steps else (None, text)
                continue
            elif prose or has_exhibit:
                self.add(place)
            else:
                self.leave_out(place, PROSE)
            steps_from, context = None, ""

    def add_items(self, items: "list[Token]", stop: int, context: str) -> None:
        for item in items:
            own = span(item)
            first, *rest = self.lines[own.start : own.stop]
            marker = re.match(rf"\s*{item.info}{re.escape(item.markup)}\s*", first)
            assert marker
            width = len(marker[0].expandtabs(4))
            # Code right after the list belongs to its last item.
            after = self.lines[own.stop : stop] if item is items[-1] else []
            lines = [first[marker.end() :], *(_dedented(line, width) for line in rest), *after]
            self.add(own, "\n".join(lines).strip(), context)

    def add(self, place: range, text: str | None = None, context: str = "") -> None:
        rule = self.text(place) if text is None else text
        if rule:
            context = " ".join(filter(None, [self.condition, context]))
            self.rules.append(Instruction(place.start + 1, rule, self.category, context))
        else:
            self.leave_out(place, "an empty item")

    def text(self, place: range) -> str:
        return "\n".join(self.lines[place.start : place.stop]).rstrip()


def _top_level(tokens: "list[Token]") -> list[_Block]:
    found: list[_Block] = []
    for token in tokens:
        if token.level == 0 and token.map:
            found.append(_Block(token, is_exhibit=token.type in _EXHIBITS))
        elif token.level == 1 and token.type == "list_item_open":
            found[-1].items.append(token)
        elif token.level == 1 and token.type == "inline":
            found[-1].title = token.content
    return found


def _are_a_pair(opening: "Token", closing: "Token") -> bool:
    closes = [token.content.startswith("</") for token in (opening, closing) if token.type == "tag"]
    return closes == [False, True]


def _sections(found: list[_Block]) -> Iterator[tuple[_Block | None, list[_Block], _Block | None]]:
    """Each heading, the blocks under it, and the next heading."""
    heading = None
    body: list[_Block] = []
    for block in found:
        if block.token.type == "heading_open":
            yield heading, body, block
            heading, body = block, []
        elif block.token.type != "hr":
            body.append(block)
    yield heading, body, None


def _with_exhibits(body: list[_Block]) -> list[tuple[_Block, range]]:
    """Each block with its lines, which take in the code and tables that follow it."""
    groups: list[tuple[_Block, range]] = []
    for block in body:
        if groups and block.is_exhibit:
            owner, place = groups.pop()
            groups.append((owner, range(place.start, span(block.token).stop)))
        else:
            groups.append((block, span(block.token)))
    return groups


def _dedented(line: str, width: int) -> str:
    """`line` without its first `width` columns of indentation. Deeper tabs stay tabs."""
    column = 0
    for index, character in enumerate(line):
        if column >= width or character not in " \t":
            return " " * (column - width) + line[index:]
        column += 4 - column % 4 if character == "\t" else 1
    return ""
