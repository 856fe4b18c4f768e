"""A run as text, JSON, JUnit XML or Markdown. `rerun` gives the command that repeats a case."""

import html
import re
import textwrap
from collections import Counter
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import msgspec

from qortex.conformance.cases import LEVELS
from qortex.conformance.runner import BAD, Result, Run
from qortex.interop.system import printable, printable_lines

Rerun = Callable[[str], str]

_FAILURES_IN_FULL = 20


def as_text(run: Run, rerun: Rerun) -> str:
    bad = _bad(run)
    parts = [f"{_heading(each)}\n{_details(each, rerun)}\n" for each in bad[:_FAILURES_IN_FULL]]
    if len(bad) > _FAILURES_IN_FULL:
        parts.append(f"{len(bad) - _FAILURES_IN_FULL} more; --json and --markdown list them all\n")
    parts.append(printable(run.implementation))
    parts += [
        f"  level {level} {LEVELS[level]:10}  {tally}" for level, tally in _by_level(run).items()
    ]
    return "\n".join([*parts, _tally(run.results)])


def as_json(run: Run, rerun: Rerun) -> dict[str, Any]:
    return {
        "implementation": run.implementation,
        "passed": run.passed,
        "counts": Counter(result.status for result in run.results),
        "results": [
            msgspec.to_builtins(each) | ({"rerun": rerun(each.id)} if each.status in BAD else {})
            for each in run.results
        ],
    }


def as_junit(run: Run, rerun: Rerun) -> str:
    tags = {"failed": "failure", "unexpected-pass": "failure", "error": "error", "passed": None}
    outcomes = [tags.get(result.status, "skipped") for result in run.results]
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=printable(run.implementation),
        tests=str(len(outcomes)),
        failures=str(outcomes.count("failure")),
        errors=str(outcomes.count("error")),
        skipped=str(outcomes.count("skipped")),
    )
    for result, tag in zip(run.results, outcomes, strict=True):
        names = {"classname": LEVELS[result.level], "name": result.id, "time": str(result.seconds)}
        case = ElementTree.SubElement(suite, "testcase", names)
        if tag:
            outcome = ElementTree.SubElement(case, tag, message=result.status)
            outcome.text = _details(result, rerun) if result.status in BAD else None
    ElementTree.indent(root)
    # XML cannot hold these two characters in any form.
    return re.sub("[\ufffe\uffff]", "\ufffd", ElementTree.tostring(root, "unicode")) + "\n"


def as_markdown(run: Run, rerun: Rerun) -> str:
    name = re.sub(r"[\\`*_\[\]]", r"\\\g<0>", html.escape(printable(run.implementation)))
    lines = [f"# Conformance of {name}", "", "| Level | Result |", "|---|---|"]
    lines += [f"| {level} {LEVELS[level]} | {tally} |" for level, tally in _by_level(run).items()]
    for result in _bad(run):
        # An indented block has no fence for the text to break out of.
        lines += [
            "",
            f"## {_heading(result)}",
            "",
            textwrap.indent(_details(result, rerun), "    "),
        ]
    return "\n".join(lines) + "\n"


def _bad(run: Run) -> list[Result]:
    return [result for result in run.results if result.status in BAD]


def _by_level(run: Run) -> dict[int, str]:
    levels = sorted({result.level for result in run.results})
    return {n: _tally([result for result in run.results if result.level == n]) for n in levels}


def _tally(results: list[Result]) -> str:
    counts = Counter(result.status for result in results)
    others = [
        f"{counts[status]} {status}" for status in ("skipped", "known-failure") if counts[status]
    ]
    failed = sum(counts[status] for status in BAD)
    return ", ".join([f"{counts['passed']} passed", f"{failed} failed", *others])


def _heading(result: Result) -> str:
    return f"{result.status.upper()} {result.id} ({result.requirement})"


def _details(result: Result, rerun: Rerun) -> str:
    if result.status == "unexpected-pass":
        return "  it passes now; remove it from the known failures"
    rows = {
        "at": result.where,
        "expected": result.expected,
        "actual": result.actual,
        "rerun": rerun(result.id),
    }
    return "\n".join(
        f"  {label + ':':9} " + printable_lines(text).replace("\n", "\n" + " " * 12)
        for label, text in rows.items()
        if text
    )
