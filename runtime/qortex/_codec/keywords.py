"""Which keywords of a schema a msgspec type can hold, for values of one generated type."""

import math
from collections.abc import Callable
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from qortex._codec.hints import fields_of, is_struct
from qortex._codec.plain import OTHER_FIELDS
from qortex._codec.schema import ANNOTATIONS, Node, Schema

_JSON_TYPES: dict[Any, str] = {
    NoneType: "null",
    bool: "boolean",
    str: "string",
    int: "number",
    float: "number",
    list: "array",
    tuple: "array",
    dict: "object",
}
# A keyword that is about one JSON type says nothing of the others.
_ABOUT = {
    "string": {"minLength", "maxLength", "pattern"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
    "array": {"items", "additionalItems", "minItems", "maxItems", "uniqueItems", "contains"},
    "object": {
        *("properties", "required", "additionalProperties", "patternProperties"),
        *("dependencies", "propertyNames", "minProperties", "maxProperties"),
    },
}
_HELD: dict[Any, set[str]] = {
    str: {"minLength", "maxLength"},
    int: _ABOUT["number"] - {"multipleOf"},
    float: _ABOUT["number"] - {"multipleOf"},
    list: {"items", "minItems", "maxItems"},
    dict: {"additionalProperties", "minProperties", "maxProperties"},
}
_HELD_BY_STRUCT = {"properties", "required", "additionalProperties", "patternProperties"}


def json_type(hint: Any) -> str | None:
    """The one JSON type of the values of `hint`, which is no union. None if it has no such type."""
    if is_struct(hint):
        return "object"
    kinds = {type(each) for each in _listed(hint)} or {get_origin(hint) or hint}
    return _JSON_TYPES.get(kinds.pop()) if len(kinds) == 1 else None


def narrowed(node: Node, hint: Any) -> Node:
    """`node`, with the one member of each union that a value of `hint` can conform to, if any."""
    while True:
        members = (_only_member(node, part[word], hint) for part, word in node.unions)
        if (more := node.bundle.node([*node.parts, *members])) is node:
            return node
        node = more


def _only_member(node: Node, union: list[Schema], hint: Any) -> Schema | None:
    possible = [each for each in union if _may_accept(node.bundle.node([each]), hint)]
    return possible[0] if len(possible) == 1 else None


def _may_accept(node: Node, hint: Any) -> bool:
    """False only if the JSON type or the tag of `hint` excludes all of its values."""
    if is_struct(hint):
        config = hint.__struct_config__
        if config.tag not in node.tags.get(config.tag_field, [config.tag]):
            return False
    return node.allows(json_type(hint) or "") and all(
        any(_may_accept(node.bundle.node([each]), hint) for each in part[word])
        for part, word in node.unions
    )


def is_covered(hint: Any, node: Node, holds_all: Callable[[Any, Node], bool]) -> bool:
    """Whether a twin of `hint`, which is no union, holds every keyword of a `narrowed` node.

    `holds_all` says so of the items of a list and the values of a map.
    """
    if values := _listed(hint):
        return all(_accepts(node, each) for each in values)
    origin, kind = get_origin(hint) or hint, json_type(hint)
    held = _HELD_BY_STRUCT if is_struct(hint) else _HELD.get(origin, set())
    of_others = {word for name, words in _ABOUT.items() if name != kind for word in words}
    if _keywords(node) - {"type", "anyOf", "oneOf"} - held - of_others:
        return False
    if any(_only_member(node, part[word], hint) is None for part, word in node.unions):
        return False
    if kind not in node.types and not (hint is int and "integer" in node.types):
        return False
    if origin is list:
        is_tuple = any(type(each) is not dict for each in node.all("items"))
        return not is_tuple and holds_all(get_args(hint)[0], node.member(0))
    if origin is dict:
        others = node.all("additionalProperties")
        return False not in others and holds_all(get_args(hint)[1], node.bundle.node(others))
    return not is_struct(hint) or _struct_is_covered(hint, node)


def _struct_is_covered(struct: Any, node: Node) -> bool:
    config = struct.__struct_config__
    tag = {config.tag_field: config.tag} if config.tag_field else {}
    fields = [each for each in fields_of(struct) if each.name != OTHER_FIELDS]
    keys = {*tag, *(each.encode_name for each in fields)}
    required = {*tag, *(each.encode_name for each in fields if each.required)}
    closed = (part for part in node.parts if part.get("additionalProperties") is False)
    return (
        required >= node.required.keys()
        and all(keys <= part.get("properties", {}).keys() for part in closed)
        and all(_accepts(node.member(key), text) for key, text in tag.items())
    )


def _accepts(node: Node, value: Any) -> bool:
    """As `node.accepts`, but a plain list of texts needs no validator."""
    if type(value) is str and _keywords(node) <= {"type", "enum", "const"}:
        return "string" in node.types and all(value in each for each in node.listed)
    return node.accepts(value)


def _keywords(node: Node) -> set[str]:
    return {word for part in node.parts for word in part} - ANNOTATIONS - {"allOf"}


def says_nothing(node: Node) -> bool:
    return not _keywords(node)


def _listed(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) is Literal else ()


def bounds(node: Node, largest: int, *, whole: bool) -> tuple[Any, Any]:
    """The least and the greatest number that the node allows, within `largest` of zero."""

    def nearest(inclusive: str, exclusive: str, sign: int) -> Any:
        """A lower bound, of the numbers times `sign`."""
        found: list[Any] = [-largest, *(sign * each for each in node.all(inclusive))]
        for each in node.all(exclusive):
            found.append(
                math.floor(sign * each) + 1 if whole else math.nextafter(sign * each, math.inf)
            )
        return math.ceil(max(found)) if whole else float(max(found))

    low, high = (
        nearest("minimum", "exclusiveMinimum", 1),
        -nearest("maximum", "exclusiveMaximum", -1),
    )
    return (low, high) if low <= high else (1, 0)
