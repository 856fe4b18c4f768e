"""Sets a repository up for the clients, and takes that down again."""

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from qortex._rulebase.identity import digest
from qortex._rulebase.projects import find_project, project_at
from qortex._system.files import StrPath, list_names, remove, replace_file
from qortex.agents.clients import ALL_CLIENTS, CLIENTS
from qortex.agents.launching import remove_launcher, write_launcher, write_settings
from qortex.agents.mcp.registration import is_registered, register_server, unregister_server
from qortex.buildlog import Buildlog
from qortex.buildlog.guards import reading
from qortex.buildlog.places import Place, names_in_use, names_of
from qortex.buildlog.visits import visit
from qortex.graph import Graph
from qortex.hooks.marks import MARKS, has_old_line, is_marked, mark_of
from qortex.hooks.own_files import SYNC_MARK, failure_file, own_file
from qortex.hooks.settings import HookFile
from qortex.interop import InteropError


class SetupError(InteropError):
    """There is nothing to set up here."""


class ClientChange(Struct):
    """What became of a client's `files`. `left_to_do` is a step that only the person may take."""

    client: str
    state: str
    files: list[str]
    left_to_do: str | None = None


def set_up(
    names: Sequence[str] = (), folder: StrPath | None = None, *, renamed: bool = False
) -> list[ClientChange]:
    """Have the hooks of these clients act here, or else those of each that is found.

    If the checkout's origin has changed, `renamed` says that it is still the same project.
    """
    root = find_project(folder).root
    if not (root / ".git").exists():
        raise SetupError(f"{root} is not in a git repository; run `qortex init` in one")
    with reading() as db:
        place = Place(db, str(root))
        known = place.names | names_of(db, place.former if renamed else None)
    if renamed and not place.former:
        raise SetupError(f"the origin of {root} has not changed; run `qortex init` alone")
    marked = [name for name, client in ALL_CLIENTS.items() if is_marked(client, known)]
    if not (names := [*dict.fromkeys(names or [*found_clients(root), *marked])]):
        raise SetupError(f"no coding agent was found; name one: --client {'|'.join(ALL_CLIENTS)}")
    # Each file is read before any is written, so that a broken one leaves all as they were.
    texts = {name: _settings_with_hooks(name, root) for name in names}
    if renamed and place.former:
        Graph().rename_project(place.former, find_project(root))
    with visit(Buildlog(), root) as here:
        here.place.settle(here.db, is_renamed=renamed)
    Buildlog().read_instructions(True, folder=root)
    Graph().keep_current(True)
    write_launcher()
    changes = []
    for name in names:
        client = ALL_CLIENTS[name]
        files = [path for path, text in texts[name].items() if write_settings(path, text)]
        is_new = bool(files) or name not in marked
        if name in CLIENTS:
            files = [*dict.fromkeys([Path(CLIENTS[name].settings()), *files])]
            remove(failure_file(name))
        else:
            is_new |= register_server(name, root).changed
            files = [root / client.server_file]
        for project in {place.project, project_at(str(root)).id}:
            replace_file(Path(mark_of(client, project)), b"", durable=True)
        state = "set up" if is_new else "already set up"
        changes.append(ClientChange(name, state, _shown(files, root), client.trust))
    return changes


def take_down(names: Sequence[str] = (), folder: StrPath | None = None) -> list[ClientChange]:
    """Undo `set_up` for these clients, or else for all. The stores keep what they hold.

    A client's hooks leave the person's settings with the last repository that uses them.
    """
    root, changes = find_project(folder).root, []
    with reading() as db:
        place = Place(db, str(root))
        known, in_use = place.names | {project_at(str(root)).id}, names_in_use(db)
        if not in_use:  # The store is gone, so any mark may still count.
            in_use = {mark.name for mark in Path(own_file(MARKS)).glob("*/*")}
    if place.former:
        with visit(Buildlog(), root) as here:
            here.place.settle(here.db, is_renamed=False)
            in_use = names_in_use(here.db)
    was_set_up = is_set_up(known)
    for name in dict.fromkeys(names or ALL_CLIENTS):
        client, files = ALL_CLIENTS[name], []
        was_marked = is_marked(client, known)
        for project in known:
            remove(mark_of(client, project))
        # The marks of deleted repositories keep nothing.
        is_last = os.path.isdir(own_file(f"{MARKS}/{name}")) and not is_marked(client, in_use)
        if name in CLIENTS and has_old_line(CLIENTS[name], str(root)):
            files += _take_out(HookFile(CLIENTS[name], root))
        if is_last:
            files += _take_out(HookFile(CLIENTS[name])) if name in CLIENTS else []
            shutil.rmtree(own_file(f"{MARKS}/{name}"), ignore_errors=True)
            remove(failure_file(name))
        if unregister_server(name, root):
            files.append(root / client.server_file)
        if files or was_marked:
            changes.append(ClientChange(name, "removed", _shown(files, root)))
    if was_set_up and not _has_a_client(known, root):
        Buildlog().read_instructions(False, folder=root)
        for mark in _old_marks(known):
            remove(mark)
    if (was_set_up or changes) and not is_set_up(in_use):
        _remove_the_rest()
    return changes


def is_set_up(names: set[str]) -> bool:
    """Whether `init` of this or an earlier release ran for a project that has these names."""
    is_new = any(is_marked(client, names) for client in ALL_CLIENTS.values())
    return is_new or any(map(os.path.exists, _old_marks(names)))


def found_clients(root: Path) -> list[str]:
    """Those that are installed, or that have been used on this machine or in this checkout."""

    def is_found(name: str) -> bool:
        home = ALL_CLIENTS[name].home()
        # The protocol's own config file is in ~/.claude, whichever clients there are.
        has_home = set(list_names(home)) - {"qortex-consumers.yaml"} if os.path.isdir(home) else ()
        return bool(shutil.which(name) or has_home or (root / f".{name}").is_dir())

    return [*filter(is_found, ALL_CLIENTS)]


def _settings_with_hooks(name: str, root: Path) -> dict[Path, str]:
    """The text that each file should have. It raises if one of the client's files is broken."""
    if not (client := CLIENTS.get(name)):
        is_registered(name, root)
        return {}
    personal = HookFile(client)
    if not has_old_line(client, str(root)):
        return {personal.path: personal.with_hooks()}
    old = HookFile(client, root)
    return {personal.path: personal.with_hooks(old.additions()), old.path: old.without_hooks()}


def _take_out(file: HookFile) -> list[Path]:
    return [file.path] if write_settings(file.path, file.without_hooks()) else []


def _has_a_client(names: set[str], root: Path) -> bool:
    return any(is_marked(each, names) for each in ALL_CLIENTS.values()) or any(
        has_old_line(each, str(root)) for each in CLIENTS.values()
    )


def _old_marks(names: Iterable[str]) -> list[str]:
    return [own_file(f"{MARKS}/{digest(each)[:16]}") for each in names]


def _remove_the_rest() -> None:
    Graph().keep_current(False)
    remove_launcher()
    remove(own_file(SYNC_MARK))
    shutil.rmtree(own_file(MARKS), ignore_errors=True)
    with suppress(OSError):
        os.rmdir(failure_file(""))


def _shown(paths: list[Path], root: Path) -> list[str]:
    """From the top of the checkout, or else from the home folder."""
    texts = [str(path).removeprefix(f"{root}/") for path in paths]
    return [*dict.fromkeys(text.replace(f"{Path.home()}/", "~/", 1) for text in texts)]
