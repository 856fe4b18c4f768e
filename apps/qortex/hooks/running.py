"""One run of a hook, from stdin to stdout. Whatever goes wrong, the agent carries on."""

import _thread
import json
import os
import sys
import time

from qortex.hooks.clients import CLIENTS

SYNC_MARK = "last-sync"

_PATIENCE = 3.0
_LEAST_WORK = 0.03


def run_hook(name: str) -> None:
    """Answer one event of this client. A failure is kept for `qortex doctor`."""
    running = _thread.allocate_lock()
    running.acquire()
    _thread.start_new_thread(_give_up_when_stuck, (name, running))
    try:
        event = json.loads(sys.stdin.buffer.read())
        from qortex.hooks.moments import answer

        if reply := answer(CLIENTS[name], event):
            print(json.dumps(reply), flush=True)
    except Exception as error:
        keep_failure(name, f"{type(error).__name__}: {error}")
    finally:
        running.release()


def own_file(name: str) -> str:
    """The path of one of the hooks' own files, as `qortex.interop.expand` would give it."""
    home = os.environ.get("QORTEX_ROOT") or "~"
    return os.path.abspath(os.path.expanduser(f"{home}/.qortex/{name}"))


def failure_file(name: str) -> str:
    return own_file(f"hook-failures/{name}")


def keep_failure(name: str, message: str) -> None:
    from contextlib import suppress
    from pathlib import Path

    from qortex._rulebase.secrets import redact
    from qortex._system.files import replace_file
    from qortex._system.text import printable, shorten

    with suppress(OSError):
        text = shorten(printable(redact(message)), 500)
        replace_file(Path(failure_file(name)), text.encode(), durable=False)


def _give_up_when_stuck(name: str, running: _thread.LockType) -> None:
    """Long work may finish, be it ours or git's. A long wait, such as for a lock, may not."""
    while True:
        before = time.process_time()
        if running.acquire(timeout=_PATIENCE):
            return
        if time.process_time() - before < _LEAST_WORK and not _is_running_a_program():
            keep_failure(name, f"gave up after waiting for {_PATIENCE:.0f} s; is a store locked?")
            os._exit(0)


def _is_running_a_program() -> bool:
    from traceback import walk_stack

    frames = [frame for top in sys._current_frames().values() for frame, _ in walk_stack(top)]
    return any(frame.f_globals.get("__name__") == "subprocess" for frame in frames)
