"""Tells where a backslash in double quotes was probably meant as itself, as in "C:\\tools"."""

import re
from collections.abc import Iterator

# Less its first letter, none of these is a word that could follow a tab or start a line.
_FOLDERS = "new|node_modules|native|nginx|npm|nuget|notes|tests|tmp|temp|templates|tools|target"
# Each group is one degree of doubt. The last alternative passes over an escaped backslash.
_BACKSLASH = re.compile(
    rf"""\\ (?: (?P<certain> (?<= \b[A-Z]:\\ ) [abefrtvLNP] (?=[a-z])
                 | (?<= \w\w\\ ) (?= (?: {_FOLDERS} ) \b ) [nt] )
             | (?P<likely> b | [aefrv] (?=[A-Za-z])
                 | (?: (?<= \b[C-Zc]:\\ ) | (?<= [\s"]\.\\ ) | (?<= [\s"]\.\.\\ )
                     | (?<= [A-Z]%\\ ) ) [nt] (?=[a-z]) )
             | (?P<possible> (?<= \w\w\\ ) t (?=[a-z][a-z]) | (?<= \ \\ ) [nrt0] (?=[ .,]) )
             | \\ )""",
    re.VERBOSE,
)
_CHARACTERS = dict(zip("0abefnrtvLNP", "\0\a\b\x1b\f\n\r\t\v\u2028\x85\u2029", strict=True))


def doubtful_escapes(quoted: str) -> Iterator[re.Match[str]]:
    """The `lastgroup` of each says how sure the mistake is: certain, likely or possible."""
    return (found for found in _BACKSLASH.finditer(quoted) if found.lastgroup)


def by_number(escape: re.Match[str]) -> str:
    """The spelling of a doubtful escape that leaves no doubt."""
    return f"\\u{ord(_CHARACTERS[escape[0][1]]):04x}"


def without_doubt(quoted: str) -> str:
    return _BACKSLASH.sub(lambda found: by_number(found) if found.lastgroup else found[0], quoted)
