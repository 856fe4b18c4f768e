"""A search for small values that conform to a schema."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice, product, takewhile
from typing import Any

from qortex.codegen.samples.alternatives import (
    CHOICES,
    TYPES,
    choices_in,
    ways_to_break,
    ways_to_meet,
)
from qortex.codegen.samples.structure import (
    DefinitionTable,
    Step,
    schema_at,
    spelling,
    tuple_length,
    without,
)
from qortex.codegen.samples.texts import LONGEST, text_for
from qortex.codegen.sources import Schema, listed_values, types_of

_MOST_TRIES = 2000
_DEEPEST = 30
_MOST_CHOICES = 60
_BOUNDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")


class Search:
    """Guesses from the keywords, and keeps the guesses that the validator accepts.

    It gives up after a number of tries, so to find no value is no proof that there is none.
    """

    def __init__(self, definitions: DefinitionTable) -> None:
        self.definitions = definitions
        self._found: dict[tuple[str, int], list[Any]] = {}
        self._open: set[str] = set()
        self._tries = 0

    def values(self, *schemas: Schema, most: int = 1) -> list[Any]:
        """Up to `most` different values that conform to all of `schemas`."""
        key = spelling(schemas)
        if (key, most) in self._found:
            return self._found[key, most]
        if key in self._open or len(self._open) > _DEEPEST:
            return []
        if not self._open:
            self._tries = 0
        self._open.add(key)
        guesses = _distinct(self._guesses(self.definitions.conjuncts(schemas), []))
        try:
            found = list(islice(filter(self.definitions.judge(*schemas), guesses), most))
        except RecursionError:
            found = []
        finally:
            self._open.remove(key)
        # Inside another search, a failure can be due to its recursion or to its tries.
        if len(found) == most or not self._open:
            self._found[key, most] = found
        return found

    def other_keys(self, *schemas: Schema, most: int = 1) -> list[str]:
        """Keys that `schemas` do not declare, and that their `propertyNames` allow."""
        declared = [name for each in schemas for name in each.get("properties", ())]
        rules = [each["propertyNames"] for each in schemas if "propertyNames" in each]
        text = {"type": "string", "minLength": 1, "not": {"enum": ["", *declared]}}
        return self.values(text, *rules, most=most)

    def _can_try(self, guess: Any = None) -> bool:
        """A large guess counts as many, since shared definitions can multiply its size."""
        text = spelling(guess)
        self._tries += 1 + text.count(",") // 20 + len(text) // 2000
        return self._tries <= _MOST_TRIES

    def _guesses(self, parts: list[Schema], made: list[Schema]) -> Iterator[Any]:
        """A choice is made only when the simplest value fails it. `made` are those made so far."""
        plain = [without(part, *CHOICES) for part in parts]
        guesses = takewhile(self._can_try, self._plain_guesses(plain))
        fitting = filter(self.definitions.judge(*plain), guesses)
        for simplest in islice(fitting, 1):
            choices = (each for part in parts for each in choices_in(part) if each not in made)
            unmet = next((c for c in choices if not self.definitions.judge(c)(simplest)), None)
            if unmet is None:
                yield from chain([simplest], fitting)
            elif len(made) < _MOST_CHOICES:
                for way in takewhile(self._can_try, self._ways(unmet)):
                    more = self.definitions.conjuncts([way])
                    yield from self._guesses([*parts, *more], [*made, unmet])

    def _ways(self, choice: Schema) -> Iterator[Schema]:
        if "not" not in choice:
            return ways_to_meet(choice)
        return ways_to_break(self.definitions.resolved(choice["not"]))

    def _plain_guesses(self, parts: list[Schema]) -> Iterator[Any]:
        yield from (example for part in parts for example in part.get("examples", ()))
        if listed := [values for values in map(listed_values, parts) if values]:
            yield from min(listed, key=len)
            return
        stated = [types_of(part) for part in parts if "type" in part]
        # Fields with no `type` allow any text too, but an object is what their author had in mind.
        is_object = any("properties" in part or "required" in part for part in parts)
        for name in sorted(TYPES, key=lambda each: is_object and each != "object"):
            wider = "number" if name == "integer" else name
            if all(name in types or wider in types for types in stated) and self._can_try():
                yield from self._of_type(name, parts)

    def _of_type(self, name: str, parts: list[Schema]) -> Iterator[Any]:
        match name:
            case "string":
                return _strings(parts)
            case "integer":
                return _multiples(parts)
            case "number":
                return _fractions(_bounds(parts))
            case "array":
                return self._lists(parts)
            case "object":
                return self._objects(parts)
        return iter([True, False] if name == "boolean" else [None])

    def _at(self, parts: list[Schema], step: Step, *more: Schema, most: int = 1) -> list[Any]:
        inner = filter(None, (schema_at(part, step) for part in parts))
        return self.values(*inner, *more, most=most)

    def _lists(self, parts: list[Schema]) -> Iterator[list[Any]]:
        contained = [part["contains"] for part in parts if "contains" in part]
        fixed = tuple_length(parts)
        is_unique = any(part.get("uniqueItems") for part in parts)
        least = _least(parts, "minItems")
        for size in range(least, least + 3):
            # The last pool serves all the further items.
            pools = [
                self._at(parts, index, most=size if is_unique else 1)
                for index in range(min(size, fixed + 2))
            ]
            if contained and pools:
                pools[-1 if size <= fixed else fixed] = self._at(
                    parts, min(size - 1, fixed), *contained
                )
            if not all(pools):
                return
            items: list[Any] = []
            for index in range(size):
                pool = pools[min(index, len(pools) - 1)]
                unused = (each for each in pool if not (is_unique and each in items))
                items.append(next(unused, pool[0]))
            yield items

    def _objects(self, parts: list[Schema]) -> Iterator[dict[str, Any]]:
        """First with as few fields as will do, and then with one field added or changed."""
        least: dict[str, Any] = {}
        for name in (name for part in parts for name in part.get("required", ())):
            if not (values := self._at(parts, name)):
                return
            least[name] = values[0]
        size = _least(parts, "minProperties")
        for name in self._keys(parts, size) if len(least) < size else ():
            if values := self._at(parts, name):
                least[name] = values[0]
            if len(least) >= size:
                break
        yield least
        for name in self._keys(parts, 2):
            yield from (least | {name: value} for value in self._at(parts, name, most=4))

    def _keys(self, parts: list[Schema], others: int) -> Iterator[str]:
        rules = [part["propertyNames"] for part in parts if "propertyNames" in part]
        declared = [name for part in parts for name in part.get("properties", ())]
        patterns = [pattern for part in parts for pattern in part.get("patternProperties", ())]
        matching = (text_for(each, variant) for each in patterns for variant in range(others))
        yield from filter(self.definitions.judge(*rules), chain(declared, matching))
        yield from self.other_keys(*parts, most=others)


def with_true_count(document: Any) -> Any:
    """The document as DOC-2 of the protocol wants it, which no schema can say."""
    match document:
        case {"rules": list(rules), "metadata": {"rule_count": int()} as metadata}:
            return document | {"metadata": {**metadata, "rule_count": len(rules)}}
    return document


def _distinct(values: Iterator[Any]) -> Iterator[Any]:
    seen = set()
    for value in values:
        if (text := spelling(value)) not in seen:
            seen.add(text)
            yield value


def _least(parts: list[Schema], keyword: str) -> int:
    return min(max([0, *(int(part.get(keyword, 0)) for part in parts)]), LONGEST)


def _strings(parts: list[Schema]) -> Iterator[str]:
    size = _least(parts, "minLength")
    patterns = [part["pattern"] for part in parts if "pattern" in part] or ["."]
    for variant, pattern in product(range(12), patterns):
        shortest = text_for(pattern, variant)
        text = text_for(pattern, variant, extra=max(0, (size or 1) - len(shortest)))
        yield from (text.ljust(size, "x"), f"!{text}", f"{text}!", shortest)
    yield from ("", "!" * size, "!", " ", "\n")
    yield from (str(number).rjust(size, "x") for number in range(100))


def _multiples(parts: list[Schema]) -> Iterator[float]:
    """The whole numbers, or the multiples that are asked for, nearest to each bound."""
    steps = [Fraction(str(part["multipleOf"])) for part in parts if "multipleOf" in part]
    bounds = [Fraction(str(bound)) for bound in [1, *_bounds(parts)]]
    distances = sorted(range(-20, 21), key=lambda each: abs(each - 0.25))
    for distance, step, bound in product(distances, [*steps, Fraction(math.prod(steps))], bounds):
        multiple = (bound // step + distance) * step
        yield int(multiple) if multiple.denominator == 1 else float(multiple)


def _fractions(bounds: list[float]) -> Iterator[float]:
    yield from (one / 2 + other / 2 for one in bounds for other in bounds)
    yield from (bound + offset for bound in [0, *bounds] for offset in (0.5, -0.5, 0.01, -0.01))


def _bounds(parts: list[Schema]) -> list[float]:
    return [part[key] for part in parts for key in _BOUNDS if key in part]
