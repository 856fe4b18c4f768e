"""The rules in the Markdown of an instruction file, and an account of every other line."""

import re
from itertools import groupby, pairwise
from pathlib import Path

from msgspec import Struct

from qortex._rulebase.instructions import wording
from qortex._rulebase.instructions.finding import is_general
from qortex._rulebase.instructions.front_matter import applicability, read_front_matter
from qortex._rulebase.instructions.markdown import (
    Block,
    fenced_lines,
    read_blocks,
    span,
    text_of,
    tokens,
)
from qortex._rulebase.instructions.markers import find_block
from qortex._rulebase.instructions.passages import LONG_LEAD_IN, Piece, passages, pieces, whole
from qortex._rulebase.instructions.text_files import MAX_FILE_BYTES, read_text, refuse, split_lines

PROSE = "a description beside a list"

# Each rule repeats its headings, its lead-in and its globs.
_MAX_REPEATED = 4 * MAX_FILE_BYTES

_LABEL_LEVEL = 7
_LAYOUT_TAGS = {"div", "details", "summary", "p", "section", "center", "rules", "instructions"}
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)]|#+)\s")
_COMMENTS = re.compile(r"(?:\s*<!--(?:(?!-->).)*-->)+\s*", re.DOTALL)


class Instruction(Struct):
    """One rule of a file. `category` is its headings, and `context` its condition and lead-in."""

    line: int
    rule: str
    category: str
    context: str
    is_description: bool


class LeftOut(Struct):
    """Lines that gave no rule, counted from 1."""

    line: int
    last_line: int
    reason: str


class Instructions(Struct):
    """What one file says. With `on_request`, an agent loads it only for some tasks."""

    rules: list[Instruction] = []
    left_out: list[LeftOut] = []
    paths: list[str] = []
    on_request: bool = False


class _Heading(Struct):
    """A heading above the current line, with any paragraph that limits its whole section."""

    level: int
    title: str
    condition: str = ""


def read_instructions(path: Path, *, prose: bool = False) -> Instructions:
    """The rules of one file. With `prose`, descriptions beside a list are rules too."""
    lines = _unwrapped(split_lines(read_text(path)))
    _refuse_conflict(lines, path)
    front = read_front_matter(lines, path)
    scope = applicability(front, path)
    rendered = find_block(lines, path)
    lines[front.lines.start : front.lines.stop] = [""] * len(front.lines)
    reader = _Reader(path, lines, Instructions(paths=scope.paths), scope.condition)
    reader.erase(rendered, "rendered by qortex")
    if scope.reason_to_leave_out:
        reader.erase(range(len(lines)), scope.reason_to_leave_out)
    reader.mend_spaces()
    reader.erase_comments()
    reader.read(prose)
    reader.found.left_out.sort(key=lambda each: each.line)
    reader.found.on_request = bool(scope.condition)
    return reader.found


def _unwrapped(lines: list[str]) -> list[str]:
    """The lines without a fence around them all, which comes with a text copied from a chat."""
    filled = [index for index, line in enumerate(lines) if line.strip()]
    if len(filled) < 3:
        return lines
    first, *inner, last = filled
    fence = re.fullmatch(r"(`{3,}|~{3,}) *(markdown|mdc?|instructions)? *", lines[first])
    if not fence or lines[last].strip() != fence[1]:
        return lines
    is_one_block = not any(lines[index].startswith(fence[1]) for index in inner)
    if fence[2] or (is_one_block and any(lines[index].startswith("- ") for index in inner)):
        lines[first] = lines[last] = ""
    return lines


def _refuse_conflict(lines: list[str], path: Path) -> None:
    marked = {n for n, line in enumerate(lines) if re.match(r"<{7}(?: |$)|>{7} ", line)}
    # Markers in fenced code are an example of them.
    if marked and (real := marked - fenced_lines(tuple(lines))):
        refuse(path, "conflict", "this is a merge conflict; resolve it first", min(real) + 1)


