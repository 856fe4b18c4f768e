"""Walks two versions of a schema side by side, and finds each place where a verdict changes.

A schema accepts what all of its keywords accept. So the new one loses no document if none of its
keywords does, and each can be judged by itself. Fields, items and variants are entered, because a
wider part makes a wider whole. `not`, `if` and an overlapping `oneOf` are judged in one piece.
What differs in a definition is reported once, at the nearest place that has it.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from qortex.codegen.compat.changes import Effect
from qortex.codegen.compat.proofs import Prover
from qortex.codegen.samples.search import Search
from qortex.codegen.samples.structure import (
    Step,
    as_mapping,
    holding,
    pointer,
    schema_at,
    spelling,
    tuple_length,
    without,
)
from qortex.codegen.sources import UNIONS, Schema, children, format_of, listed_values

Around = Sequence[Schema]
"""The other old schemas that apply to the same value."""

_OBJECT = ("additionalProperties", "patternProperties", "properties")
_CONDITION = ("if", "then", "else")
_NAMING = ("required", "properties", "dependencies")
_LIST = ("items", "additionalItems")
_BOUND = re.compile("min|max|multiple", re.IGNORECASE)
_KINDS = {
    "type": ("type-narrowed", "type-widened"),
    "enum": ("enum-narrowed", "enum-widened"),
    "const": ("enum-narrowed", "enum-widened"),
    "pattern": ("pattern-tightened", "pattern-loosened"),
    "additionalProperties": ("object-closed", "object-opened"),
    "bound": ("bound-tightened", "bound-loosened"),
    "if": ("condition-added", "condition-removed"),
}
_LONGEST_DETAIL = 100


class Difference(Struct, frozen=True):
    """`lost` gives a schema of the values that a breaking difference may no longer accept."""

    effect: Effect
    kind: str
    detail: str
    lost: Callable[[Schema], Schema] = lambda inner: inner
    place: str = ""
    pair: tuple[Schema, Schema, Around] | None = None
    """Two definitions that are yet to be compared. `lost` then takes what they lose."""
    written_at: str | None = None
    """The pointer of the nearest schema around it in the new version."""
    keyword: str = ""
    """The keyword of that schema which differs."""

    def within(self, place: str, outer: Callable[[Schema], Schema]) -> "Difference":
        return replace(self, place=place + self.place, lost=lambda inner: outer(self.lost(inner)))

    def at(self, step: Step, shown: str | None = None) -> "Difference":
        return self.within(shown or pointer([step]), lambda inner: holding(step, inner))


def _refusing(kind: str, detail: str, after: Schema) -> Difference:
    return Difference("breaking", kind, detail, lambda _: {"not": after})


class Comparison:
    """The walk over the two versions that `prover` holds."""

    def __init__(self, prover: Prover, search: Search) -> None:
        self._prover, self._search = prover, search
        self._covers, self._resolved = prover.covers, prover.definitions.resolved

    def differences(
        self, contracts: dict[str, tuple[Schema, Schema]]
    ) -> Iterator[tuple[str, Difference]]:
        """Each with the contract, among those of one bundle, that is nearest to it."""
        queue = [(c, each) for c, pair in contracts.items() for each in self._between(*pair, ())]
        entered, reported = set(), set()
        for contract, found in queue:
            if not found.pair:
                yield contract, found
            elif (key := spelling(found.pair)) not in entered:
                entered.add(key)
                old, new, around = found.pair
                pair = spelling([old, new])
                for each in self._between(self._resolved(old), self._resolved(new), around):
                    # Among other schemas a pair is entered again, and mostly differs as before.
                    if each.pair or (pair, each.place, each.kind, each.detail) not in reported:
                        reported.add((pair, each.place, each.kind, each.detail))
                        inner = each.within(found.place, found.lost)
                        queue.append((contract, _placed(inner, found.written_at)))

    def _between(self, old: Schema, new: Schema, around: Around) -> list[Difference]:
        if spelling(old) == spelling(new):
            return []
        around = list({spelling(each): each for each in around if each}.values())
        is_union = any(len(each) == 1 and self._variants(each) for each in (old, new))
        here = self._prover.pointer_of(new)
        if not is_union and "$ref" in old.keys() | new.keys():
            return [Difference("compatible", "", "", pair=(old, new, around), written_at=here)]
        if len(old.get("allOf", ())) != len(new.get("allOf", ())):
            first, second = self._merged(old), self._merged(new)
            if first is not None and second is not None:
                pair = first, second, around
                return [Difference("compatible", "", "", pair=pair, written_at=here)]
        if is_union:
            before, after = (self._alternatives(each) for each in (old, new))
            found = list(self._of_variants(before, after, around))
        else:
            found = list(self._of_keywords(old, new, around))
        # Judged in pieces, a change can look worse than it is.
        if any(each.effect == "breaking" for each in found) and self._covers(new, old):
            found = [_at_most_widening(each) for each in found if not each.pair]
        if any(each.effect == "widening" for each in found) and self._covers(old, new):
            found = [each for each in found if each.effect != "widening"]
        return [_placed(each, here) for each in found]

    def _merged(self, schema: Schema) -> Schema | None:
        """`schema` without `allOf`, if its parts only declare and require fields."""
        merged: Schema = {}
        for part in self._prover.definitions.conjuncts([schema]):
            for keyword, value in part.items():
                if keyword == "required":
                    merged[keyword] = [*dict.fromkeys([*merged.get(keyword, ()), *value])]
                elif keyword == "properties":
                    fields = merged.get(keyword, {})
                    both = {k: {"allOf": [fields[k], value[k]]} for k in value if k in fields}
                    merged[keyword] = fields | value | both
                elif keyword == "type" and merged.get(keyword, value) == value:
                    merged[keyword] = value
                elif (keyword, value) != ("additionalProperties", True):
                    return None
        return merged

    def _of_keywords(self, old: Schema, new: Schema, around: Around) -> Iterator[Difference]:
        entered = {"required", "$comment", *_OBJECT, *_CONDITION, *_LIST}
        yield from _of_required(old, new)
        same = {key for key in old.keys() & new.keys() if spelling(old[key]) == spelling(new[key])}
        for keyword in (key for key in old | new if key not in entered | same):
            others = [*around, without(old, keyword)]
            if (before := self._variants(old, keyword)) and (after := self._variants(new, keyword)):
                yield from self._of_variants(before, after, others)
            elif keyword == "allOf" and len(old.get(keyword, ())) == len(new.get(keyword, ())):
                for index, pair in enumerate(zip(parts := old[keyword], new[keyword], strict=True)):
                    yield from self._between(*pair, [*others, *parts[:index], *parts[index + 1 :]])
            else:
                yield from self._in_one_piece(old, new, (keyword,))
        yield from self._of_condition(old, new, around)
        beside = [*around, without(old, *_OBJECT, *_LIST)]
        others = [*self._parts(beside)]
        yield from self._of_fields(old, new, others, self._prover.definitions.conjuncts(beside))
        yield from self._of_other_keys(old, new, others)
        yield from self._of_items(old, new, others)

    def _in_one_piece(
        self, old: Schema, new: Schema, keywords: Sequence[str]
    ) -> Iterator[Difference]:
        before, after = ({key: each[key] for key in keywords if key in each} for each in (old, new))
        if spelling(before) == spelling(after):
            return
        group = "bound" if _BOUND.search(keywords[0]) else keywords[0]
        (narrowed, widened), detail = _KINDS.get(group, _KINDS["if"]), _detail(before, after)
        if keywords[0] == "pattern" and format_of(old) != format_of(new):
            narrowed, widened = "format-added", "format-removed"
            detail = f"from {format_of(old) or 'no format'} to {format_of(new) or 'no format'}"
        if not self._covers(after, old):
            yield replace(_refusing(narrowed, detail, after), keyword=keywords[0])
        elif not self._covers(before, new):
            yield Difference("widening", widened, detail, keyword=keywords[0])

    def _of_condition(self, old: Schema, new: Schema, around: Around) -> Iterator[Difference]:
        if "if" not in old or spelling(old["if"]) != spelling(new.get("if")):
            yield from self._in_one_piece(old, new, _CONDITION)
            return
        for branch, case in (("then", old["if"]), ("else", {"not": old["if"]})):
            others = [*around, without(old, "then", "else")]
            for each in self._between(old.get(branch, {}), new.get(branch, {}), others):
                yield each.within("", _together_with(case))

    def _of_fields(
        self, old: Schema, new: Schema, others: Around, binding: Around
    ) -> Iterator[Difference]:
        """`others` may apply to an old value, and `binding` are those of them that always do."""
        was_declared, is_declared = old.get("properties", {}), new.get("properties", {})
        for name in was_declared | is_declared:
            before, after = schema_at(old, name), schema_at(new, name)
            is_new = not before and name not in was_declared
            known = [schema_at(each, name) for each in binding]
            is_unused = is_new and (
                not any(self._speaks_of(each, name) for each in others)
                or self._covers(after, {"allOf": known})
            )
            if name not in is_declared:
                found = self._summed_up(before, after, "field-removed", "no longer declared")
            elif is_unused and name in new.get("required", ()):
                found = []  # It is reported as newly required.
            elif is_unused and not self._is_false(after):
                found = [Difference("compatible", "field-added", "a new optional field")]
            elif name not in was_declared and self._is_false(before):
                found = self._summed_up(before, after, "field-added", "new in a closed object")
            else:
                possible = _optional(schema_at(each, name) for each in others)
                found = self._between(before, after, [*known, possible])
            keyword = "properties" + pointer([name])
            yield from (_with_keyword(each, keyword).at(name) for each in found)

    def _speaks_of(self, schema: Schema, name: str) -> bool:
        """Whether `schema` gives documents a reason to have the key `name`."""
        if any(name in schema.get(key, ()) for key in _NAMING):
            return True
        if any(isinstance(each, dict) and name in each for each in listed_values(schema)):
            return True
        if self._is_false(value := schema_at(schema, name)):
            return False
        keys = schema.get("propertyNames")
        return bool(value) or bool(keys and self._prover.definitions.judge(keys)(name))

    def _summed_up(self, before: Schema, after: Schema, kind: str, detail: str) -> list[Difference]:
        if not self._is_false(before) and not self._covers(after, before):
            return [_refusing(kind, detail, after)]
        return [] if self._covers(before, after) else [Difference("widening", kind, detail)]

    def _of_other_keys(self, old: Schema, new: Schema, others: Around) -> Iterator[Difference]:
        """The keys that neither version declares, such as those of a map."""
        declared: Schema = {name: {} for each in (old, new) for name in each.get("properties", ())}
        before, after = old.get("patternProperties", {}), new.get("patternProperties", {})
        rest = [as_mapping(each.get("additionalProperties", True)) for each in (old, new)]
        if before.keys() != after.keys() or self._is_false(rest[0]) != self._is_false(rest[1]):
            old, new = (each | {"properties": declared} for each in (old, new))
            yield from self._in_one_piece(old, new, _OBJECT)
            return
        patterns: list[Schema] = [{"pattern": pattern} for pattern in before]
        groups = [(key, before[key["pattern"]], after[key["pattern"]]) for key in patterns]
        unmatched = {"not": {"anyOf": patterns}} if patterns else {}
        around = [_optional(inner for each in others for inner in _values_of(each))]
        for keys, was, becomes in [*groups, (unmatched, *rest)]:
            for each in self._between(was, becomes, around):
                [key] = self._search.other_keys(old, new, {"propertyNames": keys}) or [""]
                yield each.at(key, "/*")

    def _of_items(self, old: Schema, new: Schema, others: Around) -> Iterator[Difference]:
        fixed = tuple_length([old, new])
        around = [_optional(inner for each in others for inner in _values_of(each))]
        for index in range(fixed + 1):
            before, after = schema_at(old, index), schema_at(new, index)
            for each in self._between(before, after, around):
                yield each.at(index, "/*" if index == fixed else None)

    def _of_variants(
        self, old: list[Schema], new: list[Schema], around: Around
    ) -> Iterator[Difference]:
        successors = self._successors(old, new)
        for before, after in zip(old, successors, strict=True):
            if after is not None:
                for each in self._between(before, after, around):
                    yield each.within("", _together_with(before))
            elif not self._covers({"anyOf": new}, before):
                lost = Difference("breaking", "variant-removed", self._label(before))
                yield lost.within("", _together_with({"allOf": [before, {"not": {"anyOf": new}}]}))
        for after in (each for each in new if id(each) not in set(map(id, successors))):
            if not self._covers({"anyOf": old}, after):
                yield Difference("widening", "variant-added", self._label(after))

    def _variants(self, schema: Schema, keyword: str | None = None) -> list[Schema]:
        """The variants of a union, or none if a value's fate cannot be told from each by itself."""
        keyword = keyword or next(iter(schema))
        variants: list[Schema] = schema.get(keyword, []) if keyword in UNIONS else []
        shared = {key: schema[key] for key in ("type", "required") if key in schema}
        wholes = [{"allOf": [shared, each]} for each in variants]
        return variants if keyword != "oneOf" or self._prover.are_apart(wholes) else []

    def _alternatives(self, schema: Schema) -> list[Schema]:
        return (self._variants(schema) if len(schema) == 1 else []) or [schema]

    def _successors(self, old: list[Schema], new: list[Schema]) -> list[Schema | None]:
        """The new form of each variant: an equal one, or else the most alike of the changed."""
        by_text = {spelling(each).replace('.new"', '"'): each for each in new}
        texts = [*map(spelling, old)]
        changed = [each for text, each in by_text.items() if text not in texts]

        def most_alike(variant: Schema) -> Schema | None:
            label, fields = self._label(variant), self._fields(variant).keys()
            alike = (each for each in changed if self._label(each) == label)
            return min(alike, key=lambda e: len(fields ^ self._fields(e).keys()), default=None)

        return [by_text.get(text) or most_alike(old[at]) for at, text in enumerate(texts)]

    def _fields(self, variant: Schema) -> dict[str, Schema]:
        """Its declared fields, or the positions of a tuple."""
        fields: dict[str, Schema] = {}
        for part in self._prover.definitions.conjuncts([variant]):
            fields |= part.get("properties", {})
            fields |= {f"item {at}": part["items"][at] for at in range(tuple_length([part]))}
        return fields

    def _label(self, variant: Schema) -> str:
        variant, tags = self._resolved(variant), []
        for name, field in self._fields(variant).items():
            match self._resolved(field):
                case {"const": tag} | {"enum": [tag]}:
                    tags.append(f"{name} is {spelling(tag)}")
        tags = tags or [f"type is {spelling(variant.get('type', 'any'))}"]
        return f"the variant whose {' and '.join(tags)}"

    def _parts(self, schemas: Sequence[Schema]) -> Iterator[Schema]:
        """Each of `schemas`, and each schema within it that judges the same value."""
        for schema in self._prover.definitions.conjuncts(schemas):
            yield schema
            inner = [schema[key] for key in ("not", *_CONDITION) if key in schema]
            inner += [part for key in UNIONS for part in schema.get(key, ())]
            for each in schema.get("dependencies", {}).values():
                inner.append({"required": each} if isinstance(each, list) else each)
            yield from self._parts(inner)

    def _is_false(self, schema: Schema) -> bool:
        return bool(schema) and self._prover.is_empty(schema)


