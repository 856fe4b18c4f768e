"""Finds what has become of each generated type, by walking the old and the new ones together."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from qortex.codegen.samples.structure import pointer
from qortex.codegen.types import Model
from qortex.codegen.types.shapes import Member, Shape, reachable


class Pair(NamedTuple):
    """An old type, and what stands in its place now. Nothing does if that place is gone."""

    contract: str
    place: str
    was: Shape
    now: Shape | None


def paired_types(old: Model, new: Model, contracts: dict[str, str]) -> list[Pair]:
    """One pair for each named type of the old `contracts`, which map to their new files."""
    roots = [
        Pair(now, "", old.contracts[was], new.contracts[now]) for was, now in contracts.items()
    ]
    queue, bases = deque(roots), deque(_bases(old, new, contracts))
    seen = {(each.was, each.now) for each in roots}
    claimed = {each.now for each in roots}
    best: dict[Shape, Pair] = {}
    # The bases come last, so that a type is reported at a place in documents if it has one.
    while queue or bases:
        contract, place, was, here = (queue or bases).popleft()
        # A type stays itself when its place gets another, unless its name was only a number.
        same = new.types.get(was.name)
        stays = same and same.origin == was.origin and (len(was.words) == 1 or same not in claimed)
        pair = Pair(contract, place, was, same if stays else here)
        if was.name and (was not in best or _likeness(pair) > _likeness(best[was])):
            best[was] = pair
        for step, part, successor in _parts(was, pair.now):
            if (part, successor) not in seen:
                seen.add((part, successor))
                claimed.add(successor)
                queue.append(Pair(contract, place + step, part, successor))
    return list(best.values())


def paired_members(was: Shape, now: Shape) -> dict[Shape, Shape]:
    """Names alone would mislead, since variants that have no tag are numbered."""
    marks: list[Callable[[Member], Hashable]] = [
        lambda member: (member.shape.name, _outline(member.shape)),
        lambda member: _outline(member.shape),
        lambda member: member.shape.name or member.shape,
        lambda member: (member.tag, member.shape.json_type),
    ]
    pairs: dict[Shape, Shape] = {}
    for mark in marks:
        taken = set(pairs.values())
        free = {mark(each): each.shape for each in now.members[::-1] if each.shape not in taken}
        for member in was.members:
            if member.shape not in pairs and mark(member) in free:
                pairs[member.shape] = free.pop(mark(member))
    return pairs


def _bases(old: Model, new: Model, contracts: dict[str, str]) -> Iterator[Pair]:
    """The types that no document holds, such as those that others extend with `allOf`."""
    held = set(reachable(old.contracts.values()))
    added = [each.not_null for name, each in new.definitions.items() if name not in old.types]
    renamed = {_outline(each): each for each in added if each.name}
    bundles = {old.sources.ref(was).file: (was, now) for was, now in reversed(contracts.items())}
    users = {
        old.sources.origin(was, f"/definitions/{name}").partition("#")[0]: now
        for was, now in bundles.values()
        for name in old.sources.files[was].get("definitions", ())
    }
    for base in dict.fromkeys(shape.not_null for shape in old.definitions.values()):
        contract = users.get(base.origin.partition("#")[0])
        if base.name and base not in held and contract:
            now = new.types.get(base.name) or renamed.get(_outline(base), Shape("never"))
            yield Pair(contract, base.name, base, now)


def _likeness(pair: Pair) -> int:
    """Of the places where a type stood, the one that best shows where it went counts."""
    return 0 if pair.now is None else 1 + bool(pair.now.name) + (pair.now.name == pair.was.name)


def _parts(was: Shape, now: Shape | None) -> Iterator[tuple[str, Shape, Shape | None]]:
    """Each part of `was`, with the step to it in a document and with that part of `now`."""
    now = now if now and now.kind == was.kind else Shape("never")
    fields = {field.key: field.shape.not_null for field in now.fields}
    for field in was.fields:
        yield pointer([field.key]), field.shape.not_null, fields.get(field.key)
    members = paired_members(was, now)
    yield from (("", each.shape, members.get(each.shape)) for each in was.members)
    if was.inner:
        yield "/*", was.inner.not_null, now.inner and now.inner.not_null


def _outline(shape: Shape) -> Hashable:
    parts = {each.key: each.shape for each in shape.fields} | {None: shape.inner or shape}
    return shape.kind, frozenset((key, part.kind, *part.values) for key, part in parts.items())
