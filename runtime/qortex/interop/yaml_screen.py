"""The quick way to read YAML: yaml-rs, on the files where it is known to be right.

yaml-rs is ten times as fast as `yaml_reader`, but it overflows the stack on deep blocks, stops
at a NUL, lets tabs indent, drops tags, knows no merges and reads more spellings as numbers than
YAML 1.2 does. `read_quickly` declines every file in which one of those could occur, and
`yaml_reader` then gives the verdict. Declining too much costs only time.
"""

import gc
import re
from typing import Any

import yaml_rs

from qortex.interop.limits import MAX_NODES, is_too_deep

_CONTROLS = bytes(set(range(32)) - set(b"\n\r"))
_SEPARATORS = b"-+?:,[]{}"
# A file's shape: controls become NUL, punctuation a space, digits and dots 0, and capitals small.
_SHAPE = bytes.maketrans(
    _CONTROLS + _SEPARATORS + b"\r123456789.ABCDEFINOX",
    bytes(len(_CONTROLS)) + b" " * len(_SEPARATORS) + b"\n0000000000abcdefinox",
)
# Block nesting takes a column for every two levels, so without this it stays in the hundreds.
_DEEP_BLOCK = b" " * 128

# Each pattern opens with a literal, which lets the search skip ahead at the speed of memchr.
_ODD_NUMBER = re.compile(
    rb"""0 (?: (?<=[ \n_]_0)                          # _1
             | (?<=[ \n]0) (?: 0*+ (?:e\ ?0*+)? _     # 1_000
                             | 0{300}                 # too large for a float
                             | 0*+ e\ ?000+ [ \n]     # likewise
                             | (?: x[0a-f_]++ | [ob][0_]++ | inf | nan ) [ \n] ) )""",
    re.VERBOSE,
)
_MERGE = re.compile(rb"<<(?=[ \t]*+[:,}\r\n#])")
_TAG = re.compile(rb"!(?<![^\s\[{,:]!)")
_ANCHOR = re.compile(rb"&(?<![^\s\[{,:]&)([^\s\[\]{},]{1,8})")
_ALIAS = re.compile(rb"\*(?<![^\s\[{,:]\*)([^\s\[\]{},]{1,8})")
_BEFORE_A_NODE = re.compile(rb"(?:\A|[\r\n:?,\[{-]|&\S+)[ \t]*\Z")


def read_quickly(raw: bytes, text: str) -> dict[str, Any] | None:
    """The mapping in `raw`, which decodes to `text`, or None if `yaml_reader` must decide."""
    if not _is_plain(raw):
        return None
    try:
        data = yaml_rs.loads(text, parse_datetime=False)
    except (ValueError, TypeError):
        return None
    if type(data) is dict and _has_text_keys(data) and not is_too_deep(data):
        return data
    return None


def _is_plain(raw: bytes) -> bool:
    shape = raw.translate(_SHAPE)
    return not (
        b"\0" in shape
        or _DEEP_BLOCK in shape
        or _ODD_NUMBER.search(shape)
        or (b"<" in raw and _MERGE.search(raw))
        or (b"!" in raw and _may_hold_a_tag(raw))
        or (b"&" in raw and b"*" in raw and _may_hold_an_alias(raw))
        or _ends_in_a_block_header(raw)
        or (len(raw) > MAX_NODES // 3 and _most_nodes(raw) > MAX_NODES)
    )


def _may_hold_a_tag(raw: bytes) -> bool:
    for number, found in enumerate(_TAG.finditer(raw)):
        before = raw[max(0, found.start() - 40) : found.start()]
        if number > 10_000 or len(before.split()) < 2 or _BEFORE_A_NODE.search(before):
            return True
    return False


def _may_hold_an_alias(raw: bytes) -> bool:
    aliases = {found[1] for found in _ALIAS.finditer(raw)}
    return any(found[1] in aliases for found in _ANCHOR.finditer(raw))


def _ends_in_a_block_header(raw: bytes) -> bool:
    # yaml-rs reads an empty block scalar at the end of a file as a line break.
    body = raw.rstrip()
    last_line = body[body.rfind(b"\n") + 1 :]
    return b"|" in last_line or b">" in last_line


def _most_nodes(raw: bytes) -> int:
    """An upper bound: each node follows an indicator, and some indicators bring a key as well."""
    return 1 + 2 * sum(map(raw.count, b":?,{")) + sum(map(raw.count, b"-["))


def _has_text_keys(data: dict[Any, Any]) -> bool:
    keys: set[Any] = set()
    level: list[Any] = [data]
    while level:
        keys.update(*[value for value in level if type(value) is dict])
        level = gc.get_referents(*level)
    return all(type(key) is str for key in keys)