def _together_with(other: Schema) -> Callable[[Schema], Schema]:
    return lambda inner: {"allOf": [other, inner]}


def _placed(found: Difference, at: str | None) -> Difference:
    return replace(found, written_at=at) if found.written_at is None else found


def _with_keyword(found: Difference, keyword: str) -> Difference:
    return replace(found, keyword=keyword) if found.written_at is None else found


def _optional(schemas: Iterable[Schema]) -> Schema:
    """A schema that mentions `schemas`, and asks nothing."""
    distinct = {spelling(each): each for each in schemas if each}
    return {"anyOf": [{}, *distinct.values()]} if distinct else {}


def _values_of(schema: Schema) -> Iterator[Schema]:
    """Each schema of `schema` that may apply to an item, or to the value of some key."""
    keywords = (*_OBJECT, *_LIST, "contains")
    return (child for step, child in children(schema) if step.partition("/")[0] in keywords)


def _at_most_widening(found: Difference) -> Difference:
    is_breaking = found.effect == "breaking"
    return replace(found, effect="widening", kind="condition-removed") if is_breaking else found


def _of_required(old: Schema, new: Schema) -> Iterator[Difference]:
    before, after = old.get("required", []), new.get("required", [])
    for name in (name for name in after if name not in before):
        added = _refusing("required-added", "now required", {"required": [name]})
        yield replace(added, place=pointer([name]), keyword="required")
    for name in (name for name in before if name not in after):
        yield Difference("widening", "required-removed", "now optional", keyword="required").at(
            name
        )


def _detail(before: Schema, after: Schema) -> str:
    if "enum" in before and "enum" in after:
        old, new = ([*map(spelling, each["enum"])] for each in (before, after))
        if lost := [value for value in old if value not in new]:
            return f"no longer allows [{', '.join(lost)}]"
        return f"also allows [{', '.join(value for value in new if value not in old)}]"
    first, second = (
        spelling(without(each, "properties"))[1:-1] or "no constraint" for each in (before, after)
    )
    if first == second.replace('.new"', '"'):
        return f"a definition has changed inside {first:.{_LONGEST_DETAIL}}"
    return f"from {first:.{_LONGEST_DETAIL}} to {second:.{_LONGEST_DETAIL}}"
