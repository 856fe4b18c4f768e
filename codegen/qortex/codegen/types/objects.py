"""Which schemas apply to the fields of an object."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import jsonschema_rs

from qortex.codegen.types import names
from qortex.codegen.types.nodes import Node, parts_of
from qortex.codegen.types.shapes import Shape

_PREFIX = re.compile(r"\^([A-Za-z0-9_@/:-]+)")


def is_record(parts: Iterable[Node]) -> bool:
    """Whether an object has fixed fields, and is not just a map."""
    return any(part.schema.get("properties") or is_closed(part) for part in parts)


def is_closed(node: Node) -> bool:
    """Whether it allows only the fields that it declares."""
    others = node.schema.get("additionalProperties")
    return others is False and not node.schema.get("patternProperties")


def field_nodes(parts: Iterable[Node], key: str) -> list[Node] | None:
    """The schemas of the field `key`, or None if there may be no such field."""
    nodes, declared = [], []
    for part in parts:
        matched = [node for pattern, node in pattern_nodes(part).items() if _matches(pattern, key)]
        others = part.schema.get("additionalProperties", True)
        if key in part.schema.get("properties", ()):
            declared.append(part.field(key))
        elif not matched and others is False:
            return None
        elif not matched and others is not True:
            matched = [part.child("Value", "additionalProperties")]
        nodes += matched
    return nodes + declared


def pattern_nodes(node: Node) -> dict[str, Node]:
    patterns = node.schema.get("patternProperties", {})
    is_alone = len(patterns) == 1 and not _types_others(node)
    return {
        pattern: node.child(
            "Value" if is_alone else f"{_pattern_word(pattern)}Value", "patternProperties", pattern
        )
        for pattern in patterns
    }


def _types_others(node: Node) -> bool:
    return isinstance(node.schema.get("additionalProperties"), dict) and (
        node.child("Value", "additionalProperties").gives_type
    )


def _pattern_word(pattern: str) -> str:
    """The text with which a matching key starts, such as `X` for ^x-."""
    start = pattern.removeprefix("^")
    size = next((at for at, c in enumerate(start) if c in "\\[(.*+?{|$"), len(start))
    return names.camel_case(start[:size]) or "Pattern"


def prefixes(parts: Iterable[Node], declared: list[str]) -> tuple[str, ...]:
    """The starts that only undeclared keys have, and all must have, such as x- for ^x-."""
    for part in parts:
        patterns = part.schema.get("patternProperties", ())
        found = tuple(match[1] for each in patterns if (match := _PREFIX.fullmatch(each)))
        is_whole = part.schema.get("additionalProperties") is False and len(found) == len(patterns)
        if is_whole and not any(key.startswith(found) for key in declared):
            return found
    return ()


def other_values(node: Node) -> list[Node]:
    """The schemas of which each undeclared field fits one. Empty if it need fit none."""
    patterns = pattern_nodes(node)
    for pattern, values in patterns.items():
        # What matches the empty text away from one end of a key matches every key.
        if _matches(pattern, "") and not set(pattern) >= {"^", "$"} and "\\B" not in pattern:
            return [values]
    others = node.schema.get("additionalProperties", True)
    if others is False:
        return list(patterns.values())
    return (
        [] if others is True else [*patterns.values(), node.child("Value", "additionalProperties")]
    )


def conditions(parts: Iterable[Node], chosen: frozenset[tuple[Node, ...]]) -> list[Node]:
    """The schemas that only some values must fit: those of `if`, and of the unions not `chosen`."""
    found: dict[Node, None] = {}
    waiting = list(parts)
    for node in waiting:
        branches = (branch for union in node.unions if union not in chosen for branch in union)
        for condition in (*node.conditions(), *branches):
            new = [part for part in condition.parts if part not in found]
            found |= dict.fromkeys(new)
            waiting += new
    return list(found)


def conditional_fields(conditions: Iterable[Node]) -> dict[str, list[Node]]:
    """The fields that `conditions` name and allow, each with the schemas that they give it."""
    fields: dict[str, list[Node]] = {}
    for node in conditions:
        for key in node.schema.get("properties", ()):
            if node.schema["properties"][key].get("not") != {}:
                fields.setdefault(key, []).append(node.field(key))
    return fields


def lost_conditions(shape: Shape, parts: Sequence[Node], conditions: list[Node]) -> Iterator[str]:
    """A warning for each way in which the type of an object says less than its `conditions`."""
    given, known = conditional_fields(conditions), {each.key: each.shape for each in shape.fields}
    if shape.kind == "map":
        known = dict.fromkeys(given, shape.item)
    untyped, unshaped = [], []
    for key, inner in known.items():
        nodes = given.get(key, [])
        if inner.kind == "any" and any(node.gives_type for node in nodes):
            untyped.append(key)
        elif inner.not_null.kind == "map" and any(
            n.schema.get("properties") for n in parts_of(nodes)
        ):
            unshaped.append(key)
    if untyped:
        text = f"only conditions give a type to {_listed(untyped)}, so any value is allowed there"
        yield f'{text}; add it under "properties"'
    if unshaped:
        text = f"only conditions give fields to {_listed(unshaped)}, so its type has none"
        yield f'{text}; for a precise type, write the cases under "oneOf"'
    required = {key for part in parts for key in part.schema.get("required", ())}
    for union in (each for part in parts for each in part.unions if each[0] in conditions):
        wanted = [[key for key in each.keys("required") if key not in required] for each in union]
        if all(wanted) and not any(part.has_structure for part in parts_of(union)):
            keys = list(dict.fromkeys(key for each in wanted for key in each))
            text = f"its type cannot say which of {_listed(keys)} are required, so all are optional"
            yield f'{text}; for a precise type, declare each in the "properties" of its branch'


def _listed(keys: list[str]) -> str:
    return ", ".join(map(repr, keys[:5])) + ", ..." * (len(keys) > 5)


def _matches(pattern: str, key: str) -> bool:
    return _validator(pattern).is_valid(key)


@cache
def _validator(pattern: str) -> jsonschema_rs.Validator:
    options = jsonschema_rs.RegexOptions()
    return jsonschema_rs.Draft7Validator({"pattern": pattern}, pattern_options=options)
