"""The globs in a rule's `paths` and in its guard. PROTOCOL.md defines what they match.

A hook tries thousands of globs once each, so none is compiled. The matcher keeps the set of
positions that it may have reached, so no glob can make it backtrack.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

# A glob past either limit matches nothing.
MAX_LENGTH = 1000
MAX_ALTERNATIVES = 1000

_TOKEN = re.compile(r"\\[^/]|\[[!^]?+[^/][^]/]*]|[^\\[*?{,}]+|.", re.DOTALL)
# The text before the first bracket, brace or escape, and any plain choices in that brace.
_OPENING = re.compile(r"([^\\[{]*)(?:\{([\w,]+)})?")


def covers(globs: Iterable[str], path: str) -> bool:
    """Whether a rule with these globs applies to `path`, which starts at the top of the checkout.

    A path that ends in a slash is a folder, and is covered if a file in it could be.
    """
    included = None
    for glob in globs:
        if glob.startswith("!"):
            if _matches_path(glob[1:], path.rstrip("/")):
                return False
        elif not included:
            included = _matches_path(glob, path)
    return included is not False


def matches_text(glob: str, text: str) -> bool:
    """Whether `glob` matches all of a text such as a command, in which a slash is ordinary."""
    return any(_matches_all(each, text) for each in alternatives(glob))


def _matches_all(glob: str, text: str) -> bool:
    """Most globs have only stars, and then the first place of each piece is the best one."""
    first, *pieces = glob.split("*")
    if "?" in glob or "[" in glob or "\\" in glob:
        return _matches_name(glob, text)
    if not (pieces and text.startswith(first)):
        return text == glob
    at = len(first)
    for piece in pieces[:-1]:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text.endswith(pieces[-1], at)


def escape(path: str) -> str:
    """The glob that stands for the very characters of `path`."""
    return re.sub(r"[][*?{}\\]|^!", r"\\\g<0>", path)


def from_the_top(glob: str) -> list[str]:
    """`glob` with its depth spelled out: `**/*.py` for `*.py`, and `src` for `/src/`."""
    has_slash_in_braces = "/" in glob.partition("{")[2].rpartition("}")[0]
    return [
        "/".join(_parts(each)) for each in (alternatives(glob) if has_slash_in_braces else [glob])
    ]


def alternatives(glob: str) -> list[str]:
    """The globs without braces that `glob` stands for: `a.c` and `a.h` for `a.{c,h}`."""
    if len(glob) > MAX_LENGTH:
        return []
    if "{" not in glob:
        return [glob]
    done: list[str] = []
    waiting = [_TOKEN.findall(glob)]
    while waiting:
        tokens = waiting.pop()
        if choices := [*_choices(tokens)]:
            waiting += reversed(choices)
        else:
            done.append("".join(tokens))
        if len(done) + len(waiting) > MAX_ALTERNATIVES:
            return []
    return done


def _choices(tokens: list[str]) -> Iterator[list[str]]:
    """`tokens`, once for each choice of the first outermost pair of braces that has a comma."""
    unclosed: list[list[int]] = []
    pairs = []
    for index, token in enumerate(tokens):
        if token == "{":
            unclosed.append([index])
        elif token == "," and unclosed:
            unclosed[-1].append(index)
        elif token == "}" and unclosed and len(marks := unclosed.pop()) > 1:
            pairs.append([*marks, index])
    marks = min(pairs, default=[])
    for start, stop in pairwise(marks):
        yield tokens[: marks[0]] + tokens[start + 1 : stop] + tokens[marks[-1] + 1 :]


def _matches_path(glob: str, path: str) -> bool:
    is_folder = path.endswith("/")
    if not is_folder and _lacks_a_word(glob, path):
        return False
    names = [name for name in path.split("/") if name not in ("", ".")]
    return any(
        _matches_names(_parts(each), names, is_folder) for each in alternatives(glob) if each
    )


def _parts(glob: str) -> list[str]:
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    is_anchored = "/" in glob.rstrip("/") or parts == ["**"]
    return parts if is_anchored and parts else ["**", *parts]


def _lacks_a_word(glob: str, path: str) -> bool:
    """A shortcut that rules out most globs: their plain text is nowhere in the path."""
    opening = _OPENING.match(glob)
    assert opening
    plain, choices = opening.groups()
    for word in plain.replace("*", "/").replace("?", "/").split("/"):
        if word not in path and word != ".":
            return True
    return bool(choices) and not any(map(path.__contains__, choices.split(",")))


def _matches_names(parts: list[str], names: list[str], is_folder: bool) -> bool:
    """Names may be left over, because a glob that matches a folder covers all that is in it."""
    reached = {0}
    for part in parts:
        if part == "**":
            reached = {*range(min(reached), len(names) + 1)}
        elif is_folder and len(names) in reached:
            return True
        else:
            reached = {
                at + 1 for at in reached if at < len(names) and _matches_name(part, names[at])
            }
        if not reached:
            return False
    return True


def _matches_name(glob: str, name: str) -> bool:
    reached = {0}
    for token in _TOKEN.findall(glob):
        if token == "*":
            reached = {*range(min(reached), len(name) + 1)}
        elif token == "?":
            reached = {at + 1 for at in reached if at < len(name)}
        else:
            text = token[-1] if token[0] == "\\" else token
            after = {at + len(text) for at in reached if name.startswith(text, at)}
            # Brackets also match themselves, since web frameworks name folders like `[id]`.
            if token[0] == "[" and len(token) > 1:
                after |= {at + 1 for at in reached if at < len(name) and _in_set(token, name[at])}
            reached = after
        if not reached:
            return False
    return len(name) in reached


def _in_set(brackets: str, character: str) -> bool:
    is_negated = brackets[1] in "!^"
    ranges = re.findall(r"(.)(?:-(.))?", brackets[1 + is_negated : -1], re.DOTALL)
    return any(low <= character <= (high or low) for low, high in ranges) != is_negated
