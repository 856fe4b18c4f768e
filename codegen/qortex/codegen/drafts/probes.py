"""The kinds of value that are worth a case at one site."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from qortex.codegen.samples.structure import holding, without
from qortex.codegen.sources import Schema, types_of

# Its last digits are lost in a 64-bit float.
_LARGE_INTEGER = 1_700_000_000_123_456_789
_NAMES = {
    "enum": "not-listed",
    "const": "not-listed",
    "multipleOf": "no-multiple",
    "uniqueItems": "repeated-item",
    "contains": "no-such-item",
    "additionalItems": "item-too-many",
    "propertyNames": "key",
    "dependencies": "dependency-missing",
    "anyOf": "no-member",
    "oneOf": "no-member",
    "$ref": "refused",
}
_BOUNDS = {
    "minimum": ("below-minimum", -1),
    "maximum": ("above-maximum", 1),
    "minLength": ("too-short", -1),
    "maxLength": ("too-long", 1),
    "minItems": ("too-few-items", -1),
    "maxItems": ("too-many-items", 1),
    "minProperties": ("too-few-keys", -1),
    "maxProperties": ("too-many-keys", 1),
}


class Probe(NamedTuple):
    """A kind of value, which is whatever conforms to all of `schemas`."""

    name: str
    schemas: tuple[Schema, ...]
    is_valid: bool = False


def probes(node: Schema) -> Iterator[Probe]:
    """A valid value, and one that breaks each constraint."""
    yield Probe("given", (node,), is_valid=True)
    if "type" in node:
        yield from _of_other_types(types_of(node))
    for name in (required := node.get("required", [])):
        others = [each for each in required if each != name]
        yield _breaking(f"{name}-missing", node | {"required": others}, {"required": [name]})
    for name in (name for name, field in node.get("properties", {}).items() if forbids(field)):
        allowing = node | {"properties": node["properties"] | {name: {}}}
        yield Probe(f"{name}-not-allowed", (allowing, holding(name, {})))
    for keyword in (each for each in node if each in _NAMES):
        part = {keyword: node[keyword]} | _context(node, keyword)
        if keyword != "additionalItems" or node[keyword] is False:
            yield _breaking(
                _NAMES[keyword], {} if keyword == "$ref" else without(node, keyword), part
            )
    if node.get("additionalProperties") is False:
        closed = {"additionalProperties": False} | _context(node, "additionalProperties")
        yield _breaking("key", without(node, "additionalProperties"), closed)
    if "pattern" in node:
        yield from _of_pattern(node)
    elif "not" in node:
        yield Probe("excluded", (without(node, "not"), node["not"]))
    yield from _of_bounds(node)


def round_trip_probes(node: Schema) -> Iterator[Probe]:
    """The valid values that types tend to lose."""
    if "$ref" in node:
        return
    kinds: dict[str, Schema] = {
        "null": {"const": None},
        "empty": {"enum": [[], {}, "", 0, False]},
        "large": {"const": _LARGE_INTEGER},
    }
    if "properties" in node or "object" in types_of(node):
        kinds["unknown-field"] = holding("unknown", {"const": {"kept": [0.5, None]}})
    if {"integer", "number"}.intersection(types := types_of(node)):
        kinds["negative"] = {"type": "number", "exclusiveMaximum": 0}
    if "number" in types:
        kinds["fraction"] = {"type": "number", "not": {"type": "integer"}}
    if len(types) > 1:
        kinds |= {name: {"type": name} for name in types}
    yield from (Probe(name, (node, kind), is_valid=True) for name, kind in kinds.items())


def forbids(node: Schema) -> bool:
    """Whether it is the schema `false`."""
    return node.get("not") == {}


def _breaking(name: str, rest: Schema, part: Schema, *narrowing: Schema) -> Probe:
    return Probe(name, (rest, *narrowing, {"not": part}))


def _context(node: Schema, keyword: str) -> Schema:
    """The keywords that say what is additional, with no demands of their own."""
    if keyword == "additionalItems":
        return {"items": [{}] * len(node["items"])} if isinstance(node.get("items"), list) else {}
    groups = ("properties", "patternProperties") if keyword == "additionalProperties" else ()
    return {key: {name: {} for name in node.get(key, ())} for key in groups}


def _of_other_types(types: list[str]) -> Iterator[Probe]:
    yield Probe("wrong-type", ({"not": {"type": types}},))
    if "null" not in types:
        yield Probe("null", ({"const": None},))
    if "integer" in types:
        yield Probe("fraction", ({"type": "number"}, {"not": {"type": types}}))


def _of_pattern(node: Schema) -> Iterator[Probe]:
    pattern = node["pattern"]
    rest, part = without(node, "pattern", "not", "examples"), {"pattern": pattern}
    yield _breaking("malformed", rest, part, {"type": "string"})
    if re.match(r"\^[^*+?{]", pattern):
        yield _breaking("text-before", rest, part, {"type": "string", "pattern": pattern[1:]})
    if re.search(r"[^\\]\$\Z", pattern):
        one_line = {"type": "string", "pattern": pattern[:-1], "not": {"pattern": r"\n"}}
        yield _breaking("text-after", rest, part, one_line)
        # Some engines let `$` match before a final line feed.
        yield _breaking(
            "final-newline", rest, part, {"type": "string", "pattern": rf"{pattern[:-1]}\n$"}
        )


def _of_bounds(node: Schema) -> Iterator[Probe]:
    """Values just beyond each bound, so that a bound which is a little off fails the case."""
    for keyword in (each for each in node if each in _BOUNDS):
        (name, outwards), bound = _BOUNDS[keyword], node[keyword]
        is_size = keyword not in ("minimum", "maximum")
        smallest = 1 if is_size or "integer" in types_of(node) else max(0.01, math.ulp(bound))
        beyond = bound + outwards * (1 if is_size else node.get("multipleOf", smallest))
        if math.isfinite(beyond) and (beyond >= 0 or not is_size):
            yield _breaking(name, node | {keyword: beyond}, {keyword: bound})
    for keyword, name in (("exclusiveMinimum", "at-minimum"), ("exclusiveMaximum", "at-maximum")):
        if keyword in node:
            yield Probe(name, (without(node, keyword), {"const": node[keyword]}))
