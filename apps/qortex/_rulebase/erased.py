"""Keeps secrets, and the texts that a person erased, out of what a store takes in."""

import re
import sqlite3
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from qortex._rulebase.database import Store
from qortex._rulebase.identity import digest, plain_wording
from qortex._rulebase.secrets import redact

ERASED = "[erased]"
_ADD = "INSERT OR IGNORE INTO erased (digest, initial, length) VALUES (:digest, :initial, :length)"
# Erasing "2027" or "accepted" must leave a record readable. So it passes over the names of fields,
# and over a time or a plain word in one of these.
_STRUCTURE = re.compile(r"timestamp|(\w+_)?at|derivation|event|outcome|relation_type|severity")
_TIME_OR_WORD = re.compile(r"[0-9]{4}-[0-9T:.+Z-]+|[a-z_]{1,24}")


class ErasedTexts:
    """The texts that were erased from a store, which knows each by its length, hash and initial."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._digests: dict[tuple[str, int], set[str]] = {}
        for initial, length, hashed in db.execute("SELECT initial, length, digest FROM erased"):
            self._digests.setdefault((initial, length), set()).add(hashed)
        self._redact = lru_cache(maxsize=1024)(redact)

    @staticmethod
    def add(db: sqlite3.Connection, plain: str) -> None:
        db.execute(_ADD, {"digest": digest(plain), "initial": plain[0], "length": len(plain)})

    @staticmethod
    def copy(store: Store, db: sqlite3.Connection) -> bool:
        """Keep out of `db` what was erased from a store. True if any of that is new."""
        if not store.exists():
            return False
        with store.open() as other:
            rows = other.execute("SELECT digest, initial, length FROM erased").fetchall()
        return db.executemany(_ADD, map(dict, rows)).rowcount > 0

    def are_quoted_by(self, text: str) -> bool:
        plain = plain_wording(text) if self._digests else ""
        for (initial, length), digests in self._digests.items():
            start = -1
            while 0 <= (start := plain.find(initial, start + 1)) <= len(plain) - length:
                if digest(plain[start : start + length]) in digests:
                    return True
        return False

    def are_in(self, data: Any) -> bool:
        return bool(self._digests) and without(self.are_quoted_by, data) != data

    def clean(self, data: Any) -> Any:
        """An agent's data with its secrets redacted, and without the texts that quote these."""
        return map_texts(
            lambda text: ERASED if self.are_quoted_by(text) else self._redact(text), data
        )


def without(is_unwanted: Callable[[str], bool], data: Any) -> Any:
    return map_texts(lambda text: ERASED if is_unwanted(text) else text, data)


def map_texts(change: Callable[[str], str], data: Any) -> Any:
    """A copy of JSON data in which each free text has been through `change`."""
    if isinstance(data, dict):
        return {
            name if _TIME_OR_WORD.fullmatch(name) else change(name): (
                value if _is_structure(name, value) else map_texts(change, value)
            )
            for name, value in data.items()
        }
    if isinstance(data, list | tuple):
        return [map_texts(change, each) for each in data]
    return change(data) if isinstance(data, str) else data


def _is_structure(name: str, value: object) -> bool:
    return bool(_STRUCTURE.fullmatch(name) and _TIME_OR_WORD.fullmatch(str(value)))
