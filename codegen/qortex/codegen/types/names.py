"""Turns any text into a name for code, and settles who gets a name that several want."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, TypeVar

from qortex.codegen.types.shapes import Field

Owner = TypeVar("Owner", bound=Hashable)

_WORD = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_TYPE_NAME = re.compile("[A-Z][A-Za-z0-9]*")
_INITIALISMS = ("ID", "URL", "TS")
_SEPARATORS = "_- ./:"
_SYMBOLS = {
    "!": "Not", '"': "Quote", "#": "Hash", "$": "Dollar", "%": "Percent", "&": "And",
    "'": "Apostrophe", "(": "Open", ")": "Close", "*": "Star", "+": "Plus", ",": "Comma",
    "-": "Minus", ".": "Dot", "/": "Slash", ":": "Colon", ";": "Semicolon", "<": "Less",
    "=": "Equal", ">": "Greater", "?": "Question", "@": "At", "\\": "Backslash", "^": "Caret",
    "`": "Backtick", "|": "Bar", "~": "Tilde", " ": "Space", "_": "Underscore",
    "[": "OpenBracket", "]": "CloseBracket", "{": "OpenBrace", "}": "CloseBrace",
    "\t": "Tab", "\n": "Newline", "\r": "Return",
}  # fmt: skip


def camel_case(text: str) -> str:
    """`SourceID` for source_id. Whatever is no ASCII letter or digit is left out."""
    return "".join(
        word.upper() if word.upper() in _INITIALISMS else word[0].upper() + word[1:]
        for word in _WORD.findall(text)
    )


def spelled(text: str) -> str:
    """As `camel_case`, but `CPlusPlus` for c++, and with the letters of any script."""
    silent = _SEPARATORS if text[:1].isalnum() else ""
    pieces = re.findall("[A-Za-z0-9]+|.", text, re.DOTALL)
    return "".join(camel_case(p) or _symbol(p) for p in pieces if p not in silent) or "Empty"


def _symbol(character: str) -> str:
    # Python would take two letters with one NFKC form for the same name.
    is_letter = character.isalpha() and character.isidentifier() and character <= "\uffff"
    if is_letter and unicodedata.is_normalized("NFKC", character):
        return character
    return _SYMBOLS.get(character, f"U{ord(character):04X}")


def verbatim(text: str) -> str:
    """`text` in its own letter case, with a word for each symbol."""
    return re.sub("[^A-Za-z0-9_]", lambda found: _symbol(found[0]), text)


def word(text: str) -> str:
    """`text` as a part of a name."""
    return (text.isascii() and camel_case(text)) or spelled(text)


def outline(text: str) -> str:
    """What is left of `text` in every language's spelling: userId and user_id have the same.

    `_id` beside `id` is a common habit, and each language spells that underscore out.
    """
    start = "_" * text.startswith("_")
    return start + "_".join(_WORD.findall(word(text))).lower() if text.isascii() else text


def capitalized(name: str, prefix: str) -> str:
    """`name`, behind `prefix` unless it starts with a capital, as Go asks of a public name."""
    return name if "A" <= name[:1] <= "Z" else prefix + name


def tag_word(tag: str) -> str:
    """The word for the variant of a union that has this tag."""
    return capitalized(camel_case(tag) or spelled(tag), "Field")


def as_type_name(text: str) -> str:
    return text if _TYPE_NAME.fullmatch(text) else capitalized(word(text), "Type")


def assign(wishes: Mapping[Owner, Sequence[str]], taken: set[str]) -> dict[Owner, str]:
    """A name for each owner that is not `taken`, to which it is added.

    Each owner gets its preferred name before any falls back to another, and the earlier owner wins
    a tie. So a name changes only when another owner comes to want that very name.
    """
    names: dict[Owner, str] = {}
    for turn in count():
        if len(names) == len(wishes):
            break
        for owner, wanted in wishes.items():
            if owner not in names:
                name = wanted[turn] if turn < len(wanted) else f"{wanted[-1]}_{turn}"
                if name not in taken:
                    taken.add(name)
                    names[owner] = name
    return {owner: names[owner] for owner in wishes}


def checksum(text: str) -> str:
    """A last resort that depends on nothing but `text`."""
    return f"{zlib.crc32(text.encode()) & 0xFFFF:04x}"


def attribute_names(
    fields: Iterable[Field], spell: Callable[[str], Sequence[str]], taken: set[str]
) -> dict[str, str]:
    """By key, a name for each field from those that `spell` offers, whatever their order."""
    wishes = {field.key: (field, spell(field.word or field.key)) for field in fields}

    def plainness(key: str) -> tuple[Any, ...]:
        field, wanted = wishes[key]
        return not field.word, wanted[0] != key, sum(not c.isalnum() for c in key), key.swapcase()

    return assign({key: wishes[key][1] for key in sorted(wishes, key=plainness)}, taken)


def constant_names(enum: str, value: Any) -> Iterator[str]:
    """The names that the constant for a value of `enum` may have, the best first."""
    text = value if isinstance(value, str) else str(value).replace("-", "minus ")
    if isinstance(value, float):
        text = text.replace(".", " point ")
    yield enum + (camel_case(text) or spelled(text))
    yield enum + spelled(text)
    yield f"{enum}_{verbatim(text)}"
