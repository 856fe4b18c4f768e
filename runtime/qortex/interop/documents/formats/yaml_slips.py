"""Finds legal YAML that cuts or changes the text that a person meant to write."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from qortex.interop.documents.formats.escapes import by_number, doubtful_escapes
from qortex.interop.documents.formats.syntax import needs_quotes
from qortex.interop.documents.formats.yaml_scalars import plain_value
from qortex.interop.errors import InvalidDocument, Location
from qortex.interop.system import shorten

# No phrase ends in one of these, so a comment after one is the rest of the text.
_UNFINISHED = re.compile(
    r"\b(?:an?|the|and|or|of|with|without|by|than|use|using|put|add)\Z", re.IGNORECASE
)


class Slip(NamedTuple):
    """`doubt` says how sure it is a mistake: certain, likely or possible."""

    doubt: str
    message: str
    location: Location


def may_hold_slips(text: str) -> bool:
    """For JSON and the YAML that `read_quickly` takes: False where `find_slips` finds nothing."""
    comment = r"#(?<= #)(?:(?<=\S #)|\S|\r?\n)"
    deeper_dash = r"\n( *+)- [^\n:]*+\s*?\n\1 +- "
    return bool(
        re.search(comment, text) or any(doubtful_escapes(text)) or re.search(deeper_dash, text)
    )


def find_slips(text: str, *, by_hand: bool) -> Iterator[Slip]:
    """The slips in `text`. Unless it is written `by_hand`, what programs write is not doubted."""
    import yaml

    from qortex.interop.documents.formats.yaml_reader import Reader

    reader = Reader(text)
    unused: dict[str, Slip] = {}
    collections: list[Any] = []
    key = None
    with suppress(InvalidDocument):
        for event in reader.events():
            if isinstance(event, yaml.AliasEvent):
                unused.pop(str(event.anchor), None)
            elif isinstance(event, yaml.CollectionStartEvent):
                collections.append(event)
            elif isinstance(event, yaml.CollectionEndEvent):
                collections.pop()
            elif isinstance(event, yaml.ScalarEvent) and collections:
                if reader.wants_key():
                    key = event
                    continue
                for doubt, message in _scalar_slips(text, event, key, collections[-1], by_hand):
                    yield Slip(doubt, message, reader.location())
                if anchor := event.anchor:
                    if anchor in unused:
                        yield unused[anchor]
                    message = f"&{anchor:.40} is read as an anchor, which nothing uses"
                    unused[anchor] = Slip(
                        "certain", f"{message}; {needs_quotes('&')}", reader.location()
                    )
            key = None
        yield from unused.values()


def _scalar_slips(
    text: str, scalar: Any, key: Any, parent: Any, by_hand: bool
) -> Iterator[tuple[str, str]]:
    source = text[scalar.start_mark.index : scalar.end_mark.index]
    column = (key or parent).start_mark.column
    if scalar.tag == "!":
        yield "certain", f"the ! is read as a tag; {needs_quotes('!')}"
    if scalar.style == '"':
        yield from (slip for slip in _escape_slips(source) if by_hand or slip[0] != "possible")
    if scalar.style in ('"', "'"):
        if re.search(rf"\n {{0,{column}}}(?:- +)?[\w-]+: ", source):
            yield "certain", "the quoted text runs on over the next key; close its quote"
    elif not scalar.style:
        yield from _comment_slips(text, scalar, key, column)
        if not key and not parent.flow_style and re.search(r"\n +- ", source):
            yield "likely", "the item below is read as more of this text; line up their dashes"
        if key and not source and ":" not in text[key.end_mark.index : scalar.end_mark.index]:
            cause = "this is read as a key without a value"
            yield "certain", f"{cause}; inside braces, text that holds a comma needs quotes"


def _escape_slips(source: str) -> Iterator[tuple[str, str]]:
    for escape in doubtful_escapes(source):
        remedy = "for a backslash, write two or put the text in single quotes"
        other = f"for the character, write {by_number(escape)}"
        yield str(escape.lastgroup), f"{escape[0]} is read as an escape; {remedy}, and {other}"


def _comment_slips(text: str, scalar: Any, key: Any, column: int) -> Iterator[tuple[str, str]]:
    if key and re.compile(r": #\w").match(text, key.end_mark.index):
        yield "certain", f"# starts a comment; {needs_quotes('#')}"
    value, end = scalar.value, scalar.end_mark.index
    # A line that stands to the right of the key would be more of the text, but for its #.
    comment = re.compile(rf"([ \t]++|[ \t]*+\r?\n {{{column + 1},}}+)#(\S|\r?\n)?").match(text, end)
    if not (comment and isinstance(plain_value(value), str)):
        return
    space, is_attached = comment[1], bool(comment[2])
    if space == " " and (is_attached or _UNFINISHED.search(value[-10:])):
        doubt = "certain"
    elif is_attached and "\n" in space:
        doubt = "likely"
    elif is_attached or (space == " " and (" " in value or value[0].isupper())):
        doubt = "possible"
    else:
        return
    cause = f'# starts a comment, so the text ends at "{shorten(value, 40)}"'
    remedy = "put the text in quotes, or set a comment off with two spaces before # and one after"
    yield doubt, f"{cause}; {remedy}"
