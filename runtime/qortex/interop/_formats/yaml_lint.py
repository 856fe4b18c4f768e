"""Finds legal YAML that cuts or changes the text that a person meant to write."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from qortex._system.text import shorten
from qortex.interop._errors import InvalidDocument, Location
from qortex.interop._formats.syntax import needs_quotes
from qortex.interop._formats.yaml_writer import by_number, doubtful_escapes

_COMMENT = re.compile(r"(?P<space>[ \t]*+(?:\r?\n(?P<indent> *+))?)#(?P<words>.{0,20})")
_COMMENT_AS_VALUE = re.compile(r": #\w")
_KEY_LINE = re.compile(r"\n( *+)(?:- +)?[\w-]+: ")
_ITEM_LINE = re.compile(r"\n +- ")
# No phrase ends in one of these, so a comment after one is the rest of the text.
_UNFINISHED = re.compile(
    r"\b(?:an?|the|and|or|of|with|without|by|than|use|using|put|add)\Z", re.IGNORECASE
)
# A comment hardly opens with one of these, but the rest of a sentence about # does.
_CONTINUED = re.compile(
    r" (?:in(?! progress)|inside|within|at|as an?|with|before|after|instead|is|and"
    r"|signs?|symbols?|characters?|comments?|prefix)\b"
)


class Slip(NamedTuple):
    """What may be a typing mistake. `doubt` is certain, likely or possible."""

    doubt: str
    message: str
    location: Location


def needs_lint(text: str) -> bool:
    """For JSON and the YAML that `read_quickly` takes: False where `lint` finds nothing."""
    comment = r"#(?<= #)(?:(?<=\S #)|\S|\r?\n)"
    deeper_dash = r"\n( *+)- [^\n:]*+\s*?\n\1 +- "
    return bool(
        re.search(comment, text) or any(doubtful_escapes(text)) or re.search(deeper_dash, text)
    )


def lint(text: str, *, by_hand: bool) -> Iterator[Slip]:
    """The findings in `text`. What programs write is doubted only if it is written `by_hand`."""
    import yaml

    from qortex.interop._formats.yaml_reader import Reader

    reader = Reader(text)
    unused: dict[str, Slip] = {}
    in_flow: list[bool] = []
    key = None
    with suppress(InvalidDocument):
        for event in reader.events():
            if isinstance(event, yaml.AliasEvent):
                unused.pop(str(event.anchor), None)
            elif isinstance(event, yaml.CollectionStartEvent):
                in_flow.append(bool(event.flow_style))
            elif isinstance(event, yaml.CollectionEndEvent):
                in_flow.pop()
            elif isinstance(event, yaml.ScalarEvent) and in_flow:
                if reader.wants_key():
                    key = event
                    continue
                for doubt, message in _lint_scalar(text, event, key, in_flow[-1], by_hand):
                    yield Slip(doubt, message, reader.location())
                if anchor := event.anchor:
                    if anchor in unused:
                        yield unused[anchor]
                    cause = f"&{anchor:.40} is read as an anchor, which nothing uses"
                    message = f"{cause}; {needs_quotes('&')}"
                    unused[anchor] = Slip("certain", message, reader.location())
            key = None
        yield from unused.values()


def _lint_scalar(
    text: str, scalar: Any, key: Any, in_flow: bool, by_hand: bool
) -> Iterator[tuple[str, str]]:
    source = text[scalar.start_mark.index : scalar.end_mark.index]
    # The column of its key or dash. The further lines of a value stand to the right of that.
    column = key.start_mark.column if key else scalar.start_mark.column - 2
    if scalar.tag == "!":
        yield "certain", f"the ! is read as a tag; {needs_quotes('!')}"
    if scalar.style == '"':
        yield from _lint_escapes(source, by_hand)
    if scalar.style in ('"', "'") and not in_flow:
        if any(len(indent) <= column for indent in _KEY_LINE.findall(source)):
            yield "likely", "the quoted text runs on over the next key; close its quote"
    elif not scalar.style:
        yield from _lint_comment(text, scalar, key, column)
        if by_hand and not key and not in_flow and _ITEM_LINE.search(source):
            yield "likely", "the item below is read as more of this text; line up their dashes"
        if key and not source and ":" not in text[key.end_mark.index : scalar.end_mark.index]:
            cause = "this is read as a key without a value"
            yield "certain", f"{cause}; inside braces, text that holds a comma needs quotes"


def _lint_escapes(source: str, by_hand: bool) -> Iterator[tuple[str, str]]:
    for escape in doubtful_escapes(source):
        if by_hand or escape.lastgroup != "possible":
            remedy = "for a backslash, write two or put the text in single quotes"
            other = f"for the character, write {by_number(escape)}"
            doubt = "certain" if by_hand else str(escape.lastgroup)
            yield doubt, f"{escape[0]} is read as an escape; {remedy}, and {other}"


def _lint_comment(text: str, scalar: Any, key: Any, column: int) -> Iterator[tuple[str, str]]:
    from qortex.interop._formats.yaml_reader import plain_value

    if key and _COMMENT_AS_VALUE.match(text, key.end_mark.index):
        yield "certain", f"# starts a comment; {needs_quotes('#')}"
    value, comment = scalar.value, _COMMENT.match(text, scalar.end_mark.index)
    if not (comment and isinstance(plain_value(value), str)):
        return
    if comment["indent"] is None:
        doubt = _doubt_on_its_line(value, comment, is_rule=bool(key) and key.value == "rule")
    else:
        # A `#word` below the text is its next line. A bare # there opens a block of comments.
        is_next_line = len(comment["indent"]) > column and comment["words"][:1].isalnum()
        doubt = "likely" if is_next_line else None
    if doubt:
        cause = f'# starts a comment, so the text ends at "{shorten(value, 40)}"'
        remedy = "set a comment off with two spaces before # and one after"
        yield doubt, f"{cause}; put the text in quotes, or {remedy}"


def _doubt_on_its_line(value: str, comment: re.Match[str], *, is_rule: bool) -> str | None:
    """How sure it is that a comment is the rest of the text before it."""
    is_attached = not comment["words"].startswith((" ", "\t"))
    if comment["space"] != " ":
        return "possible" if is_attached else None
    if is_attached or _UNFINISHED.search(value[-10:]) or (is_rule and " " not in value):
        return "certain"
    is_open_sentence = (" " in value or value[0].isupper()) and value[-1] not in ".!?"
    if not is_open_sentence:
        return None
    return "certain" if _CONTINUED.match(comment["words"]) else "possible"
