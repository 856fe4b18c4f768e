"""Tells whether code written against the old packages still compiles, and means the same.

Each writer says which identifiers it emits, so nothing here knows how a name is made.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, permutations, zip_longest
from typing import NamedTuple

from qortex.codegen.compat.changes import Change, contract_label
from qortex.codegen.compat.pairing import Pair, paired_members, paired_types
from qortex.codegen.languages import identifiers
from qortex.codegen.samples.structure import pointer, spelling
from qortex.codegen.samples.variants import Variants
from qortex.codegen.settings import names_line
from qortex.codegen.types import Model
from qortex.codegen.types.shapes import Member, Shape
from qortex.codegen.writers import Identifier

CODE_KINDS = (
    *("contract-renamed", "field-removed", "type-renamed", "type-removed", "meaning-changed"),
    *("type-changed", "identifier-renamed", "identifier-removed", "variants-overlap"),
)
"""Where several apply to one place, the first is the kind of the finding."""

_TITLES = {"python": "Python", "typescript": "TypeScript", "go": "Go"}
_MOST_PAIRS = 30


class _Break(NamedTuple):
    kind: str
    detail: str
    key: str | None = None
    """The field that it is about, if it is not about the whole type."""
    names: str = ""
    """The line for `[names]` that avoids it, if one does."""


def code_changes(
    old: Model, new: Model, contracts: dict[str, str], languages: Iterable[str]
) -> Iterator[Change]:
    """One change for each place where code breaks. `contracts` maps old files to new ones."""
    pairs = paired_types(old, new, contracts)
    comparison = _Comparison(old, new, pairs, languages)
    by_place: defaultdict[tuple[str, str], dict[_Break, str]] = defaultdict(dict)
    first_use: dict[tuple[str, str], tuple[str, str]] = {}
    for contract, place, was, now in pairs:
        # Where a place is gone, that is reported, and the types inside it go with it.
        for each in comparison.breaks(was, now) if now else ():
            step = "" if each.key is None else pointer([each.key])
            origin, key = _origin(was, now or was, each.key), (contract, place + step)
            # An edit of a shared text or number changes each field that refers to it.
            if each.kind == "type-changed":
                key = first_use.setdefault((contract, origin), key)
            by_place[key][each] = origin
    for (contract, place), origins in by_place.items():
        breaks = sorted(origins, key=lambda each: CODE_KINDS.index(each.kind))
        detail, *more = dict.fromkeys(each.detail for each in breaks)
        yield Change(
            *("breaking", contract_label(contract), place, breaks[0].kind, detail),
            origin=origins[breaks[0]],
            in_code=tuple(more),
            names=tuple(dict.fromkeys(each.names for each in breaks if each.names)),
        )


class _Comparison:
    def __init__(self, old: Model, new: Model, pairs: list[Pair], languages: Iterable[str]) -> None:
        self._old, self._new = old, new
        self._languages = list(languages)
        self._successors = {was.name: now.name for _, _, was, now in pairs if now and now.name}
        self._uses = Counter(self._successors.values())
        self._variants = Variants(old.sources), Variants(new.sources)

    def breaks(self, was: Shape, now: Shape) -> Iterator[_Break]:
        if not now.name:
            yield _Break("type-removed", f"{was.name} is no longer generated")
            return
        if was.name != now.name and not self._follows_parent(was.name, now.name):
            detail = f"code that uses {was.name} must now say {now.name}"
            # Where two types became one, no name can keep both.
            line = "" if self._uses[now.name] > 1 else names_line(now.place, was.name)
            yield _Break("type-renamed", detail, names=line)
        for language in self._languages:
            before = identifiers(language, was, self._old)
            after = identifiers(language, now, self._new)
            if before != after or was.values:
                yield from self._of_identifiers(language, before, after, was, now)
        yield from islice(self._of_choices(was, now), 1)

    def _of_choices(self, was: Shape, now: Shape) -> Iterator[_Break]:
        """Where the variants of an `anyOf` overlap, an edit can move a value to another one."""
        before, after = self._variants
        changed = [
            new
            for old, new in zip_longest(_rivals(was), _rivals(now))
            if new and not (old and before.branches(old) == after.branches(new))
        ]
        pairs = (pair for pair in permutations(_rivals(now), 2) if pair[0] in changed)
        for pair in islice(pairs, _MOST_PAIRS):
            for value in after.values_of_both(*pair):
                first, second = before.member_for(was, value), after.member_for(now, value)
                if first and second and paired_members(was, now).get(first.shape) != second.shape:
                    names = " and now as ".join(m.shape.name or "a list" for m in (first, second))
                    yield _Break("variants-overlap", f"{spelling(value)} was read as {names}")

    def _follows_parent(self, was: str, now: str) -> bool:
        """Whether the name changes just because it starts with that of a renamed type."""
        parents = (size for size in range(len(was)) if was[:size] in self._successors)
        return any(self._successors[was[:size]] + was[size:] == now for size in parents)

    def _of_identifiers(
        self,
        language: str,
        before: list[Identifier],
        after: list[Identifier],
        was: Shape,
        now: Shape,
    ) -> Iterator[_Break]:
        by_name = {each.name: each for each in after}
        by_meaning = {(_meaning(each), each.type): each for each in after[1:]}
        keys = {field.key for field in now.fields}
        for each in before if was.kind == now.kind else before[:1]:
            name, meaning = f"{_TITLES[language]}'s {each.name}", _meaning(each)
            found = by_name.get(each.name.replace(was.name, now.name, 1))
            twin = by_meaning.get((meaning, self._renamed(each.type)))
            if each.key is not None and each.key not in keys:
                yield _Break("field-removed", f"{was.name} no longer has it", each.key)
            elif found and _meaning(found) != meaning:
                detail = f"{name} stood for {meaning}, and now stands for {_meaning(found)}"
                yield _Break("meaning-changed", detail, each.key, _keeping(each, found, was, now))
            elif found and not self._is_same_type(each.type, found.type):
                detail = f"{name} was {each.type}, and is now {found.type}"
                yield _Break("type-changed", detail, each.key)
            elif not found and not twin:
                yield _Break("identifier-removed", f"{name} is gone", each.key)
            elif not found and twin and twin.name != self._renamed(each.name):
                line = _keeping(each, twin, was, now)
                yield _Break("identifier-renamed", f"{name} is now {twin.name}", each.key, line)

    def _is_same_type(self, was: str, now: str) -> bool:
        """A renamed type is reported once, and not again wherever it is used."""
        return any(
            {*each.split(" | ")} == {*now.split(" | ")} for each in (was, self._renamed(was))
        )

    def _renamed(self, code: str) -> str:
        return re.sub(r"\w+", lambda word: self._successors.get(word[0], word[0]), code)


def _meaning(identifier: Identifier) -> str:
    if identifier.key is not None:
        return f"the key {spelling(identifier.key)}"
    return "no one key or value" if identifier.value is None else spelling(identifier.value)


def _rivals(union: Shape) -> list[Member]:
    """The members that may hold the same value as another."""
    return [member for member in union.members if "/anyOf/" in str(member.conforms_to)]


def _keeping(old: Identifier, new: Identifier, was: Shape, now: Shape) -> str:
    """The line for `[names]` that gives a constant its name back, or another to a new field."""
    if old.value in now.values and was.name == now.name:
        return names_line(now.constant_place(old.value), old.name)
    for field in now.fields:
        if field.key == new.key and all(each.key != new.key for each in was.fields):
            return names_line(field.place, f"other_{re.sub('[^A-Za-z0-9]+', '_', field.key)}")
    return ""


def _origin(was: Shape, now: Shape, key: str | None) -> str:
    """Where the field `key` or else the type was edited."""
    old, new = (next((f for f in shape.fields if f.key == key), None) for shape in (was, now))
    if old and new and old.required == new.required and new.shape.definition:
        return new.shape.origin
    if new:
        return new.place.removesuffix(" field")
    return (now.origin or was.origin) + ("/properties" if old else "")
