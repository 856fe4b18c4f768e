"""The errors, and the problems of an invalid document."""

from collections.abc import Iterable

from msgspec import Struct

from qortex._codec.text import printable

Location = tuple[str | int, ...]


class Problem(Struct, frozen=True):
    """One fault of a document. Its `code` is mostly the schema's keyword that refused it."""

    code: str
    message: str
    location: Location = ()
    line: int | None = None
    column: int | None = None
    is_warning: bool = False

    @property
    def pointer(self) -> str:
        """The place of the fault as a JSON Pointer."""
        steps = (str(step).replace("~", "~0").replace("/", "~1") for step in self.location)
        return "".join(f"/{step}" for step in steps)

    def describe(self, source: str | None = None) -> str:
        """The form `file:line:column: items[2].price: message`, less what is not known."""
        position = ":".join(str(part) for part in (source, self.line, self.column) if part)
        steps = (f"[{step}]" if isinstance(step, int) else f".{step:.80}" for step in self.location)
        field = "".join(steps).removeprefix(".")
        parts = (position, "warning" if self.is_warning else "", field, self.message)
        return printable(": ".join(filter(None, parts)))

    def __str__(self) -> str:
        return self.describe()


class InteropError(Exception):
    """The base of every error that this package raises on purpose."""


class InvalidDocument(InteropError, ValueError):
    """A document cannot be read, or breaks its contract."""

    def __init__(self, problems: Iterable[Problem], source: str | None = None) -> None:
        self.problems = list(problems)
        self.source = source
        super().__init__(self.problems, source)

    def __str__(self) -> str:
        return "\n".join(problem.describe(self.source) for problem in self.problems)


class UnknownContract(InteropError, ValueError):
    """No contract has the given name."""


def refusal(code: str, message: str, location: Location = ()) -> InvalidDocument:
    return InvalidDocument([Problem(code, message, location)])


def duplicate_key(key: str, location: Location = (), remedy: str = "keep one") -> InvalidDocument:
    return refusal("duplicate-key", f"the key {key!r:.80} appears twice; {remedy}", location)
