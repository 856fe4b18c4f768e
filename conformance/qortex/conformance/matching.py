"""Compares what happened with what a case expects."""

import json
import re
from typing import Any

from qortex._system.text import shorten


class Mismatch(Exception):
    """The implementation answered, but wrongly."""

    def __init__(self, where: str, expected: str, actual: str) -> None:
        super().__init__(where, expected, actual)
        self.where, self.expected, self.actual = where, expected, actual


class WrongProblem(Mismatch):
    """It was right to refuse a document, but gave another code or pointer."""


class CannotObserve(Exception):
    """This machine cannot run the case."""


def expect(expected: Any, actual: Any, where: str, *, wildcards: bool = True) -> None:
    """Raise `Mismatch` at the first difference between two JSON values.

    With `wildcards`, `"$any"` stands for any value, `{"$regex": ...}` for text that matches it, and
    `"$others": true` for more keys.
    """
    if wildcards and expected == "$any":
        return
    if wildcards and isinstance(expected, dict) and "$regex" in expected:
        if not (isinstance(actual, str) and re.fullmatch(expected["$regex"], actual)):
            raise Mismatch(where, f"text that matches {expected['$regex']}", show(actual))
    elif isinstance(expected, dict) and isinstance(actual, dict):
        is_open = wildcards and "$others" in expected
        for key in [key for key in expected if not (is_open and key == "$others")]:
            if key not in actual:
                raise Mismatch(where, f"the key {show(key)}: {show(expected[key])}", show(actual))
            expect(expected[key], actual[key], f"{where}/{key}", wildcards=wildcards)
        if not is_open and (others := [key for key in actual if key not in expected]):
            raise Mismatch(where, f"no key {show(others[0])}", show(actual[others[0]]))
    elif isinstance(expected, list) and isinstance(actual, list):
        if len(expected) != len(actual):
            raise Mismatch(
                where, *(f"{len(each)} items: {show(each)}" for each in (expected, actual))
            )
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            expect(*pair, f"{where}/{index}", wildcards=wildcards)
    elif expected != actual or isinstance(expected, bool) != isinstance(actual, bool):
        raise Mismatch(where, show(expected), show(actual))


def is_refusal(reply: dict[str, Any]) -> bool:
    return "error" in reply or "problems" in reply


def expect_success(reply: dict[str, Any]) -> dict[str, Any]:
    if is_refusal(reply):
        raise Mismatch("reply", "success", show(reply))
    return reply


def show(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False, default=repr, skipkeys=True), 300)
