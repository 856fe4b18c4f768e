"""A JavaScript regular expression as a tree, and a tree as text that RE2 and Rust read alike."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

Ranges = tuple[tuple[int, int], ...]
Branches = tuple[tuple["Term", ...], ...]

LAST = 0x10FFFF
MOST_REPEATS = 1000
"""RE2's limit, which also holds for the product of repeats inside each other."""


class PatternError(Exception):
    """The pattern is malformed, or has no equal that every validator reads."""


@dataclass(frozen=True, eq=False)
class Characters:
    """One character of a set. `ranges` is None if the set holds a Unicode property."""

    text: str
    ranges: Ranges | None


@dataclass(frozen=True)
class Anchor:
    text: str


@dataclass(frozen=True, eq=False)
class Group:
    opening: str
    branches: Branches


@dataclass(frozen=True, eq=False)
class Lookaround:
    is_behind: bool
    is_negative: bool
    branches: Branches


@dataclass(frozen=True)
class Repeat:
    term: "Term"
    least: int
    most: int | None
    text: str = ""


Term = Characters | Anchor | Group | Lookaround | Repeat

START, END = Anchor("^"), Anchor("$")


def merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    found: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if found and low <= found[-1][1] + 1:
            found[-1] = (found[-1][0], max(high, found[-1][1]))
        else:
            found.append((low, high))
    return tuple(found)


def complement(ranges: Iterable[tuple[int, int]]) -> Ranges:
    edges = [-1, *(edge for pair in merged(ranges) for edge in pair), LAST + 1]
    gaps = zip(edges[::2], edges[1::2], strict=True)
    return tuple((low + 1, high - 1) for low, high in gaps if high - low > 1)


def _ranges(pairs: str) -> Ranges:
    return merged(zip(map(ord, pairs[::2]), map(ord, pairs[1::2]), strict=True))


