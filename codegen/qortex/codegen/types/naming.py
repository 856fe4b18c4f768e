"""Names the types, constants and fields, and asks for a line under [names] where two clash.

A type's name depends only on its own place: a title or a definition names it, and an inline type
adds its field's name to its parent's. So an edit elsewhere does not rename it.
"""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from qortex.codegen.errors import ContractError
from qortex.codegen.settings import SETTINGS_FILE, names_line
from qortex.codegen.types import names
from qortex.codegen.types.shapes import Field, Shape, Widening, Words

_RESERVED = (
    *("Any", "ClassVar", "Literal", "Never", "OpenStruct", "Self", "Struct", "TypeAlias"),
    *("UNSET", "UnsetType", "None", "True", "False"),
    *("ByName", "Documents", "Emission", "EmissionType", "Schemas"),
    *("InvalidDocument", "Marshal", "Unmarshal"),
)


class Naming:
    """The names of one package. `chosen` is the table [names]."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self.taken = set(_RESERVED)
        self.homes: dict[Words, str] = {}
        """The place of each contract and definition."""
        self._chosen = chosen
        self._asked: dict[str, None] = {}
        self._clashes: list[Widening] = []

    def take(self, *places: str) -> str:
        """The name that is chosen for a type or a constant at one of `places`, or else ""."""
        name = self._get(*places)
        if name in self.taken or name[:1].islower():
            fault = "is taken" if name in self.taken else "must start with a capital"
            raise ContractError(f"{SETTINGS_FILE}: {names_line(places[0], name)}: the name {fault}")
        self.taken |= {name} - {""}
        return name

    def check(self, place: str, wanted: str, given: str, kind: str = "type") -> None:
        """Warns if a type or a constant does not get the name that it wants."""
        if given != wanted:
            fault = f"the {kind} name {wanted} is taken, so this one is called {given}"
            self._ask(place, fault, given, "go" if kind == "constant" else None)

    def name_types(
        self, shapes: list[Shape], contracts: Iterable[Shape], definitions: Iterable[str]
    ) -> dict[str, Shape]:
        """Names the inline types. The contracts and `definitions` hold their names already."""
        for shape in shapes:
            if not shape.words and _is_own_item(shape):
                shape.words = ("Nested", "List")
        named = sorted(
            (shape for shape in shapes if shape.words),
            key=lambda shape: (len(shape.words), shape.words, shape.origin),
        )
        owners = {shape.words[0]: shape for shape in named[::-1] if len(shape.words) == 1}
        owners |= {shape.words[0]: shape for shape in contracts}
        self.taken -= {name for name in definitions if name not in owners}
        inline = [shape for shape in named if owners.get(shape.words[0]) != shape]
        # Of several types at one place, the outermost has that place as its key.
        homes = {s: self.homes.get(s.words, s.origin) for s in (*owners.values(), *inline)}
        places = {s: [home, f"{home} {''.join(s.words[1:])}"] for s, home in homes.items()}
        for shape, place in names.assign(places, set()).items():
            shape.place = place
        renamed: dict[Words, str] = {}
        for shape in inline:
            if name := self.take(shape.place):
                owners[name], renamed[shape.words] = shape, name
            starts = (shape.words[:size] for size in range(len(shape.words), 0, -1))
            if start := next((each for each in starts if each in renamed), ()):
                shape.words = (renamed[start], *shape.words[len(start) :])
        wishes = {shape: _wishes(shape) for shape in inline if owners.get(shape.words[0]) != shape}
        for shape, name in names.assign(wishes, self.taken).items():
            owners[name] = shape
            self.check(shape.place, wishes[shape][0], name)
        for name, shape in owners.items():
            shape.name = name
        return dict(sorted(owners.items()))

    def name_constants(self, types: Iterable[Shape]) -> None:
        values = {s.constant_place(value): (s, value) for s in types for value in s.values}
        chosen = {place: self.take(place) for place in values}
        wishes = {
            place: list(names.constant_names(shape.name, value))
            for place, (shape, value) in values.items()
            if not chosen[place]
        }
        for place, name in (chosen | names.assign(wishes, self.taken)).items():
            shape, value = values[place]
            shape.constants = shape.constants | {name: value}
            self.check(place, chosen[place] or wishes[place][0], name, "constant")

    def name_fields(self, record: Shape) -> None:
        """Takes the chosen names, and asks for one where two keys are spelled alike."""
        for field in record.fields:
            # The bare place means the field too, unless a type is declared there.
            bare = {field.place.removesuffix(" field")} - {field.shape.not_null.place}
            field.word = self._get(field.place, *bare)
        holders: dict[str, Field] = {}

        def holder(word: str, field: Field) -> Field:
            return holders.setdefault(names.outline(word), field)

        for field in sorted(record.fields, key=lambda each: not each.word):
            if (rival := holder(field.word or field.key, field)) is not field:
                stem = names.capitalized(names.spelled(field.key), "Field")
                words = (f"{stem}{number if number > 1 else ''}" for number in count(1))
                fault = f"{field.key!r} and {rival.key!r} want one name in Go or Python"
                self._ask(field.place, fault, next(w for w in words if holder(w, field) is field))

    def warnings(self) -> Iterator[Widening]:
        yield from self._clashes
        for place in (each for each in self._chosen if each not in self._asked):
            near = difflib.get_close_matches(place, self._asked, 1, cutoff=0.8)
            remedy = f'did you mean "{near[0]}"?' if near else "remove the line"
            yield Widening(f'{SETTINGS_FILE}: "{place}" under [names] names nothing; {remedy}')

    def _get(self, *places: str) -> str:
        self._asked |= dict.fromkeys(places)
        return next((self._chosen[each] for each in places if each in self._chosen), "")

    def _ask(self, place: str, fault: str, name: str, language: str | None = None) -> None:
        remedy = f"to settle it, write under [names] in {SETTINGS_FILE}: {names_line(place, name)}"
        self._clashes.append(Widening(f"{place}: {fault}; {remedy}", language))


def _is_own_item(shape: Shape) -> bool:
    """Whether a list holds itself, with no named type in between."""
    seen, inner = {shape}, shape.inner
    while inner and not inner.words and inner not in seen:
        seen.add(inner)
        inner = inner.inner
    return inner is shape and shape.kind == "list"


def _wishes(shape: Shape) -> list[str]:
    apart = "_".join(shape.words)
    return ["".join(shape.words), apart, f"{apart}_{names.checksum(shape.origin)}"]
