"""Runs cases against one implementation and judges each."""

import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from os import cpu_count
from pathlib import Path

from msgspec import Struct, field

from qortex._system.text import shorten
from qortex.conformance.adapter import Adapter, AdapterError
from qortex.conformance.cases import Case, all_cases
from qortex.conformance.documents import ask_adapter, ask_validator, lay_out
from qortex.conformance.matching import CannotObserve, Mismatch, WrongProblem
from qortex.conformance.packages import Expectations, Packages, package_adapters
from qortex.conformance.profiles import PROFILES, ROUND_TRIP
from qortex.conformance.results import Claims, Result, Run
from qortex.conformance.round_trip import check_round_trip
from qortex.conformance.scenario import MOST_PROCESSES, run_scenario
from qortex.interop import InteropError

# As a script, so that each of its many starts does not import the runner too.
PYTHON_ADAPTER = (sys.executable, "-P", str(Path(__file__).with_name("python_adapter.py")))
DEFAULT_TIMEOUT = 60.0
_ERRORS_THAT_SHOW_A_BROKEN_ADAPTER = 3


class Runner(Struct, kw_only=True):
    """Runs those of `cases` that the implementation claims, and skips the others.

    It is an error if the implementation claims no case of one of `levels` or `profiles`.
    """

    cases: list[Case]
    suite: list[Case] = field(default_factory=all_cases)
    """All the cases, from which `cases` were chosen."""
    contracts: Path | None = None
    """The output folder of a team's contracts, if the suite is theirs."""
    levels: Collection[int] = ()
    profiles: Collection[str] = ()
    timeout: float = DEFAULT_TIMEOUT
    paces: Sequence[float] = (1, 3, 9)
    known_failures: Collection[str] = ()
    on_result: Callable[[Result], object] | None = None

    def against_adapter(self, command: Sequence[str]) -> Run:
        variables = {"QORTEX_CONTRACTS": str(self.contracts.absolute())} if self.contracts else {}
        with ExitStack() as stack:
            adapters = [
                stack.enter_context(Adapter(command, self.timeout, variables))
                for _ in range(MOST_PROCESSES)
            ]
            hello = adapters[0].ask({"op": "hello"})
            claims = Claims(levels=hello.get("levels", ()), profiles=hello.get("profiles", ()))
            self._check(claims)
            if self.contracts:
                # An adapter without the operation can still give its verdicts.
                claims = Claims(
                    profiles=[ROUND_TRIP], verdicts_only=ROUND_TRIP not in claims.profiles
                )

            def check(case: Case, folder: Path) -> None:
                if case.profile == ROUND_TRIP and not claims.verdicts_only:
                    path = lay_out(case, folder)
                    check_round_trip(adapters[0], case.contract, path, valid=bool(case.value))
                elif case.level == 1:
                    ask_adapter(case, folder, adapters[0], claims)
                else:
                    run_scenario(case, folder, adapters, self.paces)

            attempts = map(partial(_attempt, claims, check), self.cases)
            return Run(hello["name"], claims, self.suite, self._collect(attempts))

    def against_packages(self, output: Path, languages: list[str], expected: Expectations) -> Run:
        """Run a team's cases against the generated packages themselves."""
        claims = Claims(profiles=[ROUND_TRIP])
        self._check(claims)
        with package_adapters(output, languages, self.timeout) as adapters:
            check = Packages(adapters, expected, self.cases).check
            results = self._collect(map(partial(_attempt, claims, check), self.cases))
        return Run(f"{output}: {', '.join(languages)}", claims, self.suite, results)

    def against_validator(self, command: Sequence[str]) -> Run:
        """Run level 1 for verdicts only. A command that cannot be told the contract gets seeds."""
        is_told = any("{contract}" in word or "{schema}" in word for word in command)
        claims = Claims(levels=[1], contracts=None if is_told else ["seed"], verdicts_only=True)
        self._check(claims)
        check = partial(ask_validator, command=command, timeout=self.timeout)
        pool = ThreadPoolExecutor(cpu_count())
        try:
            attempts = pool.map(partial(_attempt, claims, check), self.cases)
            return Run(" ".join(command), claims, self.suite, self._collect(attempts))
        finally:
            pool.shutdown(cancel_futures=True)

    def _check(self, claims: Claims) -> None:
        if unknown := set(claims.profiles) - PROFILES.keys():
            raise AdapterError(
                f"the adapter claims {min(unknown)!r}; the profiles are {', '.join(PROFILES)}"
            )
        claimed = [case for case in self.suite if claims.cover(case)]
        if levels := set(self.levels) - {case.level for case in claimed}:
            raise InteropError(f"the implementation does not claim level {min(levels)}")
        if profiles := set(self.profiles) - {case.counts_for for case in claimed}:
            raise InteropError(f"the implementation does not claim the profile {min(profiles)}")

    def _collect(self, attempts: Iterable[Result]) -> list[Result]:
        results = []
        for result in _unless_broken(attempts):
            if result.id in self.known_failures and result.status != "skipped":
                result.status = "unexpected-pass" if result.status == "passed" else "known-failure"
            results.append(result)
            if self.on_result:
                self.on_result(result)
        if all(result.status == "skipped" for result in results):
            raise InteropError("no case ran: none of those chosen applies to this implementation")
        return results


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


def _attempt(claims: Claims, check: Callable[[Case, Path], None], case: Case) -> Result:
    result = Result(case.id, case.level, case.requirement, case.counts_for, "skipped")
    if not claims.cover(case):
        return result
    started = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="qortex-", ignore_cleanup_errors=True) as folder:
        try:
            check(case, Path(folder).resolve())
            result.status = "passed"
        except Mismatch as mismatch:
            result.status, result.where = "failed", mismatch.where
            result.expected, result.actual = mismatch.expected, mismatch.actual
            result.about = _about(case)
            result.wrong_problem = isinstance(mismatch, WrongProblem)
        except AdapterError as error:
            result.status, result.expected, result.actual = "error", "an answer", str(error)
        except CannotObserve as reason:
            result.actual = str(reason)
    result.seconds = round(time.perf_counter() - started, 4)
    return result


def _about(case: Case) -> str:
    if case.profile == ROUND_TRIP and case.file:  # A drafted document is gone after the run.
        return shorten(" ".join(case.content().decode(errors="replace").split()), 500)
    return case.scenario()["about"] if case.level > 1 else ""
