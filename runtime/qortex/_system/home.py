"""The root folder, which stands for `~` in every path of ours. Hooks import this at each step."""

import os

ROOT_VARIABLE = "QORTEX_ROOT"


def root_folder(given: str | os.PathLike[str] | None = None) -> str:
    """The absolute path of `given`, or else of $QORTEX_ROOT, or else of the user's home."""
    return os.path.abspath(os.path.expanduser(given or os.environ.get(ROOT_VARIABLE) or "~"))
