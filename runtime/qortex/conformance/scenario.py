"""Runs a case of levels 2 to 5: steps that lay out files, make requests and inspect the result."""

import json
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from glob import glob
from pathlib import Path
from typing import Any

from qortex.conformance import inspection
from qortex.conformance.adapter import Adapter, Message
from qortex.conformance.cases import Case, Repeat
from qortex.conformance.matching import Mismatch, expect, show

Step = dict[str, Any]

_SIGNAL_CONTRACTS = {"seeds": "event", "emissions": "emission_signal"}


def run_scenario(case: Case, folder: Path, adapter: Adapter) -> None:
    script = json.loads(case.content().decode().replace("$DIR", json.dumps(str(folder))[1:-1]))
    with ExitStack() as stack:
        scenario = _Scenario(script["direction"], folder, adapter, stack)
        for number, step in enumerate(script["steps"], 1):
            try:
                getattr(scenario, f"do_{step['do']}")(step)
            except Mismatch as error:
                raise Mismatch(
                    f"step {number}, {error.where}", error.expected, error.actual
                ) from None
            except OSError as error:
                raise Mismatch(
                    f"step {number}", "the files as they were left", str(error)
                ) from None


class _Scenario:
    """Each `do_` method is one kind of step."""

    def __init__(self, direction: str, folder: Path, adapter: Adapter, stack: ExitStack) -> None:
        self.direction = direction
        self.folder = folder
        self.adapter = adapter
        self.stack = stack
        self.log = folder / "signals/log.jsonl"
        self.log_before = b""
        self.cursor: Any = None
        self.background = adapter

    def do_write(self, step: Step) -> None:
        content = bytes.fromhex(step["hex"]) if "hex" in step else step["text"].encode()
        if "repeat" in step:
            content = Repeat(**step["repeat"]).expand(content)
        for index in range(step.get("copies", 1)):
            path = self._new(step["path"].replace("$N", str(index)))
            with path.open("ab" if step.get("append") else "wb") as file:
                file.write(content)
            if "age" in step:
                then = time.time() - step["age"]
                os.utime(path, (then, then))
            if path == self.log:
                self.log_before = path.read_bytes()

    def do_mkdir(self, step: Step) -> None:
        self._new(step["path"]).mkdir()

    def do_fifo(self, step: Step) -> None:
        os.mkfifo(self._new(step["path"]))

    def do_symlink(self, step: Step) -> None:
        self._new(step["path"]).symlink_to(self.folder / step["to"])

    def do_link(self, step: Step) -> None:
        self._new(step["path"]).hardlink_to(self.folder / step["to"])

    def do_rename(self, step: Step) -> None:
        (self.folder / step["path"]).rename(self._new(step["to"]))

    def do_sleep(self, step: Step) -> None:
        time.sleep(step["seconds"])

    def do_restart(self, _step: Step) -> None:
        self.adapter.kill()

    def do_request(self, step: Step) -> None:
        self.adapter.send(self._request(step))
        self._check_reply(step, self.adapter)

    def do_start(self, step: Step) -> None:
        """Make a request of a second process, and go on without its reply."""
        self.background = self._another()
        self.background.send(self._request(step))

    def do_join(self, step: Step) -> None:
        self._check_reply(step, self.background)

    def do_kill(self, _step: Step) -> None:
        self.background.kill()

    def do_await(self, step: Step) -> None:
        """Wait for a path that matches a glob."""
        deadline = time.monotonic() + min(self.adapter.timeout, 5)
        while not glob(step["glob"], root_dir=self.folder):
            if time.monotonic() > deadline:
                raise Mismatch(step["glob"], "a path that matches", "none")
            time.sleep(0.005)

    def do_race(self, step: Step) -> None:
        """Make a request `times` times in each of several processes at once."""

        def run(adapter: Adapter) -> list[Message]:
            return [adapter.ask(self._request(step)) for _ in range(step.get("times", 1))]

        racers = [self._another() for _ in range(step["processes"])]
        with ThreadPoolExecutor(len(racers)) as pool:
            list(pool.map(lambda racer: racer.ask({"op": "hello"}), racers))
            replies = [reply for replies in pool.map(run, racers) for reply in replies]
        for reply in replies:
            if "error" in reply or "problems" in reply:
                raise Mismatch("reply", "success", show(reply))
        calls = Counter(call["name"] for reply in replies for call in reply.get("handled", ()))
        expect({}, {name: n for name, n in calls.items() if n > 1}, "handled more than once")
        expect(step.get("handled", 0), len(calls), "artifacts handled")

    def do_check_folders(self, step: Step) -> None:
        for path, entries in step["folders"].items():
            inspection.check_folder(self.folder / path, path, entries)

    def do_check_log(self, step: Step) -> None:
        contract = _SIGNAL_CONTRACTS[self.direction]
        inspection.check_log(self.log, contract, self.log_before, step["events"])

    def _new(self, path: str) -> Path:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / path

    def _another(self) -> Adapter:
        return self.stack.enter_context(Adapter(self.adapter.command, self.adapter.timeout))

    def _request(self, step: Step) -> Message:
        """The step's request, with the paths and the cursor filled in."""
        request: Message = step["request"]
        log = {"log": str(self.log)}
        if request["op"] == "read":
            return request | log | {"cursor": self.cursor}
        if request["op"] == "append":
            return request | log
        folders = {name: str(self.folder / name) for name in ("pending", "processed", "failed")}
        return request | {"spool": {"direction": self.direction, **folders, **log}}

    def _check_reply(self, step: Step, adapter: Adapter) -> None:
        reply = adapter.receive()
        self.cursor = reply.get("cursor", self.cursor)
        expect(step["reply"] | {"$others": True}, reply, "reply")
