"""The `parse` and `dump` of a generated package."""

import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, overload

from qortex._codec.errors import UnknownContract

if TYPE_CHECKING:
    from typing_extensions import TypeForm

    from qortex._codec.catalog import Catalog
    from qortex._codec.codec import Codec

T = TypeVar("T")


class Package:
    """It imports the rest on its first use, so a program that wants only the types starts soon."""

    def __init__(self, module: str) -> None:
        self._module = module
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

    def codec(self, contract: object) -> "Codec":
        """Raises `UnknownContract`."""
        from qortex._codec.codec import TypeCodec

        names = self._catalog.names_of(contract)
        if not names:
            raise UnknownContract(f"{contract!r} is no contract or definition of {self._module}")
        if len(names) > 1:
            raise UnknownContract(f"{contract!r} is {' and '.join(names)}; give the name of one")
        codec = self._codecs.setdefault(names[0], TypeCodec(self._catalog, names[0]))
        return self._codecs.setdefault(contract, codec)

    @cached_property
    def _catalog(self) -> "Catalog":
        from qortex._codec.catalog import Catalog

        return Catalog(sys.modules[self._module])
