"""The documents of one schema: their verdict, their problems, and their generated type."""

from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import Any

import msgspec

from qortex._codec import limits
from qortex._codec.catalog import Catalog
from qortex._codec.errors import InvalidDocument, Location, Problem
from qortex._codec.json_reader import decode, read_json
from qortex._codec.json_syntax import with_positions
from qortex._codec.plain import to_plain
from qortex._codec.quick import QuickPath
from qortex._codec.schema import Node
from qortex._codec.twins import DECLINED
from qortex._codec.typed import converter

_LONGEST_REST = 30


class Codec:
    """For the type that has this name in a catalog, and the schema at a pointer into a file."""

    further_problems: Callable[[Any], list[Problem]] | None = None
    """Finds in a plain or typed document what no schema can."""

    def __init__(self, catalog: Catalog, type_name: str, file: str, pointer: str) -> None:
        self.catalog, self.type_name, self.place = catalog, type_name, (file, pointer)
        self._declines = 0
        """How many documents in a row the quick path has declined."""
        self._rest = 0
        """How many more documents are not offered to it."""

    @cached_property
    def root(self) -> Node:
        """The schema, for walking beside a document."""
        return self.catalog.node(*self.place)

    @cached_property
    def type(self) -> Any:
        """The generated class or alias."""
        return getattr(self.catalog.module, self.type_name)

    @cached_property
    def hint(self) -> Any:
        return self.catalog.resolved(self.type)

    @cached_property
    def typed(self) -> Callable[[Any], Any]:
        """The function that gives a valid document as the generated type."""
        return converter(self.hint, self.catalog)

    @cached_property
    def quick(self) -> QuickPath:
        return QuickPath(self.hint, self.root, self.further_problems)

    def parse(self, data: bytes | str) -> Any:
        """A JSON document as its generated type. Raises `InvalidDocument`."""
        # A lone surrogate becomes bytes that are not UTF-8, which are refused with their place.
        raw = data.encode(errors="surrogatepass") if isinstance(data, str) else data
        if self._rest > 0:
            self._rest -= 1
        elif (value := self.quick.parse(raw)) is not DECLINED:
            self._declines = 0
            return value
        else:
            # A sender that adds a field adds it to each document, so a run of declines will go on.
            self._rest, self._declines = min(self._declines, _LONGEST_REST), self._declines + 1
        return self.parse_slowly(raw)

    def parse_slowly(self, raw: bytes) -> Any:
        """As `parse`, without the quick path."""
        data = read_json(raw)
        self.validate(data, raw)
        try:
            return self.typed(data)
        except InvalidDocument as error:
            raise InvalidDocument(with_positions(error.problems, decode(raw))) from None

    def dump(self, value: Any) -> bytes:
        """A typed or plain value as JSON. Raises `InvalidDocument`."""
        raw: bytes = self.quick.dump(value)
        return self.dump_slowly(value) if raw is DECLINED else raw

    def dump_slowly(self, value: Any) -> bytes:
        """As `dump`, without the quick path."""
        raw = msgspec.json.encode(self.checked(value))
        if len(raw) > limits.MAX_DOCUMENT_BYTES:
            raise InvalidDocument([limits.TOO_LARGE])
        return raw

    def checked(self, value: Any) -> Any:
        """`value` as plain data that is fit to write. Raises `InvalidDocument`."""
        data, problems = to_plain(value, convert=True)
        if problems or not self.accepts(data):
            raise InvalidDocument(self.explain(data, problems))
        return data

    def validate(self, data: Any, raw: bytes) -> None:
        """Raise `InvalidDocument` unless the data that was read from the JSON `raw` is valid."""
        if not self.accepts(data):
            raise InvalidDocument(with_positions(self.explain(data, []), decode(raw)))

    def accepts(self, data: Any) -> bool:
        try:
            return self.root.accepts(data) and not (
                self.further_problems and self.further_problems(data)
            )
        except ValueError:  # The data holds an object that JSON cannot.
            return False

    def explain(self, data: Any, known: list[Problem]) -> list[Problem]:
        """`known` and the problems of plain data: one for each place, and no more than the cap."""
        places: set[Location] = set()
        problems: list[Problem] = []
        further = self.further_problems(data) if self.further_problems else ()
        for problem in chain(known, self.root.problems(data), further):
            if problem.location not in places:
                if len(problems) == limits.MAX_PROBLEMS:
                    return [*problems, limits.MORE]
                places.add(problem.location)
                problems.append(problem)
        return problems
