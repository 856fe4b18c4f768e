"""What ties an agent's calls to each other, and to a checkout."""

import os

WINDOW = 10
"""How many calls after a failure its fix may come."""


def real_paths(path: str) -> list[str]:
    """The path in its real folder and, for a symbolic link, also its target."""
    parent, name = os.path.split(path.rstrip("/") or "/")
    linked = os.path.normpath(os.path.join(os.path.realpath(parent), name))
    return [*dict.fromkeys([linked, os.path.realpath(linked)])]


def paths_within(checkout: str, folder: str, paths: list[str]) -> list[str]:
    """Those that are in the checkout, from its top."""
    whole = [os.path.join(folder, os.path.expanduser(path)) for path in paths]
    found = [real for path in whole for real in real_paths(path)]
    top = os.path.join(checkout, "")
    return [path.removeprefix(top) for path in dict.fromkeys(found) if path.startswith(top)]
