"""The places of a contract where a document can have a value."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

from jsonschema_rs import Validator

from qortex.codegen.samples.search import Search, with_true_count
from qortex.codegen.samples.structure import (
    NOTHING,
    Step,
    holding,
    matches,
    schema_at,
    tuple_length,
    validator,
    without,
)
from qortex.codegen.samples.texts import text_for
from qortex.codegen.sources import UNIONS, Place, Schema, Sources, subschemas

_DEEPEST = 30
_SECOND_TRY = 8


@dataclass(frozen=True)
class Site:
    """One schema of a contract, and the way to put a value for it into a valid document."""

    place: Place
    around: tuple[Schema, ...] = ()
    """The other schemas that apply to the value."""
    steps: tuple[Step, ...] = ()
    put: Callable[[Any], Any] = lambda value: value
    """Gives the whole document, with this value here."""
    known: Sequence[Any] = ()
    """Values with which the document is valid, for when the search finds none."""


class Drafter:
    """Makes documents of one contract, each with a chosen value at one site."""

    def __init__(self, sources: Sources, file: str, search: Search) -> None:
        """`search` knows the definitions of its bundle."""
        self._schema = schema = sources.files[file]
        self.root = Place(sources, file, "", without(schema, "definitions", "examples", "$schema"))
        self.examples: list[Any] = schema.get("examples", [])
        self.definitions, self._search = search.definitions, search
        self._is_valid = self.definitions.judge(self.root.node)
        self._is_counted = file in sources.counts_rules

    @cached_property
    def validator(self) -> Validator:
        return validator(self._schema)

    def documents(self, site: Site, *schemas: Schema, valid: bool) -> Iterator[Any]:
        """Valid or invalid documents whose value at `site` conforms to `schemas`."""
        keeps_count = not valid and site.steps == ("metadata", "rule_count")
        for value in self._values(site, *schemas):
            document = site.put(value)
            if self._is_counted and not keeps_count:
                document = with_true_count(document)
            if self._is_valid(document) == valid:
                yield document

    def sites(self, seen: set[str]) -> Iterator[tuple[Site, bool]]:
        """Each site whose place is not in `seen`, outermost first, and whether it has a value."""
        # Lazily, since finding a site takes a search, and the caller may stop early.
        groups: list[Iterable[Site]] = [[Site(self.root, known=self.examples)]]
        for site in chain.from_iterable(groups):
            # A contract's root is a site even if another contract has used its schema.
            is_new = site.place is self.root or str(site.place) not in seen
            if is_new and len(site.steps) < _DEEPEST:
                if has_value := any(True for _ in self._fitting(site)):
                    groups += [self._beside(site), self._inside(site)]
                    # A root that is a `$ref` can have the place of its target.
                    if site.place is not self.root or "$ref" not in site.place.node:
                        seen.add(str(site.place))
                yield site, has_value

    def fields(self) -> Iterator[str]:
        """The place of each field that the contract declares."""
        for pointer, node in subschemas(self._schema):
            place = replace(self.root, pointer=pointer, node=node)
            yield from (str(place.at("properties", key)) for key in node.get("properties", ()))

    def values_in(self, document: Any) -> Iterator[tuple[Place, Any]]:
        """Each value of a document, valid or not, with each place that may apply to it."""
        queue, seen = [(self.root, document)], set()
        for place, value in queue:
            if (place.pointer, id(value)) not in seen:
                seen.add((place.pointer, id(value)))
                yield place, value
                queue += [(each.place, value) for each in self._beside(Site(place))]
                if isinstance(value, dict | list):
                    for step in value if isinstance(value, dict) else range(len(value)):
                        queue += [(each, value[step]) for each in _places_at(place, step)]

    def _values(self, site: Site, *schemas: Schema) -> Iterator[Any]:
        schemas = (*schemas, *site.around)
        if first := self._search.values(*schemas):
            yield from first
            yield from self._search.values(*schemas, most=_SECOND_TRY)[1:]
        yield from filter(self.definitions.judge(*schemas), site.known)

    def _fitting(self, site: Site, *schemas: Schema) -> Iterator[Any]:
        values = self._values(site, site.place.node, *schemas)
        return (value for value in values if self._is_valid(site.put(value)))

    def _beside(self, site: Site) -> Iterator[Site]:
        """The sites of the schemas that this one applies to the same value."""
        place, node = site.place, site.place.node

        def beside(inner: Place, *around: Schema) -> Site:
            return replace(site, place=inner, around=(*site.around, *filter(None, around)))

        if "$ref" in node:
            yield beside(place.target())
        for index in range(len(parts := node.get("allOf", []))):
            others = [*parts[:index], *parts[index + 1 :]]
            yield beside(place.at("allOf", index), without(node, "allOf"), *others)
        for keyword in UNIONS:
            for index in range(len(node.get(keyword, ()))):
                yield beside(place.at(keyword, index), without(node, keyword))
        for keyword, condition in (("then", node.get("if")), ("else", {"not": node.get("if")})):
            if keyword in node and "if" in node:
                yield beside(
                    place.at(keyword), without(node, "if", "then", "else"), condition or {}
                )
        for name, needed in node.get("dependencies", {}).items():
            if isinstance(needed, dict):
                rest = without(node, "dependencies")
                yield beside(place.at("dependencies", name), rest, holding(name, {}))

    def _inside(self, site: Site) -> Iterator[Site]:
        """The sites of its fields, items and other keys."""
        node, around = site.place.node, self.definitions.conjuncts(site.around)
        steps: list[Step] = [
            *node.get("properties", ()),
            *map(text_for, node.get("patternProperties", ())),
        ]
        if isinstance(node.get("additionalProperties"), dict):
            steps += self._search.other_keys(node, *around)
        if "items" in node:
            steps += range(tuple_length([node]) + 1)
        for step in steps:
            inner = tuple(filter(None, (schema_at(each, step) for each in around)))
            for place in _places_at(site.place, step):
                if parent := next(self._fitting(site, holding(step, {})), None):
                    put = partial(_put_at, site.put, parent, step)
                    yield Site(place, inner, (*site.steps, step), put, [parent[step]])
                else:
                    yield Site(place, (NOTHING,))


def _places_at(place: Place, step: Step) -> list[Place]:
    """The schemas of `place` for the value at `step`."""
    node = place.node
    if isinstance(step, int):
        is_tuple = isinstance(node.get("items"), list)
        if is_tuple and step < len(node["items"]):
            return [place.at("items", step)]
        found, rest = [], "additionalItems" if is_tuple else "items"
    else:
        found = [place.at("properties", step)] if step in node.get("properties", ()) else []
        patterns = [each for each in node.get("patternProperties", ()) if matches(each, step)]
        found += [place.at("patternProperties", each) for each in patterns]
        rest = "additionalProperties"
    return found or ([place.at(rest)] if isinstance(node.get(rest), dict) else [])


def _put_at(put: Callable[[Any], Any], parent: Any, step: Step, value: Any) -> Any:
    changed = parent.copy()
    changed[step] = value
    return put(changed)
