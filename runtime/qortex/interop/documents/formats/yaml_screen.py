"""The quick way to read YAML: yaml-rs, on the files where it is known to be right.

yaml-rs is much faster than `yaml_reader`, but it overflows the stack on deep blocks, stops
at a NUL, lets tabs indent, drops tags, knows no merges and reads more spellings as numbers than
YAML 1.2 does. `read_quickly` declines every file in which one of those could occur, and
`yaml_reader` then gives the verdict. Declining too much costs only time.
"""

import gc
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

import yaml_rs

from qortex.interop.limits import MAX_DEPTH, MAX_NODES

_CONTROLS = bytes(set(range(32)) - set(b"\n\r"))
_SEPARATORS = b"\n\r-+?:,[]{}"
# A file's shape: NUL for controls, a space for separators, 0 for digits and dots, and lower case.
_SHAPE = bytes.maketrans(
    _CONTROLS + _SEPARATORS + b"123456789.ABCDEFINOX",
    bytes(len(_CONTROLS)) + b" " * len(_SEPARATORS) + b"0000000000abcdefinox",
)
_NOT_INDICATORS = bytes(set(range(256)) - set(b":?,{-["))
# Block nesting takes a column for every two levels, so without this it stays in the hundreds.
_DEEP_BLOCK = b" " * 128

# Each pattern opens with a literal, which lets the search skip ahead at the speed of memchr.
_ODD_NUMBER = re.compile(
    rb"""\ 0 (?: 0*+ (?:e\ ?0*+)? _                      # 1_000
               | 0{300} | 0*+ e\ ?000++ (?=\ )           # too large for a float
               | (?:x[0a-f_]++ | [ob][0_]++) (?=\ )      # 0X1F, 0b11
               | (?:inf|nan) (?=\ ) )""",
    re.VERBOSE,
)
_LEADING_UNDERSCORE = re.compile(rb"_(?<= _)_*+0")
_MERGE = re.compile(rb"<<(?=[ \t]*+[:,}\]\r\n#])")
_TAG = re.compile(rb"!(?<![^\s\[{,:]!)")
_ANCHOR = re.compile(rb"&(?<![^\s\[{,:]&)([^\s\[\]{},]{1,8})")
_ALIAS = re.compile(rb"\*(?<![^\s\[{,:]\*)([^\s\[\]{},]{1,8})")
_BEFORE_A_NODE = re.compile(rb"(?:[\r\n,\[{] *|[:?-] +|(?<![A-Za-z0-9]):|&\S+ +)[-+_]*\Z")
_MOST_SUSPECTS = 10_000


def read_quickly(raw: bytes, text: str) -> dict[str, Any] | None:
    """The mapping in `raw`, which decodes to `text`, or None if `yaml_reader` must decide."""
    if not _is_plain(raw):
        return None
    try:
        data = yaml_rs.loads(text, parse_datetime=False)
    except (ValueError, TypeError):
        return None
    return data if type(data) is dict and _is_json_like(data) else None


def _is_plain(raw: bytes) -> bool:
    shape = raw.translate(_SHAPE)
    return not (
        b"\0" in shape
        or _DEEP_BLOCK in shape
        or _may_start_a_node(raw, (found.start() + 1 for found in _ODD_NUMBER.finditer(shape)))
        or _may_start_a_node(raw, _starts(_LEADING_UNDERSCORE, shape))
        or (b"<" in raw and _MERGE.search(raw))
        or (b"!" in raw and _may_start_a_node(raw, _starts(_TAG, raw)))
        or (b"&" in raw and b"*" in raw and _may_hold_an_alias(raw))
        or _ends_in_a_block_header(raw)
        or (len(raw) > MAX_NODES // 2 and _most_nodes(raw) > MAX_NODES)
    )


def _starts(pattern: re.Pattern[bytes], content: bytes) -> Iterable[int]:
    return map(re.Match.start, pattern.finditer(content))


def _may_start_a_node(raw: bytes, suspects: Iterable[int]) -> bool:
    """False if each suspect offset is in the middle of a scalar, where it means nothing."""
    for number, offset in enumerate(suspects):
        before = raw[max(0, offset - 40) : offset]
        if number > _MOST_SUSPECTS or len(before.split()) < 2 or _BEFORE_A_NODE.search(before):
            return True
    return False


def _may_hold_an_alias(raw: bytes) -> bool:
    anchors = [found[1] for found in islice(_ANCHOR.finditer(raw), _MOST_SUSPECTS)]
    aliases = (found[1] for found in _ALIAS.finditer(raw))
    return len(anchors) == _MOST_SUSPECTS or bool(anchors and not {*anchors}.isdisjoint(aliases))


def _ends_in_a_block_header(raw: bytes) -> bool:
    # yaml-rs reads an empty block scalar at the end of a file as a line break.
    last_line = raw[raw.rstrip().rfind(b"\n") + 1 :]
    return b"|" in last_line or b">" in last_line


def _most_nodes(raw: bytes) -> int:
    """An upper bound: each node follows an indicator, and some indicators bring a key as well."""
    indicators = raw.translate(None, _NOT_INDICATORS)
    return 1 + 2 * len(indicators) - indicators.count(b"-") - indicators.count(b"[")


def _is_json_like(data: dict[Any, Any]) -> bool:
    """Whether every key is text and the nesting is clearly within the limit."""
    keys: set[Any] = set()
    level: list[Any] = [data]
    for _ in range(MAX_DEPTH):
        # None of this loops in Python, which would cost a tenth of the parse.
        keys.update(*filter(dict.__instancecheck__, level))
        if not (level := gc.get_referents(*level)):
            return {*map(type, keys)} <= {str}
    return False
