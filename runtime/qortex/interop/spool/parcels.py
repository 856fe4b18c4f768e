"""What a handler is given, and what it can say in return."""

import os
from collections.abc import Callable
from typing import Any

from qortex.interop.documents import Document, parse_document
from qortex.interop.errors import InteropError, InvalidDocument, LeavePending, refusal
from qortex.interop.log import Signal
from qortex.interop.spool.folders import Spool

Handler = Callable[[Document[Any]], object]
GroupHandler = Callable[[list["Parcel"]], object]


class StopConsuming(LeavePending):
    """As `LeavePending`, but it ends the call even under `watch`, because waiting cannot help."""


class Parcel:
    """An artifact as bytes that have not been validated."""

    def __init__(self, spool: Spool, name: str, raw: bytes, status: os.stat_result) -> None:
        self.name = name
        self.version = spool.version
        self.raw = raw
        self.status = status
        self.cause: str | None = None
        self.is_invalid = False
        self.fields: Signal = {}
        """What the event of its outcome will say of it."""
        self._spool = spool

    def parse(self) -> Document[Any]:
        """The valid document that it holds. Raises `InvalidDocument`."""
        if (contract := self._spool.contract_for(self.name)) is None:
            raise refusal("type", "no installed contract has this type and version")
        try:
            document = parse_document(self.raw, self.name, contract)
        except InvalidDocument:
            self.is_invalid = True
            raise
        # Taken now, since a handler may change the data.
        self.fields = self._spool.describe(self.name, document.data)
        return document

    def fail(self, cause: str | BaseException) -> None:
        """Send the artifact to failed/ once the handler returns."""
        if isinstance(cause, str | InteropError):
            self.cause = str(cause)
        else:
            self.cause = f"{type(cause).__name__}: {cause}".removesuffix(": ")
