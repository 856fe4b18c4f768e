"""Looks at what an implementation left in a spool, without asking it."""

import json
import os
import re
import stat
from pathlib import Path
from typing import Any

import yaml

from qortex.conformance.matching import Mismatch, expect, show
from qortex.interop import InvalidDocument
from qortex.interop.documents import get_contract, read_yaml
from qortex.interop.system import list_folder

_PRIVATE_FOLDERS = (".tmp", ".claims")


def check_folder(folder: Path, label: str, entries: list[dict[str, Any]]) -> None:
    """Each entry claims `count` of the names that match it, and no name may be left over."""
    present = sorted(e.name for e in list_folder(folder) if e.name not in _PRIVATE_FOLDERS)
    left = set(present)
    for entry in entries:
        name, count = entry["name"], entry.get("count", 1)
        pattern = name["$regex"] if isinstance(name, dict) else re.escape(name)
        matches = sorted(each for each in left if re.fullmatch(pattern, each))
        if len(matches) != count:
            raise Mismatch(f"{label}/", f"{count} named {show(name)}", show(present))
        left.difference_update(matches)
        for match in matches:
            _check_entry(folder / match, f"{label}/{match}", entry)
    if left:
        raise Mismatch(f"{label}/", "no other entry", show(sorted(left)))


def check_log(log: Path, contract: str, before: bytes, events: list[dict[str, Any]]) -> None:
    """The log must be `before`, untouched, and then one well-formed line for each of `events`."""
    content = log.read_bytes() if log.is_file() else b""
    if not content.startswith(before):
        raise Mismatch("log", "its earlier content, untouched", show(content.decode("latin-1")))
    added = content[len(before) :]
    was_torn = bool(added and before and not before.endswith(b"\n"))
    shape = b"\n" * was_torn + rb"(?:[\x20-\x7e]*\n)*"
    if not re.fullmatch(shape, added):
        expected = "an LF after the torn line, then " * was_torn + "whole lines of ASCII"
        raise Mismatch("log", expected, show(added.decode("latin-1")))
    logged = [_event(line, contract) for line in added.split(b"\n") if line]
    wanted = [
        {**each["fields"], "$others": True} for each in events for _ in range(each.get("count", 1))
    ]
    expect(wanted, logged, "log")
    ids = [event["id"] for event in logged if "id" in event]
    if len(set(ids)) < len(ids):
        raise Mismatch("log", "a different id on each event", show(ids))


def _event(line: bytes, contract: str) -> Any:
    try:
        return get_contract(contract).checked(json.loads(line))
    except ValueError as error:
        raise Mismatch("log", f"a valid {contract}", f"{show(line.decode())}: {error}") from None


def _check_entry(path: Path, where: str, entry: dict[str, Any]) -> None:
    mode = os.lstat(path).st_mode
    kinds = {
        stat.S_IFREG: "file",
        stat.S_IFDIR: "folder",
        stat.S_IFLNK: "symlink",
        stat.S_IFIFO: "fifo",
    }
    expect(entry.get("kind", "file"), kinds.get(stat.S_IFMT(mode)), f"{where}: kind")
    if "mode" in entry:
        expect(entry["mode"], f"{stat.S_IMODE(mode):04o}", f"{where}: mode")
    if "text" in entry:
        expect(entry["text"], path.read_bytes().decode(errors="replace"), f"{where}: text")
    if "value" in entry:
        try:
            readings = _readings(path.read_bytes().decode(), path.suffix, where)
        except (ValueError, yaml.YAMLError, InvalidDocument) as error:
            raise Mismatch(where, "a readable document", str(error)) from None
        for reader, value in readings.items():
            expect(entry["value"], value, f"{where}: as {reader} reads it: value")


def _readings(text: str, extension: str, where: str) -> dict[str, Any]:
    if extension == ".json":
        return {"JSON": json.loads(text)}
    events = list(yaml.parse(text, yaml.CSafeLoader))
    if any(getattr(event, "anchor", None) for event in events):
        raise Mismatch(where, "no anchors", show(text))
    if any(getattr(event, "flow_style", False) for event in events[:3]):
        raise Mismatch(where, "block style", show(text))
    return {"YAML 1.1": yaml.load(text, yaml.CSafeLoader), "YAML 1.2": read_yaml(text)}
