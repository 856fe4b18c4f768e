"""The script through which coding agents start this qortex, for the hooks and the MCP server.

A client activates no environment, and its PATH may lead to another program named qortex. Only
this script says where ours is, so a client's settings suit every machine and can be committed.
"""

import os
import shlex
import sys

from qortex._system.files import replace_file
from qortex.interop import ROOT_VARIABLE, expand

_PATH = "~/.qortex/run"


def write_launcher() -> None:
    replace_file(expand(_PATH), _script(), durable=True)
    expand(_PATH).chmod(0o700)


def launcher_is_current() -> bool:
    """Whether the launcher exists, and starts this very qortex."""
    return os.access(expand(_PATH), os.X_OK) and expand(_PATH).read_bytes() == _script()


def launcher() -> str:
    """The launcher's path, as a word for a shell."""
    return shlex.quote(str(expand(_PATH))) if os.environ.get(ROOT_VARIABLE) else _PATH


def _script() -> bytes:
    root = os.environ.get(ROOT_VARIABLE) and shlex.quote(str(expand("~")))
    # With -P, a module in the agent's folder cannot stand in for one of ours.
    python = [sys.executable, "-P", "-c", "from qortex.cli import main; main()"]
    lines = [
        "#!/bin/sh",
        "# qortex wrote this. Coding agents run it, for its hooks and its MCP server.",
        f"export {ROOT_VARIABLE}={root}" if root else f"unset {ROOT_VARIABLE}",
        f'exec {shlex.join(python)} "$@"\n',
    ]
    return os.fsencode("\n".join(lines))
