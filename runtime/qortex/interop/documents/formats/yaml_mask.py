"""Carries text through libyaml that it would misread or refuse, as it follows YAML 1.1.

Each such character travels as a stand-in that the file does not hold, so no offset moves.
"""

import re
from collections.abc import Iterator

from qortex.interop.documents.formats.syntax import HALF_A_PAIR
from qortex.interop.errors import refusal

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


class Mask:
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
