"""Which constructs have a precise type in every language. Each refusal gives a remedy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from qortex.codegen.shapes import exported
from qortex.codegen.sources import (
    ANNOTATIONS,
    UNIONS,
    Place,
    Schema,
    children,
    json_type,
    listed_values,
    types_of,
)

LARGEST_EXACT_INTEGER = 2**53 - 1

_ALWAYS_NULL = 'a value that is always null has no type; add one beside "null"'
_NULL_TWICE = 'another member allows null already; remove {"type": "null"}'
_LABELS = {"array": "List", "integer": "Number"}


class Refusal(Exception):
    """No type fits the schema in hand."""


def kind_of(node: Schema) -> str | None:
    """The one JSON type other than null that `node` allows, or None if it allows any."""
    types = types_of(node)
    if types == ["null"]:
        raise Refusal(_ALWAYS_NULL)
    return next((name for name in types if name != "null"), None)


def check_integer(node: Schema) -> None:
    low = max(node.get(key, float("-inf")) for key in ("minimum", "exclusiveMinimum"))
    high = min(node.get(key, float("inf")) for key in ("maximum", "exclusiveMaximum"))
    if max(-low, high) > LARGEST_EXACT_INTEGER:
        raise Refusal(
            f"give an integer a minimum and a maximum within {LARGEST_EXACT_INTEGER} of zero, "
            "which JavaScript holds exactly"
        )


def enum_values(node: Schema) -> tuple[Any, ...]:
    listed = listed_values(node)
    values = tuple(dict.fromkeys(value for value in listed if isinstance(value, str | int)))
    kinds = {json_type(value) for value in listed}
    is_exact = all(isinstance(each, str) or abs(each) <= LARGEST_EXACT_INTEGER for each in values)
    if kinds - {"null"} not in ({"string"}, {"integer"}, {"boolean"}) or not is_exact:
        raise Refusal(
            'an "enum" or "const" holds text, integers or booleans, and only one of these; '
            'put each kind in a member of "anyOf", and bound other values by their type'
        )
    if "const" in node and "enum" in node:
        raise Refusal('"const" makes "enum" needless; remove one of them')
    if kinds != {"integer" if name == "number" else name for name in types_of(node)}:
        raise Refusal(
            '"type" and the listed values disagree; to allow null, put it in both "type" and "enum"'
        )
    return values


def check_record(node: Schema) -> None:
    others = node.get("additionalProperties")
    if isinstance(others, dict) and others.keys() - ANNOTATIONS:
        raise Refusal(
            'no type holds both "properties" and typed "additionalProperties"; '
            "move the map into a field of its own"
        )
    for part in [node, *_branches(node)]:
        for field in [*part.get("required", ()), *part.get("properties", ())]:
            if field not in node.get("properties", ()):
                raise Refusal(f'the type would lack the field "{field}"; add it to "properties"')


def check_conditions(node: Schema) -> None:
    """A condition narrows the values of a type, and may not stand in for one."""
    if any(part.keys() - ANNOTATIONS - {"if", "then", "else"} for part in node.get("allOf", ())):
        raise Refusal(
            '"allOf" may hold only if/then/else conditions; write the rest in place, or use '
            '"$ref" alone. Objects can share a field with "$ref": "#/.../properties/name"'
        )
    if node.keys() & {"if", "not", "allOf"} and not types_of(node):
        raise Refusal('a condition gives a value no type; add "type", or use "anyOf"')
    if any(map(_may_hold_union, _branches(node))):
        raise Refusal(
            'validators place the problems of a union or "$ref" inside "then" or "else" '
            'differently; write "not": {"not": ...} around it'
        )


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


def union_members(union: Place) -> tuple[list[Place], bool]:
    """The members other than null, and whether null is one."""
    node = union.node
    keyword = next(key for key in UNIONS if key in node)
    members = [union.at(keyword, index) for index in range(len(node[keyword]))]
    if all(each.node.keys() <= {"required", *ANNOTATIONS} for each in members):
        raise Refusal(
            f'"{keyword}" holds the types that a value may have; to require one of two fields, '
            'use "if": {"required": ["a"]}, "else": {"required": ["b"]}'
        )
    types = [types_of(each.resolved().node) for each in members]
    shared = {"type"} if all(each == types_of(node) for each in types) else set()
    if beside := sorted(node.keys() - ANNOTATIONS - {keyword} - shared):
        raise Refusal(f'move {", ".join(beside)} from beside "{keyword}" into each member')
    others = [member for member, kinds in zip(members, types, strict=True) if kinds != ["null"]]
    if not others:
        raise Refusal(_ALWAYS_NULL)
    has_null = len(others) < len(members)
    if has_null and sum(map(_allows_null, members)) > 1:
        raise Refusal(_NULL_TWICE)
    return others, has_null


def _allows_null(place: Place) -> bool:
    place = place.resolved()
    for keyword in place.node.keys() & UNIONS:
        return any(_allows_null(place.at(keyword, n)) for n in range(len(place.node[keyword])))
    return "null" in (types_of(place.node) or ["null"])


@dataclass(frozen=True)
class Choice:
    """A member of a union, and what a reader knows it by."""

    place: Place
    label: str
    tag: str | None


def choices(members: list[Place]) -> tuple[str, list[Choice]]:
    """The field that tags the objects among `members`, if there are several, and each member."""
    nodes = [member.resolved().node for member in members]
    if any(node.keys() & UNIONS or not types_of(node) for node in nodes):
        raise Refusal('give each member a "type", and list the members of an inner union here')
    if any(map(_allows_null, members)):
        raise Refusal('allow null once, in a member of its own: {"type": "null"}')
    kinds = [types_of(node)[0] for node in nodes]
    objects = [member for member, kind in zip(members, kinds, strict=True) if kind == "object"]
    field = _tag(objects) if len(objects) > 1 else ""
    found = []
    for member, kind in zip(members, kinds, strict=True):
        tag = _constant(member, field)
        label = _LABELS.get(kind, kind.title()) if tag is None else exported(tag)
        found.append(Choice(member, label, tag))
    untagged = [each.label for each in found if each.tag is None]
    if len(set(untagged)) < len(untagged):
        raise Refusal(
            "two members have the same JSON type, so a reader cannot tell them apart; "
            'merge them into one, such as one "enum" or one "number"'
        )
    if len({each.label for each in found}) < len(found):
        raise Refusal("two members would have the same name in code; change the value of a tag")
    return field, found


def _tag(objects: list[Place]) -> str:
    for field in sorted(objects[0].resolved().node.get("required", ())):
        if len({_constant(each, field) for each in objects} - {None}) == len(objects):
            return str(field)
    raise Refusal(
        "the objects of a union need a tag: let each require the same field, such as "
        '"kind", and give that field a text "const" of its own'
    )


def _constant(variant: Place, field: str) -> str | None:
    variant = variant.resolved()
    node = variant.node
    if field not in node.get("required", ()) or field not in node.get("properties", ()):
        return None
    value = variant.at("properties", field).resolved().node.get("const")
    return value if isinstance(value, str) else None
