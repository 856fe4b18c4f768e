"""Runs a case of levels 2 to 5: steps that lay out files, make requests and inspect the result."""

import json
import os
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from glob import glob
from pathlib import Path
from typing import Any

from qortex.conformance import inspection, kills
from qortex.conformance.adapter import Adapter, Message
from qortex.conformance.cases import Case, Repeat
from qortex.conformance.inspection import LOG
from qortex.conformance.matching import Mismatch, expect, expect_success, is_refusal, show
from qortex.conformance.tracing import Trace

Step = dict[str, Any]

MOST_PROCESSES = 6

_SIGNAL_CONTRACTS = {"seeds": "event", "emissions": "emission_signal"}


def run_scenario(
    case: Case, folder: Path, adapters: Sequence[Adapter], paces: Sequence[float]
) -> None:
    """`adapters` are shared among the cases, since a process can be slow to start.

    A busy machine can upset a scenario that is marked `timed`, so it fails only if it does at each
    of `paces`, which multiply its leases, delays and sleeps.
    """
    script = case.scenario()
    *trials, last = paces if script.get("timed") else paces[:1]
    for pace in trials:
        try:
            return _Scenario(script, folder / f"pace-{pace}", adapters, pace).run()
        except Mismatch:
            continue
    return _Scenario(script, folder, adapters, last).run()


