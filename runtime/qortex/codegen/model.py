"""Gives each value of the contracts a shape, and each type a name.

A type's name depends only on its own place: a title or definition names it, and an inline type
adds its field's name to its parent's. So an edit elsewhere never renames it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from qortex.codegen import constructs
from qortex.codegen.constructs import Refusal
from qortex.codegen.shapes import ANY, Field, Kind, Member, Shape, camel_case, constants, exported
from qortex.codegen.sources import (
    ANNOTATIONS,
    UNIONS,
    ContractError,
    Place,
    Schema,
    Sources,
    definition_at,
    listed_values,
    role_of,
    type_name,
    types_of,
)

_FIELD_NAME = re.compile("[$@_]*[A-Za-z0-9][A-Za-z0-9_$@.: -]*")
_RESERVED = (
    *("Any", "ClassVar", "Literal", "Struct", "TypeAlias", "UNSET", "UnsetType"),
    *("None", "True", "False", "Documents", "Emission", "EmissionType", "Schemas"),
)


class Model:
    """The shape of each contract, and each named type. Raises `ContractError` with all faults.

    In `bundled` schemas, the names of the definitions already show their version.
    """

    def __init__(self, sources: Sources, *, bundled: bool = False) -> None:
        self.sources = sources
        self.types: dict[str, Shape] = {}
        self.definitions: dict[str, Shape] = {}
        self.tags: dict[str, tuple[str, str]] = {}
        """By the name of each variant, the field and the value of its tag."""
        self._bundled = bundled
        self._faults: list[str] = []
        self._owners = dict.fromkeys(_RESERVED, "the generated code")
        self.contracts = {file: self._contract(file) for file in sources.contracts}
        if self._faults:
            raise ContractError("\n".join(dict.fromkeys(self._faults)))
        self.types = dict(sorted(self.types.items()))

    def with_role(self, role: str) -> dict[str, Shape]:
        files = self.sources.files
        return {file: each for file, each in self.contracts.items() if role_of(files[file]) == role}

    def _contract(self, file: str) -> Shape:
        place = Place(self.sources, file, "", self.sources.files[file])
        name = type_name(file, place.node["title"])
        if role_of(place.node) == "signal":
            self._take(f"{name}Fields", place)
        shape = self._shape(place, name)
        kinds = {member.shape.kind for member in shape.members} or {shape.kind}
        is_sound = kinds == {"record"} and not shape.nullable and shape.name == name
        if not is_sound and not self._faults:
            self._faults.append(
                f'{place}: a contract has "type": "object" and "properties" of its own, '
                'or is a "oneOf" of such objects; move this value into a field'
            )
        return shape

    def _shape(self, place: Place, name: str) -> Shape:
        """`name` is what the type is called if it is written inline and needs a name."""
        if "$ref" in place.node:
            return self._referred(place, name)
        try:
            if place.node.keys() & UNIONS:
                return self._union(place, name)
            return self._declared(self._plain(place, name), place)
        except Refusal as refusal:
            self._faults.append(f"{place}: {refusal}")
            return ANY

    def _referred(self, place: Place, name: str) -> Shape:
        target = place.target()
        definition = definition_at(target.pointer)
        if definition is None:
            kept = {key: value for key, value in target.node.items() if key not in ANNOTATIONS}
            return self._shape(replace(target, node=kept | _annotations(place)), name)
        name = definition if self._bundled else type_name(target.file, definition)
        self._take(name, target)
        if name not in self.definitions:
            self.definitions[name] = replace(self._shape(target, name), definition=name)
        return self.definitions[name]

    def _plain(self, place: Place, name: str) -> Shape:
        node = place.node
        constructs.check_conditions(node)
        kind, nullable = constructs.kind_of(node), "null" in types_of(node)
        if listed_values(node):
            return Shape("enum", node, name, nullable, constructs.enum_values(node))
        if kind == "array":
            item = self._shape(place.at("items"), f"{name}Item") if "items" in node else None
            # Go points at a list that may be null, which reads better with a name.
            is_named = nullable or definition_at(place.pointer) is not None
            return Shape("list", node, name if is_named else "", nullable, inner=item)
        others = node.get("additionalProperties", True)
        if node.get("properties") or others is False:
            constructs.check_record(node)
            return Shape("record", node, name, nullable, fields=tuple(self._fields(place, name)))
        if kind == "object":
            at = None if others is True else place.at("additionalProperties")
            value = self._shape(at, f"{name}Value") if at else None
            return Shape("map", node, name, nullable, inner=value)
        if kind == "integer":
            constructs.check_integer(node)
        return Shape(cast(Kind, kind or "any"), node, nullable=nullable)

    def _fields(self, record: Place, name: str) -> Iterator[Field]:
        taken = dict.fromkeys(("MarshalJSON", "UnmarshalJSON"), "a method in Go")
        for key in record.node.get("properties", ()):
            place = record.at("properties", key)
            if not place.node.get("description"):
                self._faults.append(f'{place}: give it a "description"')
            if place.resolved().node.get("not") == {}:
                continue
            if not _FIELD_NAME.fullmatch(key):
                self._faults.append(f"{place}: name a field with ASCII letters, digits, _ and -")
                continue
            shape = self._shape(place, name + camel_case(key))
            field = Field(key, place.node, shape, key in record.node.get("required", ()))
            for suffix in ("", "IsNull") if field.may_be_absent_or_null else ("",):
                in_code = exported(key) + suffix
                if (owner := taken.setdefault(in_code, f'"{key}"')) != f'"{key}"':
                    fault = f"in code its name is {in_code}, as is that of {owner}; rename it"
                    self._faults.append(f"{place}: {fault}")
            yield field

    def _union(self, place: Place, name: str) -> Shape:
        places, nullable = constructs.union_members(place)
        if len(places) == 1:
            shape = self._shape(replace(places[0], node=_annotations(place) | places[0].node), name)
            return replace(shape, nullable=nullable or shape.nullable)
        tag, choices = constructs.choices(places)
        members = tuple(
            Member(each.label, self._shape(each.place, name + each.label), each.tag)
            for each in choices
        )
        for member in members:
            if member.tag is not None and member.shape.name:
                other, _ = self.tags.setdefault(member.shape.name, (tag, member.tag))
                if other != tag:
                    fault = f'{member.shape.name} has the tag "{other}" in another union'
                    raise Refusal(f"{fault}; give this union a copy of it")
        union = Shape("union", place.node, name, nullable, members=members, tag=tag)
        return self._declared(union, place)

    def _declared(self, shape: Shape, place: Place) -> Shape:
        shape = replace(shape, origin=str(place))
        if shape.name:
            for name in [shape.name, *constants(shape)]:
                self._take(name, place)
            self.types[shape.name] = replace(shape, nullable=False)
        return shape

    def _take(self, name: str, place: Place) -> None:
        owner = self._owners.setdefault(name, str(place))
        # A definition that is a value or null hands its name to that value.
        if not re.fullmatch(f"{re.escape(owner)}(/(anyOf|oneOf)/[0-9]+)?", str(place)):
            self._faults.append(
                f"{place}: the type name {name} is taken by {owner}; "
                "give one of them another title, or a definition with another name"
            )


def _annotations(place: Place) -> Schema:
    return {key: value for key, value in place.node.items() if key in ANNOTATIONS}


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
