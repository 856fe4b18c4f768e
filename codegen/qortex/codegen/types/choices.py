"""The names that codegen.toml chooses, and the warnings that ask for one."""

import difflib
from collections.abc import Iterable, Iterator, Mapping

from qortex.codegen.errors import ContractError
from qortex.codegen.settings import SETTINGS_FILE, names_line
from qortex.codegen.types.shapes import Widening


class Choices:
    """The table [names]. It notes each place that is asked about, to find the stray entries."""

    def __init__(self, by_place: Mapping[str, str]) -> None:
        self._by_place = by_place
        self._asked: dict[str, None] = {}
        self._clashes: list[Widening] = []

    def get(self, places: Iterable[str]) -> str:
        """The name that is chosen at the first of `places` that has one, or else ""."""
        self._asked |= dict.fromkeys(places := list(places))
        return next((self._by_place[each] for each in places if each in self._by_place), "")

    def take(self, places: list[str], taken: set[str]) -> str:
        """As `get`, for a type or a constant, whose name is then `taken`."""
        if name := self.get(places):
            if name in taken or not name[0].isupper():
                fault = "is taken" if name in taken else "must start with a capital"
                place = next(each for each in places if each in self._by_place)
                raise ContractError(f"{SETTINGS_FILE}: {names_line(place, name)}: the name {fault}")
            taken.add(name)
        return name

    def clash(
        self, place: str, kind: str, wanted: str, given: str, language: str | None = None
    ) -> None:
        """Notes that the type or constant at `place` cannot have the name that it wants."""
        fault = f"the {kind} name {wanted} is taken, so this one is called {given}"
        self.ask(place, fault, given, language)

    def ask(self, place: str, fault: str, name: str, language: str | None = None) -> None:
        remedy = f"to settle it, write under [names] in {SETTINGS_FILE}: {names_line(place, name)}"
        self._clashes.append(Widening(f"{place}: {fault}; {remedy}", language))

    def warnings(self) -> Iterator[Widening]:
        yield from self._clashes
        for place in (each for each in self._by_place if each not in self._asked):
            near = difflib.get_close_matches(place, self._asked, 1, cutoff=0.8)
            remedy = f'did you mean "{near[0]}"?' if near else "remove the line"
            yield Widening(f'{SETTINGS_FILE}: "{place}" under [names] names nothing; {remedy}')
