"""Carries text through libyaml that it would misread, as it follows YAML 1.1.

There U+0085, U+2028 and U+2029 break a line, and some other characters and the surrogate escapes
of JSON are refused. Each travels as a private-use character that the file does not hold.
"""

import re

from qortex.interop.errors import refusal

_AWKWARD = "".join(map(chr, range(0x7F, 0xA0))) + "\u2028\u2029\ufeff\ufffe\uffff"
_SURROGATE_ESCAPE = r"\\(?=u[dD][89a-fA-F][0-9a-fA-F]{2})"
_BLOCKS = range(0x10FF00, 0x10F000, -0x100)


class Mask:
    def __init__(self, text: str) -> None:
        self.text = text
        self._stand_ins: dict[str, str] = {}
        has_escapes = "\\" in text and re.search(_SURROGATE_ESCAPE, text)
        if not (has_escapes or re.search(f"[{_AWKWARD}]", text)):
            return
        block = _free_block(text)
        self._backslash = chr(block)
        for number, character in enumerate(_AWKWARD, block + 1):
            if character in text:
                self._stand_ins[chr(number)] = character
                text = text.replace(character, chr(number))
        if has_escapes:
            # An escaped backslash starts no escape. The reader has refused any NUL by now.
            paired = text.replace("\\\\", "\0")
            text = re.sub(_SURROGATE_ESCAPE, self._backslash, paired).replace("\0", "\\\\")
        self._stand_ins[self._backslash] = "\\"
        self.text = text

    def __bool__(self) -> bool:
        return bool(self._stand_ins)

    def restore(self, scalar: str, style: str | None) -> str:
        if scalar.isascii():
            return scalar
        if style == '"' and self._backslash in scalar:
            units = re.sub(
                f"{self._backslash}u(....)", lambda found: chr(int(found[1], 16)), scalar
            )
            try:
                scalar = units.encode("utf-16", "surrogatepass").decode("utf-16")
            except UnicodeError:
                raise refusal("syntax", "a \\u escape gives half of a surrogate pair") from None
        for stand_in, character in self._stand_ins.items():
            scalar = scalar.replace(stand_in, character)
        return scalar


def _free_block(text: str) -> int:
    """The first of 256 characters that `text` holds in no spelling."""
    for block in _BLOCKS:
        low = 0xDC00 + (block & 0x3FF)
        spellings = rf"[{chr(block)}-{chr(block + 255)}]|\\U{block >> 8:06x}|\\udbf.\\u{low >> 8:x}"
        if not re.search(spellings, text, re.IGNORECASE):
            return block
    raise refusal("syntax", "holds raw control characters; escape them in double quotes")
