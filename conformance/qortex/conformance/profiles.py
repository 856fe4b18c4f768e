"""The roles that an implementation can claim. Each case belongs to one."""

from collections.abc import Iterable
from typing import NamedTuple


class Profile(NamedTuple):
    includes: tuple[str, ...] = ()
    """The profiles whose cases it needs as well."""
    is_optional: bool = False
    """Whether it goes beyond version 1 as first released, so that no level claims it."""


HARDENED = "hardened"
RECOMMENDED = "recommended"
ROUND_TRIP = "round-trip"

PROFILES = {
    "seed-documents": Profile(),
    "emission-documents": Profile(),
    "other-documents": Profile(),
    HARDENED: Profile(("seed-documents",)),
    "log-reader": Profile(),
    "log-writer": Profile(),
    "seed-consumer": Profile(("seed-documents",)),
    "emission-consumer": Profile(("emission-documents",)),
    "seed-producer": Profile(),
    "emission-producer": Profile(),
    RECOMMENDED: Profile(is_optional=True),
    "subscriber": Profile(("seed-consumer", "seed-documents"), is_optional=True),
    "config": Profile(is_optional=True),
    ROUND_TRIP: Profile(is_optional=True),
}


def with_included(names: Iterable[str]) -> set[str]:
    return {each for name in names for each in (name, *PROFILES[name].includes)}
