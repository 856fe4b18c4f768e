"""The golden files and their index. conformance/README.md gives their format."""

import shutil
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec

from qortex.interop import InteropError
from qortex.interop.documents import all_contracts

LEVELS = {1: "documents", 2: "signals", 3: "consumer", 4: "producer", 5: "concurrent"}

_IN_WHEEL = Path(__file__).with_name("suite")
SUITE = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[3] / "conformance"
CASES = SUITE / "cases"
ADAPTER_SCHEMA = SUITE / "adapter.schema.json"


class Repeat(msgspec.Struct, forbid_unknown_fields=True):
    """Stands for content that is too large to store."""

    text: str
    times: int

    def expand(self, content: bytes) -> bytes:
        return content.replace(b"@REPEAT@", self.text.encode() * self.times)


class Fault(msgspec.Struct, frozen=True):
    code: str
    pointer: str

    def __str__(self) -> str:
        return f"{self.code} at {self.pointer or 'the root'}"


class Case(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """At level 1, `file` is a document; above that, a scenario. A case with both a `value` and a
    `problem` allows either."""

    id: str
    level: int
    requirement: str
    file: str
    contract: str = ""
    value: str | None = None
    problem: Fault | None = None
    repeat: Repeat | None = None

    def content(self) -> bytes:
        stored = (CASES / self.file).read_bytes()
        return self.repeat.expand(stored) if self.repeat else stored

    def expected_value(self) -> Any:
        return msgspec.json.decode((CASES / str(self.value)).read_bytes())


def all_cases() -> list[Case]:
    return msgspec.json.decode((CASES / "index.json").read_bytes(), type=list[Case])


def select(levels: Collection[int] = (), patterns: Collection[str] = ()) -> list[Case]:
    """The cases at any of `levels` whose id matches any of the glob `patterns`."""
    cases = all_cases()
    for pattern in patterns:
        if not any(fnmatchcase(case.id, pattern) for case in cases):
            raise InteropError(f"no case has an id like {pattern!r}")
    return [
        case
        for case in cases
        if (not levels or case.level in levels)
        and (not patterns or any(fnmatchcase(case.id, pattern) for pattern in patterns))
    ]


def read_known_failures(path: Path) -> set[str]:
    """The ids in a file that has one on each line, with `#` for comments."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    ids = {line.partition("#")[0].strip() for line in lines} - {""}
    if unknown := ids - {case.id for case in all_cases()}:
        raise InteropError(f"{path}: no case has the id {min(unknown)!r}")
    return ids


def export(folder: Path) -> int:
    """Copy out the cases, at their full size, and the schemas. Returns the number of cases."""
    cases = all_cases()
    shutil.copytree(CASES, folder / "cases", dirs_exist_ok=True, copy_function=shutil.copyfile)
    for case in cases:
        if case.repeat:
            (folder / "cases" / case.file).write_bytes(case.content())
            case.repeat = None
    (folder / "cases/index.json").write_bytes(msgspec.json.format(msgspec.json.encode(cases)))
    shutil.copyfile(ADAPTER_SCHEMA, folder / ADAPTER_SCHEMA.name)
    for contract in all_contracts().values():
        contract.export(folder / "schemas")
    return len(cases)
