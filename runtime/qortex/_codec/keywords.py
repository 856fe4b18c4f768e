"""Which keywords of a schema a msgspec type can hold, for values of one generated type."""

import math
from functools import lru_cache
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from qortex._codec.hints import fields_of, is_struct, members_of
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
_MOST_PARTS = 6
"""Each set of schemas needs a twin of its own, and where they recur, the sets multiply."""


def _json_type(hint: Any) -> str | None:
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


@lru_cache(4096)
def _may_accept(node: Node, hint: Any) -> bool:
    """False only if the JSON type or the tag of `hint` excludes all of its values."""
    if is_struct(hint):
        config = hint.__struct_config__
        if config.tag not in node.tags.get(config.tag_field, [config.tag]):
            return False
    return node.allows(_json_type(hint) or "") and all(
        any(_may_accept(node.bundle.node([each]), hint) for each in part[word])
        for part, word in node.unions
    )


def is_held(hint: Any, node: Node) -> bool:
    """Whether a twin can say all that the schema does. A struct checks its own fields."""
    if Any in members_of(hint):
        return not _keywords(node)
    return all(_member_is_held(each, narrowed(node, each)) for each in distinct_members(hint))


def distinct_members(hint: Any) -> list[Any]:
    """The members of a type that msgspec reads, and that it can tell from all the others."""
    by_type: dict[str | None, list[Any]] = {}
    for member in members_of(hint):
        by_type.setdefault(_json_type(member), []).append(member)
    if None in by_type:
        return []
    # msgspec 0.23 corrupts memory on a union of a tuple and a bounded float.
    return [
        member
        for alike in by_type.values()
        if len(alike) == 1 or _have_tags(alike)
        for member in alike
        if get_origin(member) is not tuple
    ]


def _have_tags(members: list[Any]) -> bool:
    configs = [each.__struct_config__ for each in members if is_struct(each)]
    tags = {
        each.tag for each in configs if each.tag_field and each.tag_field == configs[0].tag_field
    }
    return len(tags) == len(members)


def _member_is_held(hint: Any, node: Node) -> bool:
    if len(node.parts) > _MOST_PARTS:
        return False
    if values := _listed(hint):
        return all(map(node.accepts, values))
    origin, kind = get_origin(hint) or hint, _json_type(hint)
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
        return not is_tuple and is_held(get_args(hint)[0], node.member(0))
    if origin is dict:
        others = node.all("additionalProperties")
        return False not in others and is_held(get_args(hint)[1], node.bundle.node(others))
    return not is_struct(hint) or _struct_is_held(hint, node)


def _struct_is_held(struct: Any, node: Node) -> bool:
    config = struct.__struct_config__
    tag = {config.tag_field: config.tag} if config.tag_field else {}
    fields = [each for each in fields_of(struct) if each.name != OTHER_FIELDS]
    keys = {*tag, *(each.encode_name for each in fields)}
    required = {*tag, *(each.encode_name for each in fields if each.required)}
    closed = (part for part in node.parts if part.get("additionalProperties") is False)
    return (
        required >= node.required.keys()
        and all(keys <= part.get("properties", {}).keys() for part in closed)
        and all(node.member(key).accepts(text) for key, text in tag.items())
    )


def _keywords(node: Node) -> set[str]:
    return {word for part in node.parts for word in part} - ANNOTATIONS - {"allOf"}


def _listed(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) is Literal else ()


def bounds(node: Node, largest: int, *, whole: bool) -> tuple[Any, Any]:
    """The least and the greatest number that the node allows, within `largest` of zero."""
    lows, highs = [-largest, *node.all("minimum")], [largest, *node.all("maximum")]
    for each in node.all("exclusiveMinimum"):
        lows.append(math.floor(each) + 1 if whole else math.nextafter(each, math.inf))
    for each in node.all("exclusiveMaximum"):
        highs.append(math.ceil(each) - 1 if whole else math.nextafter(each, -math.inf))
    low, high = (math.ceil(max(lows)), math.floor(min(highs))) if whole else (max(lows), min(highs))
    return (low, high) if low <= high else (1, 0)
