"""Says `unevaluatedProperties` and `unevaluatedItems` in the keywords of draft-07.

What they leave alone depends on which of the schemas beside them a value passes. So each way of
passing those is listed, with what it evaluates, and a value must fit one of the ways.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Protocol

from qortex.codegen.dialect.keywords import REFERENCES
from qortex.codegen.dialect.library import Library, Location
from qortex.codegen.dialect.patterns import one_pattern
from qortex.codegen.sources import ContractError, Schema

_MOST_WAYS = 256
_Part = tuple[str, str | int | Location]
"""A keyword, and the field, pattern, position or schema by which it evaluates part of a value."""
_EVERYTHING: _Part = ("everything", "")


class _Rewriter(Protocol):
    """Gives the schemas beside the keyword, as they are written and in the dialect."""

    library: Library

    def keywords(self, here: Location) -> Schema: ...
    def child(self, parent: Location, *steps: str | int) -> Schema: ...
    def reference(self, target: Location) -> Schema: ...


@dataclass(frozen=True)
class _Way:
    conditions: tuple[tuple[str, Location | str], ...] = ()
    parts: tuple[_Part, ...] = ()


class Unevaluated:
    """One of the two keywords, in the schema at `home`."""

    def __init__(self, rewriter: _Rewriter, home: Location, keyword: str) -> None:
        self._rewriter, self._home, self._keyword = rewriter, home, keyword
        self._library = rewriter.library
        self._is_for_items = keyword == "unevaluatedItems"

    def add_to(self, node: Schema) -> None:
        ways = self._ways(self._home, ())
        # Said in place, the rule for what no way evaluates shapes the type and the messages.
        for keyword, value in self._rest(part for way in ways for part in way.parts).items():
            own = node.get(keyword)
            if isinstance(own, list):
                node[keyword] = own + value[len(own) :]
            else:
                node[keyword] = value | (own or {}) if isinstance(value, dict) else value
        if len({frozenset(way.parts) for way in ways}) > 1:
            # Twice negated, it is a condition on the value and no union that a type must follow.
            exact = {"not": {"not": {"anyOf": [*map(self._schema_of, ways)]}}}
            node["allOf"] = [*node.get("allOf", ()), exact]

    def _schema_of(self, way: _Way) -> Schema:
        conditions: list[Schema] = []
        for kind, subject in way.conditions:
            if isinstance(subject, str):
                conditions.append({"required": [subject]})
            else:
                schema = self._rewriter.reference(subject)
                conditions.append(schema if kind == "passes" else {"not": schema})
        return self._rest(way.parts) | ({"allOf": conditions} if conditions else {})

    def _rest(self, parts: Iterable[_Part]) -> Schema:
        """Applies the keyword to all but `parts`."""
        if _EVERYTHING in (parts := list(dict.fromkeys(parts))):
            return {}
        rest = self._rewriter.child(self._home, self._keyword)
        if not self._is_for_items:
            named: Schema = {}
            for keyword, name in parts:
                named.setdefault(keyword, {})[name] = {}
            return named | {"additionalProperties": rest}
        if found := [self._rewriter.reference(at) for _, at in parts if isinstance(at, Location)]:
            rest = {"anyOf": [*found, rest]}
        leading: list[Schema] = [{} for _, position in parts if isinstance(position, int)]
        return {"items": leading, "additionalItems": rest} if leading else {"items": rest}

    def _ways(self, here: Location, enclosing: tuple[Location, ...]) -> list[_Way]:
        if not isinstance(here.value, dict) or here in enclosing:
            return [_Way()]
        node = self._rewriter.keywords(here)
        ways = [_Way((), tuple(self._parts(here, node, is_home=not enclosing)))]
        for choice in self._choices(here, node, (*enclosing, here)):
            known = set.intersection(*(set(way.parts) for way in ways))
            if _EVERYTHING not in known and any(set(way.parts) - known for way in choice):
                ways = _both(ways, choice)
            if len(ways) > _MOST_WAYS:
                raise ContractError(
                    f'{self._home}: what "{self._keyword}" covers depends on more than '
                    f"{_MOST_WAYS} combinations of the schemas beside it; declare the fields here"
                )
        return ways

    def _parts(self, here: Location, node: Schema, is_home: bool) -> Iterator[_Part]:
        if self._keyword in node and not is_home:
            yield _EVERYTHING
        if self._is_for_items:
            items = node.get("items")
            leading = items if isinstance(items, list) else node.get("prefixItems", ())
            yield from (("items", position) for position in range(len(leading)))
            if ("additionalItems" if leading is items else "items") in node:
                yield _EVERYTHING
            if "contains" in node and here.draft != 2019:
                yield "contains", self._library.at(here, "contains")
            return
        yield from (("properties", name) for name in node.get("properties", ()))
        for pattern in node.get("patternProperties", ()):
            yield "patternProperties", one_pattern(pattern)
        if "additionalProperties" in node:
            yield _EVERYTHING

    def _choices(
        self, here: Location, node: Schema, enclosing: tuple[Location, ...]
    ) -> Iterator[list[_Way]]:
        """For each schema that applies to the same value, the ways to get past it."""

        def inside(*steps: str | int) -> list[_Way]:
            is_there = steps[0] in node
            return self._ways(self._library.at(here, *steps), enclosing) if is_there else [_Way()]

        def passing(*steps: str | int) -> list[_Way]:
            return _both([_Way((("passes", self._library.at(here, *steps)),))], inside(*steps))

        for keyword in REFERENCES:
            if keyword in node:
                yield self._ways(self._library.resolve(here, keyword), enclosing)
        yield from (inside("allOf", n) for n in range(len(node.get("allOf", ()))))
        yield [way for n in range(len(node.get("oneOf", ()))) for way in passing("oneOf", n)]
        yield from ([_Way(), *passing("anyOf", n)] for n in range(len(node.get("anyOf", ()))))
        if "if" in node:
            failing = _Way((("fails", self._library.at(here, "if")),))
            yield _both(passing("if"), inside("then")) + _both([failing], inside("else"))
        for keyword in () if self._is_for_items else ("dependentSchemas", "dependencies"):
            for name in node.get(keyword, ()):
                yield [_Way(), *_both([_Way((("has", name),))], inside(keyword, name))]


def _both(ones: list[_Way], others: list[_Way]) -> list[_Way]:
    pairs = product(ones, others)
    return [
        _Way(one.conditions + other.conditions, one.parts + other.parts) for one, other in pairs
    ]