class _Reader:
    def __init__(self, path: Path, lines: list[str], found: Instructions, condition: str) -> None:
        self.path, self.lines, self.found = path, lines, found
        self.headings = [_Heading(0, "", condition)]
        self.title: _Heading | None = None
        self.open_tags: dict[str, str] = {}
        self.repeated = 0

    def leave_out(self, place: range, reason: str) -> None:
        if filled := [index + 1 for index in place if self.lines[index].strip()]:
            self.found.left_out.append(LeftOut(filled[0], filled[-1], reason))

    def erase(self, place: range, reason: str) -> None:
        self.leave_out(place, reason)
        self.lines[place.start : place.stop] = [""] * len(place)

    def mend_spaces(self) -> None:
        """A list or a heading that was pasted from a web page may have no-break spaces."""
        if any("\xa0" in line for line in self.lines):
            paragraphs = (token for token in tokens(self.lines) if token.type == "paragraph_open")
            for index in (index for token in paragraphs for index in span(token)):
                if found := _MARKER.match(line := self.lines[index]):
                    self.lines[index] = found[0].replace("\xa0", " ") + line[found.end() :]

    def erase_comments(self) -> None:
        for token in tokens(self.lines) if any("<!--" in line for line in self.lines) else ():
            if token.type == "html_block" and _COMMENTS.fullmatch(text_of(self.lines, span(token))):
                self.erase(span(token), "a comment")

    def read(self, prose: bool) -> None:
        blocks = read_blocks(self.lines)
        _make_labels_headings(blocks)
        self.leave_out_gaps(blocks)
        closed = {_tag_name(each) for each in blocks if each.type == "tag" and "</" in each.text}
        has_list = any(block.items for block in blocks)
        levels = [block.level for block in blocks if block.level]
        has_title = levels[:1] == [1] and levels.count(1) == 1
        for (opening, body), (following, _) in pairwise([*_sections(blocks), (None, [])]):
            if opening and opening.level:
                self.enter_heading(opening, has_title)
            elif opening:
                self.enter_tag(opening, closed)
            heading = self.headings[-1]
            goes_deeper = following is not None and not 0 < following.level <= heading.level
            if opening and opening.level and not body and not goes_deeper:
                self.read_lone_heading(opening)
            is_opening = not heading.level or heading is self.title
            near_list = has_list if is_opening else any(block.items for block in body)
            self.read_section(body, prose or not near_list, goes_deeper)

    def leave_out_gaps(self, blocks: list[Block]) -> None:
        """Link definitions are the only text for which the parser gives no block."""
        covered = {index for block in blocks for index in block.place}
        for is_covered, run in groupby(range(len(self.lines)), covered.__contains__):
            if not is_covered:
                indexes = [*run]
                self.leave_out(range(indexes[0], indexes[-1] + 1), "a link definition")

    def enter_tag(self, tag: Block, closed: set[str]) -> None:
        """A tag such as `<important if="you write tests">` is the condition of what it encloses."""
        self.leave_out(tag.place, "a tag")
        if "</" in tag.text:
            self.open_tags.pop(_tag_name(tag), None)
        elif (name := _tag_name(tag)) in closed and name not in _LAYOUT_TAGS:
            self.open_tags[name] = f"{tag.text.strip()[1:-1]}:"

    def enter_heading(self, block: Block, has_title: bool) -> None:
        heading = _Heading(block.level, block.text)
        self.headings = [*(each for each in self.headings if each.level < heading.level), heading]
        if has_title and heading.level == 1:
            self.title = heading

    def read_lone_heading(self, block: Block) -> None:
        if wording.is_directive(block.text) and len(block.text.split()) > 2:
            heading = self.headings.pop()
            self.add(Piece(block.place, block.text))
            self.headings.append(heading)
        else:
            self.leave_out(block.place, "a heading with nothing under it")

    def read_section(self, body: list[Block], prose: bool, goes_deeper: bool) -> None:
        """`goes_deeper` says that sections below this one follow."""
        heading = self.headings[-1]
        have_one_topic = heading.level > 0 and heading is not self.title
        for passage in passages(body, have_one_topic=have_one_topic):
            one, is_last = whole(passage, self.lines), passage[-1] is body[-1]
            if self.headings[-1].level == _LABEL_LEVEL and wording.is_label(passage[0].text):
                self.headings.pop()
            if wording.is_pointer(one.text):
                self.leave_out(one.place, "it points to another file; import that file too")
            elif not all(block.is_text for block in passage):
                for piece in pieces(passage, self.lines, self.headings[-1].title):
                    self.add(piece)
            elif len(one.text) <= LONG_LEAD_IN and (
                (wording.limits_the_rest(one.text) and (goes_deeper or not is_last))
                or (goes_deeper and is_last and _leads_on(one.text))
            ):
                self.headings[-1].condition += f" {one.text}"
                self.leave_out(one.place, "it is the context of the rules below")
            elif prose or wording.is_negative(one.text) or not self.describes(one.text):
                self.add(one)
            else:
                self.leave_out(one.place, PROSE)

    def add(self, piece: Piece) -> None:
        place, rule, lead_in = piece.place, piece.text, piece.lead_in
        if not rule:
            self.leave_out(place, "an empty item")
            return
        category = self.category()
        # Served by itself, "never edit this file" would not say which.
        origin = f"From {self.path.name}:" if wording.mentions_its_file(rule) else ""
        conditions = (each.condition for each in self.headings)
        parts = [origin, *conditions, *self.open_tags.values(), lead_in]
        context = " ".join(filter(None, map(str.strip, parts)))
        self.repeated += len(category) + len(context) + sum(map(len, self.found.paths))
        if self.repeated > _MAX_REPEATED:
            message = "too many rules repeat a long heading, condition or list of globs; shorten it"
            refuse(self.path, "too-large", message, place.start + 1)
        # After `Do use:`, as a lead-in or as a heading, a list of names is an instruction.
        title = self.headings[-1].title
        opening = lead_in or (title if wording.leads_in(title) else "")
        describes = self.describes(rule) and not wording.is_directive(opening)
        self.found.rules.append(Instruction(place.start + 1, rule, category, context, describes))

    def describes(self, text: str) -> bool:
        """Under a heading such as `Forbidden`, a plain statement is an instruction too."""
        heading = self.headings[-1].title
        instructs = wording.is_negative(heading) or wording.names_rules(heading)
        return wording.is_description(text) and not instructs

    def category(self) -> str:
        """The headings. The title of a file such as AGENTS.md mostly names the project alone."""
        titles = [each.title for each in self.headings if each.title not in ("", self.path.name)]
        if len(titles) > 1 and self.title and titles[0] == self.title.title:
            gives_sense = wording.is_negative(titles[0]) or wording.is_condition(titles[0])
            if is_general(self.path) and not gives_sense:
                del titles[0]
        return " / ".join(titles)


def _make_labels_headings(blocks: list[Block]) -> None:
    """A label over paragraphs governs them all. Over a list or code, it leads in to that alone."""
    is_label = [each.type == "paragraph_open" and wording.is_label(each.text) for each in blocks]
    for index, (block, following) in enumerate(pairwise(blocks)):
        is_over_text = following.type == "paragraph_open" and not is_label[index + 1]
        if is_label[index] and is_over_text and not wording.continues(block.text):
            block.level, block.text = _LABEL_LEVEL, block.text.strip("*/: ")


def _leads_on(text: str) -> bool:
    return wording.leads_in(text) or wording.points_down(text)


def _tag_name(tag: Block) -> str:
    return re.split(r"[\s>]", tag.text.lstrip(" </"))[0]


def _sections(blocks: list[Block]) -> list[tuple[Block | None, list[Block]]]:
    """Each heading or tag, with the blocks up to the next one."""
    sections: list[tuple[Block | None, list[Block]]] = [(None, [])]
    for block in blocks:
        if block.level or (block.type == "tag" and not block.is_exhibit):
            sections.append((block, []))
        elif block.type != "hr":
            sections[-1][1].append(block)
    return sections
