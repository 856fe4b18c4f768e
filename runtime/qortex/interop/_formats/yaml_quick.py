"""The quick way to read YAML: yaml-rs, on the plain files that programs and most people write.

The patterns below are the grammar of those files. A file that they do not match from end to end
is declined, and so is one that yaml-rs refuses. `yaml_reader` then gives the verdict, so declining
costs only time. The grammar has no anchors, tags, merges, tabs or unusual numbers.

Repeats of a group are bounded, which bounds the memory of a match. They are atomic and not
possessive, because Python before 3.11.5 gets the possessive repeat of a group wrong.
"""

import re
from typing import Any

import yaml_rs

from qortex._codec import limits

# 24 columns hold at most 51 levels, which is within the limit on depth.
_INDENT = r"\ {0,24}+"
_KEY = r"(?! (?i: null | true | false ) : ) [A-Za-z] [A-Za-z0-9_.-]{0,100}+ :"
_NUMBER = r"-?+ (?: 0 | [1-9][0-9]{0,17}+ ) (?: \.[0-9]{1,25}+ (?: e[-+][0-9]{2} | ) | )"
# Plain text opens with nothing that could be an indicator or a number.
_OPENING = r"""(?: [A-Za-z(/$\x80-\xff]
                 | [0-9]++ (?: - | \.[0-9]++\. | [0-9be]*+ \ *+ [acdfg-np-wyzG-NP-WYZ] ) )"""

# A value's further lines stand to the right of its key, or of its dash if it has no key.
_DEEPER = r"(?P=indent) (?(dash) (?(key) \ \ ) ) \ ++ (?!\n)"
_FOLD = rf"\n++ {_DEEPER}"

# These list what they allow, which `re` matches a quarter faster than what they leave out.
_NO_COLON_OR_HASH = r'[ -"$-9;-\xff]'
_NO_SINGLE_QUOTE = r"[ -&(-~\x80-\xff]"
_NO_DOUBLE_QUOTE = r"[ !#-~\x80-\xff]"


def _runs(character: str, joint: str) -> str:
    """Runs of ordinary characters, with a joint between each two."""
    return rf"{character}*+ (?> (?: (?: {joint} ) {character}*+ ){{0,9999}} )"


_PLAIN = _OPENING + _runs(_NO_COLON_OR_HASH, rf":(?![ \n]) | (?<!\ )\# | {_FOLD}")
_SINGLE_QUOTED = "'" + _runs(_NO_SINGLE_QUOTE, f"'' | {_FOLD}") + "'"
_DOUBLE_QUOTED = '"' + _runs(_NO_DOUBLE_QUOTE, _FOLD) + '"'
_BLOCK = rf"[|>] -?+ \n (?P<margin> {_DEEPER} )" + _runs(r"[^\n]", r"\n++ (?P=margin)")

# A flow collection stands on one line, and holds only scalars.
_WORDS = _runs(r"[A-Za-z0-9_ ./()$\x80-\xff]", r"[:-](?=\w)")
_MEMBER = rf"""(?: {_OPENING} {_WORDS} | {_NUMBER} | "[^\n"]*+" | '[^\n']*+' ) \ *+"""
_FLOW = rf"""\[ (?> (?: \ *+ {_MEMBER} (?: , | (?=\]) ) ){{0,999}} ) \]
           | \{{ (?> (?: \ *+ {_KEY} \ ++ {_MEMBER} (?: , | (?=\}}) ) ){{0,999}} ) \}}"""

# The rest of a line, and the blank lines and comments after it.
_GAP = r"(?> (?: \ *+ (?: \n | (?<![^ \n]) \# [^\n]*+ \n ) ){1,999} )"
_ENTRY = rf"""(?P<indent> {_INDENT} ) (?= -\  | {_KEY}[ \n] )
    (?> (?P<dash> -\  )? (?: (?P<key> {_KEY} ) (?=[ \n]) \ *+ )? )
    (?: (?: {_DOUBLE_QUOTED} | {_PLAIN} | {_SINGLE_QUOTED} | {_NUMBER} | {_FLOW} | {_BLOCK} | ~ )
        {_GAP} (?! {_DEEPER} )
      | (?(key) {_GAP} | (?!) ) )"""
# The most common entries, which match twice as fast without the groups above.
_SHORT_VALUE = rf"\ (?: [A-Za-z] {_NO_COLON_OR_HASH}*+ | {_NUMBER} ) \n"
_SHORT_ENTRY = rf"{_INDENT} (?> (?: -\  | ) {_KEY} (?: {_SHORT_VALUE} | \n ) | - {_SHORT_VALUE} )"
_ENTRIES = rf"(?: {_SHORT_ENTRY} ){{0,999}} (?: {_ENTRY} | \Z ) | {_GAP} | \A ---\n".encode()
_PRINTABLE_ASCII = bytes(range(32, 127)) + b"\n"


def read_quickly(text: str) -> dict[str, Any] | None:
    """The mapping in `text`, which ends in a line break, or None if `yaml_reader` must decide."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if not _is_plain(text.encode()):
        return None
    try:
        data = yaml_rs.loads(text, parse_datetime=False)
    except ValueError:
        return None
    return data if type(data) is dict else None


def _is_plain(raw: bytes) -> bool:
    return (
        (len(raw) < limits.MAX_NODES // 2 or _most_nodes(raw) <= limits.MAX_NODES)
        and raw.translate(None, _PRINTABLE_ASCII).decode().isprintable()
        and _matches_throughout(raw)
    )


def _matches_throughout(raw: bytes) -> bool:
    # With these two escapes out of the way, the next double quote closes the text.
    raw = re.sub(rb'\\[\\"]', b"%%", raw)
    # Compiled here, and then cached by `re`, so that a command which reads no YAML starts sooner.
    match = re.compile(_ENTRIES, re.VERBOSE).match
    end = 0
    while end < len(raw) and (entries := match(raw, end)):
        end = entries.end()
    return end == len(raw)


def _most_nodes(raw: bytes) -> int:
    """Each line and each member of a flow collection adds a key and a value, and a dash an item."""
    return 1 + 2 * sum(map(raw.count, b"\n,[{")) + raw.count(b"- ")
