"""The `qortex` command. It parses arguments and prints; the work is done by the other packages."""

import atexit
import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from qortex.cli.root import qortex as qortex


def main() -> None:
    if sys.stdout is None:
        sys.exit("qortex: stdout is closed")
    # The last collection walks every imported module, a tenth of a short command's time.
    atexit.register(gc.freeze)
    # An agent waits for its hook at every step, and importing click would double the wait.
    if sys.argv[1:2] == ["hook"] and sys.argv[3:] in ([], ["--personal"]):
        gc.disable()
        from qortex.agents.clients import CLIENTS
        from qortex.hooks.running import run_hook

        if sys.argv[2:] and sys.argv[2] in CLIENTS:
            run_hook(sys.argv[2], is_personal=bool(sys.argv[3:]))
            os._exit(0)  # Nothing is left open, and tearing the modules down takes a tenth more.
    from qortex.cli.root import qortex

    qortex(prog_name="qortex")


def __getattr__(name: str) -> object:
    if name != "qortex":
        raise AttributeError(name)
    from qortex.cli.root import qortex

    return qortex
