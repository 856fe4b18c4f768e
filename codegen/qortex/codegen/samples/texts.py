"""Spells out text that is likely to match a pattern."""

import re
import string
from functools import cache

from qortex.codegen.samples.structure import matches

LONGEST = 100_000

_TOKEN = re.compile(
    r"\[(?:\\.|[^\]\\])*\]|\\[pPux]\{[^}]*\}|\\u....|\\x..|\\."  # one character
    r"|\((?:\?:|\?P?<\w+>)?|\{[0-9]+(?:,[0-9]*)?\}\??|[*+?]\??|.",
    re.DOTALL,
)
_REPEAT = re.compile(r"\{([0-9]+)(,?)([0-9]*)\}")
_SHORTHANDS = {"*": "{0,}", "+": "{1,}", "?": "{0,1}"}
_ALPHABET = f"xX1{string.printable}éÉяЯ日"


def text_for(pattern: str, variant: int = 0, extra: int = 0) -> str:
    """`variant` picks among alternatives and characters. Repeats take up `extra` characters."""
    groups: list[list[list[str]]] = [[[]]]  # Each open group has alternatives, which have pieces.
    for token in [*_TOKEN.findall(pattern), ")"]:
        alternatives, pieces = groups[-1], groups[-1][-1]
        if token.startswith("("):
            groups.append([[]])
        elif token == "|":
            alternatives.append([])
        elif token == ")":
            text = "".join(groups.pop()[variant % len(alternatives)])
            if groups:
                groups[-1][-1].append(text)
        elif repeat := _REPEAT.match(_SHORTHANDS.get(token[0], token)):
            least, size = int(repeat[1]), len(pieces[-1]) or 1
            most = int(repeat[3] or (LONGEST if repeat[2] else least))
            more = min(most - least, extra // size)
            extra -= more * size
            pieces[-1] *= min(least + more, LONGEST // size + 1)
        else:
            characters = _characters(token)
            pieces.append(characters[variant % len(characters)] if characters else "")
    return text


@cache
def _characters(token: str) -> list[str]:
    """Some of the characters that a class, an escape or a literal stands for."""
    codes = [int(digits, 16) for digits in re.findall(r"\\[ux]\{?([0-9A-Fa-f]{2,4})", token)]
    named = [chr(code) for code in codes if not 0xD800 <= code <= 0xDFFF]
    candidates = dict.fromkeys([*_ALPHABET, *token, *named])
    return [each for each in candidates if matches(f"^{token}$", each)]
