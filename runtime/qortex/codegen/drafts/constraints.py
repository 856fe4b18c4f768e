"""The constraints on one value, and the values that break each of them narrowly."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jsonschema

from qortex.codegen.drafts.spots import Samples, Spot, own_schema
from qortex.codegen.sources import Schema

_OF_EACH_TYPE: tuple[Any, ...] = (0.5, "x", True, [], {})
_SIZES = {
    "minLength": (-1, "too-short"),
    "maxLength": (1, "too-long"),
    "minItems": (-1, "too-few-items"),
    "maxItems": (1, "too-many-items"),
    "minProperties": (-1, "too-few-keys"),
    "maxProperties": (1, "too-many-keys"),
}
_LARGEST_SIZE = 100_000


@dataclass(frozen=True)
class Constraint:
    """One thing that a schema asks of a value, with the values that may break it."""

    name: str
    code: str
    attempts: list[Any]
    weakened: Schema | None = None
    """The keywords that make the schema a little weaker. None removes one."""
    key: str | None = None
    """The key that the problem is reported at, if not at the value itself."""

    def is_tested_by(self, value: Any, schema: Schema) -> bool:
        """Whether `value` has the problem, and would not have it under the weaker schema."""
        if self.weakened is None:
            return True
        weaker = {key: each for key, each in (schema | self.weakened).items() if each is not None}
        return _code(schema, value) == self.code != _code(weaker, value)


def _code(schema: Schema, value: Any) -> str | None:
    """The code that the protocol gives the problem of `value`, if it has exactly one."""
    codes = {str(each.validator) for each in jsonschema.Draft7Validator(schema).iter_errors(value)}
    if "type" in codes:
        return "type"
    codes = {"pattern" if code == "not" and "pattern" in schema else code for code in codes}
    return codes.pop() if len(codes) == 1 else None


def constraints(spot: Spot, samples: Samples) -> Iterator[Constraint]:
    own, valid = own_schema(spot.shape), spot.value
    # The type of a member is what chose it, so a wrong one is the union's problem.
    if "type" in own and not spot.union:
        yield from _types(own["type"], spot)
    for keyword in own.keys() & {"enum", "const"}:
        others = ["other", "another", *range(len(spot.shape.values) + 1), True, False]
        yield Constraint("not-listed", keyword, others, {keyword: None})
    if "multipleOf" in own:
        yield Constraint("no-multiple", "multipleOf", [valid + 1, valid - 1], {"multipleOf": None})
    if "pattern" in own:
        yield from _pattern(own, valid)
    elif "not" in own:
        excluded = [*own["not"].get("enum", ()), own["not"].get("const"), *_OF_EACH_TYPE]
        yield Constraint("excluded", "not", excluded, {"not": None})
    yield from _bounds(own)
    items = samples.of(spot.shape.item, most=20) if spot.shape.kind in ("list", "map") else []
    yield from _sizes(own, valid, items)
    if own.get("uniqueItems"):
        twice = [[*valid[2:], item, item] for item in items]
        yield Constraint("repeated-item", "uniqueItems", twice, {"uniqueItems": None})
    if spot.shape.tag:
        yield from _tag(spot, samples)
    elif spot.shape.kind in ("record", "map"):
        yield from _keys(spot, items)


def _types(types: list[str], spot: Spot) -> Iterator[Constraint]:
    if len(types) < len(_OF_EACH_TYPE):
        yield Constraint("wrong-type", "type", list(_OF_EACH_TYPE), {"type": None})
    if not spot.shape.nullable:
        yield Constraint("null", "type", [None], {"type": [*types, "null"]})
    if "integer" in types:
        yield Constraint("fraction", "type", [spot.value + 0.5], {"type": [*types, "number"]})


def _pattern(own: Schema, valid: str) -> Iterator[Constraint]:
    pattern = own["pattern"]
    unmatched = ["x", "0", "!", "!" * len(valid), "x" * len(valid)]
    yield Constraint("malformed", "pattern", unmatched, {"pattern": None})
    if pattern.startswith("^"):
        attempts = [f"!{valid}", f"x{valid}", f"!{valid[1:]}"]
        yield Constraint("text-before", "pattern", attempts, {"pattern": pattern[1:]})
    if pattern.endswith("$") and "not" in own:
        attempts = [f"{valid}!", f"{valid}x", f"{valid[:-1]}!"]
        yield Constraint("text-after", "pattern", attempts, {"pattern": pattern[:-1]})
        attempts = [f"{valid}\n", f"{valid[:-1]}\n"]
        yield Constraint("final-newline", "pattern", attempts, {"not": None})


def _bounds(own: Schema) -> Iterator[Constraint]:
    for keyword, outwards, name in (
        ("minimum", -1, "below-minimum"),
        ("maximum", 1, "above-maximum"),
        ("exclusiveMinimum", -1, "at-minimum"),
        ("exclusiveMaximum", 1, "at-maximum"),
    ):
        if (bound := own.get(keyword)) is not None:
            smallest = 1 if "integer" in own["type"] else max(0.01, math.ulp(bound))
            step = own.get("multipleOf", smallest)
            beyond = bound + outwards * step
            attempts = [bound, round(beyond, 12), beyond, (bound // step + (outwards > 0)) * step]
            yield Constraint(name, keyword, attempts, {keyword: beyond})


def _sizes(own: Schema, valid: Any, items: list[Any]) -> Iterator[Constraint]:
    for keyword, (change, name) in _SIZES.items():
        if keyword in own and (size := int(own[keyword]) + change) >= 0:
            attempts = [_resized(valid, size, items)] if size <= _LARGEST_SIZE else []
            yield Constraint(name, keyword, attempts, {keyword: size})


def _resized(valid: Any, size: int, items: list[Any]) -> Any:
    if isinstance(valid, str):
        return valid.ljust(size, valid[-1:] or "x")[:size]
    if isinstance(valid, list):
        return [*valid, *(each for each in items if each not in valid), *items[:1] * size][:size]
    padding = {str(number): each for number in range(size) for each in items[:1]}
    return dict(list((valid | padding).items())[:size])


def _tag(spot: Spot, samples: Samples) -> Iterator[Constraint]:
    tag = spot.shape.tag
    variants = [each.shape for each in spot.shape.members if each.tag is not None]
    valid = [value for variant in variants for value in samples.of(variant)]
    yield Constraint("missing", "required", [_without(each, tag) for each in valid], key=tag)
    yield Constraint("not-listed", "enum", [each | {tag: "?"} for each in valid], key=tag)


def _keys(spot: Spot, items: list[Any]) -> Iterator[Constraint]:
    schema, valid = spot.shape.schema, spot.value
    for name in schema.get("required", ()):
        if not spot.union or name != spot.union.tag:
            yield Constraint("missing", "required", [_without(valid, name)], key=name)
    allowed = {field.name for field in spot.shape.fields}
    for name in [name for name in schema.get("properties", ()) if name not in allowed]:
        yield Constraint("not-allowed", "not", [valid | {name: "x"}], key=name)
    if schema.get("additionalProperties") is False:
        yield Constraint("key", "additionalProperties", [valid | {"unknown": "x"}], key="unknown")
    if rule := schema.get("propertyNames"):
        key = "x" * (rule["maxLength"] + 1) if "maxLength" in rule else "!"
        attempts = [valid | {key: item} for item in items or ["x"]]
        yield Constraint("key", "propertyNames", attempts, key=key)


def _without(value: dict[str, Any], name: str) -> dict[str, Any]:
    return {key: each for key, each in value.items() if key != name}
