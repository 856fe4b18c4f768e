"""Which member of a union a value is read as."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from qortex.codegen.samples.search import Search
from qortex.codegen.samples.structure import DefinitionTable
from qortex.codegen.sources import Ref, Schema, Sources, json_type
from qortex.codegen.types.shapes import Member, Shape


class Variants:
    """Applies DOC-12 of the protocol to the unions of `sources`, with no generated code."""

    def __init__(self, sources: Sources) -> None:
        self._bundles = sources.bundles()
        self._search = cache(
            lambda file: Search(DefinitionTable(self._bundles[file].get("definitions", {})))
        )
        self._judge = cache(lambda ref: self._search(ref.file).definitions.judge(self._schema(ref)))

    def member_for(self, union: Shape, value: Any) -> Member | None:
        """Of the members that `value` conforms to, the first that declares most of its fields."""
        kind = json_type(value).replace("integer", "number")
        fitting = (m for m in union.members if m.shape.json_type == kind and self._fits(m, value))
        if union.tag and kind == "object":
            fitting = (member for member in fitting if member.tag == value.get(union.tag))
        keys = [*map(str, range(len(value)))] if kind == "array" else value
        return max(fitting, key=lambda m: sum(f.key in keys for f in m.shape.fields), default=None)

    def branches(self, member: Member) -> list[list[Schema]]:
        """The schemas of `member.conforms_to`, each with its `$ref` followed."""
        return [[*map(self._schema, way)] for way in member.conforms_to]

    def values_of_both(self, one: Member, other: Member) -> Iterator[Any]:
        """A few values that conform to both members, if the search finds any."""
        for refs in ([*a, *b] for a in one.conforms_to for b in other.conforms_to):
            file, kind = refs[0].file, {"type": one.shape.json_type}
            if all(ref.file == file for ref in refs):
                yield from self._search(file).values(kind, *map(self._schema, refs), most=3)

    def _fits(self, member: Member, value: Any) -> bool:
        ways = member.conforms_to or [()]
        return any(all(self._judge(ref)(value) for ref in way) for way in ways)

    def _schema(self, ref: Ref) -> Schema:
        node: Any = self._bundles[ref.file]
        for step in ref.pointer.split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            node = node[int(key) if isinstance(node, list) else key]
        return self._search(ref.file).definitions.resolved(node)
