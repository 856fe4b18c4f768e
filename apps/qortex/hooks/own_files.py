"""The small files that hooks keep beside the graph's store."""

import os

from qortex._system.home import root_folder

SYNC_MARK = "last-sync"


def own_file(name: str) -> str:
    """The path of one of the hooks' own files, as `qortex.interop.expand` would give it."""
    return os.path.join(root_folder(), ".qortex", name)


def failure_file(name: str) -> str:
    return own_file(f"hook-failures/{name}")


def keep_failure(name: str, message: str) -> None:
    from contextlib import suppress
    from pathlib import Path

    from qortex._rulebase.secrets import redact
    from qortex._system.files import replace_file
    from qortex._system.text import printable, shorten

    with suppress(OSError):
        text = shorten(printable(redact(message)), 500)
        replace_file(Path(failure_file(name)), text.encode(), durable=False)
