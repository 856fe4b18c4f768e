"""Walks two versions of a schema side by side, and finds each place where a verdict changes.

A schema accepts what all of its keywords accept. So the new one loses no document if none of its
keywords does, and each can be judged by itself. Fields, items and variants are entered, because a
wider part makes a wider whole. `not`, `if` and an overlapping `oneOf` are judged in one piece.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from qortex.codegen.compat.examples import Search
from qortex.codegen.compat.proofs import (
    as_mapping,
    both,
    covers,
    is_empty,
    spelling,
)
from qortex.codegen.compat.structure import (
    alternatives,
    field_of,
    label,
    names_in,
    parts_of,
    successor,
    variants_of,
)
from qortex.codegen.sources import Schema

Effect = Literal["breaking", "widening", "compatible"]

_OBJECT = ("additionalProperties", "patternProperties", "properties")
_CONDITION = ("if", "then", "else")
_LIST = ("items", "additionalItems")
_BOUND = re.compile("min|max|multiple", re.IGNORECASE)
_KINDS = {
    "type": ("type-narrowed", "type-widened"),
    "enum": ("enum-narrowed", "enum-widened"),
    "const": ("enum-narrowed", "enum-widened"),
    "pattern": ("pattern-tightened", "pattern-loosened"),
    "format": ("format-added", "format-removed"),
    "additionalProperties": ("object-closed", "object-opened"),
}
_LONGEST_DETAIL = 100


class Difference(Struct, frozen=True):
    """`lost` is a schema of the values that a breaking difference may no longer accept."""

    effect: Effect
    kind: str
    detail: str
    lost: Schema = {}
    place: str = ""

    def in_field(self, name: str) -> "Difference":
        step = name.replace("~", "~0").replace("/", "~1")
        return self.inside(step, _holding(name, self.lost))

    def inside(self, step: str, lost: Schema) -> "Difference":
        return replace(self, place=f"/{step}{self.place}", lost=lost)


def differences(old: Schema, new: Schema, around: Sequence[Schema] = ()) -> list[Difference]:
    """`around` holds the other old schemas that apply to the same value as `old` does."""
    if spelling(old) == spelling(new):
        return []
    if any(len(each) == 1 and variants_of(each) for each in (old, new)):
        found = _of_variants(alternatives(old), alternatives(new), around)
    else:
        found = _of_keywords(old, new, around)
    # Judged in pieces, a change can look worse than it is.
    if covers(new, old):
        found = map(_at_most_widening, found)
    gains_nothing = covers(old, new)
    return [each for each in found if not (gains_nothing and each.effect == "widening")]


def _at_most_widening(found: Difference) -> Difference:
    if found.effect != "breaking":
        return found
    return replace(found, effect="widening", kind="condition-removed")


def _of_keywords(old: Schema, new: Schema, around: Sequence[Schema]) -> Iterator[Difference]:
    entered = {"required", *_OBJECT, *_CONDITION, *_LIST}
    yield from _of_required(old, new)
    for keyword in (key for key in old | new if key not in entered):
        others = [*around, {key: old[key] for key in old if key != keyword}]
        before, after = (variants_of(each, keyword) for each in (old, new))
        if before and after:
            yield from _of_variants(before, after, others)
        elif keyword == "allOf" and len(old.get(keyword, ())) == len(new.get(keyword, ())):
            yield from _of_parts(old[keyword], new[keyword], others)
        else:
            yield from _in_one_piece(old, new, (keyword,))
    yield from _in_one_piece(old, new, _CONDITION)
    yield from _of_fields(old, new, around)
    yield from _of_other_keys(old, new)
    yield from _of_items(old, new, around)


def _in_one_piece(old: Schema, new: Schema, keywords: tuple[str, ...]) -> Iterator[Difference]:
    before, after = ({key: each[key] for key in keywords if key in each} for each in (old, new))
    if spelling(before) == spelling(after):
        return
    bound_or_condition = (
        ("bound-tightened", "bound-loosened")
        if _BOUND.search(keywords[0])
        else ("condition-added", "condition-removed")
    )
    narrowed, widened = _KINDS.get(keywords[0], bound_or_condition)
    if not covers(after, old):
        yield Difference("breaking", narrowed, _detail(before, after), {"not": after})
    elif not covers(before, new):
        yield Difference("widening", widened, _detail(before, after))


def _of_required(old: Schema, new: Schema) -> Iterator[Difference]:
    before, after = old.get("required", []), new.get("required", [])
    for name in (name for name in after if name not in before):
        added = Difference("breaking", "required-added", "now required").in_field(name)
        yield replace(added, lost={"not": {"required": [name]}})
    for name in (name for name in before if name not in after):
        yield Difference("widening", "required-removed", "now optional").in_field(name)


def _of_fields(old: Schema, new: Schema, around: Sequence[Schema]) -> Iterator[Difference]:
    was_declared, is_declared = old.get("properties", {}), new.get("properties", {})
    others = _others(old, around)
    in_use = {*old.get("required", ()), *(name for each in others for name in names_in(each))}
    for name in was_declared | is_declared:
        before, after = field_of(old, name), field_of(new, name)
        found = differences(before, after, [field_of(each, name) for each in others])
        if name not in is_declared:
            found = _summed_up(found, after, "field-removed", "no longer declared")
        elif name not in was_declared:
            is_unused = not before and name not in in_use
            if is_unused and name in new.get("required", ()):
                found = []  # It is reported as newly required.
            elif is_unused and not is_empty(after):
                found = [Difference("compatible", "field-added", "a new optional field")]
            elif is_empty(before):
                found = _summed_up(found, after, "field-added", "a new key of a closed object")
        yield from (each.in_field(name) for each in found)


def _others(old: Schema, around: Sequence[Schema]) -> list[Schema]:
    """Every old schema that applies to the same value, but for the fields of `old` itself."""
    beside = {key: old[key] for key in old if key not in (*_OBJECT, *_LIST)}
    return [part for each in (*around, beside) for part in parts_of(each)]


def _summed_up(found: list[Difference], after: Schema, kind: str, detail: str) -> list[Difference]:
    if any(each.effect == "breaking" for each in found):
        return [Difference("breaking", kind, detail, {"not": after})]
    return [Difference("widening", kind, detail)] if found else []


def _of_other_keys(old: Schema, new: Schema) -> Iterator[Difference]:
    """The keys that neither version declares, such as those of a map."""
    declared = dict.fromkeys(old.get("properties", {}) | new.get("properties", {}), True)
    before, after = old.get("patternProperties", {}), new.get("patternProperties", {})
    rest = [as_mapping(each.get("additionalProperties", True)) for each in (old, new)]
    if before.keys() != after.keys() or is_empty(rest[0]) != is_empty(rest[1]):
        old, new = (each | {"properties": declared} for each in (old, new))
        yield from _in_one_piece(old, new, _OBJECT)
        return
    patterns = [{"pattern": pattern} for pattern in before]
    groups = [(key, before[key["pattern"]], after[key["pattern"]]) for key in patterns]
    for keys, was, becomes in [*groups, ({"not": {"anyOf": [False, *patterns]}}, *rest)]:
        for each in differences(as_mapping(was), as_mapping(becomes)):
            undeclared = {"type": "string", "not": {"enum": ["", *declared]}}
            names = {"allOf": [keys, undeclared, old.get("propertyNames", True)]}
            yield each.inside("*", _holding(next(Search([]).values(names), ""), each.lost))


def _of_items(old: Schema, new: Schema, around: Sequence[Schema]) -> Iterator[Difference]:
    before, after = old.get("items", True), new.get("items", True)
    if isinstance(before, list) or isinstance(after, list):
        yield from _in_one_piece(old, new, _LIST)
        return
    others = [each["items"] for each in _others(old, around) if isinstance(each.get("items"), dict)]
    for each in differences(as_mapping(before), as_mapping(after), others):
        yield each.inside("*", {"type": "array", "minItems": 1, "items": each.lost})


def _of_parts(old: list[Any], new: list[Any], around: Sequence[Schema]) -> Iterator[Difference]:
    for index, (before, after) in enumerate(zip(old, new, strict=True)):
        others = [*around, *map(as_mapping, old[:index] + old[index + 1 :])]
        yield from differences(as_mapping(before), as_mapping(after), others)


def _of_variants(
    old: list[Schema], new: list[Schema], around: Sequence[Schema]
) -> Iterator[Difference]:
    successors = [successor(before, old, new) for before in old]
    for before, after in zip(old, successors, strict=True):
        if after is not None:
            found = differences(before, after, around)
            yield from (replace(each, lost=both(before, each.lost)) for each in found)
        elif not covers({"anyOf": new}, before):
            yield Difference("breaking", "variant-removed", label(before), before)
    for after in new:
        is_new = not any(after is each for each in successors)
        if is_new and not covers({"anyOf": old}, after):
            yield Difference("widening", "variant-added", label(after))


def _holding(name: str, value: Schema) -> Schema:
    return {"type": "object", "required": [name], "properties": {name: value}}


def _detail(before: Schema, after: Schema) -> str:
    if "enum" in before and "enum" in after:
        old, new = ([*map(spelling, each["enum"])] for each in (before, after))
        if lost := [value for value in old if value not in new]:
            return f"no longer allows [{', '.join(lost)}]"
        return f"also allows [{', '.join(value for value in new if value not in old)}]"
    first, second = (
        spelling({key: each[key] for key in each if key != "properties"})[1:-1] or "no constraint"
        for each in (before, after)
    )
    return f"from {first:.{_LONGEST_DETAIL}} to {second:.{_LONGEST_DETAIL}}"
