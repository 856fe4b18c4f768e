"""The errors that both stores raise."""

from qortex.interop import InteropError


class InvalidArgument(InteropError, ValueError):
    """A caller's value is not of the documented form. Nothing was stored."""


class StoreError(InteropError):
    """A store cannot be opened, read or written. Only if it `is_damaged` is its file at fault."""

    def __init__(self, cause: str, *, is_damaged: bool = False) -> None:
        super().__init__(cause)
        self.cause, self.is_damaged = cause, is_damaged


class UnknownProject(InteropError, ValueError):
    """A folder or a name does not tell which project is meant."""
