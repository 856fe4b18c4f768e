"""The store as one checkout sees it.

A hook opens it for every event of an agent. So it loads little, runs no git and writes nothing
until something has changed, and only then imports the module that deals with the change.
"""

from __future__ import annotations

import os
import time
from contextlib import ExitStack

from qortex._rulebase.checkouts import PROJECT_VARIABLE, checkout_of
from qortex._rulebase.database import BUSY_SECONDS, BuildlogStore, Store, column, setting
from qortex._rulebase.instructions.stamps import is_current
from qortex._system.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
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
        self.override = printable(os.environ.get(PROJECT_VARIABLE, ""))
        self._timeout = timeout

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.db = stack.enter_context(self.store.open(timeout=self._timeout))
            known = self._checkout_row()
            if known.get("override") == self.override and is_current("/", known["git_state"]):
                self.project: str = known["project"]
            else:
                from qortex.buildlog.projects import enter_project

                self.project = enter_project(self.db, self.checkout).id
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    @property
    def is_set_up(self) -> bool:
        """Whether the project's own instruction files are read from each of its checkouts."""
        return self._domain_of_instructions() is not None

    def refresh(self) -> None:
        """Take in the new seeds, and the checkout's instruction files if they have changed."""
        self._pick_up_seeds()
        known, domain = self._checkout_row(), self._domain_of_instructions()
        state = known.get("files_state") if known.get("domain") == domain else None
        if known.get("domain") != domain or (domain and not is_current(self.checkout, state or "")):
            from qortex.buildlog.projects import read_instructions

            read_instructions(self.db, self.checkout, domain, state or "")

    def address(self) -> str:
        """The host and path of the project's origin, or else its name."""
        query = "SELECT address FROM projects WHERE id = :id"
        return "".join(filter(None, column(self.db, query, id=self.project)))

    def _pick_up_seeds(self) -> None:
        state, until = setting(self.db, "spool_state") or ("", 0)
        if time.time() > until or not is_current("/", state):
            from qortex.buildlog.seeds import pick_up_seeds

            pick_up_seeds(self.store, self.db)

    def _checkout_row(self) -> dict[str, Any]:
        query = """SELECT override, project, git_state, domain, files_state FROM checkouts
            WHERE root = :root"""
        return dict(self.db.execute(query, {"root": printable(self.checkout)}).fetchone() or ())

    def _domain_of_instructions(self) -> str | None:
        domains: list[str] = column(
            self.db,
            """SELECT domain FROM instructions WHERE lower(project) IN (
                SELECT name FROM project_names WHERE project = :project) ORDER BY source DESC""",
            project=self.project,
        )
        return domains[0] if domains else None


def visit(store: Store, folder: StrPath | None) -> Visit:
    """A visit for a caller that can wait its turn."""
    return Visit(folder, store.root, BUSY_SECONDS)
