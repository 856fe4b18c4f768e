"""How each case of a run went, and what that adds up to for each profile."""

from collections import Counter
from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from qortex.conformance.cases import Case
from qortex.conformance.profiles import HARDENED, PROFILES, RECOMMENDED, with_included

CaseStatus = Literal["passed", "failed", "error", "known-failure", "unexpected-pass", "skipped"]

BAD: tuple[CaseStatus, ...] = ("failed", "error", "unexpected-pass")


class Claims(Struct, frozen=True, kw_only=True):
    """What an implementation says that it does."""

    levels: Collection[int] = ()
    profiles: Collection[str] = ()
    contracts: Collection[str] | None = None
    """The only contracts that it can be asked about, if it cannot be told which one is meant."""
    verdicts_only: bool = False

    def cover(self, case: Case) -> bool:
        if self.contracts is not None and case.contract not in self.contracts:
            return False
        if case.recommended and RECOMMENDED not in self.profiles:
            return False
        by_level = case.level in self.levels and not PROFILES[case.profile].is_optional
        return by_level or case.profile in with_included(self.profiles)

    @property
    def exact_problems(self) -> bool:
        return not self.verdicts_only and (1 in self.levels or HARDENED in self.profiles)


class Result(Struct, omit_defaults=True):
    id: str
    level: int
    requirement: str
    profile: str
    status: CaseStatus
    seconds: float = 0.0
    about: str = ""
    where: str = ""
    expected: str = ""
    actual: str = ""
    wrong_problem: bool = False
    """The verdict was right, but not the code or pointer. That counts only against `hardened`."""

    def passes(self, profile: str) -> bool:
        is_right = self.status in ("passed", "unexpected-pass")
        return is_right or (self.wrong_problem and profile != HARDENED)


class Score(Struct):
    """A profile is earned when all of its cases, and of those that it includes, have passed."""

    claimed: bool
    cases: int
    run: int
    passed: int
    earned: bool


class Run(Struct):
    implementation: str
    claims: Claims
    suite: list[Case]
    """All the cases, of which the run may have had only some."""
    results: list[Result]
    undrafted: str = ""
    """What a bound on the work left without a case, such as `12 of 900 fields`."""

    @property
    def passed(self) -> bool:
        return not any(result.status in BAD for result in self.results)

    def counts(self) -> Counter[CaseStatus]:
        return Counter(result.status for result in self.results)

    def left_out(self) -> int:
        """How many of the cases that the implementation claims did not run."""
        return sum(map(self.claims.cover, self.suite)) - len(self._ran())

    def scores(self) -> dict[str, Score]:
        cases, ran = self.suite, self._ran()
        covered = [case for case in cases if self.claims.cover(case)]
        claimed = {case.counts_for for case in covered}
        scores = {}
        for name in [name for name in PROFILES if any(case.counts_for == name for case in cases)]:
            # These two ask more of whichever roles are claimed, and nothing of the others.
            pool = covered if name in (HARDENED, RECOMMENDED) and name in claimed else cases
            ids = {case.id for case in pool if case.bears_on(name)}
            results = [result for result in ran if result.id in ids and name in claimed]
            passed = sum(result.passes(name) for result in results)
            earned = passed == len(ids) and not self.claims.verdicts_only
            scores[name] = Score(name in claimed, len(ids), len(results), passed, earned)
        return scores

    def _ran(self) -> list[Result]:
        return [result for result in self.results if result.status != "skipped"]