class _Scenario:
    """Each `do_` method is one kind of step. conformance/cases/README.md describes them."""

    def __init__(
        self, script: dict[str, Any], folder: Path, adapters: Sequence[Adapter], pace: float
    ) -> None:
        self.steps = _replace(script["steps"], "$DIR", str(folder))
        self.direction = script["direction"]
        self.contract = _SIGNAL_CONTRACTS[self.direction]
        self.folder = folder
        self.adapters = adapters
        self.adapter, self.background = adapters[:2]
        self.pace = pace
        self.stack = ExitStack()
        self.started = time.time()
        self.log = folder / LOG
        self.log_before = b""
        self.cursor: Any = None
        self.trace: Trace

    def run(self) -> None:
        self.folder.mkdir(exist_ok=True)
        with self.stack:
            self.stack.callback(self._kill_the_busy)
            self._do(self.steps)

    def _do(self, steps: list[Step]) -> None:
        for number, step in enumerate(steps, 1):
            place = f"step {number} ({step['do']})"
            try:
                getattr(self, f"do_{step['do']}")(step)
            except Mismatch as error:
                raise Mismatch(f"{place}, {error.where}", error.expected, error.actual) from None
            except (OSError, ValueError) as error:
                raise Mismatch(place, "the files as the protocol has them", str(error)) from None

    def do_repeat(self, step: Step) -> None:
        for number in range(1, step["times"] + 1):
            self._do(_replace(step["steps"], "$N", str(number)))

    # Laying out files

    def do_write(self, step: Step) -> None:
        content = bytes.fromhex(step["hex"]) if "hex" in step else step["text"].encode()
        if "repeat" in step:
            content = Repeat(**step["repeat"]).expand(content)
        for index in range(step.get("copies", 1)):
            path = self._new(step["path"].replace("$N", str(index)))
            with path.open("ab" if step.get("append") else "wb") as file:
                file.write(content)
            _set_mode_and_time(path, step)
            if path == self.log:
                self.log_before = path.read_bytes()

    def do_mkdir(self, step: Step) -> None:
        path = self._new(step["path"])
        path.mkdir()
        _set_mode_and_time(path, step)

    def do_fifo(self, step: Step) -> None:
        os.mkfifo(self._new(step["path"]))

    def do_symlink(self, step: Step) -> None:
        path = self._new(step["path"])
        path.symlink_to(step.get("text") or self.folder / step["to"])
        _set_mode_and_time(path, step)

    def do_link(self, step: Step) -> None:
        self._new(step["path"]).hardlink_to(self.folder / step["to"])

    def do_rename(self, step: Step) -> None:
        self._find(step["path"]).rename(self._new(step["to"]))

    def do_remove(self, step: Step) -> None:
        path = self._find(step["path"])
        (path.rmdir if path.is_dir() else path.unlink)()

    def do_expire(self, _step: Step) -> None:
        kills.expire(self.folder)

    # Running the implementation

    def do_request(self, step: Step) -> None:
        self.adapter.send(self._request(step))
        self._check_reply(step, self.adapter)

    def do_restart(self, step: Step) -> None:
        fresh = [
            self.stack.enter_context(Adapter(each.command, each.timeout, step.get("environment")))
            for each in (self.adapter, self.background)
        ]
        self.adapter, self.background = fresh

    def do_start(self, step: Step) -> None:
        self.background.send(self._request(step))

    def do_join(self, step: Step) -> None:
        self._check_reply(step, self.background)

    def do_kill(self, _step: Step) -> None:
        self.background.kill()

    def do_sleep(self, step: Step) -> None:
        time.sleep(step["seconds"] * self.pace)

    def do_await(self, step: Step) -> None:
        deadline = time.monotonic() + self.background.timeout
        while not glob(step["glob"], root_dir=self.folder):
            if self.background.has_replied(within=0.005):
                raise Mismatch(step["glob"], "a path that matches", show(self.background.receive()))
            if time.monotonic() > deadline:
                raise Mismatch(step["glob"], "a path that matches", "none")

    def do_race(self, step: Step) -> None:
        def run(adapter: Adapter) -> list[Message]:
            request = self._request(step)
            return [expect_success(adapter.ask(request)) for _ in range(step.get("times", 1))]

        racers = self.adapters[: step["processes"]]
        with ThreadPoolExecutor(len(racers)) as pool:
            list(pool.map(lambda racer: racer.ask({"op": "hello"}), racers))
            replies = [reply for replies in pool.map(run, racers) for reply in replies]
        calls = Counter(call["name"] for reply in replies for call in reply.get("handled", ()))
        expect({}, {name: n for name, n in calls.items() if n > 1}, "handled more than once")
        expect(step.get("handled", 0), len(calls), "artifacts handled")

    def do_kill_producers(self, step: Step) -> None:
        kills.kill_producers(self._victim(step))

    def do_kill_consumers(self, step: Step) -> None:
        kills.kill_consumers(self._victim(step), self.adapter, step["artifacts"])

    def do_tear(self, step: Step) -> None:
        kills.tear_lines(self.adapter, self._request(step), step["times"], self._new(LOG))

    # Inspecting

    def do_check_folders(self, step: Step) -> None:
        for path, entries in step["folders"].items():
            inspection.check_folder(self.folder / path, path, entries)

    def do_check_log(self, step: Step) -> None:
        before = b"" if "path" in step else self.log_before
        log = self.folder / step.get("path", LOG)
        inspection.check_log(log, self.contract, before, step["events"])

    def do_check_clock(self, step: Step) -> None:
        inspection.check_clock(self.folder, self.contract, self.started, step.get("lease", 0))

    def do_trace(self, step: Step) -> None:
        for path in step["folders"]:
            (self.folder / path).mkdir(parents=True, exist_ok=True)
        self._new(LOG).touch()
        self.trace = self.stack.enter_context(closing(Trace(self.folder, step["folders"], LOG)))

    def do_check_trace(self, step: Step) -> None:
        self.trace.check(step.get("orders", []), step.get("never", []), step.get("once", []))

    def _new(self, path: str) -> Path:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / path

    def _find(self, pattern: str) -> Path:
        return next(self.folder.glob(pattern), self.folder / pattern)

    def _victim(self, step: Step) -> kills.Victim:
        request = self._request(step)
        return kills.Victim(self.background, request, step["times"], self.folder, self.contract)

    def _request(self, step: Step) -> Message:
        """The step's request, with the paths and the cursor filled in."""
        request: Message = step["request"]
        log = {"log": str(self.log)}
        folders = {name: str(self.folder / name) for name in ("pending", "processed", "failed")}
        spool = {"spool": {"direction": self.direction, **folders, **log}}
        match request["op"]:
            case "read":
                return request | log | {"cursor": self.cursor}
            case "append":
                return request | log
            case "publish":
                return request | spool
            case "consume":
                return (
                    request | spool | {key: request[key] * self.pace for key in ("lease", "delay")}
                )
        return request

    def _check_reply(self, step: Step, adapter: Adapter) -> None:
        reply = adapter.receive()
        self.cursor = reply.get("cursor", self.cursor)
        if step["reply"] != "$refusal":
            expect(step["reply"] | {"$others": True}, reply, "reply")
        elif not is_refusal(reply):
            raise Mismatch("reply", "problems or an error", show(reply))

    def _kill_the_busy(self) -> None:
        for adapter in self.adapters:
            if adapter.awaited:
                adapter.kill()


def _set_mode_and_time(path: Path, step: Step) -> None:
    if "mode" in step:
        path.chmod(int(step["mode"], 8))
    if "age" in step or "modified" in step:
        then = step.get("modified") or time.time() - step["age"]
        os.utime(path, (then, then), follow_symlinks=False)


def _replace(steps: list[Step], placeholder: str, text: str) -> list[Step]:
    return list(json.loads(json.dumps(steps).replace(placeholder, json.dumps(text)[1:-1])))
