"""Finds the top of a checkout. Hooks import this, so it neither runs git nor loads much."""

import os

PROJECT_VARIABLE = "QORTEX_PROJECT"


def checkout_of(path: str) -> str | None:
    """The nearest folder at or above an absolute path that has a `.git`."""
    while not os.path.exists(f"{path}/.git"):
        if path == "/":
            return None
        path = os.path.dirname(path)
    return path
