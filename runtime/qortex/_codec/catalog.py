"""A generated module, with the schema that each of its types stands for."""

from collections.abc import Callable, Iterable
from functools import cached_property
from importlib import import_module
from types import ModuleType, NoneType, SimpleNamespace
from typing import TYPE_CHECKING, Any, ForwardRef, Literal, get_args, get_origin, get_type_hints

import msgspec

from qortex._codec.hints import members_of

if TYPE_CHECKING:
    from qortex._codec.schema import Bundle, Node

_OUTLINE_DEPTH = 4


class Catalog:
    """The module that is imported as `name`. Each part of it is read on its first use."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._bundles: dict[str, Bundle] = {}

    @cached_property
    def module(self) -> ModuleType:
        return import_module(self.name)

    @cached_property
    def places(self) -> ModuleType:
        """The tables that the generator writes beside the types."""
        return import_module(f"{self.module.__name__}._places")

    def read(self, file: str) -> bytes:
        """The content of a file in schemas/."""
        import pkgutil

        return pkgutil.get_data(self.name, f"schemas/{file}") or b""

    def node(self, file: str, pointer: str) -> "Node":
        from qortex._codec.schema import Bundle

        if file not in self._bundles:
            self._bundles[file] = Bundle(msgspec.json.decode(self.read(file)))
        return self._bundles[file].at(pointer)

    def resolved(self, hint: Any) -> Any:
        """A type, or the text of one, with each name in it looked up."""
        holder = SimpleNamespace(__annotations__={"hint": hint})
        return get_type_hints(holder, vars(self.module))["hint"]

    def variant_test(self, members: list[Any], member: Any) -> Callable[[Any], bool]:
        """Tells whether a value conforms to the schemas of one of the members of a union."""
        [own] = self._outlines([member])
        options = self._variants.get((self._outlines(members) - {NoneType}, own), [[]])
        nodes = [[self.node(*ref) for ref in each] for each in options]
        return lambda value: any(all(node.accepts(value) for node in each) for each in nodes)

    @cached_property
    def _variants(self) -> dict[tuple[frozenset[Any], Any], list[list[tuple[str, str]]]]:
        """Python knows a union only by its members, so those with the same share an entry."""
        variants: dict[tuple[frozenset[Any], Any], Any] = {}
        for union, members in self.places.VARIANTS.items():
            whole = self._outlines([union]) - {NoneType}
            for text, options in members:
                for member in self._outlines([text]):
                    variants.setdefault((whole, member), []).extend(options)
        return variants

    def _outlines(self, hints: Iterable[Any], depth: int = _OUTLINE_DEPTH) -> frozenset[Any]:
        """The members of the types down to a depth, since `==` may never end on a recursive one."""
        found: set[Any] = set()
        for each in (member for hint in hints for member in members_of(hint)):
            if isinstance(each, ForwardRef | str):
                name = each if isinstance(each, str) else each.__forward_arg__
                found |= self._outlines([self.resolved(name)], depth)
            elif get_origin(each) in (None, Literal):
                found.add(each)
            else:
                inside = get_args(each) if depth else ()
                found.add((get_origin(each), *(self._outlines([it], depth - 1) for it in inside)))
        return frozenset(found)
