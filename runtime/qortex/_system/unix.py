"""Whether this system has what the spool is built on."""

import os

from qortex._codec.errors import InteropError


def need_unix(subject: str) -> None:
    """Raise `InteropError`, which names `subject`, on a system such as Windows."""
    if not hasattr(os, "O_NOFOLLOW"):
        raise InteropError(f"{subject} needs Linux or macOS; on Windows, use WSL")
