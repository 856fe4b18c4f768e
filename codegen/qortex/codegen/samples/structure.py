"""What the parts of a schema ask of a value, and of the values inside it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import jsonschema_rs

from qortex.codegen.sources import Schema, escaped, resolved

Step = str | int
"""A key of an object, or an index of a list."""

NOTHING: Schema = {"not": {}}

_REFERENCE = re.compile(r'"\$ref": "#/definitions/([^"]+)"')


class DefinitionTable:
    """The schemas that a `$ref` can name. Each is compiled once, when a value first reaches it."""

    def __init__(self, by_name: dict[str, Schema]) -> None:
        self.by_name = by_name
        self._compiled = cache(self._compile)
        self._judge_of = cache(lambda name: self.judge(by_name[name]))
        self._names_used_by = cache(lambda name: self.names_in(spelling(by_name[name])))

    def resolved(self, schema: Schema) -> Schema:
        return resolved(schema, self.by_name)

    def conjuncts(self, schemas: Iterable[Schema]) -> list[Schema]:
        """The same demands, with each `$ref` and `allOf` at the top written out."""
        nodes = list({id(node): node for node in map(self.resolved, schemas)}.values())
        seen = set(map(id, nodes))
        for node in nodes:
            for part in map(self.resolved, node.get("allOf", ())):
                if id(part) not in seen:
                    seen.add(id(part))
                    nodes.append(part)
        return [without(node, "allOf") for node in nodes]

    def judge(self, *schemas: Schema) -> Callable[[Any], bool]:
        """Tells whether a value conforms to all of `schemas`."""
        return self._compiled(spelling([{}, *schemas]))

    def self_contained(self, schema: Schema) -> Schema:
        """`schema` with all the definitions that it reaches."""
        names = self.names_in(spelling(schema))
        seen = set(names)
        for name in names:
            names += (unseen := [each for each in self._names_used_by(name) if each not in seen])
            seen.update(unseen)
        return {"allOf": [schema], "definitions": {name: self.by_name[name] for name in names}}

    def names_in(self, text: str) -> list[str]:
        """The definitions that the schema with this spelling refers to."""
        return [name for name in dict.fromkeys(_REFERENCE.findall(text)) if name in self.by_name]

    def _compile(self, text: str) -> Callable[[Any], bool]:
        judge_of = self._judge_of

        class Deferred:
            """A keyword that stands for a definition, which can be as large as the contract."""

            def __init__(self, _schema: Schema, name: str, _path: Any) -> None:
                self.name = name

            def validate(self, value: Any) -> None:
                if not judge_of(self.name)(value):
                    raise ValueError(self.name)

        stubs = {name: {"deferred": name} for name in self.names_in(text)}
        schema = {"allOf": json.loads(text), "definitions": stubs}
        keywords: Any = {"deferred": Deferred}
        return jsonschema_rs.Draft7Validator(schema, keywords=keywords, offline=True).is_valid


def schema_at(schema: Schema, step: Step) -> Schema:
    """All that the keywords of `schema` itself ask of the value at `step`."""
    if isinstance(step, int):
        items = schema.get("items", True)
        if isinstance(items, list):
            items = items[step] if step < len(items) else schema.get("additionalItems", True)
        return as_mapping(items)
    parts = [schema["properties"][step]] if step in schema.get("properties", {}) else []
    parts += _matching(schema.get("patternProperties", {}), step)
    parts = parts or [schema.get("additionalProperties", True)]
    return as_mapping(parts[0]) if len(parts) == 1 else {"allOf": parts}


def tuple_length(schemas: Iterable[Schema]) -> int:
    """How many of a list's first items have a schema of their own."""
    lengths = (len(each["items"]) for each in schemas if isinstance(each.get("items"), list))
    return max(lengths, default=0)


def holding(step: Step, schema: Schema) -> Schema:
    """The schema of the lists or objects that have a value of `schema` at `step`."""
    if isinstance(step, int):
        return {"type": "array", "minItems": step + 1, "items": [*[{}] * step, schema]}
    return {"type": "object", "required": [step], "properties": {step: schema}}


def validator(schema: Schema) -> jsonschema_rs.Validator:
    """For a schema that holds its own definitions."""
    options = jsonschema_rs.RegexOptions()
    return jsonschema_rs.Draft7Validator(schema, pattern_options=options, offline=True)


def matches(pattern: str, text: str) -> bool:
    return _pattern(pattern).is_valid(text)


def without(schema: Schema, *keywords: str) -> Schema:
    return {key: value for key, value in schema.items() if key not in keywords}


def as_mapping(schema: Any) -> Schema:
    return {} if schema is True else NOTHING if schema is False else schema


def spelling(value: Any) -> str:
    """Text to compare JSON values by, since `1 == True` in Python."""
    return json.dumps(value, sort_keys=True)


def pointer(steps: Iterable[Step]) -> str:
    return "".join(f"/{escaped(step)}" for step in steps)


def _matching(by_pattern: dict[str, Schema], key: str) -> Iterator[Schema]:
    return (schema for pattern, schema in by_pattern.items() if matches(pattern, key))


@cache
def _pattern(pattern: str) -> jsonschema_rs.Validator:
    return validator({"pattern": pattern})
