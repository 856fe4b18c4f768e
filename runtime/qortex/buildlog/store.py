"""This end's tables, and the project that a call is about."""

import os
import sqlite3
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from qortex.ends import digest, open_store
from qortex.interop import InteropError, expand
from qortex.interop.documents import to_plain
from qortex.interop.system import printable

T = TypeVar("T")

PROJECT_VARIABLE = "QORTEX_PROJECT"
STORE = "~/.buildlog/interop-buildlog.db"
MIGRATIONS = (
    """
    CREATE TABLE seeds (
        persona TEXT, domain TEXT, version INTEGER NOT NULL, made REAL NOT NULL,
        PRIMARY KEY (persona, domain)
    );
    CREATE TABLE rules (
        persona TEXT, domain TEXT, id TEXT, confidence REAL NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (persona, domain, id)
    );
    CREATE TABLE arms (
        error_class TEXT, domain TEXT, id TEXT, successes REAL NOT NULL, failures REAL NOT NULL,
        PRIMARY KEY (error_class, domain, id)
    ) WITHOUT ROWID;
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY, project TEXT NOT NULL, outcome TEXT, body TEXT NOT NULL
    );
    CREATE UNIQUE INDEX open_sessions ON sessions (project) WHERE outcome IS NULL;
    CREATE TABLE mistakes (
        id TEXT PRIMARY KEY, session TEXT, likeness TEXT NOT NULL, body TEXT NOT NULL
    );
    CREATE INDEX mistakes_by_likeness ON mistakes (likeness);
    CREATE TABLE learnings (
        project TEXT, id TEXT, rule TEXT NOT NULL, category TEXT NOT NULL, severity TEXT,
        source TEXT, reinforcement_count INTEGER NOT NULL, PRIMARY KEY (project, id)
    );
    CREATE TABLE outbox (
        number INTEGER PRIMARY KEY, type TEXT NOT NULL, project TEXT NOT NULL, body TEXT NOT NULL
    )
    """,
)


class InvalidArgument(InteropError, ValueError):
    """A caller's value is not of the documented form. Nothing was stored."""


def open_buildlog() -> AbstractContextManager[sqlite3.Connection]:
    return open_store(expand(STORE), MIGRATIONS)


def current_project() -> str:
    """$QORTEX_PROJECT, or an id for the git checkout, or else the folder, that we run in."""
    here = Path.cwd()
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    return printable(os.environ.get(PROJECT_VARIABLE, "")) or digest(printable(str(top)))[:12]


def argument(value: Any, kind: type[T], name: str) -> T:
    """A caller's `value` as `kind`. Raises `InvalidArgument`."""
    plain, problems = to_plain(value, convert=True)
    if problems:
        raise InvalidArgument(f"{name}: {problems[0]}")
    try:
        return msgspec.convert(plain, kind)
    except msgspec.ValidationError as error:
        raise InvalidArgument(f"{name}: {error}") from None
