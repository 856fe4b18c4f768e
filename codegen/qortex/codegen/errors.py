"""The one error that generating raises."""

from qortex._codec.errors import InteropError


class ContractError(InteropError):
    """The contracts cannot be used. Each line of the message names a place and its fault."""
