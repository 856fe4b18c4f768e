"""Keeps secrets, and the texts that a person erased, out of what a store takes in."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from qortex._rulebase.identity import EXPERIENCE, LESSON_PREFIX, digest, plain_wording
from qortex._rulebase.secrets import redact
from qortex._system.files import PRIVATE_FILE, StrPath, list_names, make_folder, sync

ERASED = "[erased]"
_FOLDER = "interop-erased"
_FILE_NAME = re.compile(r"(10[0-9a-f]{4}|0[0-9a-f]{5})-([0-9]+)-([0-9a-f]{64})")
# Erasing "2027" or "accepted" must leave a record readable. So it passes over the names of fields,
# and over a time or a plain word in one of these.
_STRUCTURE = re.compile(r"timestamp|(\w+_)?at|derivation|event|outcome|relation_type|severity")
_TIME_OR_WORD = re.compile(r"[0-9]{4}-[0-9T:.+Z-]+|[a-z_]{1,24}")
# A person chose these, and a guard may well name `PASSWORD=x*`.
_SCOPE = ("guard", "paths", "projects")


class Tombstone(NamedTuple):
    """All that is kept of an erased text, in its plain wording."""

    initial: str
    length: int
    digest: str

    @classmethod
    def of(cls, wording: str) -> "Tombstone":
        return cls(wording[0], len(wording), digest(wording))


def tombstones_in(db: sqlite3.Connection) -> set[Tombstone]:
    """Those of the texts that have been taken out of this store."""
    return {Tombstone(*row) for row in db.execute("SELECT initial, length, digest FROM erased")}


def tombstones_beside(path: StrPath) -> set[Tombstone]:
    """Those that `keep_beside` kept."""
    names = map(_FILE_NAME.fullmatch, list_names(Path(path).with_name(_FOLDER)))
    return {Tombstone(chr(int(each[1], 16)), int(each[2]), each[3]) for each in names if each}


def keep_beside(path: StrPath, tombstones: set[Tombstone]) -> None:
    """Keep them beside a store or its backup, where they outlast the loss of that file.

    Each is the name of an empty file, so none can be torn or written over.
    """
    if new := tombstones - tombstones_beside(path):
        make_folder(folder := Path(path).with_name(_FOLDER))
        for each in new:
            (folder / f"{ord(each.initial):06x}-{each.length}-{each.digest}").touch(PRIVATE_FILE)
        sync(folder)


class ErasedTexts:
    """Finds erased texts: those of a store or of some tombstones, and any `wordings` at hand."""

    def __init__(
        self, known: sqlite3.Connection | Iterable[Tombstone], wordings: Sequence[str] = ()
    ) -> None:
        self._wordings = wordings
        self._digests: dict[tuple[str, int], set[str]] = {}
        for each in tombstones_in(known) if isinstance(known, sqlite3.Connection) else known:
            self._digests.setdefault((each.initial, each.length), set()).add(each.digest)
        self._redact = lru_cache(maxsize=1024)(redact)

    def are_quoted_by(self, text: str) -> bool:
        plain = plain_wording(text) if self._digests or self._wordings else ""
        for (initial, length), digests in self._digests.items():
            start = -1
            while 0 <= (start := plain.find(initial, start + 1)) <= len(plain) - length:
                if digest(plain[start : start + length]) in digests:
                    return True
        return any(each in plain for each in self._wordings)

    def are_in(self, data: Any) -> bool:
        return bool(self._digests) and map_texts(self.blanked, data) != data

    def blanked(self, text: str) -> str:
        return ERASED if self.are_quoted_by(text) else text

    def clean(self, data: Any) -> Any:
        """An agent's data with its secrets redacted, and without the texts that quote these."""
        return map_texts(lambda text: self._redact(self.blanked(text)), data)


def is_from_an_agent(rule: dict[str, Any]) -> bool:
    """Whether a rule of a seed or an export began as a lesson, a fix or an edge."""
    origin = rule["provenance"]
    return bool(
        origin["domain"] == EXPERIENCE or origin["id"].startswith((LESSON_PREFIX, "derived:"))
    )


def redacted_rule(rule: dict[str, Any]) -> dict[str, Any]:
    return {k: v if k in _SCOPE else map_texts(redact, v) for k, v in rule.items()}


def without_secrets(rule: dict[str, Any]) -> dict[str, Any]:
    """An agent's rule redacted, as an older release may not have done. A person's stays whole."""
    return redacted_rule(rule) if is_from_an_agent(rule) else rule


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
