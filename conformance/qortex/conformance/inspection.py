"""Looks at what an implementation left in a spool, without asking it."""

import json
import os
import re
import stat
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from qortex.conformance import oracle
from qortex.conformance.matching import Mismatch, expect, show

LOG = "signals/log.jsonl"
CLAIMS = "pending/.claims"
STAGING = "pending/.tmp"
CLAIM = re.compile(r"(?P<state>[a-z]+)-(?P<attempt>\d+)-(?P<deadline>\d+)-(?P<token>[0-9a-f]{16})")

_TIME_IN_NAME = re.compile(r"_([0-9-]{8,10}T[0-9-]{6,8})-[0-9]{6}-[0-9a-f]{16}\.")
_KINDS = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFLNK: "symlink",
    stat.S_IFIFO: "fifo",
}
_LONGEST_LINE = 2**20
# Times may be cut to whole seconds, and the clock may be adjusted while a case runs.
_CLOCK_TOLERANCE = 5


def names_in(folder: Path) -> list[str]:
    """The entries of a folder, without the protocol's own dot-folders."""
    names = os.listdir(folder) if folder.is_dir() else []
    return sorted(set(names) - {".tmp", ".claims", ".subscribers"})


def check_folder(folder: Path, label: str, entries: list[dict[str, Any]]) -> None:
    """Each entry accounts for the names that match it, and no name may be left over."""
    present = names_in(folder)
    left = set(present)
    for entry in entries:
        name, most = entry["name"], entry.get("count", 1)
        pattern = name["$regex"] if isinstance(name, dict) else re.escape(name)
        matches = sorted(each for each in left if re.fullmatch(pattern, each))
        if not entry.get("least", most) <= len(matches) <= most:
            number = f"{entry['least']} to {most}" if "least" in entry else most
            raise Mismatch(f"{label}/", f"{number} named {show(name)}", show(present))
        left.difference_update(matches)
        for match in matches:
            check_entry(folder / match, f"{label}/{match}", entry)
    if left:
        raise Mismatch(f"{label}/", "no other entry", show(sorted(left)))


def check_entry(path: Path, where: str, entry: dict[str, Any]) -> None:
    mode = os.lstat(path).st_mode
    expect(entry.get("kind", "file"), _KINDS.get(stat.S_IFMT(mode)), f"{where}: kind")
    if "mode" in entry:
        expect(entry["mode"], f"{stat.S_IMODE(mode):04o}", f"{where}: mode")
    if "target" in entry:
        expect(entry["target"], os.readlink(path), f"{where}: target")
    try:
        if "text" in entry:
            expect(entry["text"], path.read_bytes().decode(), f"{where}: text")
        if "value" in entry:
            for reader, value in oracle.readings(path.read_bytes().decode(), path.suffix).items():
                expect(entry["value"], value, f"{where}: as {reader} reads it: value")
    except ValueError as error:
        raise Mismatch(where, "a file that every reader reads alike", str(error)) from None


def check_log(log: Path, contract: str, before: bytes, events: list[dict[str, Any]]) -> None:
    """The log must be `before`, untouched, and then one well-formed line for each of `events`."""
    content = _content(log)
    if not content.startswith(before):
        raise Mismatch("log", "its earlier content, untouched", show(content.decode("latin-1")))
    added = content[len(before) :]
    was_torn = bool(added and before and not before.endswith(b"\n"))
    shape = b"\n" * was_torn + rb"(?:[\x20-\x7f]*\n)*"
    if not re.fullmatch(shape, added):
        expected = "an LF after the torn line, then " * was_torn + "whole lines of ASCII"
        raise Mismatch("log", expected, show(added.decode("latin-1")))
    logged = [valid_event(line, contract, "log") for line in added.split(b"\n") if line]
    if len(logged) < len(events):
        events = [each for each in events if not each.get("optional")]
    wanted = [
        {**each["fields"], "$others": True} for each in events for _ in range(each.get("count", 1))
    ]
    expect(wanted, logged, "log")
    ids = [event["id"] for event in logged if "id" in event]
    if len(set(ids)) < len(ids):
        raise Mismatch("log", "a different id on each event", show(ids))


def valid_event(line: bytes, contract: str, where: str) -> dict[str, Any]:
    if len(line) > _LONGEST_LINE:
        raise Mismatch(where, f"a line of at most {_LONGEST_LINE:,} bytes", f"{len(line):,}")
    try:
        event: dict[str, Any] = json.loads(line)
        faults = [error.message for error in oracle.for_contract(contract).iter_errors(event)]
    except (ValueError, RecursionError) as error:
        faults = [str(error)]
    if faults:
        raise Mismatch(where, f"a valid {contract}", show([line.decode("latin-1"), faults[0]]))
    return event


def whole_events(log: Path, contract: str) -> list[dict[str, Any]]:
    """The events of a log in which a kill may have torn a line."""
    lines = [line for line in _content(log).split(b"\n") if line.rstrip().endswith(b"}")]
    return [valid_event(line, contract, "log") for line in lines]


def check_clock(root: Path, contract: str, since: float, lease: float) -> None:
    """Each time that the implementation wrote down must lie between `since` and now."""
    times = {
        f"log: ts {event['ts']}": datetime.fromisoformat(event["ts"]).timestamp()
        for event in whole_events(root / LOG, contract)
    }
    for name in names_in(root / "pending"):
        if found := _TIME_IN_NAME.search(name):
            made = datetime.fromisoformat(found[1].replace("-", ""))
            times[f"pending/{name}"] = made.replace(tzinfo=UTC).timestamp()
    for name in names_in(root / CLAIMS):
        if claim := CLAIM.fullmatch(name):
            times[f"{CLAIMS}/{name}, less the lease"] = int(claim["deadline"]) / 1000 - lease
    now = time.time()
    for where, moment in times.items():
        if not since - _CLOCK_TOLERANCE <= moment <= now + _CLOCK_TOLERANCE:
            raise Mismatch(where, "the time now", f"{moment - now:+,.0f} seconds from now")


def _content(log: Path) -> bytes:
    return log.read_bytes() if log.is_file() else b""
