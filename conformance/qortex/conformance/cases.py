"""The golden files and their index. conformance/README.md gives their format."""

import hashlib
import shutil
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec

from qortex.conformance.profiles import HARDENED, RECOMMENDED, ROUND_TRIP, with_included
from qortex.conformance.templates import fill_in
from qortex.interop import InteropError, all_contracts, get_contract

LEVELS = {1: "documents", 2: "signals", 3: "consumer", 4: "producer", 5: "concurrent"}

_IN_WHEEL = Path(__file__).with_name("suite")
SUITE = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[3] / "conformance"
CASES = SUITE / "cases"
INDEX = CASES / "index.json"
DIRECTIONS = CASES / "directions.json"
ADAPTER_SCHEMA = SUITE / "adapter.schema.json"


class Repeat(msgspec.Struct, forbid_unknown_fields=True):
    """Stands for content that is too large to store."""

    text: str
    times: int

    def expand(self, content: bytes) -> bytes:
        return content.replace(b"@REPEAT@", self.text.encode() * self.times)


class Fault(msgspec.Struct, frozen=True):
    """With no code, it stands for any fault."""

    code: str = ""
    pointer: str = ""

    def __str__(self) -> str:
        return f"{self.code} at {self.pointer or 'the root'}" if self.code else "any fault"


class Case(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """At level 1, `file` is a document; above that, a scenario. A case with both a `value` and a
    `problem` allows either."""

    id: str
    level: int
    requirement: str
    file: str
    profile: str = ""
    recommended: bool = False
    """It goes beyond what its profile requires, and counts towards `recommended` instead."""
    contract: str = ""
    value: str | None = None
    problem: Fault | None = None
    direction: str = "seeds"
    repeat: Repeat | None = None

    @property
    def counts_for(self) -> str:
        return RECOMMENDED if self.recommended else self.profile

    def bears_on(self, profile: str) -> bool:
        """Whether `profile` needs the case. `hardened` needs the problem of every refusal too."""
        is_refusal = self.problem is not None and self.counts_for not in (RECOMMENDED, ROUND_TRIP)
        return self.counts_for in with_included([profile]) or (profile == HARDENED and is_refusal)

    def content(self) -> bytes:
        return self.read(self.file)

    def expected_value(self) -> Any:
        return msgspec.json.decode(self.read(str(self.value)))

    def scenario(self) -> dict[str, Any]:
        direction = msgspec.json.decode(DIRECTIONS.read_bytes())[self.direction]
        return {"direction": self.direction, **fill_in(self.content().decode(), direction)}

    def read(self, file: str) -> bytes:
        """One of the case's files, at its full size."""
        stored = (CASES / file).read_bytes()
        return self.repeat.expand(stored) if self.repeat else stored


def all_cases() -> list[Case]:
    cases = msgspec.json.decode(INDEX.read_bytes(), type=list[Case])
    for case in cases:
        if not case.profile:
            role = get_contract(case.contract).role
            case.profile = f"{role if role in ('seed', 'emission') else 'other'}-documents"
    return cases


def read_cases(folder: Path) -> list[Case]:
    """A team's own cases, as `qortex codegen --draft-cases` writes them. Each is a round trip."""
    index = folder / INDEX.name
    try:
        cases = msgspec.json.decode(index.read_text(encoding="utf-8-sig"), type=list[Case])
    except (ValueError, msgspec.MsgspecError) as error:
        raise InteropError(f"{index}: {error}") from None
    for case in cases:
        if not case.file.endswith(".json") or case.level != 1 or not (case.value or case.problem):
            raise InteropError(f"{index}: {case.id} is no JSON document with a value or a problem")
        case.profile, case.requirement, case.recommended = ROUND_TRIP, "DOC-12", False
        case.file = str(folder.absolute() / case.file)
        case.value = case.value and str(folder.absolute() / case.value)
        if missing := [f for f in (case.file, case.value) if f and not Path(f).is_file()]:
            raise InteropError(f"{index}: {case.id} needs {missing[0]}")
    return cases


def digest(cases: list[Case]) -> str:
    """Changes with any case and any built-in schema, so that two reports can be compared."""
    parts: list[Any] = [DIRECTIONS.read_bytes()]
    for case in cases:
        parts.append(msgspec.structs.replace(case, file="", value=None))
        parts += [(CASES / file).read_bytes() for file in (case.file, case.value) if file]
    judged = {case.contract for case in cases if case.contract and case.profile != ROUND_TRIP}
    parts += [get_contract(name).render() for name in sorted(judged)]
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:16]


def select(
    levels: Collection[int] = (),
    patterns: Collection[str] = (),
    profiles: Collection[str] = (),
    suite: list[Case] | None = None,
) -> list[Case]:
    """The cases at any of `levels`, in any of `profiles`, whose id matches any of `patterns`."""
    cases = suite or all_cases()
    for pattern in patterns:
        if not any(fnmatchcase(case.id, pattern) for case in cases):
            raise InteropError(f"no case has an id like {pattern!r}")
    return [
        case
        for case in cases
        if (not levels or case.level in levels)
        and (not profiles or any(map(case.bears_on, profiles)))
        and (not patterns or any(fnmatchcase(case.id, pattern) for pattern in patterns))
    ]


def read_known_failures(path: Path, suite: list[Case]) -> set[str]:
    """The ids in a file that has one on each line, with `#` for comments."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    ids = {line.partition("#")[0].strip() for line in lines} - {""}
    if unknown := ids - {case.id for case in suite}:
        raise InteropError(f"{path}: no case has the id {min(unknown)!r}")
    return ids


def export(folder: Path) -> int:
    """Write out the cases, with nothing left to fill in, and the schemas. Returns their number."""
    cases = all_cases()

    def write(file: str, content: bytes) -> None:
        path = folder / "cases" / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    for case in cases:
        if case.level > 1:
            write(f"{case.id}.json", msgspec.json.encode(case.scenario()))
            case.file = f"{case.id}.json"
        else:
            for file in filter(None, (case.file, case.value)):
                write(file, case.read(file))
        case.repeat = None
    write(INDEX.name, msgspec.json.format(msgspec.json.encode(cases)))
    shutil.copyfile(ADAPTER_SCHEMA, folder / ADAPTER_SCHEMA.name)
    for contract in all_contracts().values():
        contract.export(folder / "schemas")
    return len(cases)