WORD = _ranges("09AZ__az")
_SPACE = _ranges(
    "\t\r  \xa0\xa0\u1680\u1680\u2000\u200a\u2028\u2029\u202f\u202f\u205f\u205f\u3000\u3000"
    "\ufeff\ufeff"
)
_CLASSES = {"d": _ranges("09"), "w": WORD, "s": _SPACE}
_CLASSES |= {name.upper(): complement(ranges) for name, ranges in _CLASSES.items()}
_SURROGATES = (0xD800, 0xDFFF)
_CONTROLS = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "0": 0, "b": 8}
_SPELLED = {9: r"\t", 10: r"\n", 13: r"\r"}
_LONG_CATEGORIES = {
    "Letter": "L",
    "Lowercase_Letter": "Ll",
    "Uppercase_Letter": "Lu",
    "Mark": "M",
    "Number": "N",
    "Decimal_Number": "Nd",
    "digit": "Nd",
    "Punctuation": "P",
    "Symbol": "S",
    "Separator": "Z",
}
_CATEGORY = re.compile("L[lmotu]?|M[cen]?|N[dlo]?|P[cdefios]?|S[ckmo]?|Z[lps]?|C[cfo]")
_ESCAPE = (
    r"\\u[Dd][89ABab][0-9A-Fa-f]{2}\\u[Dd][C-Fc-f][0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}"
    r"|\\[ux]\{[0-9A-Fa-f]{1,6}\}|\\x[0-9A-Fa-f]{2}|\\c[A-Za-z]|\\[pP]\{[^}]*\}|\\."
)
_COUNT = r"\{[0-9]{1,9}(?:,[0-9]{0,9})?\}"
_TOKEN = re.compile(
    rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\(\?(?:<?[=!]|P?<\w+>|.)?|(?:[*+?]|{_COUNT})\??|.", re.DOTALL
)
_QUANTIFIER = re.compile(rf"(?:[*+?]|{_COUNT})\??")
_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_SHARED_ESCAPE = r"\\(?:x[0-9A-Fa-f]{2}|[nrtf^$\\.*+?()\[\]{}|/])"
_SHARED_LITERAL = re.compile(rf"{_SHARED_ESCAPE}|[^\\\]{{}}.]")
_SHARED_MEMBER = rf"(?:{_SHARED_ESCAPE}|\\-|[^\\\[\]-])"
_SHARED_CLASS = re.compile(
    rf"(?!.*(?:&&|~~|--))\[\^?+-?(?:{_SHARED_MEMBER}(?:-{_SHARED_MEMBER})?)++-?\]", re.DOTALL
)
_ANCHORS = {"^": "^", "$": "$", r"\b": r"\b", r"\B": r"\B", r"\A": "^", r"\z": "$", r"\Z": "$"}


def parse(pattern: str) -> Branches:
    """Reads as JavaScript does with the u flag, and forgives what it forgives without."""
    if re.search(r"\[:[a-z]+:\]", pattern):
        raise PatternError("has a POSIX class, which JSON Schema lacks; spell it out, as in [a-z]")
    enclosing: list[tuple[str, list[list[Term]]]] = []
    branches: list[list[Term]] = [[]]
    for token in _TOKEN.findall(pattern):
        if token == "|":
            branches.append([])
        elif token[0] == "(":
            enclosing.append((token, branches))
            branches = [[]]
        elif token == ")" and enclosing:
            inner = tuple(map(tuple, branches))
            opening, branches = enclosing.pop()
            branches[-1].append(_group(opening, inner))
        elif _QUANTIFIER.fullmatch(token):
            if not branches[-1] or isinstance(branches[-1][-1], Repeat | Anchor):
                raise PatternError(f"has nothing for {token} to repeat; remove or escape it")
            branches[-1].append(_repeat(branches[-1].pop(), token))
        elif token in (")", "[", "\\"):
            raise PatternError(f"has a stray {token}; write \\{token} for the character")
        else:
            branches[-1].append(Anchor(_ANCHORS[token]) if token in _ANCHORS else _atom(token))
    if enclosing:
        raise PatternError("has a ( that is never closed; write \\( for the character")
    return tuple(map(tuple, branches))


def _group(opening: str, branches: Branches) -> Term:
    if opening[-1] in "=!":
        return Lookaround("<" in opening, "!" in opening, branches)
    if opening in ("(", "(?:") or opening[-1] == ">":
        return Group(opening if opening == "(?:" else "(", branches)
    raise PatternError(f"has {opening}, which JSON Schema lacks; for either case write [Aa]")


def _repeat(term: Term, token: str) -> Repeat:
    counts = {"*": "0,", "+": "1,", "?": "0,1"}.get(token[0]) or token.strip("{}?")
    least, most = counts.partition(",")[0], counts.rpartition(",")[2]
    if most and int(most) < int(least):
        raise PatternError(f"has {token}, whose counts are in the wrong order; swap them")
    # RE2 reads a{02} as plain text.
    text = re.sub(r"\b0+(?=[0-9])", "", token)
    return Repeat(term, int(least), int(most) if most else None, text)


def _atom(token: str) -> Characters:
    if token == ".":
        return characters(complement(_ranges("\n\n\r\r\u2028\u2029")))
    is_class = token[0] == "["
    is_negative = token.startswith("[^")
    members = _MEMBER.findall(token[1 + is_negative : -1]) if is_class else [(token, "")]
    ranges: list[tuple[int, int]] = []
    properties = ""
    for first, last in members:
        low, high = _member(first), _member(last or first)
        if isinstance(low, int) and isinstance(high, int):
            if high < low:
                raise PatternError(f"has the backward range {first}-{last}; escape the -")
            ranges.append((low, high))
            continue
        for part in (low, ord("-"), high) if last else (low,):
            if isinstance(part, str):
                properties += part
            else:
                ranges += [(part, part)] if isinstance(part, int) else part
    if properties:
        return Characters(f"[{'^' * is_negative}{properties}{_listed(ranges)}]", None)
    found = characters(complement(ranges) if is_negative else merged(ranges))
    is_shared = (_SHARED_CLASS if is_class else _SHARED_LITERAL).fullmatch(token)
    return Characters(token, found.ranges) if is_shared else found


def _member(token: str) -> int | Ranges | str:
    """One character, a set of them, or the text of a Unicode property."""
    if len(token) == 1:
        return ord(token)
    letter, rest = token[1], token[2:].strip("{}")
    if letter in "pP" and rest:
        name = rest.removeprefix("General_Category=").removeprefix("gc=")
        if not _CATEGORY.fullmatch(name := _LONG_CATEGORIES.get(name, name)):
            raise PatternError(f"has {token}; only categories such as \\p{{L}} are read alike")
        return f"\\{letter}{{{name}}}"
    if "\\u" in rest:
        return ord(bytes.fromhex(rest.replace("\\u", "")).decode("utf-16-be"))
    if rest:
        return ord(rest) % 32 if letter == "c" else min(int(rest, 16), LAST)
    if letter in "123456789k":
        raise PatternError("refers back to a group, which Go and Rust cannot; spell out each case")
    return _CLASSES.get(letter) or _CONTROLS.get(letter, ord(letter))


def characters(ranges: Ranges) -> Characters:
    """The set, in the shorter of its two spellings."""
    inside, outside = _listed(ranges), _listed(complement(ranges))
    if inside and ranges[0][0] == ranges[-1][1]:
        return Characters(_spelled(ranges[0][0], r"^$\.*+?()[]{}|"), ranges)
    is_negative = not inside or (outside and ranges[-1][1] == LAST)
    return Characters(f"[^{outside}]" if is_negative else f"[{inside}]", ranges)


def _listed(ranges: Iterable[tuple[int, int]]) -> str:
    # No document holds half of a surrogate pair, and no file could hold the pattern.
    whole = complement([*complement(ranges), _SURROGATES])
    spelled = ([_spelled(code, r"\^-[]") for code in dict.fromkeys(pair)] for pair in whole)
    return "".join(map("-".join, spelled))


def _spelled(code: int, special: str) -> str:
    if code < 256 and not chr(code).isprintable():
        return _SPELLED.get(code, f"\\x{code:02x}")
    return f"\\{chr(code)}" if chr(code) in special else chr(code)


def has_lookaround(branches: Branches) -> bool:
    return any(_is_lookaround(term) for terms in branches for term in terms)


def _is_lookaround(term: Term) -> bool:
    if isinstance(term, Repeat):
        return _is_lookaround(term.term)
    return has_lookaround(term.branches) if isinstance(term, Group) else type(term) is Lookaround


def render(branches: Branches) -> str:
    """The text of a tree that has no lookaround."""
    return "|".join("".join(_rendered(term)[0] for term in terms) for terms in branches)


def _rendered(term: Term) -> tuple[str, int]:
    """The text of a term, and the greatest product of the counts in it."""
    if isinstance(term, Characters | Anchor):
        return term.text, 1
    if isinstance(term, Group):
        parts = [[*map(_rendered, terms)] for terms in term.branches]
        inner = "|".join("".join(text for text, _ in each) for each in parts)
        return f"{term.opening}{inner})", max((n for each in parts for _, n in each), default=1)
    assert isinstance(term, Repeat)
    text, inside = _rendered(term.term)
    count, step = max(term.most or term.least, 1), MOST_REPEATS // inside
    if count <= step:
        return text + term.text, inside * count
    if count * len(text) > 100 * MOST_REPEATS * step or count > 100 * step:
        raise PatternError(f'repeats too often for Go at {term.text}; use + and "maxLength"')
    steps, rest = divmod(term.least, step)
    required = f"{text}{{{step}}}" * steps + f"{text}{{{rest}}}" * bool(rest)
    if term.most is None:
        return f"{required}{text}*", inside * step
    # Each length has one way to match, so that JavaScript need not try them all.
    steps, rest = divmod(term.most - term.least, step)
    optional = f"(?:{text}{{0,{step - 1}}}|{text}{{{step}}}" * steps + f"{text}{{0,{rest}}}"
    return required + optional + ")" * steps, inside * step
