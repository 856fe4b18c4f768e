"""Gives a shape to a value that must fit some schemas.

A shape is made in two steps. What kind it is follows from the schemas at the value itself. What
is inside it is filled in later, so that a recursive schema finds the shape that it is part of.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any, cast

from qortex.codegen.settings import SETTINGS_FILE
from qortex.codegen.sources import ANNOTATIONS, OBJECT_KEYWORDS, Ref, Schema, escaped, json_type
from qortex.codegen.types import names, objects
from qortex.codegen.types.nodes import LABELS, Node, parts_of, types_of, values_of
from qortex.codegen.types.shapes import (
    SAFE_INTEGER,
    Branches,
    Field,
    Kind,
    Member,
    Shape,
    Widening,
    Words,
)

Union = tuple[Node, ...]

_MOST_COMBINATIONS = 32
"""Of the branches of several unions that apply to one value."""
_MOST_COPIED_FIELDS = 2000
"""The fields that stand beside a union, times the variants that each get a copy of them."""
_SPARE_SHAPES, _SHAPES_PER_NODE = 1000, 10
"""Merged schemas can multiply exponentially. Past this budget, a type is wider instead."""

_NOTES = ANNOTATIONS | {"default"}
_LOWER, _UPPER = ("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")
_TIGHTER: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys((*_LOWER, "minItems", "minLength"), max),
    **dict.fromkeys((*_UPPER, "maxItems", "maxLength"), min),
}


class Builder:
    def __init__(self) -> None:
        self.definitions: dict[Node, Shape] = {}
        self._started: set[Node] = set()
        self._known: dict[tuple[frozenset[Node], frozenset[Union]], Shape] = {}
        self._unfilled: deque[Callable[[], None]] = deque()
        self._nodes: set[Node] = set()

    def fill(self) -> None:
        """Complete every shape that has been asked for."""
        while self._unfilled:
            self._unfilled.popleft()()

    def definition(self, node: Node) -> Shape:
        if node not in self.definitions:
            self._started.add(node)
            shape = self._shape(node.parts, node.words)
            if shape.not_null.kind == "list" and not shape.not_null.words:
                shape.not_null.words = node.words
            elif not shape.not_null.words:
                shape = replace(shape, definition=node.words[0])
            self._started.remove(node)
            self.definitions[node] = shape
        return self.definitions[node]

    def _inside(self, nodes: Sequence[Node], words: Words) -> Shape:
        """A field or an item. Unless it merges several schemas, it is named for its own."""
        typed = [node for node in nodes if node.gives_type or node.keys("required")] or nodes
        return self._shape(parts_of(typed), typed[0].words if len(typed) == 1 else words)

    def _shape(
        self, parts: tuple[Node, ...], words: Words, chosen: frozenset[Union] = frozenset()
    ) -> Shape:
        """`chosen` are the unions among `parts` of which a branch is among them too."""
        types = types_of(parts)
        if not types:
            return Shape("never")
        unions = [each for part in parts for each in part.unions if each not in chosen]
        shaping = [
            part
            for part in parts
            if part.has_structure
            or ("required" in part.schema and "object" in types)
            or any(each in unions and _gives_types(each) for each in part.unions)
            or _gives_types(part.conditions())
        ]
        # Bases come first, so that what they share with this value is named for them.
        bases = [part for part in parts if part.is_definition and part not in self._started]
        shapes = [self.definition(base) for base in bases]
        for base, shape in zip(bases[::-1], shapes[::-1], strict=True):
            is_whole = chosen.isdisjoint(each for part in base.parts for each in part.unions)
            if is_whole and set(base.parts).issuperset(shaping) and _says_enough(shape, types):
                return _narrowed(shape, types, parts, words)
        key = frozenset(parts), chosen
        if key not in self._known:
            self._nodes.update(parts)
            budget = _SPARE_SHAPES + _SHAPES_PER_NODE * len(self._nodes)
            if (chosen or len(shaping) > 1) and len(self._known) > budget:
                return _wider(parts, words, "its schemas combine in too many ways", "simplify them")
            self._known[key] = self._new(parts, words, chosen, unions)
        return self._known[key]

    def _new(
        self, parts: tuple[Node, ...], words: Words, chosen: frozenset[Union], unions: list[Union]
    ) -> Shape:
        """Each branch of a union that tells types apart becomes one, with all that is beside it."""
        is_telling = _has_structure if len(types_of(parts)) == 1 else _gives_types
        telling = [union for union in unions if is_telling(union)]
        union = next((each for each in telling if _is_affordable(each, parts, chosen)), None)
        if union is None:
            shape = self._without_unions(parts, words, objects.conditions(parts, chosen))
            if telling:
                text = "its unions have too many combinations, so one type stands for several"
                shape.warnings.append(Widening(f"{shape.origin}: {text}; simplify them"))
            return shape
        depth = len(next(part for part in parts if union in part.unions).words)
        members = [
            self._shape(parts_of([*parts, each]), (*words, *each.words[depth:]), chosen | {union})
            for each in union
        ]
        return _union(members, parts, words, _branches(zip(members, union, strict=True)))

    def _without_unions(
        self, parts: tuple[Node, ...], words: Words, conditions: list[Node]
    ) -> Shape:
        types, values = types_of(parts), values_of(parts)
        if values is not None:
            return self._listed(values, types, parts, words)
        is_untyped = not any("type" in part.schema for part in parts)
        if is_untyped and not any(part.has_structure for part in parts):
            if _gives_types(conditions) or any("not" in part.schema for part in parts):
                return _wider(parts, words, "only conditions say what it is", 'add its "type"')
            return _plain("any", parts, words)
        is_alone = len(set(types) - {"null"}) == 1
        members = [
            self._of_type(name, parts, words, "" if is_alone else LABELS[name], conditions)
            for name in types
        ]
        shape = _union(members, parts, words)
        if is_untyped:
            is_object = any(not OBJECT_KEYWORDS.isdisjoint(part.schema) for part in parts)
            line = f"assume_{'objects' if is_object else 'arrays'} = true"
            remedy = f'add the "type" that is meant, or write in {SETTINGS_FILE}: {line}'
            text = f'it has no "type", so it may be any JSON value; {remedy}'
            shape.warnings.append(Widening(f"{shape.origin}: {text}"))
        return shape

    def _of_type(
        self, name: str, parts: tuple[Node, ...], words: Words, label: str, conditions: list[Node]
    ) -> Shape:
        if name not in ("object", "array"):
            return _plain(cast(Kind, name), parts, words)
        if name == "object":
            shape = _plain("record" if objects.is_record(parts) else "map", parts, words)
            self._unfilled.append(partial(self._fill_object, shape, parts, words, conditions))
        else:
            shape = _plain("tuple" if _positions(parts) else "list", parts, words)
            self._unfilled.append(partial(self._fill_array, shape, parts, words, conditions))
        if shape.kind != "list":
            shape.words = (*words, label) if label else words
        return shape

    def _listed(
        self, values: list[Any], types: list[str], parts: tuple[Node, ...], words: Words
    ) -> Shape:
        members = []
        for value in values:
            name = json_type(value)
            if name == "number" and value.is_integer():
                name = "integer"
            if name not in types and not (name == "integer" and "number" in types):
                continue
            if value is None:
                members.append(Shape("null"))
            elif isinstance(value, dict | list):
                members.append(self._of_type(name, parts, words, LABELS[name], []))
                text = "no type can list objects or lists, so it allows others too"
                members[-1].warnings.append(Widening(f"{members[-1].origin}: {text}"))
            else:
                members.append(Shape("enum", values=(value,)))
        return _union(members, parts, words)

    def _fill_object(
        self, shape: Shape, parts: tuple[Node, ...], words: Words, conditions: list[Node]
    ) -> None:
        required = dict.fromkeys(key for part in parts for key in part.schema.get("required", ()))
        declared = [key for part in parts for key in part.schema.get("properties", ())]
        conditional = objects.conditional_fields(conditions)
        keys = [*declared, *required, *conditional] if shape.kind == "record" else []
        for key in dict.fromkeys(keys):
            nodes = objects.field_nodes(parts, key)
            if nodes is None:
                continue
            inner = self._inside(nodes, (*words, names.word(key)))
            if inner.kind != "never":
                implied = f"{shape.origin}/properties/{escaped(key)}"
                place = f"{nodes[-1].place if key in declared else implied} field"
                shape.fields.append(Field(key, _notes(nodes, inner), inner, key in required, place))
        shape.inner = self._others(shape, parts, (*words, "Value"))
        shape.prefixes = objects.prefixes(parts, [each.key for each in shape.fields])
        for text in objects.lost_conditions(shape, parts, conditions):
            shape.warnings.append(Widening(f"{shape.origin}: {text}"))

    def _others(self, shape: Shape, parts: tuple[Node, ...], words: Words) -> Shape | None:
        """The values of the fields that an object does not declare."""
        if any(map(objects.is_closed, parts)):
            return None
        bounded = [options for part in parts if (options := objects.other_values(part))]
        if all(len(options) == 1 for options in bounded):
            inner = self._inside([options[0] for options in bounded], words)
        else:
            options = next(options for options in bounded if len(options) > 1)
            members = [self._inside([option], option.words) for option in options]
            inner = _union(members, (), words, _branches(zip(members, options, strict=True)))
            inner.not_null.origin = inner.not_null.origin or shape.origin
        patterns = [node for part in parts for node in objects.pattern_nodes(part).values()]
        if _gives_types(patterns) and (
            inner.kind == "any" or any(len(options) > 1 for options in bounded)
        ):
            text = (
                "no type can tie a value to the pattern of its key, so every key allows any of the "
                'values; for a precise type, keep to one pattern and "additionalProperties": false'
            )
            shape.warnings.append(Widening(f"{shape.origin}: {text}"))
        return None if inner.kind == "never" and shape.kind == "record" else inner

    def _fill_array(
        self, shape: Shape, parts: tuple[Node, ...], words: Words, conditions: list[Node]
    ) -> None:
        size = _positions(parts)
        for index in range(size):
            nodes = _item_nodes(parts, index)
            inner = self._inside(nodes, (*words, f"Item{index}")) if nodes is not None else None
            if inner is None or inner.kind == "never" or index == shape.schema.get("maxItems"):
                return
            is_required = index < shape.schema.get("minItems", 0)
            shape.fields.append(Field(str(index), _notes(nodes or [], inner), inner, is_required))
        nodes = _item_nodes(parts, None)
        rest = Shape("never") if nodes is None else self._inside(nodes, (*words, "Item"))
        is_full = rest.kind == "never" or shape.schema.get("maxItems", size + 1) <= size
        shape.inner = None if size and is_full else rest
        if not size and rest.kind == "any" and any("items" in node.schema for node in conditions):
            text = 'only conditions give its items a type, so any are allowed; add "items"'
            shape.warnings.append(Widening(f"{shape.origin}: {text}"))


def _gives_types(nodes: Iterable[Node]) -> bool:
    return any(node.gives_type for node in nodes)


def _is_affordable(union: Union, parts: tuple[Node, ...], chosen: frozenset[Union]) -> bool:
    # A union inside a chosen branch adds to the variants. One beside it multiplies them.
    beside = [each for each in chosen if not any(_holds(branch, union) for branch in each)]
    variants = len(union) * prod(map(len, beside))
    fields = sum(len(part.schema.get("properties", ())) for part in parts)
    is_few = not beside or variants <= _MOST_COMBINATIONS
    return is_few and variants * fields <= _MOST_COPIED_FIELDS


def _holds(branch: Node, union: Union) -> bool:
    return any(union in part.unions for part in branch.parts) or any(
        each is not union and branch is not inner and not inner.target and _holds(inner, union)
        for part in branch.parts
        for each in part.unions
        for inner in each
    )


def _has_structure(union: Union) -> bool:
    return any(
        part.has_structure or any(map(_gives_types, part.unions)) for part in parts_of(union)
    )


def _positions(parts: Iterable[Node]) -> int:
    """How many items have a schema of their own."""
    lists = (part.schema.get("items") for part in parts)
    return max((len(items) for items in lists if isinstance(items, list)), default=0)


def _item_nodes(parts: Iterable[Node], index: int | None) -> list[Node] | None:
    """The schemas of the item at `index`, or of the rest. None if there may be no such item."""
    nodes = []
    for part in parts:
        items, rest = part.schema.get("items"), part.schema.get("additionalItems", True)
        if isinstance(items, dict):
            nodes.append(part.child("Item", "items"))
        elif items is not None and index is not None and index < len(items):
            nodes.append(part.child(f"Item{index}", "items", index))
        elif items is not None and rest is False:
            return None
        elif items is not None and rest is not True:
            nodes.append(part.child("Item", "additionalItems"))
    return nodes


def _plain(kind: Kind, parts: Sequence[Node], words: Words) -> Shape:
    """A shape with the keywords of `parts`, and the notes of those that are written at `words`."""
    schema: Schema = {}
    own = [part for part in parts if part.words == words]
    for part in parts:
        for key, value in part.schema.items():
            if key in schema and key in _TIGHTER:
                schema[key] = _TIGHTER[key](schema[key], value)
            elif key not in _NOTES or part in own:
                schema[key] = value
    typed = [part for part in own if part.gives_type] or own or parts
    return Shape(kind, schema, str(typed[-1].place) if typed else "")


def _wider(parts: Sequence[Node], words: Words, reason: str, remedy: str) -> Shape:
    shape = _plain("any", parts, words)
    text = f"{reason}, so its type allows any value; {remedy}"
    shape.warnings.append(Widening(f"{shape.origin}: {text}"))
    return shape


def _notes(nodes: Iterable[Node], shape: Shape) -> Schema:
    """What documents a field: its own notes, and else those of a value that declares no type."""
    schemas = [] if shape.not_null.words or shape.kind == "list" else [shape.not_null.schema]
    schemas += [node.schema for node in nodes]
    return {key: value for schema in schemas for key, value in schema.items() if key in _NOTES}


def _alternatives(shape: Shape) -> list[Shape]:
    if shape.kind == "nullable":
        return [*_alternatives(shape.item), Shape("null")]
    return [member.shape for member in shape.members] or [shape]


def _says_enough(shape: Shape, types: list[str]) -> bool:
    """Whether a value of `shape` and of one of `types` has the type that `_narrowed` gives."""
    kinds = {each.base for each in _alternatives(shape)}
    if "any" in kinds:
        return types == types_of([])
    return "integer" not in types or "number" not in kinds


def _narrowed(shape: Shape, types: list[str], parts: Sequence[Node], words: Words) -> Shape:
    """`shape`, less whatever is not of one of `types`."""
    allowed = {"any", *("number" if name == "integer" else name for name in types)}
    alternatives = _alternatives(shape)
    kept = [each for each in alternatives if each.json_type in allowed]
    if len(kept) == len(alternatives):
        return shape
    if shape.kind == "nullable" and kept == alternatives[:-1]:
        return shape.item
    branches = {each.shape: each.conforms_to for each in shape.not_null.members}
    return _union(kept, parts, words, branches)


def _branches(options: Iterable[tuple[Shape, Node]]) -> dict[Shape, tuple[Branches, ...]]:
    """For each member of a union of `options`, the branches that lead to it, innermost first."""
    found: defaultdict[Shape, list[tuple[Branches, Ref]]] = defaultdict(list)
    for shape, node in options:
        for member in shape.not_null.members or [Member(shape.not_null)]:
            found[member.shape] += ((inner, node.place.ref) for inner in member.conforms_to or [()])
    branches = {}
    for shape, ways in found.items():
        # A member that several branches lead to owes them nothing, and its ways would multiply.
        is_own = len({outer for _, outer in ways}) == 1
        listed = ((*inner, outer) if is_own or not inner else inner for inner, outer in ways)
        branches[shape] = tuple(dict.fromkeys(listed))
    return branches


def _union(
    shapes: list[Shape],
    parts: Sequence[Node],
    words: Words,
    branches: dict[Shape, tuple[Branches, ...]] | None = None,
) -> Shape:
    """The simplest shape that holds a value of any of `shapes`."""
    if anything := next((shape for shape in shapes if shape.kind == "any"), None):
        return anything
    has_null = any(shape.allows_null for shape in shapes)
    others = [shape.not_null for shape in shapes if shape.kind not in ("null", "never")]
    others = list(dict.fromkeys(others))
    if len(others) != 1 or (others[0].kind == "enum" and not others[0].words):
        others = _merged([each for shape in others for each in _alternatives(shape)], parts, words)
    if not others:
        return _plain("null" if has_null else "never", parts, words)
    shape = others[0]
    if len(others) > 1:
        shape = _plain("union", parts, words)
        shape.words, types = words, Counter(each.json_type for each in others)
        shape.members = [
            Member(each, None, branches[each] if branches and types[each.json_type] > 1 else ())
            for each in others
        ]
        shape.warnings += [
            text for each in shapes if each.not_null.members for text in each.warnings
        ]
    if not has_null:
        return shape
    if shape.kind == "list" and not shape.words and shape.origin.startswith(_origin(parts, words)):
        shape.words = words  # Go points at a list that may be null, which reads better with a name.
    return Shape("nullable", shape.schema, shape.origin, inner=shape)


def _origin(parts: Sequence[Node], words: Words) -> str:
    return _plain("any", parts, words).origin


def _merged(shapes: list[Shape], parts: Sequence[Node], words: Words) -> list[Shape]:
    """`shapes`, with one shape at most for text, one for numbers and one for booleans."""
    groups: dict[object, list[Shape]] = {}
    for shape in dict.fromkeys(shapes):
        is_scalar = shape.json_type not in ("object", "array")
        groups.setdefault(shape.json_type if is_scalar else shape, []).append(shape)
    merged = []
    for group in groups.values():
        shape = group[0]
        if len(group) > 1 or (shape.kind == "enum" and not shape.words):
            label = () if len(groups) == 1 else (LABELS[shape.json_type],)
            shape = _one_scalar(group, _plain("enum", parts, words), (*words, *label))
        merged.append(shape)
    return merged


def _one_scalar(group: list[Shape], enum: Shape, words: Words) -> Shape:
    enum.values = tuple(dict.fromkeys(value for shape in group for value in shape.values))
    is_listed = all(shape.kind == "enum" for shape in group)
    is_exact = not any(type(each) is int and abs(each) > SAFE_INTEGER for each in enum.values)
    if is_listed and (is_exact or (enum.base == "integer" and max(map(abs, enum.values)) < 2**63)):
        enum.words = words
        return enum
    kinds = {shape.base for shape in group}
    wide = Shape("number" if len(kinds) > 1 else kinds.pop(), origin=enum.origin)
    if wide.kind == "integer":
        lows, highs = zip(*(shape.bounds for shape in group), strict=True)
        wide.schema = {"minimum": min(lows), "maximum": max(highs)}
    if is_listed:
        text = "its numbers are too large to list in a type, so that allows others too"
        wide.warnings.append(Widening(f"{enum.origin}: {text}"))
    return wide
