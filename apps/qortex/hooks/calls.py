"""What ties an agent's calls to each other, and to a checkout."""

import os

WINDOW = 10
"""How many calls after a failure its fix may come."""


def paths_within(checkout: str, folder: str, paths: list[str]) -> list[str]:
    """Those that are in the checkout, from its top. A symbolic link also gives its target."""
    found = []
    for path in paths:
        parent, name = os.path.split(os.path.join(folder, os.path.expanduser(path)))
        linked = os.path.join(os.path.realpath(parent), name)
        found += [linked, os.path.realpath(linked)]
    top = os.path.join(checkout, "")
    return [path.removeprefix(top) for path in dict.fromkeys(found) if path.startswith(top)]
