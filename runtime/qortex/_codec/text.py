"""Fits other people's text into a message."""

from __future__ import annotations

import re

TYPE_CHECKING = False  # Importing `typing` would slow a short-lived program.
if TYPE_CHECKING:
    from collections.abc import Iterable

_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff"
_BIDI_OVERRIDES = r"\u202a-\u202e\u2066-\u2069"
_TAGS = r"\U000e0000-\U000e007f"
HIDDEN = f"{_CONTROLS}{_BIDI_OVERRIDES}{_TAGS}"


def printable(text: str) -> str:
    """`text` on one line, with anything that a terminal would act on written as an escape."""
    if text.isprintable():
        return text
    return re.sub(rf"[{HIDDEN}\t\n\u2028\u2029]", lambda found: ascii(found[0])[1:-1], text)


def shorten(text: str, length: int) -> str:
    """At most `length` characters, from both ends: a traceback has its cause at the bottom."""
    if len(text) <= length:
        return text
    half = (length - 5) // 2
    return f"{text[:half]} ... {text[-half:]}"


def suggest(name: str, known: Iterable[str]) -> str:
    """A hint for a name that is not among the known ones."""
    guess = closest(name, known := list(known))
    return f"did you mean {guess}?" if guess else f"choose from {', '.join(known)}"


def closest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` may be a misspelling of."""
    from difflib import get_close_matches

    folded = {candidate[:100].casefold(): candidate for candidate in candidates}
    matches = get_close_matches(name[:100].casefold(), folded, n=1, cutoff=0.75)
    return folded[matches[0]] if matches else None
