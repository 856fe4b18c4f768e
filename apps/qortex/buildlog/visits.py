"""The store as one checkout sees it.

A hook opens it for every event of an agent. So it loads little, runs no git and writes nothing
until something has changed, and only then imports the module that deals with the change.
"""

from __future__ import annotations

import os
import time
from contextlib import ExitStack

from qortex._rulebase.checkouts import checkout_of, rule_file_state
from qortex._rulebase.database import BUSY_SECONDS, BuildlogStore, Store, setting
from qortex._rulebase.instructions.stamps import is_current
from qortex.buildlog.places import Place, address_of_project, checkout_row, instruction_domain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection
    from typing import Any, Self

    from qortex._system.files import StrPath


class Visit:
    """The open store, and the `project` and `checkout` of a folder. Use it in a `with` block."""

    def __init__(
        self, folder: StrPath | None = None, root: StrPath | None = None, timeout: float = 1.0
    ) -> None:
        folder = os.path.realpath(folder or ".")
        self.store = BuildlogStore(root)
        self.checkout = checkout_of(folder) or folder
        self._timeout = timeout

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.db = stack.enter_context(self.store.open(timeout=self._timeout))
            self.place = Place(self.db, self.checkout)
            if not self.place.is_noted:
                self.place.note(self.db)
            self.project = self.place.project
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    @property
    def is_set_up(self) -> bool:
        """Whether the project's own instruction files are read from each of its checkouts."""
        return instruction_domain(self.db, self.project) is not None

    def refresh(self) -> None:
        """Take in the new seeds, and whichever of the checkout's own files have changed."""
        self.refresh_rules()
        known = checkout_row(self.db, self.checkout)
        domain = instruction_domain(self.db, self.project)
        state = known.get("files_state") if known.get("domain") == domain else None
        if known.get("domain") != domain or (domain and not is_current(self.checkout, state or "")):
            from qortex.buildlog.checkout_rules import read_instructions

            read_instructions(self.db, self.checkout, domain, state or "")

    def refresh_rules(self) -> None:
        """Take in only what can bring a guard: new seeds, and the checkout's rule file."""
        if has_new_seeds(self.db):
            from qortex.buildlog.seeds import pick_up_seeds

            pick_up_seeds(self.store, self.db)
        state = rule_file_state(self.checkout) if self.is_set_up else None
        if state != checkout_row(self.db, self.checkout).get("rules_state"):
            from qortex.buildlog.checkout_rules import read_rule_file

            read_rule_file(self.db, self.checkout, state)

    def address(self) -> str:
        """The host and path of the project's origin, or else its name."""
        return address_of_project(self.db, self.project)


def has_new_seeds(db: Connection) -> bool:
    """Whether the spool may have changed since the store last took its seeds in."""
    state, until = setting(db, "spool_state") or ("", 0)
    return bool(time.time() > until or not is_current("/", state))


def visit(store: Store, folder: StrPath | None) -> Visit:
    """A visit for a caller that can wait its turn."""
    return Visit(folder, store.root, BUSY_SECONDS)
