"""The places of a contract, as a document has them or could have them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from qortex.codegen.compat.examples import Search
from qortex.codegen.shapes import Member, Shape
from qortex.codegen.sources import ANNOTATIONS, Schema, subschemas, types_of

Steps = tuple[str | int, ...]

_NOT_ITS_OWN = {"items", "propertyNames", "if", "then", "else", "allOf", "anyOf", "oneOf"}
_PYTHON_TYPES = {
    "string": (str,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


@dataclass(frozen=True)
class Spot:
    """One value of a document."""

    shape: Shape
    site: str
    """The field, item or member that has the shape, which other sites may share."""
    value: Any
    steps: Steps = ()
    put: Callable[[Any], Any] = lambda document: document
    """Gives the whole document, with another value here."""
    union: Shape | None = None
    """The union of which this is a member."""

    def child(self, shape: Shape, site: str, step: str | int, value: Any) -> "Spot":
        return Spot(shape, site, value, (*self.steps, step), partial(self._put_at, step))

    def member(self, member: Member, value: Any) -> "Spot":
        site = f"{self.shape.origin}[{member.label}]"
        return Spot(member.shape, site, value, self.steps, self.put, self.shape)

    def parts(self) -> Iterator[tuple[Shape, str, str | None]]:
        """The shape and site of each field but the tag, with its name, and of an item."""
        if self.shape.inner:
            yield self.shape.inner, f"{self.shape.origin}/*", None
        for field in self.shape.fields:
            if not self.union or field.name != self.union.tag:
                yield field.shape, f"{self.shape.origin}/properties/{field.name}", field.name

    def _put_at(self, step: str | int, value: Any) -> Any:
        if isinstance(step, int):
            return self.put([*self.value[:step], value, *self.value[step + 1 :]])
        return self.put(self.value | {step: value})


def actual_spots(spot: Spot) -> Iterator[Spot]:
    """`spot` and each that its value holds, whether or not that is valid."""
    yield spot
    value = spot.value
    for member in spot.shape.members:
        is_of_type = type(value) in _PYTHON_TYPES[member.shape.json_type]
        if is_of_type and (member.tag is None or value.get(spot.shape.tag) == member.tag):
            yield from actual_spots(spot.member(member, value))
    if isinstance(value, list if spot.shape.kind == "list" else dict):
        for shape, site, name in spot.parts():
            for step in range(len(value)) if isinstance(value, list) else value:
                if name in (None, step):
                    yield from actual_spots(spot.child(shape, site, step, value[step]))


def possible_spots(spot: Spot, samples: "Samples") -> Iterator[Spot]:
    """`spot` and each that it could hold, with a valid value, or None where none is found."""
    yield spot
    value = spot.value
    if value is None:
        return
    for member in spot.shape.members:
        yield from possible_spots(spot.member(member, samples.one(member.shape)), samples)
    for shape, site, name in spot.parts():
        present = dict(enumerate(value)) if isinstance(value, list) else value
        step = name or next(iter(present), 0 if isinstance(value, list) else "a")
        inner = samples.one(shape) if present.get(step) is None else present[step]
        yield from possible_spots(spot.child(shape, site, step, inner), samples)


def own_schema(shape: Shape) -> Schema:
    """What `shape` asks of a value itself, and not of its items, fields or members."""
    own = {key: shape.schema[key] for key in shape.schema.keys() - ANNOTATIONS - _NOT_ITS_OWN}
    if any("$ref" in node for _, node in subschemas(own.get("not", {}))):
        del own["not"]
    if types := sorted({member.shape.json_type for member in shape.members}) or types_of(own):
        own["type"] = types
    if shape.kind in ("record", "map"):
        own |= {"properties": {}, "additionalProperties": True}
    return own


class Samples:
    """Makes up valid values. Text that no guess matches comes from `examples`."""

    def __init__(self, examples: Any) -> None:
        self.examples = examples

    def one(self, shape: Shape) -> Any:
        return next(iter(self.of(shape)), None)

    def of(self, shape: Shape, most: int = 1) -> list[Any]:
        """Up to `most` different values other than null."""
        if shape.members:
            return [value for each in shape.members for value in self.of(each.shape, most)][:most]
        if shape.kind == "record":
            fields = {each.name: self.one(each.shape) for each in shape.fields if each.required}
            return [] if None in fields.values() else [fields]
        if shape.kind == "list":
            size = int(shape.schema.get("minItems", 0))
            return [(self.of(shape.item, size) * size)[:size]]
        if shape.kind == "map":
            items = self.of(shape.item) * int(shape.schema.get("minProperties", 0))
            return [{str(number): item for number, item in enumerate(items)}]
        search = Search([shape.schema.get("examples", []), self.examples])
        values = (value for value in search.values(own_schema(shape)) if value is not None)
        return list(islice(values, most))
