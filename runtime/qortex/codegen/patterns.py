"""The regular expressions that Python, Rust, JavaScript and Go all read alike."""

import re
from collections.abc import Iterator
from itertools import pairwise

import jsonschema_rs

from qortex.codegen.sources import Schema

_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\(\?.?|\{[0-9]+,?[0-9]*\}|.", re.DOTALL)
_ESCAPE = re.compile(r"\\x[0-9A-Fa-f]{2}|\\.", re.DOTALL)
_SHARED_ESCAPE = re.compile(r"\\(x..|[nrtf^$\\.*+?()\[\]{}|/-])")
_NESTED_CLASS = re.compile(r"\[|&&|--|~~|^\^?$")
_MOST_REPEATS = 1000


def pattern_faults(node: Schema) -> Iterator[str]:
    pattern = node["pattern"]
    tokens = _TOKEN.findall(pattern)
    if fault := _syntax_fault(pattern, tokens):
        yield fault
    if "$" in tokens and node.get("not") not in (
        {"pattern": r"\n"},
        {"type": "string", "pattern": r"\n"},
    ):
        yield (
            "Python's $ also matches before a final newline; "
            r'add "not": {"type": "string", "pattern": "\\n"}'
        )


def _syntax_fault(pattern: str, tokens: list[str]) -> str | None:
    escapes = [each for each in _ESCAPE.findall(pattern) if not _SHARED_ESCAPE.fullmatch(each)]
    classes = [_ESCAPE.sub("e", token[1:-1]) for token in tokens if token[0] == "[" and token[1:]]
    repeats = [int(n) for token in tokens if token[0] == "{" for n in re.findall("[0-9]+", token)]
    if "." in tokens or any(escape[1] in "dDwWsSbB" for escape in escapes):
        return r"\d, \w, \s, \b and . differ between languages; spell out a class such as [0-9]"
    if escapes:
        return f"Go's RE2, JavaScript or Python lacks {escapes[0]}; write the characters themselves"
    if any(token.startswith("(?") and token != "(?:" for token in tokens):
        return "Go's RE2 has no lookaround, and flags and named groups differ; use plain groups"
    if any(map(_NESTED_CLASS.search, classes)):
        return r"languages differ on an empty class and on [, &&, -- or ~~ in one; write \[, &, \-"
    if {"]", "{", "}", r"\-"} & set(tokens):
        return r"JavaScript refuses a bare ], { or }, and \- outside a class; write \], \{, \} or -"
    if max(repeats, default=0) > _MOST_REPEATS:
        return f'Go\'s RE2 repeats at most {_MOST_REPEATS} times; use * or +, and "maxLength"'
    if any(first[0] in "*+?{" and second == "+" for first, second in pairwise(tokens)):
        return "JavaScript and Go have no possessive quantifier; remove the second +"
    try:
        re.compile(pattern)
        options = jsonschema_rs.RegexOptions()
        jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=options)
    except (re.error, ValueError):
        return f"the pattern {pattern!r} is not a regular expression"
    return None
