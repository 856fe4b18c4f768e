"""The one error that generating raises."""


class ContractError(Exception):
    """The contracts cannot be used. Each line of the message names a place and its fault."""
