"""The errors that both stores raise."""

from qortex.interop import InteropError


class InvalidArgument(InteropError, ValueError):
    """A caller's value is not of the documented form. Nothing was stored."""


class StoreError(InteropError):
    """A store cannot be opened, read or written."""


class UnknownProject(InteropError, ValueError):
    """A folder or a name does not tell which project is meant."""
