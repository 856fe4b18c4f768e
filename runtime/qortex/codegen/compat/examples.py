"""Searches for a value that conforms to a schema."""

import math
import re
import string
from collections.abc import Iterator
from itertools import chain, islice, product
from typing import Any

from qortex.codegen.compat.proofs import as_mapping, both, simplified, validator
from qortex.codegen.sources import Schema

_TYPES = ("string", "integer", "number", "boolean", "null", "array", "object")
_MOST_TRIES = 3000
_LONGEST = 10_000
# How many values of a part are tried in the whole.
_BREADTH = 4


class Search:
    """Guesses from the keywords, and keeps the guesses that the validator accepts.

    No guess matches a pattern such as that of a timestamp, so the texts in `known` are tried too.
    """

    def __init__(self, known: Any) -> None:
        self.texts = ["x", *dict.fromkeys(_texts_in(known))]

    def values(self, schema: Any) -> Iterator[Any]:
        schema = simplified(as_mapping(schema))
        guesses = self._guesses(_merged(schema))
        return filter(validator(schema).is_valid, islice(guesses, _MOST_TRIES))

    def _few(self, schema: Any) -> list[Any]:
        return list(islice(self.values(schema), _BREADTH))

    def _guesses(self, schema: Schema) -> Iterator[Any]:
        if schema.get("not") == {}:
            return
        if "const" in schema or "enum" in schema:
            yield from schema["enum"] if "enum" in schema else [schema["const"]]
            return
        for variant in schema.get("anyOf", []) + schema.get("oneOf", []):
            yield from self._few(variant)
        types = schema.get("type", _TYPES)
        for name in [types] if isinstance(types, str) else types:
            yield from self._of_type(name, schema)

    def _of_type(self, name: str, schema: Schema) -> Iterator[Any]:
        match name:
            case "string":
                yield from self._strings(schema)
            case "integer" | "number":
                yield from _numbers(schema)
            case "array":
                yield from self._lists(schema)
            case "object":
                yield from self._objects(schema)
            case "boolean":
                yield from (True, False)
            case _:
                yield None

    def _strings(self, schema: Schema) -> Iterator[str]:
        words = [word for text in _texts_in(schema) for word in re.findall(r"[\w-]+", text)]
        yield from chain(self.texts, words, [""])
        lengths = min(schema.get("minLength", 1), _LONGEST), 1, 2, 3, 8, 16, 64, 256
        yield from (letter * length for length in lengths for letter in string.printable)
        yield from map("".join, product(self.texts + words, "x0 ."))

    def _lists(self, schema: Schema) -> Iterator[list[Any]]:
        items, length = schema.get("items", {}), min(schema.get("minItems", 0), _LONGEST)
        if isinstance(items, list):
            for extra in range(len(items) + 2):
                places = [*items, schema.get("additionalItems", {})][:extra]
                yield from map(list, product(*map(self._few, places)))
            return
        different = list(islice(self.values(items), length + _BREADTH))
        yield different[:length]
        for item in self._few(both(items, schema.get("contains", {}))):
            yield [item] * max(length, 1)
            yield [item, *different[: max(length - 1, 0)]]

    def _objects(self, schema: Schema) -> Iterator[dict[str, Any]]:
        """First with the required fields alone, and then with one field changed or added."""
        fields, others = schema.get("properties", {}), schema.get("additionalProperties", {})
        choices = {name: self._few(fields.get(name, others)) for name in schema.get("required", ())}
        if not all(choices.values()):
            return
        least = {name: values[0] for name, values in choices.items()}
        yield least
        for name in fields:
            yield from (least | {name: value} for value in self._few(fields[name]))
        for name, value in product(self._strings(schema), self._few(others)):
            yield least | {name: value}


def _merged(schema: Schema) -> Schema:
    """The keywords of all parts of an `allOf` in one mapping, which is enough to guess from."""
    merged = {key: value for key, value in schema.items() if key != "allOf"}
    for part in (_merged(as_mapping(each)) for each in schema.get("allOf", ())):
        ours, theirs = merged.get("properties", {}), part.get("properties", {})
        fields = {name: both(ours.get(name, {}), theirs.get(name, {})) for name in ours | theirs}
        required = [*merged.get("required", ()), *part.get("required", ())]
        merged = part | merged | {"properties": fields, "required": required}
    return merged


def _numbers(schema: Schema) -> Iterator[float]:
    keywords = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
    bounds = [schema[keyword] for keyword in keywords if keyword in schema] or [1]
    step = schema.get("multipleOf", 1)
    for bound in bounds:
        nearest = math.floor(bound / step) * step
        yield from (bound, nearest, nearest + step, nearest - step, nearest + 2 * step)
    yield sum(bounds) / len(bounds)
    yield from (bound + offset for bound in bounds for offset in (0.5, -0.5, 0.01, -0.01))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
