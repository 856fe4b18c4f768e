"""Sets a repository up for the clients, and takes that down again."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from qortex._rulebase.identity import digest
from qortex._rulebase.projects import find_project
from qortex._system.files import StrPath, list_names, remove, replace_file
from qortex.agents.mcp.registration import (
    CLIENT_FILES,
    is_registered,
    register_server,
    unregister_server,
)
from qortex.buildlog import Buildlog
from qortex.graph import Graph
from qortex.hooks.clients import CLIENT_NAMES, CLIENTS, home_of
from qortex.hooks.running import failure_file, own_file
from qortex.hooks.settings import has_hooks, with_hooks, without_hooks
from qortex.interop import InteropError

_MARKS = "set-up"
_TRUST_CURSOR = "enable the server qortex in Cursor's MCP settings"


class SetupError(InteropError):
    """There is nothing to set up here."""


class Change(Struct):
    """What became of a client's `files`. `left_to_do` is a step that only the person may take."""

    client: str
    state: str
    files: list[str]
    left_to_do: str | None = None


def set_up(names: Sequence[str] = (), folder: StrPath | None = None) -> list[Change]:
    """Add the hooks and the MCP server for these clients, or else for each that is found."""
    root = find_project(folder).root
    if not (root / ".git").exists():
        raise SetupError(f"{root} is not in a git repository; run `qortex init` in one")
    if not (names := [*dict.fromkeys(names)] or found_clients(root)):
        raise SetupError(f"no coding agent was found; name one: --client {'|'.join(CLIENT_NAMES)}")
    # Each file is read before any is written, so that a broken one leaves all as they were.
    for name in names:
        _check(name, root)
    Buildlog().read_instructions(True, folder=root)
    Graph().keep_current(True)
    replace_file(_marks(root)[0], b"", durable=True)
    changes = []
    for name in names:
        client = CLIENTS.get(name)
        changed = register_server(name, root).changed
        if client:
            changed |= _write(root / client.settings, with_hooks(client, root))
            remove(failure_file(name))
        state = "set up" if changed else "already set up"
        changes.append(Change(name, state, _files(name), client.trust if client else _TRUST_CURSOR))
    return changes


def take_down(names: Sequence[str] = (), folder: StrPath | None = None) -> list[Change]:
    """Undo `set_up` for these clients, or else for all. The stores keep what they hold."""
    root, changes = find_project(folder).root, []
    for name in dict.fromkeys(names or CLIENT_NAMES):
        client = CLIENTS.get(name)
        had_hooks = client and _write(root / client.settings, without_hooks(client, root))
        if unregister_server(name, root) or had_hooks:
            changes.append(Change(name, "removed", _files(name)))
    if is_set_up(root) and not any(has_entry(name, root) for name in CLIENT_NAMES):
        Buildlog().read_instructions(False, folder=root)
        for mark in _marks(root):
            remove(mark)
        if not list_names(own_file(_MARKS)):
            Graph().keep_current(False)
    return changes


def is_set_up(root: Path) -> bool:
    """Whether `init` ran on this machine. The clients' files may have come from a teammate."""
    return any(mark.exists() for mark in _marks(root))


def has_entry(name: str, root: Path) -> bool:
    """Whether the checkout has our hooks for a client, or our server for one that has no hooks."""
    return has_hooks(CLIENTS[name], root) if name in CLIENTS else is_registered(name, root)


def found_clients(root: Path) -> list[str]:
    """Those that are installed, or that have been used on this machine or in this checkout."""

    def is_found(name: str) -> bool:
        home = home_of(CLIENTS[name]) if name in CLIENTS else os.path.expanduser(f"~/.{name}")
        # The protocol's own config file is in ~/.claude, whichever clients there are.
        has_home = set(list_names(home)) - {"qortex-consumers.yaml"} if os.path.isdir(home) else ()
        return bool(shutil.which(name) or has_home or (root / f".{name}").is_dir())

    return [name for name in CLIENT_NAMES if is_found(name)]


def _check(name: str, root: Path) -> None:
    is_registered(name, root)
    if client := CLIENTS.get(name):
        with_hooks(client, root)


def _marks(root: Path) -> list[Path]:
    """The empty file that says that a project is set up, and then those of its former ids."""
    project = find_project(root)
    return [Path(own_file(_MARKS), digest(each)[:16]) for each in (project.id, *project.aliases)]


def _files(name: str) -> list[str]:
    hooks = [CLIENTS[name].settings] if name in CLIENTS else []
    return [*dict.fromkeys([*hooks, CLIENT_FILES[name]])]


def _write(path: Path, text: str) -> bool:
    """Whether the file changed. One that is left empty goes, and so does its folder."""
    if text.encode() == (path.read_bytes() if path.exists() else b""):
        return False
    if text or path.is_symlink():
        replace_file(path, (text or "{}\n").encode(), durable=True, private=False)
    else:
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
    return True
