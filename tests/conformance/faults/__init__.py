"""Wrong implementations. Each is the reference with one clause of PROTOCOL.md broken."""

from typing import NamedTuple


class Fault(NamedTuple):
    implementation: type
    requirement: str
    clause: str
    """The words of the requirement that it breaks."""
    case: str
    """A case that must catch it."""


FAULTS = {}


def breaks(requirement, clause, case):
    def register(implementation):
        assert implementation.__name__ not in FAULTS
        FAULTS[implementation.__name__] = Fault(implementation, requirement, clause, case)
        return implementation

    return register
