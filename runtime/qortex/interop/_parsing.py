"""The public ways to read and write one document, against the contract that the caller names."""

import os
from typing import TYPE_CHECKING, Any, TypeVar, overload

from qortex._codec.codec import Codec
from qortex._codec.hints import is_struct
from qortex._system.files import StrPath, read_up_to
from qortex.interop._contracts import (
    Contract,
    all_contracts,
    known_contract,
    of_type,
    package_of,
)
from qortex.interop._documents import Document, read_document
from qortex.interop._errors import UnknownContract
from qortex.interop._limits import MAX_DOCUMENT_BYTES

if TYPE_CHECKING:
    from typing_extensions import TypeForm

T = TypeVar("T")
U = TypeVar("U")

_found: dict[object, Codec] = {}
"""The codec of each class that has been given."""


def get_contract(
    name: "str | Contract | type | TypeForm[Any]", role: str | None = None
) -> Contract:
    """The contract with this name, such as `seed` or `seed.v2`, or with this generated type.

    Raises `UnknownContract` if there is none, or none with the given `role`.
    """
    try:
        return known_contract(name, role)
    except UnknownContract:
        _read_config()
        return known_contract(name, role)


@overload
def parse(contract: str | Contract, data: bytes | str) -> Any: ...
@overload
def parse(contract: type[T], data: bytes | str) -> T: ...
@overload
def parse(contract: "TypeForm[T]", data: bytes | str) -> T: ...
def parse(contract: Any, data: bytes | str) -> Any:
    """Validate a JSON document, and return it as its generated type. Raises `InvalidDocument`.

    `contract` is a contract's generated type or a definition's class, which needs no setting, or
    the name of a known contract.
    """
    return (_found.get(contract) or _codec_of(contract, exact=True)).parse(data)


def dump(contract: "str | Contract | type | TypeForm[Any]", value: object) -> bytes:
    """Validate a value of a generated type, or plain data, and return it as JSON in UTF-8.

    What `parse` returned is written as the same JSON value. Raises `InvalidDocument`.
    """
    return (_found.get(contract) or _codec_of(contract, exact=False)).dump(value)


def _codec_of(given: Any, *, exact: bool) -> Codec:
    """Unless it must be `exact`, a variant or a subclass stands for its contract's type."""
    if not is_struct(given):
        return get_contract(given)
    contract, package = of_type(given), package_of(given.__module__)
    if contract and contract.type is given:
        return _found.setdefault(given, contract)
    if package and given.__name__ in package.places.TYPES:
        return _found.setdefault(given, package.codec(given))
    contract = get_contract(given)
    if exact:
        name = given.__name__
        raise UnknownContract(f"a {contract.name} need not be a {name}; give its whole type")
    return contract


@overload
def load_document(
    path: StrPath, contract: type[T], /, *, proofread: bool = False
) -> Document[T]: ...
@overload
def load_document(
    path: StrPath, one: type[T], other: type[U], /, *, proofread: bool = False
) -> Document[T | U]: ...
@overload
def load_document(
    path: StrPath, *contracts: str | type | Contract, proofread: bool = False
) -> Document[Any]: ...
def load_document(
    path: StrPath, *contracts: str | type | Contract, proofread: bool = False
) -> Document[Any]:
    """Read and validate a file. Raises `InvalidDocument`.

    A contract is given by its name or its generated type, and a type also narrows the result.
    Given one, the file must conform to it. Given several or none, the file's name or content
    chooses among those, or among all.

    With `proofread`, the file is taken to be typed by a person: a typing mistake is an error, and
    whatever only may be one is listed in `warnings`. Without it, the verdict is the protocol's.
    """
    with open(path, "rb") as file:
        raw = read_up_to(file, MAX_DOCUMENT_BYTES)
    return parse_document(raw, os.fspath(path), *contracts, proofread=proofread)


@overload
def parse_document(
    raw: bytes, source: str, contract: type[T], /, *, proofread: bool = False
) -> Document[T]: ...
@overload
def parse_document(
    raw: bytes, source: str, one: type[T], other: type[U], /, *, proofread: bool = False
) -> Document[T | U]: ...
@overload
def parse_document(
    raw: bytes, source: str, *contracts: str | type | Contract, proofread: bool = False
) -> Document[Any]: ...
def parse_document(
    raw: bytes, source: str, *contracts: str | type | Contract, proofread: bool = False
) -> Document[Any]:
    """As `load_document`, for the bytes of the file `source`: JSON if so named, else YAML."""
    if not contracts:
        _read_config()
    candidates = [*map(get_contract, contracts)] or [*all_contracts().values()]
    return read_document(raw, source, candidates, proofread=proofread)


def _read_config() -> None:
    """Read the config file, which may add contracts."""
    from qortex.interop._config import get_interop_config

    get_interop_config()
