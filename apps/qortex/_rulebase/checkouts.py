"""A checkout's top folder and own files. Hooks import this, so it runs no git and loads little."""

import os
import zlib
from contextlib import suppress

from qortex._system.text import printable

PROJECT_VARIABLE = "QORTEX_PROJECT"
RULE_FILE = "qortex-rules.yaml"

_MOST_BYTES = 2**25


def checkout_of(path: str) -> str | None:
    """The nearest folder at or above an absolute path that has a `.git`."""
    while not os.path.exists(f"{path}/.git"):
        if path == "/":
            return None
        path = os.path.dirname(path)
    return path


def checkouts_at(folder: str) -> list[str]:
    """The checkout that holds a folder, and then those of which that is a submodule."""
    if not (root := checkout_of(os.path.realpath(folder))):
        return []
    git = shared_folder(root)[1]
    is_submodule = git != f"{root}/.git" and "/modules/" in git and root != "/"
    return [root, *(checkouts_at(os.path.dirname(root)) if is_submodule else ())]


def shared_folder(root: str) -> tuple[str, str]:
    """The main checkout, and the folder in which git keeps what all the checkouts share."""
    git = f"{root}/.git"
    with suppress(OSError):
        git = pointer(git)  # Only a worktree or a submodule has a file here.
        git = pointer(f"{git}/commondir")  # Only a worktree has this one.
        root = git.removesuffix("/.git")
    return root, git


def pointer(file: str) -> str:
    """The path that one of git's small files holds."""
    with open(file, "rb") as stream:
        target = os.fsdecode(stream.read()).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(os.path.dirname(file), target))


def git_config(root: str) -> str:
    """The file that a change of a checkout's origin changes. It need not exist."""
    return f"{shared_folder(root)[1]}/config"


def rule_file_state(root: str) -> str | None:
    """A text that changes with the content of a checkout's rule file, or None if it has none."""
    if not os.path.lexists(path := f"{root}/{RULE_FILE}"):
        return None
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return f"{zlib.crc32(file.read(_MOST_BYTES))} {os.path.getsize(path)}"
    return "unreadable"


def rule_file_source(root: str) -> str:
    """The name under which its rules are stored."""
    return printable(f"instructions:{root}/{RULE_FILE}")
