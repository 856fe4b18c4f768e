"""Tests the packages that `qortex codegen` wrote, each built as a service would build it."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol

from qortex._system.text import shorten
from qortex.conformance.adapter import Adapter, AdapterError
from qortex.conformance.cases import Case
from qortex.conformance.documents import lay_out
from qortex.conformance.matching import Mismatch, expect
from qortex.conformance.profiles import ROUND_TRIP
from qortex.conformance.round_trip import check_round_trip
from qortex.interop import InteropError

_DRIVERS = Path(__file__).with_name("drivers")
_MANIFESTS = {"python": "pyproject.toml", "typescript": "package.json", "go": "go.mod"}
_NPM_INSTALL = "npm install --install-links --ignore-scripts --prefer-offline --no-audit --no-fund"


class Expectations(Protocol):
    """What the contracts ask of their packages. `qortex.codegen.drafts` works it out."""

    def identifiers(self, language: str) -> dict[str, list[dict[str, Any]]]: ...
    def typed(self, language: str, contract: str, document: Any) -> Any: ...
    def typescript_value(self, contract: str, document: Any) -> str: ...


def type_cases(names: Iterable[str]) -> list[Case]:
    """For each type, the case that it is declared as its schema has it."""
    return [Case(f"types/{name}", 1, "DOC-12", "", ROUND_TRIP) for name in names]


@contextmanager
def package_adapters(
    output: Path, languages: Sequence[str], timeout: float
) -> Iterator[dict[str, Adapter]]:
    """By language, an adapter that uses nothing but the package in `output`."""
    for manifest in (output / language / _MANIFESTS[language] for language in languages):
        if not manifest.is_file():
            remedy = "generate the package again, or leave it out with --language"
            raise InteropError(f"{manifest} is missing; {remedy}")
    with ExitStack() as stack:
        adapters = {}
        for language in languages:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="qortex-")))
            command = _BUILDERS[language]((output / language).absolute(), folder)
            adapters[language] = stack.enter_context(Adapter(command, timeout))
        yield adapters


class Packages:
    """Puts each of `cases` to every package."""

    def __init__(
        self, adapters: Mapping[str, Adapter], expected: Expectations, cases: list[Case]
    ) -> None:
        self._adapters, self._expected = adapters, expected
        self._faults = {language: self._compile(language, cases) for language in adapters}

    def check(self, case: Case, folder: Path) -> None:
        """Raises the first language's `Mismatch`, under the names of all that have one."""
        mismatches = {}
        for language in self._adapters:
            try:
                self._check(language, case, folder)
            except Mismatch as mismatch:
                mismatches[language] = mismatch
            except AdapterError as error:
                mismatches[language] = Mismatch("reply", "an answer", str(error))
        for first in mismatches.values():
            raise Mismatch(f"{', '.join(mismatches)}: {first.where}", first.expected, first.actual)

    def _check(self, language: str, case: Case, folder: Path) -> None:
        if fault := self._faults[language].get(case.id):
            wanted = "a value that compiles" if case.file else "the type that the schema gives"
            raise Mismatch("declarations", wanted, fault)
        if case.file:
            adapter, path = self._adapters[language], lay_out(case, folder)
            reply = check_round_trip(adapter, case.contract, path, valid=bool(case.value))
            if "typed" in reply:
                typed = self._expected.typed(language, case.contract, json.loads(case.content()))
                expect(typed, reply["typed"], "typed value", wildcards=False)

    def _compile(self, language: str, cases: list[Case]) -> dict[str, str]:
        """By case, what is wrong before anything runs."""
        types = {f"types/{n}": each for n, each in self._expected.identifiers(language).items()}
        values = {
            case.id: self._expected.typescript_value(case.contract, json.loads(case.content()))
            for case in cases
            if case.value and language == "typescript"
        }
        try:
            reply = self._adapters[language].ask(
                {"op": "compile", "types": types, "values": values}
            )
        except AdapterError as error:
            reply = {"error": str(error)}
        if "error" in reply:
            raise InteropError(f"the {language} package cannot be used: {reply['error']}")
        return dict(reply["faults"])


def _python(package: Path, _folder: Path) -> list[str]:
    homes = (index.parents[1] for index in sorted(package.glob("*/**/schemas/index.json")))
    name = ".".join(next(homes, package / "contracts").relative_to(package).parts)
    return [sys.executable, "-BP", str(_DRIVERS / "driver.py"), str(package), name]


def _typescript(package: Path, folder: Path) -> list[str]:
    for name in ("package.json", "driver.js"):
        shutil.copy(_DRIVERS / name, folder)
    _build("typescript", folder, *_NPM_INSTALL.split(), f"shipped@file:{package}")
    return ["node", str(folder / "driver.js")]


def _go(package: Path, folder: Path) -> list[str]:
    module = re.search(r"^module (\S+)", (package / "go.mod").read_text(), re.MULTILINE)
    shutil.copytree(package, folder, dirs_exist_ok=True)
    driver = (_DRIVERS / "driver.go").read_text().replace("MODULE", module[1] if module else "")
    (folder / "driver").mkdir(exist_ok=True)
    (folder / "driver/main.go").write_text(driver)
    _build("go", folder, "go", "build", "-trimpath", "-buildvcs=false", "-o", "run", "./driver")
    return [str(folder / "run"), str(folder)]


_BUILDERS = {"python": _python, "typescript": _typescript, "go": _go}


def _build(language: str, folder: Path, *command: str) -> None:
    if not shutil.which(command[0]):
        remedy = "install it, or leave the package out with --language"
        raise InteropError(f"testing the {language} package needs {command[0]}; {remedy}")
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        raise InteropError(f"the {language} package does not build:\n{shorten(done.stderr, 2000)}")
