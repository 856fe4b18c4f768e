"""Runs a level 1 case, through an adapter or a plain validator command."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from qortex.conformance.adapter import (
    Adapter,
    AdapterError,
    Message,
    kill_group,
    start,
    stderr_tail,
)
from qortex.conformance.cases import Case, Fault
from qortex.conformance.matching import Mismatch, WrongProblem, expect
from qortex.conformance.results import Claims
from qortex.interop import get_contract

ACCEPTED, REFUSED = "accepted", "refused"


def ask_adapter(case: Case, folder: Path, adapter: Adapter, claims: Claims) -> None:
    path = lay_out(case, folder)
    reply = adapter.ask({"op": "validate", "contract": case.contract, "path": str(path)})
    if "value" in reply:
        if not case.value:
            raise Mismatch("verdict", _expected(case), ACCEPTED)
        if not claims.verdicts_only:
            expect(case.expected_value(), reply["value"], "value", wildcards=False)
        return
    if not case.problem:
        raise Mismatch("verdict", ACCEPTED, describe_refusal(reply))
    # Where a case allows a refusal beside a value, readers differ on the cause.
    if (
        claims.exact_problems
        and case.problem.code
        and not case.value
        and case.problem not in faults_in(reply)
    ):
        raise WrongProblem("problem", _expected(case), describe_refusal(reply))


def faults_in(refusal: Message) -> list[Fault]:
    return [Fault(each.get("code", "?"), each.get("pointer", "")) for each in refusal["problems"]]


def describe_refusal(refusal: Message) -> str:
    return f"{REFUSED}: {', '.join(map(str, faults_in(refusal)[:5]))}"


def ask_validator(case: Case, folder: Path, command: Sequence[str], timeout: float) -> None:
    fills = {
        "{}": lay_out(case, folder),
        "{contract}": case.contract,
        "{schema}": get_contract(case.contract).export(folder),
    }
    for placeholder, fill in fills.items():
        command = [word.replace(placeholder, str(fill)) for word in command]
    with tempfile.TemporaryFile() as stderr:
        process = start(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=stderr)
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AdapterError(f"the validator gave no verdict in {timeout:g} s") from None
        finally:
            kill_group(process)
        complaint = stderr_tail(stderr)
    if status not in (0, 1):
        raise AdapterError(f"the validator exited with {status}, not 0 or 1{complaint}")
    if not (case.problem if status else case.value):
        raise Mismatch("verdict", _expected(case), REFUSED + complaint if status else ACCEPTED)


def lay_out(case: Case, folder: Path) -> Path:
    """The document under a name that does not give the verdict away."""
    path = folder / f"{case.contract}_document{Path(case.file).suffix}"
    path.write_bytes(case.content())
    return path


def _expected(case: Case) -> str:
    return ACCEPTED if case.value else f"{REFUSED}: {case.problem}"
