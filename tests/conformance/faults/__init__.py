"""Wrong implementations. Each is the reference with one clause of PROTOCOL.md broken."""

from typing import NamedTuple


class Fault(NamedTuple):
    implementation: type
    requirement: str
    clause: str
    """The words of the requirement that it breaks."""
    case: str
    """A case that must catch it."""
    also: tuple[str, ...]
    """The other requirements, or whole sections, whose cases rely on that clause and so may fail."""


FAULTS = {}


def breaks(requirement, clause, case, also=""):
    def register(implementation):
        assert implementation.__name__ not in FAULTS
        fault = Fault(implementation, requirement, clause, case, tuple(also.split()))
        FAULTS[implementation.__name__] = fault
        return implementation

    return register
