"""What a YAML scalar means under the 1.2 core schema."""

import re
from typing import Any

from msgspec import Struct

from qortex.interop.errors import refusal
from qortex.interop.limits import MAX_NUMBER

CORE_TAG = "tag:yaml.org,2002:"

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"""(?P<decimal> [-+]?[0-9]++ )
      | (?P<based> 0o[0-7]++ | 0x[0-9a-fA-F]++ )
      | (?P<float> [-+]? (?:\.[0-9]++ | [0-9]++ (?:\.[0-9]*+)?) (?:[eE][-+]?[0-9]++)? )
      | (?P<special> [-+]?\.(?:inf|Inf|INF) | \.(?:nan|NaN|NAN) )""",
    re.VERBOSE,
)
# Of the spellings above, those that YAML 1.1 reads as numbers too. PyYAML quotes only these.
_ALSO_IN_1_1 = re.compile(
    r"""[-+]? (?:0[0-7]*+ | [1-9][0-9]*+) | 0x.+ | [-+]?\.[a-zA-Z]+
      | (?:[-+]?[0-9]++\.[0-9]*+ | \.[0-9]++) (?:[eE][-+][0-9]++)?""",
    re.VERBOSE,
)
_TAGGED: dict[str, tuple[type, ...]] = {
    "null": (type(None),),
    "bool": (bool,),
    "int": (int,),
    "float": (int, float),
}


class TextOrNumber(Struct, frozen=True):
    """A bare scalar such as `1e3`: text if PyYAML wrote it, a number in YAML 1.2."""

    text: str
    number: int | float


def plain_value(text: str) -> Any:
    """The value of a scalar with no quotes and no tag."""
    if text in _WORDS:
        return _WORDS[text]
    if len(text) < 16 and text.isascii() and text.isdigit() and (text[0] != "0" or text == "0"):
        return int(text)
    if not (spelling := _NUMBER.fullmatch(text)):
        return text
    number = _number(spelling)
    if not _ALSO_IN_1_1.fullmatch(text):
        return text if number is None else TextOrNumber(text, number)
    if number is None:
        raise refusal(
            "not-finite", f"{text:.40} is not a finite number; for text, put it in quotes"
        )
    return number


def tagged_value(text: str, tag: str) -> Any:
    if tag in ("!", CORE_TAG + "str"):
        return text
    name = tag.removeprefix(CORE_TAG)
    if name == tag or name not in _TAGGED:
        raise unsupported_tag(tag)
    value = plain_value(text)
    if isinstance(value, TextOrNumber):
        value = value.number
    if type(value) not in _TAGGED[name]:
        raise refusal("tag", f"{text!r:.40} cannot be read as !!{name}")
    return value


def unsupported_tag(tag: str) -> Exception:
    short = tag.replace(CORE_TAG, "!!")
    return refusal(
        "tag", f"the tag {short:.80} is not allowed; text that starts with ! needs quotes"
    )


def _number(spelling: re.Match[str]) -> int | float | None:
    text, kind = spelling[0], spelling.lastgroup
    if kind == "special":
        return None
    number = int(text, 0) if kind == "based" else float(text)
    if kind == "decimal" and abs(number) <= MAX_NUMBER:
        # Leading zeros go first because int() refuses thousands of digits.
        number = int(re.sub("^([-+]?)0+(?=.)", r"\1", text))
    return number if abs(number) <= MAX_NUMBER else None
