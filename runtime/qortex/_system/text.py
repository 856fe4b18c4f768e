"""Makes other people's text safe for a prompt or a terminal."""

from __future__ import annotations

import re

from qortex._codec.text import HIDDEN
from qortex._codec.text import closest as closest
from qortex._codec.text import printable as printable
from qortex._codec.text import shorten as shorten
from qortex._codec.text import suggest as suggest

# The flags of England, Scotland and Wales are the only standard emoji made of tag characters.
_FLAGS = "|".join(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
)


def sanitize_rule_text(text: str) -> str:
    """Remove control, bidirectional-override and invisible tag characters.

    Tabs, line breaks, and the joiners and marks that scripts and emoji need are kept. This does
    nothing against a harmful instruction in plain words.
    """
    if text.isprintable():
        return text
    return re.sub(f"({_FLAGS})|[{HIDDEN}]", r"\1", re.sub(r"\r\n?|[\x0b\x0c\x85]", "\n", text))


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.replace("\r\n", "\n").expandtabs().split("\n")))
