"""The `parse` and `dump` of a generated package."""

from typing import TYPE_CHECKING, Any, TypeVar, overload

from qortex._codec.catalog import Catalog
from qortex._codec.errors import UnknownContract

if TYPE_CHECKING:
    from typing_extensions import TypeForm

    from qortex._codec.codec import Codec

T = TypeVar("T")


class Package(Catalog):
    """It imports the rest on its first use, so a program that wants only the types starts soon."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._codecs: dict[object, Codec] = {}

    @overload
    def parse(self, contract: str, data: bytes | str) -> Any: ...
    @overload
    def parse(self, contract: type[T], data: bytes | str) -> T: ...
    @overload
    def parse(self, contract: "TypeForm[T]", data: bytes | str) -> T: ...
    def parse(self, contract: Any, data: bytes | str) -> Any:
        """Validate a JSON document, and return it as its generated type. Raises `InvalidDocument`.

        `contract` is the type of a contract or of a definition, or the name of one.
        """
        return (self._codecs.get(contract) or self.codec(contract)).parse(data)

    def dump(self, contract: object, value: object) -> bytes:
        """Validate a value of a generated type, or plain data, and return it as JSON in UTF-8.

        What `parse` returned is written as the same JSON value. Raises `InvalidDocument`.
        """
        return (self._codecs.get(contract) or self.codec(contract)).dump(value)

    def codec(self, given: Any) -> "Codec":
        """The codec for a first argument of `parse`. Raises `UnknownContract`."""
        from qortex._codec.codec import Codec

        known = self.places.TYPES
        if isinstance(given, str):
            names = {self.places.CONTRACTS.get(given.removesuffix(".v1"), given)} & known.keys()
        else:
            names = {name for name in known if getattr(self.module, name) == given}
            names = names & {getattr(given, "__name__", "")} or names
        if not names:
            raise UnknownContract(f"{given!r} is no contract or definition of {self.name}")
        if len(names) > 1:
            raise UnknownContract(
                f"{given!r} is {' and '.join(sorted(names))}; give the name of one"
            )
        [name] = names
        return self._codecs.setdefault(given, Codec(self, name, *known[name]))
