"""Reads YAML as PROTOCOL.md defines it, from libyaml's events, keeping count of every limit."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import yaml
from msgspec import Struct
from msgspec.structs import replace

from qortex._codec import limits
from qortex._codec.json_syntax import HALF_A_PAIR, position_at
from qortex._codec.limits import MAX_NUMBER
from qortex.interop._errors import (
    InteropError,
    InvalidDocument,
    Location,
    Problem,
    duplicate_key,
    refusal,
)
from qortex.interop._formats.syntax import needs_quotes, yaml_problem

Position = tuple[int, int]

_FAULTS_OF_A_VALUE = ("duplicate-key", "not-finite", "tag")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_INDENTED_SEPARATOR = re.compile("([\x85\u2028\u2029])  ")
_ODD_ANCHOR = re.compile(r"(?:!\S*+\s(?:\s|#.*\n)*)?([&*])[\w-]++[^\s,\]}]", re.ASCII)
_NO_LIBYAML = (
    "this YAML needs libyaml, and the installed PyYAML was built without it; "
    "get a build that has it with: pip install --force-reinstall --only-binary :all: pyyaml"
)

CORE_TAG = "tag:yaml.org,2002:"

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"""(?P<decimal> [-+]?[0-9]++ )
      | (?P<based> 0o[0-7]++ | 0x[0-9a-fA-F]++ )
      | (?P<float> [-+]? (?:\.[0-9]++ | [0-9]++ (?:\.[0-9]*+)?) (?:[eE][-+]?[0-9]++)? )
      | (?P<special> [-+]?\.(?:inf|Inf|INF) | \.(?:nan|NaN|NAN) )""",
    re.VERBOSE,
)
# Of the spellings above, those that YAML 1.1 reads as numbers too. PyYAML quotes only these.
_ALSO_IN_1_1 = re.compile(
    r"""[-+]? (?:0[0-7]*+ | [1-9][0-9]*+) | 0x.+ | [-+]?\.[a-zA-Z]+
      | (?:[-+]?[0-9]++\.[0-9]*+ | \.[0-9]++) (?:[eE][-+][0-9]++)?""",
    re.VERBOSE,
)
_TAGGED: dict[str, tuple[type, ...]] = {
    "null": (type(None),),
    "bool": (bool,),
    "int": (int,),
    "float": (int, float),
}

_AWKWARD = re.compile(
    r"""  # Line breaks in YAML 1.1, and characters that it forbids.
          [\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]
          # The escapes of a surrogate pair. An escaped backslash is matched only to pass it by.
        | \\ (?: \\ | (?= u[dD][89a-fA-F][0-9a-fA-F]{2} ) )
          # The first character of `[?x]` or `[:x]`, which libyaml takes for an indicator.
        | \? (?<= [\s\[{,]\? ) (?= \S )
        | (?: [\[{,] | \s (?<! [\s"'\]}]\s ) ) \s*+ : (?= [^\s,\[\]{}] )
          # A tab that opens the text of a literal block.
        | \| (?<= [:-]\ \| ) [-+]? \r?\n \ ++ \t
    """,
    re.VERBOSE | re.ASCII,
)
_LONG_ESCAPE = re.compile(r"\\U(00[01][0-9a-fA-F]{5})")


class _Value(NamedTuple):
    """A finished node, and what a copy of it adds to the document."""

    data: Any
    nodes: int
    characters: int
    height: int


class _Open(Struct):
    """A mapping or sequence whose end has not come yet."""

    data: Any
    anchor: str | None
    nodes_before: int
    characters_before: int
    height: int = 1
    key: str | None = None
    merging: bool = False
    merged: list[dict[str, Any]] | None = None


def read_yaml(text: str) -> Any:
    """The one document in `text`. It may hold shared values and `TextOrNumber`s."""
    reader = Reader(text)
    for _ in reader.events():
        pass
    return reader.root


def find_positions(text: str, locations: Collection[Location]) -> dict[Location, Position]:
    """The line and column of each location that is written out in `text`, as far as it reads."""
    reader = Reader(text)
    positions: dict[Location, Position] = {}
    with suppress(InteropError):
        for event in reader.events():
            starts_value = isinstance(event, yaml.NodeEvent) and not reader.wants_key()
            if starts_value and (location := reader.location()) in locations:
                positions[location] = _position(event.start_mark)
            if len(positions) == len(locations):
                break
    return positions


class Reader:
    """The state of reading one text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.stack: list[_Open] = []
        self.anchors: dict[str, _Value] = {}
        self.nodes = self.characters = self.documents = 0
        self.root: Any = None

    def events(self) -> Iterator[Any]:
        """Read the text. Each event is yielded first, while `location()` still tells its place."""
        if not hasattr(yaml, "CSafeLoader"):
            raise InteropError(_NO_LIBYAML)
        _refuse_raw_characters(self.text)
        mask = Mask(self.text)
        next_event: Any = yaml.CSafeLoader(mask.text).get_event
        is_masked = bool(mask)
        event: Any = None
        try:
            while (event := next_event()) is not None:
                kind: type = type(event)
                if is_masked and kind is yaml.ScalarEvent:
                    event.value = mask.restore(event.value, event.style)
                if getattr(event, "anchor", None):
                    self._check_anchor(event)
                yield event
                if kind is yaml.ScalarEvent:
                    self._scalar(event, event.value)
                elif kind is yaml.MappingStartEvent:
                    self._open(event, {}, "map")
                elif kind is yaml.SequenceStartEvent:
                    self._open(event, [], "seq")
                elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                    self._close()
                elif kind is yaml.AliasEvent:
                    self._alias(event.anchor)
                elif kind is yaml.DocumentStartEvent:
                    self._document()
        except yaml.MarkedYAMLError as error:
            raise InvalidDocument([_syntax_problem(error, self.text)]) from None
        except InvalidDocument as error:
            [problem] = error.problems
            line, column = _position(event.start_mark)
            location = self.location() if problem.code in _FAULTS_OF_A_VALUE else ()
            placed = replace(problem, location=location, line=line, column=column)
            raise InvalidDocument([placed]) from None

    def location(self) -> Location:
        steps = [len(each.data) if type(each.data) is list else each.key for each in self.stack]
        return tuple([step for step in steps if step is not None])

    def wants_key(self) -> bool:
        return bool(self.stack) and self.stack[-1].key is None and type(self.stack[-1].data) is dict

    def _check_anchor(self, event: Any) -> None:
        # libyaml ends a name at a character such as `:`, which YAML 1.2 counts as part of it.
        if found := _ODD_ANCHOR.match(self.text, event.start_mark.index):
            raise refusal("syntax", f"not YAML: {needs_quotes(found[1])}")

    def _document(self) -> None:
        self.documents += 1
        if self.documents > 1:
            message = "a second document starts here; remove this line, or use a file for each"
            raise refusal("multiple-documents", message)

    def _scalar(self, event: Any, text: str) -> None:
        self._count(1, len(text))
        is_plain, is_key = not event.style and event.tag is None, self.wants_key()
        if event.tag is not None:
            data = tagged_value(text, event.tag)
        elif is_plain and (event.anchor or not is_key):
            data = plain_value(text)
        else:
            data = text
        if event.anchor:
            self.anchors[event.anchor] = _Value(data, 1, len(text), 0)
        if is_key:
            self._key(text, merging=is_plain and text == "<<")
        else:
            self._add(data, 0)

    def _alias(self, anchor: str) -> None:
        if anchor not in self.anchors:
            raise refusal("syntax", f"*{anchor:.40} names no finished anchor; {needs_quotes('*')}")
        value = self.anchors[anchor]
        self._count(value.nodes, value.characters)
        if len(self.stack) + value.height > limits.MAX_DEPTH:
            raise InvalidDocument([limits.TOO_DEEP])
        if self.wants_key() and isinstance(value.data, str):
            self._key(value.data, merging=False)
        else:
            self._add(value.data, value.height)

    def _open(self, event: Any, empty: Any, tag: str) -> None:
        if event.tag not in (None, "!", CORE_TAG + tag):
            raise unsupported_tag(event.tag)
        if len(self.stack) == limits.MAX_DEPTH:
            raise InvalidDocument([limits.TOO_DEEP])
        self.anchors.pop(event.anchor, None)
        self.stack.append(_Open(empty, event.anchor, self.nodes, self.characters))
        self._count(1, 0)

    def _close(self) -> None:
        done = self.stack.pop()
        for source in done.merged or ():
            done.data.update({key: source[key] for key in source if key not in done.data})
        if done.anchor:
            nodes, characters = done.nodes_before, done.characters_before
            value = _Value(done.data, self.nodes - nodes, self.characters - characters, done.height)
            self.anchors[done.anchor] = value
        self._add(done.data, done.height)

    def _key(self, key: str, *, merging: bool) -> None:
        parent = self.stack[-1]
        parent.key, parent.merging = key, merging
        if parent.merged is not None if merging else key in parent.data:
            is_item = len(self.stack) > 1 and type(self.stack[-2].data) is list
            if is_item and key == next(iter(parent.data), None):
                raise duplicate_key(key, remedy="put a dash before it to start the next item")
            raise duplicate_key(key)

    def _add(self, data: Any, height: int) -> None:
        if not self.stack:
            self.root = data
            return
        parent = self.stack[-1]
        if height >= parent.height:
            parent.height = height + 1
        if type(parent.data) is list:
            parent.data.append(data)
        elif parent.key is None:
            raise refusal("syntax", "a key must be text; text that starts with { or [ needs quotes")
        elif parent.merging:
            parent.merged = data if type(data) is list else [data]
            if any(type(source) is not dict for source in parent.merged):
                raise refusal("syntax", "<< merges a mapping or a list of mappings")
        else:
            parent.data[parent.key] = data
        parent.key = None

    def _count(self, nodes: int, characters: int) -> None:
        self.nodes += nodes
        self.characters += characters
        if self.nodes > limits.MAX_NODES:
            raise InvalidDocument([limits.TOO_MANY_NODES])
        if self.characters > limits.MAX_DOCUMENT_BYTES:
            message = f"{limits.TOO_LARGE.message} with aliases expanded"
            raise refusal(limits.TOO_LARGE.code, message)


def _position(mark: Any) -> Position:
    return mark.line + 1, mark.column + 1


def _refuse_raw_characters(text: str) -> None:
    if found := _CONTROL.search(text):
        message = f"the control character U+{ord(found[0]):04X} is not allowed; remove or escape it"
    elif not text.isascii() and (found := _INDENTED_SEPARATOR.search(text)):
        escape = f"\\u{ord(found[1]):04x}"
        message = (
            f"the spaces after U+{ord(found[1]):04X} are text in YAML 1.2 and indentation in 1.1; "
            f"write it as {escape} in double quotes"
        )
    else:
        return
    raise InvalidDocument([Problem("syntax", message, (), *position_at(text, found.start()))])


def _syntax_problem(error: Any, text: str) -> Problem:
    if "nesting depth" in str(error.problem):  # libyaml's look-ahead met a limit of its own.
        return limits.TOO_DEEP
    reason = " ".join(filter(None, (error.problem, error.context)))
    began = error.context_mark or error.problem_mark
    return yaml_problem(reason, text, error.problem_mark.index, began.index)


class TextOrNumber(Struct, frozen=True):
    """A bare scalar such as `1e3`: text if PyYAML wrote it, a number in YAML 1.2."""

    text: str
    number: int | float


def plain_value(text: str) -> Any:
    """The value of a scalar with no quotes and no tag."""
    if text in _WORDS:
        return _WORDS[text]
    if len(text) < 16 and text.isascii() and text.isdigit() and (text[0] != "0" or text == "0"):
        return int(text)
    if not (spelling := _NUMBER.fullmatch(text)):
        return text
    number = _number(spelling)
    if not _ALSO_IN_1_1.fullmatch(text):
        return text if number is None else TextOrNumber(text, number)
    if number is None:
        raise refusal(
            "not-finite", f"{text:.40} is not a finite number; for text, put it in quotes"
        )
    return number


def tagged_value(text: str, tag: str) -> Any:
    if tag in ("!", CORE_TAG + "str"):
        return text
    name = tag.removeprefix(CORE_TAG)
    if name == tag or name not in _TAGGED:
        raise unsupported_tag(tag)
    value = plain_value(text)
    if isinstance(value, TextOrNumber):
        value = value.number
    if type(value) not in _TAGGED[name]:
        raise refusal("tag", f"{text!r:.40} cannot be read as !!{name}")
    return value


def unsupported_tag(tag: str) -> Exception:
    short = tag.replace(CORE_TAG, "!!")
    return refusal(
        "tag", f"the tag {short:.80} is not allowed; text that starts with ! needs quotes"
    )


def _number(spelling: re.Match[str]) -> int | float | None:
    text, kind = spelling[0], spelling.lastgroup
    if kind == "special":
        return None
    number = int(text, 0) if kind == "based" else float(text)
    if kind == "decimal" and abs(number) <= MAX_NUMBER:
        # Leading zeros go first because int() refuses thousands of digits.
        number = int(re.sub("^([-+]?)0+(?=.)", r"\1", text))
    return number if abs(number) <= MAX_NUMBER else None


class Mask:
    """A text with stand-ins for what libyaml, which follows YAML 1.1, would misread or refuse.

    Each stand-in is one character that the file does not hold, so no offset moves.
    """

    def __init__(self, text: str) -> None:
        self._original = text
        self._stand_ins: dict[str, str] = {}
        self._free = self._free_characters()
        self.text = _AWKWARD.sub(self._hide, text)
        self._backslash = self._stand_ins.get("\\")
        self._tab = self._stand_ins.get("\t")
        self._originals = str.maketrans({new: old for old, new in self._stand_ins.items()})

    def __bool__(self) -> bool:
        return bool(self._stand_ins)

    def restore(self, scalar: str, style: str | None) -> str:
        if scalar.isascii():
            return scalar
        if self._tab and self._tab in scalar and style != "|":
            raise refusal("syntax", "not YAML: found a tab; indent with spaces")
        if not (style == '"' and self._backslash and self._backslash in scalar):
            return scalar.translate(self._originals)
        units = re.sub(f"{self._backslash}u(....)", lambda found: chr(int(found[1], 16)), scalar)
        try:
            return (
                units.translate(self._originals).encode("utf-16", "surrogatepass").decode("utf-16")
            )
        except UnicodeError:
            raise refusal("syntax", HALF_A_PAIR) from None

    def _hide(self, found: re.Match[str]) -> str:
        """The match, with a stand-in for its last character."""
        if found[0] == "\\\\":
            return found[0]
        character = found[0][-1]
        if character not in self._stand_ins:
            self._stand_ins[character] = next(self._free)
        return found[0][:-1] + self._stand_ins[character]

    def _free_characters(self) -> Iterator[str]:
        """The characters beyond U+FFFF that the text holds in no spelling."""
        used = {*map(ord, set(self._original))}
        used.update(int(digits, 16) for digits in _LONG_ESCAPE.findall(self._original))
        yield from (chr(code) for code in range(0x10FFFF, 0xFFFF, -1) if code not in used)
        raise refusal("too-large", "holds more than a million different characters")
