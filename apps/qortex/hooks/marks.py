"""Where our hooks act. They are in a person's own settings, so every repository runs them.

A mark is an empty file, `set-up/CLIENT/PROJECT`, so that it outlasts whatever befalls a store.
Release 0.3.0 left `set-up/DIGEST`, and put a line of its own into the repository's settings.
"""

import os
from collections.abc import Iterable
from sqlite3 import Connection

from qortex.agents.clients.base import Client, HookedClient, read_bytes
from qortex.buildlog.places import Place, names_of
from qortex.hooks.own_files import own_file

MARKS = "set-up"
PERSONAL = "--personal"
"""Tells the line in a person's own settings from the one in a repository's."""


def mark_of(client: Client, project: str) -> str:
    return own_file(f"{MARKS}/{client.name}/{project.lower().replace('/', '%')[:200].lstrip('.')}")


def is_marked(client: Client, names: Iterable[str]) -> bool:
    return any(os.path.isfile(mark_of(client, each)) for each in names)


class Reach:
    """Whether one run of a hook acts in a checkout. Of two lines that a client runs, one does."""

    def __init__(self, client: HookedClient, session: list[str], is_personal: bool) -> None:
        """`session` are the checkouts that hold the session's folder."""
        self.client = client
        self._is_old = not is_personal and any(has_old_line(client, each) for each in session)

    def serves(self, place: Place) -> bool:
        is_set_up = is_marked(self.client, place.names)
        if place.override and not is_set_up:  # It may have been set up without the variable.
            from qortex._rulebase.projects import project_at

            is_set_up = is_marked(self.client, [project_at(place.checkout).id])
        return is_set_up != self._is_old

    def guards(self, db: Connection, place: Place) -> bool:
        """Guards also hold where the project was set up before its origin changed."""
        if place.former and is_marked(self.client, names_of(db, place.former)):
            return not self._is_old
        return self.serves(place)


def has_old_line(client: HookedClient, checkout: str) -> bool:
    text = read_bytes(client.settings(checkout)).replace(b"'", b"")
    line = f".qortex/run hook {client.name} ".encode()
    return text.count(line) > text.count(line + PERSONAL.encode())
