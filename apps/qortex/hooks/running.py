"""One run of a hook, from stdin to stdout. Whatever goes wrong, the agent carries on."""

import _thread
import json
import os
import sys
import time

from qortex.agents.clients import CLIENTS
from qortex.agents.clients.base import HookedClient
from qortex.hooks.own_files import SYNC_MARK as SYNC_MARK
from qortex.hooks.own_files import failure_file as failure_file
from qortex.hooks.own_files import keep_failure as keep_failure
from qortex.hooks.own_files import own_file as own_file

_PATIENCE = 3.0
_LEAST_WORK = 0.03


def run_hook(name: str) -> None:
    """Answer one event of this client. A failure is kept for `qortex doctor`."""
    running = _thread.allocate_lock()
    running.acquire()
    _thread.start_new_thread(_give_up_when_stuck, (name, running))
    try:
        event = json.loads(sys.stdin.buffer.read())
        if reply := reply_to(CLIENTS[name], event):
            print(json.dumps(reply), flush=True)
    except Exception as error:
        keep_failure(name, f"{type(error).__name__}: {error}")
    finally:
        running.release()


def reply_to(client: HookedClient, event: dict[str, object]) -> dict[str, object] | None:
    from qortex.hooks.moments import answer

    return answer(client, event)  # type: ignore[arg-type, unused-ignore]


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
