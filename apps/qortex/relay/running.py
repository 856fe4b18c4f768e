"""What sending and receiving share: their counts, their folder and trying again."""

import logging
import random
import time
from collections.abc import Callable
from pathlib import Path
from threading import Event

from msgspec import Struct

from qortex._system.files import make_folder
from qortex._system.text import printable, printable_lines
from qortex.interop import Spool
from qortex.relay.connection import RelayError, Stopped

logger = logging.getLogger("qortex.relay")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15.0


class Counts(Struct):
    copied: int = 0
    skipped: int = 0
    """Those that the other side had already."""
    failed: int = 0

    def add_failure(self, path: Path, cause: str) -> None:
        self.failed += 1
        cause = printable_lines(cause).replace("\n", "\n  ")
        logger.warning("failed: %s\n  %s", printable(str(path)), cause)


def folder_of(spool: Spool) -> Path:
    """Where the relay keeps its own files. Consumers leave a dot-folder alone."""
    folder = spool.pending / ".relay"
    make_folder(folder)
    spool.refuse_symlinks(folder)
    return folder


def keep_trying(attempt: Callable[[], None], *, watch: bool, stop: Event | None) -> None:
    """Run `attempt`. Under `watch`, run it again after each `RelayError`, with a growing pause."""
    pause, stop = _FIRST_PAUSE, stop or Event()
    while not stop.is_set():
        started = time.monotonic()
        try:
            return attempt()
        except Stopped:
            return None
        except RelayError as error:
            if not watch:
                raise
            if time.monotonic() - started > _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            logger.warning("%s; trying again in about %g s", error, pause)
        # At random, so that a team's machines do not all return to a restarted server at once.
        stop.wait(pause * random.uniform(0.8, 1.2))
        pause = min(2 * pause, _LONGEST_PAUSE)
    return None
