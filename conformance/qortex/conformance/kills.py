"""Kills an implementation at random moments, and accounts for every artifact and event."""

import json
import os
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from qortex.conformance.adapter import Adapter, Message
from qortex.conformance.inspection import (
    CLAIM,
    CLAIMS,
    LOG,
    STAGING,
    check_entry,
    check_folder,
    names_in,
    valid_event,
    whole_events,
)
from qortex.conformance.matching import Mismatch, expect, expect_success, show

_LONG_AGO = 1_700_000_000
_TORN = b'{"torn'


class Victim(NamedTuple):
    """A process, and the request that it is killed in."""

    adapter: Adapter
    request: Message
    times: int
    root: Path
    signal_contract: str

    def kills(self, prepare: Callable[[], object] = lambda: None) -> Iterator[int]:
        """After each kill, how many requests were answered so far. `prepare` precedes each."""
        for kill in range(self.times):
            # The first request of a process is slow, and tells nothing of the next.
            for _ in range(2):
                prepare()
                started = time.perf_counter()
                expect_success(self.adapter.ask(self.request))
                seconds = time.perf_counter() - started
            prepare()
            self.adapter.send(self.request)
            # Each kill falls in another part of the time that the request takes.
            time.sleep(seconds * (kill + random.random()) / self.times)
            self.adapter.kill()
            yield 2 * (kill + 1)

    def events(self) -> list[dict[str, Any]]:
        return whole_events(self.root / LOG, self.signal_contract)


def kill_producers(victim: Victim) -> None:
    """Each artifact must be whole, and have its event or all that PUB-6 needs to log it."""
    pending, staging = victim.root / "pending", victim.root / STAGING
    reported = max(victim.kills())
    published = names_in(pending)
    if len(published) < reported:
        raise Mismatch("pending/", f"the {reported} artifacts that were reported", show(published))
    events = victim.events()
    for name in published:
        check_entry(pending / name, f"pending/{name}", {"value": victim.request["document"]})
        staged, note = staging / name, staging / f"{name}.event"
        if note.exists() and staged.exists() and staged.stat().st_nlink > 1:
            events.append(valid_event(note.read_bytes(), victim.signal_contract, note.name))
    paths = {event.get("path", "") for event in events}
    artifacts = {str(pending / name) for name in published}
    expect([], sorted(artifacts - paths), "artifacts whose event is lost")
    expect([], sorted(paths - artifacts), "events of artifacts that were never published")


def kill_consumers(victim: Victim, rescuer: Adapter, artifacts: list[dict[str, str]]) -> None:
    """After each kill `rescuer` recovers. Then each artifact must have one outcome and its event.

    Each of `artifacts` has a `name` with `$N` in it, a `text`, and the `folder` and `event` that
    it must end with. Every request finds a new copy of each.
    """
    root, written = victim.root, dict[str, dict[str, str]]()

    def write() -> None:
        for artifact in artifacts:
            path = root / "pending" / artifact["name"].replace("$N", str(len(written)))
            path.parent.mkdir(exist_ok=True)
            path.write_text(artifact["text"], encoding="utf-8")
            os.utime(path, (_LONG_AGO, _LONG_AGO))
            written[path.name] = artifact

    for _ in victim.kills(write):
        expire(root)
        undecided = written.keys() - _decided(root)
        handled = [call["name"] for call in expect_success(rescuer.ask(victim.request))["handled"]]
        expect(sorted(undecided), sorted(handled), "handled after the kill")
        _check_outcomes(victim, written)


def tear_lines(writer: Adapter, request: Message, times: int, log: Path) -> None:
    """Leave torn lines, as killed writers would, while `writer` appends. No event may be lost."""
    ids = [f"{number:016x}" for number in range(times)]

    def append_all() -> None:
        for each in ids:
            expect_success(writer.ask(request | {"event": request["event"] | {"id": each}}))

    writer.ask({"op": "hello"})
    with log.open("ab", buffering=0) as file, ThreadPoolExecutor(1) as pool:
        appending = pool.submit(append_all)
        while not appending.done():
            for piece in (_TORN, b"\n"):
                file.write(piece)
                time.sleep(1e-5)
        appending.result()
    whole = [line for line in log.read_bytes().splitlines() if line and not line.startswith(_TORN)]
    expect(
        [], sorted(set(ids) - {json.loads(line).get("id") for line in whole}), "ids of lost events"
    )


def expire(root: Path) -> None:
    """Make it look as if every lease had run out long ago."""
    for name in names_in(root / CLAIMS):
        if claim := CLAIM.fullmatch(name):
            expired = claim.expand(r"\g<state>-\g<attempt>-1000-\g<token>")
            os.rename(root / CLAIMS / name, root / CLAIMS / expired)


def _decided(root: Path) -> set[str]:
    """The artifacts whose outcome is committed, which no handler may see again."""
    folders = [root / "processed", root / "failed"]
    for state in ("processed", "failed"):
        folders += (root / CLAIMS).glob(f"{state}-*")
    return {name for folder in folders for name in names_in(folder)}


def _check_outcomes(victim: Victim, written: dict[str, dict[str, str]]) -> None:
    entries: dict[str, list[dict[str, Any]]] = {
        folder: [] for folder in ("pending", CLAIMS, "processed", "failed")
    }
    for name, artifact in written.items():
        entries[artifact["folder"]].append({"name": name, "text": artifact["text"]})
        if artifact["folder"] == "failed":
            entries["failed"].append({"name": f"{Path(name).stem}.error"})
    for folder, expected in entries.items():
        check_folder(victim.root / folder, folder, expected)

    # Recovery may log an event again, under the same id.
    events = {(each.get("path", ""), each["event"], each.get("id")) for each in victim.events()}
    logged = Counter(f"{kind} {path}" for path, kind, _ in events)
    wanted = Counter(
        f"{each['event']} {victim.root / each['folder'] / name}" for name, each in written.items()
    )
    expect([], sorted(wanted - logged), "events that are lost")
    expect([], sorted(logged - wanted), "events too many")
