"""Gives each value of the contracts a shape, or says why no language-neutral type fits it.

A type's name depends only on its own place: a title or definition names it, and an inline type
adds its field's name to its parent's. So an edit elsewhere never renames it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

from qortex.codegen.shapes import ANY, Field, Kind, Member, Shape, camel_case, constants, exported
from qortex.codegen.sources import (
    ANNOTATIONS,
    UNIONS,
    ContractError,
    Schema,
    Sources,
    children,
    definition_at,
    json_type,
    listed_values,
    role_of,
    type_name,
    types_of,
)

LARGEST_EXACT_INTEGER = 2**53 - 1

_FIELD_NAME = re.compile("[$@_]*[A-Za-z0-9][A-Za-z0-9_$@.: -]*")
_CONDITIONS = {"if", "then", "else", "not", "allOf"}
_RESERVED = (
    *("Any", "ClassVar", "Literal", "Struct", "TypeAlias", "UNSET", "UnsetType"),
    *("None", "True", "False", "Documents", "Emission", "EmissionType", "Schemas"),
)
_LABELS = {"array": "List", "integer": "Number"}


@dataclass(frozen=True)
class _Place:
    file: str
    pointer: str
    node: Schema

    def at(self, *steps: str | int) -> "_Place":
        node: Any = self.node
        for step in steps:
            node = node[step]
        return _Place(self.file, "/".join([self.pointer, *map(str, steps)]), node)

    def __str__(self) -> str:
        return f"{self.file}#{self.pointer}"


class _Refusal(Exception):
    """No type fits the schema in hand."""


class Model:
    """The shape of each contract, and each named type. Raises `ContractError` with all faults."""

    def __init__(self, sources: Sources, *, bundled: bool = False) -> None:
        self.sources = sources
        self.types: dict[str, Shape] = {}
        self.definitions: dict[str, Shape] = {}
        self._bundled = bundled
        self._faults: list[str] = []
        self._owners = dict.fromkeys(_RESERVED, "the generated code")
        self._tags: dict[str, str] = {}
        self.contracts = {file: self._contract(file) for file in sources.contracts}
        if self._faults:
            raise ContractError("\n".join(dict.fromkeys(self._faults)))
        self.types = dict(sorted(self.types.items()))

    def with_role(self, role: str) -> dict[str, Shape]:
        files = self.sources.files
        return {file: each for file, each in self.contracts.items() if role_of(files[file]) == role}

    def _contract(self, file: str) -> Shape:
        place = _Place(file, "", self.sources.files[file])
        name = type_name(file, place.node["title"])
        if role_of(place.node) == "signal":
            self._take(f"{name}Fields", place)
        known_faults = len(self._faults)
        shape = self._shape(place, name)
        kinds = {member.shape.kind for member in shape.members} or {shape.kind}
        is_sound = kinds == {"record"} and not shape.nullable and shape.name == name
        if not is_sound and len(self._faults) == known_faults:
            self._faults.append(
                f'{place}: a contract has "type": "object" and "properties" of its own, '
                'or is a "oneOf" of such objects; move this value into a field'
            )
        return shape

    def _shape(self, place: _Place, name: str, definition: str = "") -> Shape:
        if "$ref" in place.node:
            return self._referred(place, name)
        try:
            shape = self._build(place, name)
        except _Refusal as refusal:
            self._faults.append(f"{place}: {refusal}")
            return ANY
        shape = replace(shape, origin=shape.origin or str(place))
        if definition and shape.kind == "list" and not shape.name:
            shape = self._declare(replace(shape, name=name), place)
        return shape

    def _referred(self, place: _Place, name: str) -> Shape:
        target = _Place(*self.sources.resolve(place.file, place.node["$ref"]))
        definition = definition_at(target.pointer)
        if definition is None:
            told = {key: place.node[key] for key in ANNOTATIONS & place.node.keys()}
            kept = {key: value for key, value in target.node.items() if key not in ANNOTATIONS}
            return self._shape(replace(target, node=kept | told), name)
        name = definition if self._bundled else type_name(target.file, definition)
        self._take(name, target)
        if name not in self.definitions:
            self.definitions[name] = replace(self._shape(target, name, name), definition=name)
        return self.definitions[name]

    def _build(self, place: _Place, name: str) -> Shape:
        node, types = place.node, types_of(place.node)
        if node.keys() & UNIONS:
            return self._union(place, name)
        self._check_conditions(place)
        nullable = "null" in types
        kind = next((each for each in types if each != "null"), None)
        if kind is None:
            if nullable:
                raise _Refusal('a value that is always null has no type; add one beside "null"')
            return Shape("any", node)
        if listed_values(node):
            return self._declare(Shape("enum", node, name, nullable, _enum_values(node)), place)
        if kind == "array":
            item = self._shape(place.at("items"), f"{name}Item") if "items" in node else None
            shape = Shape("list", node, name if nullable else "", nullable, inner=item)
            return self._declare(shape, place) if shape.name else shape
        if kind == "object":
            return self._declare(replace(self._object(place, name), nullable=nullable), place)
        low, high = node.get("minimum", float("-inf")), node.get("maximum", float("inf"))
        if kind == "integer" and max(-low, high) > LARGEST_EXACT_INTEGER:
            raise _Refusal(
                f"give an integer a minimum and a maximum within {LARGEST_EXACT_INTEGER} of zero, "
                "which JavaScript holds exactly"
            )
        return Shape(cast(Kind, kind), node, nullable=nullable)

    def _object(self, place: _Place, name: str) -> Shape:
        node = place.node
        declared, others = node.get("properties", {}), node.get("additionalProperties", True)
        if not declared and others is not False:
            inner = None
            if others is not True:
                inner = self._shape(place.at("additionalProperties"), f"{name}Value")
            return Shape("map", node, name, inner=inner)
        if isinstance(others, dict) and others.keys() - ANNOTATIONS:
            raise _Refusal(
                'no type holds both "properties" and typed "additionalProperties"; '
                "move the map into a field of its own"
            )
        for branch in [node, *_branches(node)]:
            for field in [*branch.get("required", ()), *branch.get("properties", ())]:
                if field not in declared:
                    raise _Refusal(
                        f'the type would lack the field "{field}"; declare it under "properties"'
                    )
        return Shape("record", node, name, fields=tuple(self._fields(place, name)))

    def _fields(self, record: _Place, name: str) -> Iterator[Field]:
        taken = dict.fromkeys(("MarshalJSON", "UnmarshalJSON"), "a method in Go")
        for field in record.node.get("properties", ()):
            place, identifier = record.at("properties", field), exported(field)
            if not place.node.get("description"):
                self._faults.append(f'{place}: give it a "description"')
            if self._resolved(place).node.get("not") == {}:
                continue
            if not _FIELD_NAME.fullmatch(field):
                self._faults.append(f"{place}: name a field with ASCII letters, digits, _ and -")
                continue
            shape = self._shape(place, name + camel_case(field))
            found = Field(field, place.node, shape, field in record.node.get("required", ()))
            for each in [identifier, f"{identifier}IsNull"][: 1 + found.may_be_absent_or_null]:
                if taken.setdefault(each, f'"{field}"') != f'"{field}"':
                    fault = f"in code its name is {each}, as is that of {taken[each]}; rename it"
                    self._faults.append(f"{place}: {fault}")
            yield found

    def _check_conditions(self, place: _Place) -> None:
        """A condition narrows the values of a type, and may not stand in for one."""
        node = place.node
        if any(
            part.keys() - ANNOTATIONS - {"if", "then", "else"} for part in node.get("allOf", ())
        ):
            raise _Refusal(
                '"allOf" may hold only if/then/else conditions; write the rest in place, or use '
                '"$ref" alone. Objects can share a field with "$ref": "#/.../properties/name"'
            )
        if node.keys() & _CONDITIONS and not types_of(node):
            raise _Refusal('a condition gives a value no type; add "type", or use "anyOf"')
        if any(map(_may_hold_union, _branches(node))):
            raise _Refusal(
                'validators place the problems of a union or "$ref" inside "then" or "else" '
                'differently; write "not": {"not": ...} around it'
            )

    def _union(self, place: _Place, name: str) -> Shape:
        node = place.node
        keyword = next(key for key in UNIONS if key in node)
        places = [place.at(keyword, index) for index in range(len(node[keyword]))]
        kinds = [types_of(self._resolved(each).node) for each in places]
        if all(each.node.keys() <= {"required", *ANNOTATIONS} for each in places):
            raise _Refusal(
                f'"{keyword}" holds the types that a value may have; to require one of two fields, '
                'use "if": {"required": ["a"]}, "else": {"required": ["b"]}'
            )
        shared = {"type"} if all(kind in ([], types_of(node)) for kind in kinds) else set()
        if beside := sorted(node.keys() - ANNOTATIONS - {keyword} - shared):
            raise _Refusal(f'move {", ".join(beside)} from beside "{keyword}" into each member')
        nulls = kinds.count(["null"])
        places = [each for each, kind in zip(places, kinds, strict=True) if kind != ["null"]]
        if nulls > 1:
            raise _Refusal('another member allows null already; remove {"type": "null"}')
        if not places:
            raise _Refusal('a value that is always null has no type; add one beside "null"')
        if len(places) == 1:
            told = {key: node[key] for key in node.keys() & {"description", "deprecated"}}
            shape = self._shape(replace(places[0], node=told | places[0].node), name)
            if nulls and (shape.nullable or (shape.kind == "any" and shape is not ANY)):
                raise _Refusal('another member allows null already; remove {"type": "null"}')
            return replace(shape, nullable=True) if nulls else shape

        objects = [each for each in places if "object" in types_of(self._resolved(each).node)]
        tag = self._tag(objects) if len(objects) > 1 else ""
        members = [self._member(each, name, tag if each in objects else "") for each in places]
        keys = [(member.shape.json_type, member.tag) for member in members]
        labels = {member.label for member in members}
        if len(set(keys)) < len(keys):
            raise _Refusal(
                "two members have the same JSON type, so a reader cannot tell them apart; "
                'merge them into one, such as one "enum" or one "number"'
            )
        if len(labels) < len(members):
            raise _Refusal("two members get the same name in code; change the value of a tag")
        if any(member.shape.nullable for member in members):
            raise _Refusal('allow null once, in a member of its own: {"type": "null"}')
        union = Shape("union", node, name, bool(nulls), members=tuple(members), tag=tag)
        return self._declare(union, place)

    def _member(self, place: _Place, union: str, tag: str) -> Member:
        node = self._resolved(place).node
        kinds = [kind for kind in types_of(node) if kind != "null"]
        if not kinds or node.keys() & UNIONS:
            raise _Refusal('give each member a "type", and list the members of an inner union here')
        value = self._constant(place, tag) if tag else None
        label = exported(value) if value is not None else _LABELS.get(kinds[0], kinds[0].title())
        shape = self._shape(place, union + label)
        if tag and self._tags.setdefault(shape.name, tag) != tag:
            raise _Refusal(
                f'{shape.name} has the tag "{self._tags[shape.name]}" in another union; '
                "give this union a copy of it"
            )
        return Member(label, shape, value)

    def _tag(self, objects: list[_Place]) -> str:
        for field in sorted(self._resolved(objects[0]).node.get("required", ())):
            if len({self._constant(each, field) for each in objects} - {None}) == len(objects):
                return str(field)
        raise _Refusal(
            "the objects of a union need a tag: let each require the same field, such as "
            '"kind", and give that field a text "const" of its own'
        )

    def _constant(self, variant: _Place, field: str) -> str | None:
        variant = self._resolved(variant)
        if field not in set(variant.node.get("required", ())) & {
            *variant.node.get("properties", ())
        }:
            return None
        value = self._resolved(variant.at("properties", field)).node.get("const")
        return value if isinstance(value, str) else None

    def _resolved(self, place: _Place) -> _Place:
        while "$ref" in place.node:
            place = _Place(*self.sources.resolve(place.file, place.node["$ref"]))
        return place

    def _declare(self, shape: Shape, place: _Place) -> Shape:
        for name in [shape.name, *constants(shape)]:
            self._take(name, place)
        self.types[shape.name] = replace(shape, nullable=False)
        return shape

    def _take(self, name: str, place: _Place) -> None:
        owner = self._owners.setdefault(name, str(place))
        is_its_member = re.fullmatch(f"{re.escape(owner)}/(anyOf|oneOf)/[0-9]+", str(place))
        if owner != str(place) and not is_its_member:
            self._faults.append(
                f"{place}: the type name {name} is taken by {owner}; "
                "give one of them another title, or a definition with another name"
            )


def _enum_values(node: Schema) -> tuple[Any, ...]:
    listed = listed_values(node)
    values = tuple(dict.fromkeys(value for value in listed if isinstance(value, str | int)))
    kinds = {json_type(value) for value in listed}
    is_exact = all(isinstance(each, str) or abs(each) <= LARGEST_EXACT_INTEGER for each in values)
    if kinds - {"null"} not in ({"string"}, {"integer"}, {"boolean"}) or not is_exact:
        raise _Refusal(
            'an "enum" or "const" holds text, integers or booleans, and only one of these; '
            'put each kind in a member of "anyOf", and bound other values by their type'
        )
    if "const" in node and "enum" in node:
        raise _Refusal('"const" makes "enum" needless; remove one of them')
    if kinds != {"integer" if name == "number" else name for name in types_of(node)}:
        raise _Refusal(
            '"type" and the listed values disagree; to allow null, put it in both "type" and "enum"'
        )
    return values


def _branches(node: Schema) -> Iterator[Schema]:
    """Each `then` and `else` that applies to the value of `node`."""
    for part in [node, *node.get("allOf", ())]:
        for branch in (part[key] for key in ("then", "else") if key in part):
            yield branch
            yield from _branches(branch)


def _may_hold_union(branch: Schema) -> bool:
    reported = (child for step, child in children(branch) if step not in ("not", "if"))
    inner = (child for child in reported if isinstance(child, dict))
    return bool(branch.keys() & {"$ref", *UNIONS}) or any(map(_may_hold_union, inner))


def type_names(file: str, schema: Schema) -> dict[str, str]:
    """The name of the type at each place of a bundled contract. Raises `ContractError`.

    A place is a JSON Pointer with `*` for each item or map value, and `[kind=note]` for a variant.
    """
    try:
        model = Model(Sources({file: schema}), bundled=True)
    except (LookupError, TypeError, AttributeError, RecursionError):
        raise ContractError(f"{file}: codegen refuses this contract; run it to see why") from None
    return dict(_named_places(model.contracts[file], ""))


def _named_places(shape: Shape, place: str) -> Iterator[tuple[str, str]]:
    if shape.name:
        yield place, shape.name
    if shape.inner:
        yield from _named_places(shape.inner, f"{place}/*")
    for field in shape.fields:
        yield from _named_places(field.shape, f"{place}/{field.name}")
    for member in shape.members:
        choice = member.shape.json_type if member.tag is None else f"{shape.tag}={member.tag}"
        yield from _named_places(member.shape, f"{place}[{choice}]")
