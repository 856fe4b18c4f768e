"""The errors of the spool and the config, beside those of a document."""

from collections.abc import Iterator
from contextlib import contextmanager

from qortex._codec.errors import InteropError as InteropError
from qortex._codec.errors import InvalidDocument as InvalidDocument
from qortex._codec.errors import Location as Location
from qortex._codec.errors import Problem as Problem
from qortex._codec.errors import UnknownContract as UnknownContract
from qortex._codec.errors import duplicate_key as duplicate_key
from qortex._codec.errors import refusal as refusal
from qortex._codec.text import printable


class ConfigError(InteropError, ValueError):
    """A setting cannot be used."""


class SpoolError(InteropError, OSError):
    """The file system refused a step of the delivery protocol."""

    @classmethod
    @contextmanager
    def during(cls, action: str) -> Iterator[None]:
        """Raise each `OSError` of the block as one of these, which says "cannot `action`"."""
        try:
            yield
        except SpoolError:
            raise
        except OSError as cause:
            path = cause.filename2 or cause.filename
            reason = cause.strerror or str(cause)
            error = cls(printable(f"cannot {action}: {reason}" + (f": {path}" if path else "")))
            error.errno = cause.errno
            raise error from cause


class LeavePending(InteropError):
    """What a handler raises when the fault is the consumer's and not the artifact's.

    The artifact goes back to pending/, and the consume call ends with this error.
    """


class StopConsuming(LeavePending):
    """As `LeavePending`, but it ends the call even under `watch`, because waiting cannot help."""
