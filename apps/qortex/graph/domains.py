"""The graph's domains. One stays known after its last rule has gone, so a seed can say so."""

import sqlite3
from collections.abc import Iterable

from qortex._rulebase.database import column
from qortex.interop import InteropError


class UnknownDomain(InteropError, ValueError):
    """The graph has never held a rule in a domain of that name."""


def add_domains(db: sqlite3.Connection, names: Iterable[str]) -> None:
    rows = [{"name": name} for name in {*names}]
    db.executemany("INSERT OR IGNORE INTO domains (name) VALUES (:name)", rows)


def known_domains(db: sqlite3.Connection) -> list[str]:
    return column(db, "SELECT name FROM domains ORDER BY name")


def check_domain(db: sqlite3.Connection, domain: str | None) -> None:
    if domain is not None and domain not in (known := known_domains(db)):
        hint = (
            f"the known domains are {', '.join(known)}" if known else "the graph has no rules yet"
        )
        raise UnknownDomain(f"no rules in the domain {domain!r}; {hint}")
