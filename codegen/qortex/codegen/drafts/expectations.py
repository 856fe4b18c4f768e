"""What the generated packages must declare, and where they must put each part of a document."""

import json
from dataclasses import asdict
from functools import cache
from typing import Any

from qortex.codegen.languages import identifiers
from qortex.codegen.samples.variants import Variants
from qortex.codegen.sources import Sources, contract_name
from qortex.codegen.types import Model
from qortex.codegen.types.shapes import SAFE_INTEGER, Shape

_TYPE, _OTHERS = "(type)", "(others)"


class Expectations:
    """Follows from the schemas alone. The packages themselves are never read."""

    def __init__(self, sources: Sources) -> None:
        self._model, self._variants = Model(sources), Variants(sources)
        self._roots = {contract_name(file): each for file, each in self._model.contracts.items()}
        self._attributes = cache(self._find_attributes)
        self.types = list(self._model.types)

    def identifiers(self, language: str) -> dict[str, list[dict[str, Any]]]:
        return {
            name: [*map(asdict, identifiers(language, shape, self._model))]
            for name, shape in self._model.types.items()
        }

    def typed(self, language: str, contract: str, document: Any) -> Any:
        """A valid `document` as a program sees it.

        A struct is an object of its attributes, with its name under "(type)" and the fields that
        it does not declare under "(others)".
        """
        return self._typed(language, self._roots[contract], document)

    def typescript_value(self, contract: str, document: Any) -> str:
        """A statement that compiles if the type takes `document`, less its undeclared fields."""
        literal = _literal(self.typed("typescript", contract, document))
        return f"({literal}) satisfies {self._roots[contract].name};"

    def _typed(self, language: str, shape: Shape, value: Any) -> Any:
        shape = shape.not_null
        if member := self._variants.member_for(shape, value):
            shape = member.shape
        if language == "typescript" and shape.base == "number" and type(value) is int:
            return float(value)
        if shape.json_type not in ("object", "array") or not isinstance(value, dict | list):
            return value
        parts = {field.key: field.shape for field in shape.fields}
        items = value.items() if isinstance(value, dict) else enumerate(value)
        typed = {
            str(key): self._typed(language, parts.get(str(key), shape.inner or Shape("any")), item)
            for key, item in items
        }
        attributes = self._attributes(language, shape) if shape.fields else {}
        others = {key: item for key, item in typed.items() if key not in attributes}
        rest = others if isinstance(value, dict) else list(others.values())
        if shape.kind != "record" and not attributes:
            return rest
        declared = {attributes[key]: item for key, item in typed.items() if attributes.get(key)}
        return {_TYPE: shape.name, **declared} | ({_OTHERS: rest} if rest else {})

    def _find_attributes(self, language: str, shape: Shape) -> dict[str, str]:
        """By key, the attribute that holds its value. Python keeps a tag in the class instead."""
        emitted = reversed(identifiers(language, shape, self._model))
        found = {i.key: i.name.partition(".")[2] for i in emitted if i.key is not None}
        if language == "python" and shape.name in self._model.tags:
            found[self._model.tags[shape.name][0]] = ""
        return found


def _literal(typed: Any) -> str:
    match typed:
        case dict() if _TYPE in typed:
            entries = [(key, item) for key, item in typed.items() if key not in (_TYPE, _OTHERS)]
        case dict():
            entries = [(json.dumps(key), item) for key, item in typed.items()]
        case list():
            return f"[{', '.join(map(_literal, typed))}]"
        case _:
            is_big = type(typed) is int and abs(typed) > SAFE_INTEGER
            return f"{typed}n" if is_big else json.dumps(typed)
    return "{" + ", ".join(f"{key}: {_literal(item)}" for key, item in entries) + "}"
