"""The schemas as the builder reads them: each with its place, and the words that would name it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from qortex.codegen.sources import (
    OBJECT_KEYWORDS,
    UNIONS,
    Place,
    json_type,
    listed_values,
    target_name,
)
from qortex.codegen.types import names
from qortex.codegen.types.shapes import Words

ALL_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
LABELS = {"array": "List", "integer": "Number"} | {
    name: name.title() for name in ("object", "string", "number", "boolean", "null")
}
"""The word for the only member of a union that has this type."""

_STRUCTURE = OBJECT_KEYWORDS | {"items", "enum", "const"}


class Node:
    """One schema of a bundle. There is one node for each, so nodes compare by identity."""

    def __init__(
        self, place: Place, words: Words, scope: dict[str, "Node"], *, is_definition: bool = False
    ) -> None:
        self.place, self.schema, self.words = place, place.node, words
        self.is_definition = is_definition
        self.scope = scope
        """By name, the definitions of its bundle."""
        self._children: dict[tuple[str | int, ...], Node] = {}

    def child(self, word: str, *steps: str | int) -> "Node":
        """The schema at `steps`, whose name adds `word` to this one's."""
        if steps not in self._children:
            words = (*self.words, word) if word else self.words
            self._children[steps] = Node(self.place.at(*steps), words, self.scope)
        return self._children[steps]

    def field(self, key: str) -> "Node":
        return self.child(names.word(key), "properties", key)

    @property
    def target(self) -> "Node | None":
        return self.scope[target_name(self.schema)] if "$ref" in self.schema else None

    @cached_property
    def parts(self) -> tuple["Node", ...]:
        """Every schema that a value must fit to fit this one: its bases first, and itself last."""
        bases = [self.child("", "allOf", n) for n in range(len(self.schema.get("allOf", ())))]
        return (*parts_of([self.target] if self.target else bases), self)

    @property
    def has_structure(self) -> bool:
        """Whether it lists values, or says what is inside an object or a list."""
        return not _STRUCTURE.isdisjoint(self.schema)

    @cached_property
    def gives_type(self) -> bool:
        """Whether it bears on the type of a value, and is not just a bound or a condition."""
        return any(
            part.has_structure
            or "type" in part.schema
            or part.schema.get("not") == {}
            or any(branch.gives_type for union in part.unions for branch in union)
            for part in self.parts
        )

    @cached_property
    def unions(self) -> tuple[tuple["Node", ...], ...]:
        """The branches of its own `anyOf`, and those of its `oneOf`."""
        return tuple(self._branches(keyword) for keyword in UNIONS if keyword in self.schema)

    def _branches(self, keyword: str) -> tuple["Node", ...]:
        places = [self.place.at(keyword, n) for n in range(len(self.schema[keyword]))]
        labels = _labels([Node(place, self.words, self.scope) for place in places])
        return tuple(self.child(label, keyword, n) for n, label in enumerate(labels))

    def conditions(self) -> Iterator["Node"]:
        """The schemas that only some of its values must fit."""
        yield from (self.child("", key) for key in ("then", "else") if key in self.schema)
        for key, dependency in self.schema.get("dependencies", {}).items():
            if isinstance(dependency, dict):
                yield self.child("", "dependencies", key)

    def constant(self, key: str) -> str | None:
        """The one text that the field `key` must have, if it must be there."""
        if any(key in part.schema.get("required", ()) for part in self.parts):
            return self.fixed_text(key)
        return None

    def fixed_text(self, key: str) -> str | None:
        """The one text that the field `key` has if it is there."""
        for part in self.parts:
            if key in part.schema.get("properties", ()):
                # A node of its own, because a label is sought before this node has its name.
                match values_of(Node(part.place.at("properties", key), (), part.scope).parts):
                    case [str(text)]:
                        return text
        return None

    def keys(self, keyword: str) -> list[str]:
        """The fields that its parts list under `properties` or `required`."""
        return [key for part in self.parts for key in part.schema.get(keyword, ())]


def parts_of(nodes: Iterable[Node]) -> tuple[Node, ...]:
    return tuple(dict.fromkeys(part for node in nodes for part in node.parts))


def types_of(parts: Iterable[Node]) -> list[str]:
    """The JSON types that all of `parts` allow. Where `number` is among them, `integer` is not."""
    types: Iterable[str] = ALL_TYPES
    for part in parts:
        stated = part.schema.get("type", ALL_TYPES)
        stated = [stated] if isinstance(stated, str) else stated
        allowed = [*stated, *["integer"] * ("number" in stated)]
        types = [] if part.schema.get("not") == {} else [t for t in allowed if t in types]
    return [name for name in dict.fromkeys(types) if name != "integer" or "number" not in types]


def values_of(parts: Iterable[Node]) -> list[Any] | None:
    """The values that every `enum` and `const` of `parts` lists, or None if there is neither."""
    common: dict[str, Any] | None = None
    for part in parts:
        if "const" in part.schema or "enum" in part.schema:
            values = map(_whole, listed_values(part.schema))
            listed = {_identity(value): value for value in values}
            common = listed if common is None else {k: v for k, v in common.items() if k in listed}
    return None if common is None else list(common.values())


def _whole(value: Any) -> Any:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


def _identity(value: Any) -> str:
    """Objects all count as one value, and so do lists, since no type tells them apart."""
    return json_type(value) if isinstance(value, dict | list) else repr(value)


def _labels(branches: list[Node]) -> list[str]:
    """The word that each branch of a union adds to the union's name."""
    types = [_main_type(branch) for branch in branches]
    if sum(kind != "null" for kind in types) == 1:
        return [""] * len(branches)
    objects = [branch for branch, kind in zip(branches, types, strict=True) if kind == "object"]
    tag = _tag(objects)
    labels = []
    for branch, kind in zip(branches, types, strict=True):
        if tag and kind == "object":
            labels.append(names.tag_word(branch.constant(tag) or ""))
        elif kind and types.count(kind) == 1:
            labels.append(LABELS[kind])
        else:
            labels.append(_own_label(branch) or LABELS.get(kind, "Option"))
    seen: defaultdict[str, int] = defaultdict(int)
    for at, label in enumerate(labels):
        seen[label] += 1
        labels[at] += str(seen[label]) if seen[label] > 1 else ""
    return labels


def _main_type(branch: Node) -> str:
    """The one type that `branch` is about, or "" if it has no such type."""
    types = types_of(branch.parts)
    if values := values_of(branch.parts):
        types = list(dict.fromkeys(map(json_type, values)))
    if len(types) == 1:
        return types[0]
    if "object" in types and any(not OBJECT_KEYWORDS.isdisjoint(p.schema) for p in branch.parts):
        return "object"
    return "array" if any("items" in part.schema for part in branch.parts) else ""


def _tag(objects: list[Node]) -> str:
    for key in sorted(objects[0].keys("required")) if len(objects) > 1 else ():
        if len({each.constant(key) for each in objects} - {None}) == len(objects):
            return key
    return ""


def _own_label(branch: Node) -> str:
    """A word for a branch that owes nothing to its neighbours, or to its position among them."""
    if definition := next((part for part in branch.parts[::-1] if part.is_definition), None):
        return definition.words[0]
    if len(title := names.camel_case(branch.schema.get("title", ""))) in range(1, 40):
        return title
    for key in sorted(branch.keys("properties")):
        if text := branch.fixed_text(key):
            return names.word(text)
    keys = sorted(set(branch.keys("required") or branch.keys("properties")))
    return "With" + "".join(map(names.word, keys[:2])) if keys else ""
