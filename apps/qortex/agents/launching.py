"""The script through which coding agents start this qortex, for the hooks and the MCP server.

A client activates no environment, and its PATH may lead to another program named qortex. Only
this script says where ours is, so a client's settings suit every machine.
"""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from qortex._system.files import list_names, remove, replace_file
from qortex.interop import ROOT_VARIABLE, expand

_PATH = "~/.qortex/run"
SERVERS = "~/.qortex/servers"
"""Has a file for each entry of our MCP server, for whose sake the launcher stays."""
_GONE = "qortex does not start, so its guards are off. Install it and run qortex init again."


def write_launcher() -> None:
    replace_file(expand(_PATH), _script(), durable=True)
    expand(_PATH).chmod(0o700)


def remove_launcher() -> None:
    if not list_names(expand(SERVERS)):
        remove(expand(_PATH))
        with suppress(OSError):
            expand(SERVERS).rmdir()


def launcher_is_current() -> bool:
    """Whether the launcher exists, and starts this very qortex."""
    text = os.fsdecode(expand(_PATH).read_bytes()) if os.access(expand(_PATH), os.X_OK) else ""
    root, start = _parts()
    return f"\n{root}\n" in text and f"exec {start}" in text


def launcher() -> str:
    """The launcher's path, as a word for a shell."""
    return shlex.quote(str(expand(_PATH))) if os.environ.get(ROOT_VARIABLE) else _PATH


def write_settings(path: Path, text: str) -> bool:
    """Whether a client's file changed. One that is left empty goes, and so does its folder."""
    if text.encode() == (path.read_bytes() if path.exists() else b""):
        return False
    if text.strip() or path.is_symlink():
        empty = "{}\n" if path.suffix == ".json" else ""
        replace_file(path, (text or empty).encode(), durable=True, private=False)
    else:
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
    return True


def _parts() -> tuple[str, str]:
    """The line that sets the root, and the command that starts this qortex."""
    root = os.environ.get(ROOT_VARIABLE) and shlex.quote(str(expand("~")))
    # With -P, a module in the agent's folder cannot stand in for one of ours.
    python = [sys.executable, "-P", "-c", "from qortex.cli import main; main()"]
    line = f"export {ROOT_VARIABLE}={root}" if root else f"unset {ROOT_VARIABLE}"
    return line, f'{shlex.join(python)} "$@"'


def _script() -> bytes:
    root, start = _parts()
    lines = [
        "#!/bin/sh",
        "# qortex wrote this. Coding agents run it, for its hooks and its MCP server.",
        root,
        f'test "$1" = hook || exec {start}',
        f"{start} && exit",
        f"""grep -q '"SessionStart"' && echo '{{"systemMessage": "{_GONE}"}}'\n""",
    ]
    return os.fsencode("\n".join(lines))
