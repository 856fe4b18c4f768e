"""How far the hooks have read each transcript."""

import time

from qortex._rulebase.database import column, transaction
from qortex._system.text import printable
from qortex.buildlog.visits import Visit

# A session that is resumed after this long is only read from its start again.
_KEPT_SECONDS = 7 * 24 * 3600


def position_in(here: Visit, path: str) -> int:
    """The byte from which a transcript has yet to be read."""
    query = "SELECT position FROM transcripts WHERE path = :path"
    return int(next(iter(column(here.db, query, path=printable(path))), 0))


def save_position(here: Visit, path: str, position: int) -> None:
    now = time.time()
    with transaction(here.db):
        here.db.execute(
            "REPLACE INTO transcripts (path, position, made) VALUES (:path, :position, :now)",
            {"path": printable(path), "position": position, "now": now},
        )
        here.db.execute("DELETE FROM transcripts WHERE made < :old", {"old": now - _KEPT_SECONDS})
