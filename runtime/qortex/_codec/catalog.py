"""A generated module, with the schema that each of its types stands for."""

import pkgutil
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType, NoneType, SimpleNamespace
from typing import Any, get_type_hints

import msgspec

from qortex._codec.hints import is_struct, members_of
from qortex._codec.schema import Bundle, Node

Ref = tuple[str, str]
"""A file in schemas/, and a JSON Pointer into it."""


class Catalog:
    """Reads the module's `_places`, which the generator writes beside it."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self._places = import_module(f"{module.__name__}._places")
        self._bundle = cache(self._read)

    def resolved(self, hint: Any) -> Any:
        """A type, or the text of one, with each name in it looked up."""
        holder = SimpleNamespace(__annotations__={"hint": hint})
        return get_type_hints(holder, vars(self.module))["hint"]

    def names_of(self, given: Any) -> list[str]:
        """The names of the contracts' and definitions' types that `given` is, or names."""
        known: dict[str, Ref] = self._places.TYPES
        if isinstance(given, str):
            name = self._places.CONTRACTS.get(given.removesuffix(".v1"), given)
            return [name] if name in known else []
        names = [name for name in known if getattr(self.module, name) == given]
        return [given.__name__] if is_struct(given) and given.__name__ in names else names

    def schema_of(self, name: str) -> Node:
        return self._node(self._places.TYPES[name])

    def conforms(self, members: list[Any], member: Any, value: Any) -> bool:
        """Whether a value conforms to the schemas of one of the members of a union."""
        options = self._variants.get((frozenset(members) - {NoneType}, member), [[]])
        return any(all(self._node(ref).accepts(value) for ref in each) for each in options)

    @cached_property
    def _variants(self) -> dict[tuple[frozenset[Any], Any], list[list[Ref]]]:
        """Python knows a union only by its members, so those with the same share an entry."""
        variants: dict[tuple[frozenset[Any], Any], list[list[Ref]]] = {}
        for union, members in self._places.VARIANTS.items():
            whole = frozenset(members_of(self.resolved(union))) - {NoneType}
            for text, options in members:
                for member in members_of(self.resolved(text)):
                    variants.setdefault((whole, member), []).extend(options)
        return variants

    def _node(self, ref: Ref) -> Node:
        bundle = self._bundle(ref[0])
        return bundle.node([bundle.at(ref[1])])

    def _read(self, file: str) -> Bundle:
        raw = pkgutil.get_data(self.module.__name__, f"schemas/{file}")
        return Bundle(msgspec.json.decode(raw or b""))
