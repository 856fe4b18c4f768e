"""Reads one document, against the built-in contracts and those that the config file adds."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

from qortex.interop import documents
from qortex.interop.config import get_interop_config
from qortex.interop.errors import UnknownContract

Reader = TypeVar("Reader", bound=Callable[..., Any])


def _with_config(read: Reader, *, contracts_from: int) -> Reader:
    """`read`, which opens the config file first unless it is given contracts that are known."""

    @wraps(read)
    def reader(*arguments: Any, **options: Any) -> Any:
        if arguments[contracts_from:]:
            with suppress(UnknownContract):
                return read(*arguments, **options)
        get_interop_config()
        return read(*arguments, **options)

    return cast(Reader, reader)


load_document = _with_config(documents.load_document, contracts_from=1)
parse_document = _with_config(documents.parse_document, contracts_from=2)
