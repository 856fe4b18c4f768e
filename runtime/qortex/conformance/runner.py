"""Runs cases against one implementation and judges each."""

import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import cpu_count
from pathlib import Path
from typing import Literal

from msgspec import Struct

from qortex.conformance.adapter import Adapter, AdapterError
from qortex.conformance.cases import Case
from qortex.conformance.documents import ask_adapter, ask_validator
from qortex.conformance.matching import Mismatch
from qortex.conformance.scenario import run_scenario
from qortex.interop import InteropError

Status = Literal["passed", "failed", "error", "known-failure", "unexpected-pass", "skipped"]

PYTHON_ADAPTER = (sys.executable, "-m", "qortex.conformance.python_adapter")
DEFAULT_TIMEOUT = 20.0
BAD: tuple[Status, ...] = ("failed", "error", "unexpected-pass")
_ERRORS_THAT_SHOW_A_BROKEN_ADAPTER = 3


class Result(Struct, omit_defaults=True):
    id: str
    level: int
    requirement: str
    status: Status
    seconds: float = 0.0
    where: str = ""
    expected: str = ""
    actual: str = ""


class Run(Struct):
    implementation: str
    results: list[Result]

    @property
    def passed(self) -> bool:
        return not any(result.status in BAD for result in self.results)


class Runner(Struct, kw_only=True):
    cases: list[Case]
    timeout: float = DEFAULT_TIMEOUT
    known_failures: Collection[str] = ()
    on_result: Callable[[Result], object] | None = None

    def against_adapter(self, command: Sequence[str], levels: Collection[int] = ()) -> Run:
        """Run the cases of the levels that the adapter claims, which must include `levels`."""
        with Adapter(command, self.timeout) as adapter:
            hello = adapter.ask({"op": "hello"})
            if unclaimed := set(levels) - set(hello["levels"]):
                raise InteropError(f"the adapter does not claim level {min(unclaimed)}")

            def attempt(case: Case) -> Result:
                check = ask_adapter if case.level == 1 else run_scenario
                applies = case.level in hello["levels"]
                return _attempt(case, partial(check, adapter=adapter) if applies else None)

            return self._collect(hello["name"], map(attempt, self.cases))

    def against_validator(self, command: Sequence[str]) -> Run:
        """Run level 1 for verdicts only. A command that cannot be told the contract gets seeds."""
        is_told = any("{contract}" in word or "{schema}" in word for word in command)
        check = partial(ask_validator, command=command, timeout=self.timeout)

        def attempt(case: Case) -> Result:
            applies = case.level == 1 and (is_told or case.contract == "seed")
            return _attempt(case, check if applies else None)

        pool = ThreadPoolExecutor(cpu_count())
        try:
            return self._collect(" ".join(command), pool.map(attempt, self.cases))
        finally:
            pool.shutdown(cancel_futures=True)

    def _collect(self, implementation: str, attempts: Iterable[Result]) -> Run:
        results = []
        for result in _unless_broken(attempts):
            if result.id in self.known_failures and result.status != "skipped":
                result.status = "unexpected-pass" if result.status == "passed" else "known-failure"
            results.append(result)
            if self.on_result:
                self.on_result(result)
        if all(result.status == "skipped" for result in results):
            raise InteropError("no case ran: none of those chosen applies to this implementation")
        return Run(implementation, results)


def _unless_broken(attempts: Iterable[Result]) -> Iterator[Result]:
    """Stop with one diagnosis if the first cases all end in an error."""
    errors, has_answered = 0, False
    for result in attempts:
        errors += result.status == "error"
        has_answered |= result.status in ("passed", "failed")
        if errors == _ERRORS_THAT_SHOW_A_BROKEN_ADAPTER and not has_answered:
            raise AdapterError(
                f"stopped, as none of the first {errors} cases got an answer: {result.actual}"
            )
        yield result


def _attempt(case: Case, check: Callable[[Case, Path], None] | None) -> Result:
    result = Result(case.id, case.level, case.requirement, "passed" if check else "skipped")
    if check:
        started = time.perf_counter()
        with tempfile.TemporaryDirectory(prefix="qortex-", ignore_cleanup_errors=True) as folder:
            try:
                check(case, Path(folder).resolve())
            except Mismatch as mismatch:
                result.status, result.where = "failed", mismatch.where
                result.expected, result.actual = mismatch.expected, mismatch.actual
            except AdapterError as error:
                result.status, result.expected, result.actual = "error", "an answer", str(error)
        result.seconds = round(time.perf_counter() - started, 4)
    return result
