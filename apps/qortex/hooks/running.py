"""One run of a hook, from stdin to stdout. Whatever goes wrong, the agent carries on."""

import _thread
import json
import os
import sys
import time

from qortex._rulebase.checkouts import checkouts_at
from qortex.agents.clients import CLIENTS
from qortex.agents.clients.base import MCP_TOOLS, HookedClient, Json
from qortex.buildlog.guards import place_of, reading
from qortex.hooks.marks import Reach
from qortex.hooks.own_files import keep_failure

_PATIENCE = 3.0
_LEAST_WORK = 0.03
_WITH_THE_PERSON = ("start", "prompt")
_FAILED = "qortex failed, so rules and guards may be missing; run `qortex doctor`."


def run_hook(name: str, is_personal: bool = False) -> None:
    """Answer one event of this client. A failure is kept for `qortex doctor`."""
    client, running, moment = CLIENTS[name], _thread.allocate_lock(), None
    running.acquire()
    try:
        event = json.loads(sys.stdin.buffer.read())
        # A guard waits for nothing, and giving up on a busy machine would open it.
        if (moment := client.moments.get(event["hook_event_name"])) != "before tool":
            _thread.start_new_thread(_give_up_when_stuck, (name, running))
        reply = reply_to(client, event, is_personal)
    except Exception as error:
        keep_failure(name, f"{type(error).__name__}: {error}")
        reply = client.message(_FAILED) if moment in _WITH_THE_PERSON else None
    finally:
        running.release()
    if reply:
        print(json.dumps(reply), flush=True)


def reply_to(client: HookedClient, event: Json, is_personal: bool = False) -> Json | None:
    """Most events get no reply, and none does in a repository that is not set up."""
    if not (moment := client.moments.get(event["hook_event_name"])):
        return None
    checkouts = checkouts_at(event["cwd"])
    reach = Reach(client, checkouts, is_personal)
    if moment == "before tool" and MCP_TOOLS not in str(event.get("tool_name")):
        from qortex.hooks.guards import check

        return check(reach, event)
    if not checkouts:
        return None
    with reading() as db:
        place = place_of(db, checkouts[0])
        is_served, is_guarded = reach.serves(place), reach.guards(db, place)
    reply = None
    if is_served:
        from qortex.hooks.moments import answer

        reply = answer(client, event)
    if is_guarded and moment in _WITH_THE_PERSON:
        from qortex.hooks.lapses import lapses_in

        if lapses := lapses_in(place.checkout, is_start=moment == "start"):
            said = [f"qortex: {what}; {remedy}." for what, remedy in lapses]
            said.append((reply or {}).get("systemMessage", ""))
            return (reply or {}) | client.message("\n".join(filter(None, said)))
    return reply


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
