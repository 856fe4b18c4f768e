"""Carries the globs of a rule's `paths` between our meaning and that of the agents.

For us a glob without a slash matches at any depth, and one that names a folder covers its files.
"""

import re
from collections.abc import Iterator
from itertools import islice

_MAX_EXPANSIONS = 100


def within(folder: str, globs: list[str]) -> list[str]:
    """The globs of a file that speaks only for `folder`."""
    literal = re.sub(r"[*?\[{]", r"[\g<0>]", folder)
    return [f"{literal}/{_from_the_top(glob)}" for glob in globs or ["**"]]


def spelled_out(globs: list[str]) -> list[str]:
    """Globs that match the same files for an agent that takes them literally."""
    spelled = set()
    for glob in globs:
        whole = _from_the_top(glob)
        if not glob.endswith("/"):
            spelled.add(whole)
        if glob.endswith("/") or not re.search(r"\*|.\.", whole.rpartition("/")[2]):
            spelled.add(f"{whole}/**")
    return sorted(spelled)


def is_plain(glob: str) -> bool:
    """Whether every agent's reader of front matter takes the glob as one piece of text."""
    return bool(re.fullmatch(r"[\w*./][\w*?./@$+!,(){}\[\] -]*", glob)) and "---" not in glob


def with_commas(globs: list[str]) -> str | None:
    """The globs for a format that splits at every comma, so that `*.{ts,tsx}` becomes two."""
    expanded = [*islice((each for glob in globs for each in _expand(glob)), _MAX_EXPANSIONS + 1)]
    fits = len(expanded) <= _MAX_EXPANSIONS and all(is_plain(g) and "," not in g for g in expanded)
    return ",".join(expanded) if fits else None


def _from_the_top(glob: str) -> str:
    stem = glob.removeprefix("./").rstrip("/")
    return stem.lstrip("/") if "/" in stem or stem == "**" else f"**/{stem}"


def _expand(glob: str) -> Iterator[str]:
    waiting = [glob]
    while waiting:
        glob = waiting.pop()
        if found := re.search(r"\{([^{}]*,[^{}]*)\}", glob):
            before, after = glob[: found.start()], glob[found.end() :]
            waiting += [before + choice + after for choice in reversed(found[1].split(","))]
        else:
            yield glob
