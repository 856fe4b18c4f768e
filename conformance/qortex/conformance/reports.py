"""A run as text, JSON, JUnit XML or Markdown. `rerun` gives the command that repeats a case."""

import html
import re
import textwrap
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import msgspec

from qortex._system.text import printable, printable_lines
from qortex.conformance.cases import LEVELS, digest
from qortex.conformance.results import BAD, Result, Run, Score
from qortex.interop import VERSION

Rerun = Callable[[str], str]

_FAILURES_IN_FULL = 20


def as_text(run: Run, rerun: Rerun) -> str:
    bad = _bad(run)
    parts = [f"{_heading(each)}\n{_details(each, rerun)}\n" for each in bad[:_FAILURES_IN_FULL]]
    if len(bad) > _FAILURES_IN_FULL:
        parts.append(f"{len(bad) - _FAILURES_IN_FULL} more; --json and --markdown list them all\n")
    parts += [printable(run.implementation), f"  {_suite(run)}"]
    scores = run.scores()
    parts += [
        f"  {name:18} {score.passed:4} of {score.cases:<4} {_standing(score)}".rstrip()
        for name, score in scores.items()
        if score.claimed
    ]
    if unclaimed := [name for name, score in scores.items() if not score.claimed]:
        line = f"not claimed: {', '.join(unclaimed)}"
        parts += textwrap.wrap(
            line, 96, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
        )
    return "\n".join([*parts, _summary(run)])


def as_json(run: Run, rerun: Rerun) -> dict[str, Any]:
    return {
        "implementation": run.implementation,
        "suite": {"version": VERSION, "digest": digest(run.suite)},
        "passed": run.passed,
        "complete": not (run.left_out() or run.undrafted),
        "undrafted": run.undrafted,
        "profiles": msgspec.to_builtins(run.scores()),
        "counts": run.counts(),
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
    facts = {"suite.version": VERSION, "suite.digest": digest(run.suite)}
    facts["complete"] = "false" if run.left_out() or run.undrafted else "true"
    for name, score in run.scores().items():
        facts[f"profile.{name}"] = f"{score.passed} of {score.cases} {_standing(score)}".rstrip()
    properties = ElementTree.SubElement(suite, "properties")
    for name, value in facts.items():
        ElementTree.SubElement(properties, "property", name=name, value=value)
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
    lines = [f"# Conformance of {name}", "", f"With {_suite(run)}: {_summary(run)}.", ""]
    lines += ["| Profile | Passed | Result |", "|---|---|---|"]
    lines += [
        f"| {profile} | {score.passed} of {score.cases} | {_standing(score)} |"
        for profile, score in run.scores().items()
    ]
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


def _suite(run: Run) -> str:
    return f"suite {VERSION}, digest {digest(run.suite)}"


def _standing(score: Score) -> str:
    if not score.claimed:
        return "not claimed"
    if score.earned:
        return "earned"
    counts = {"failed": score.run - score.passed, "not run": score.cases - score.run}
    return ", ".join(f"{n} {what}" for what, n in counts.items() if n) or "verdicts only"


def _summary(run: Run) -> str:
    counts = run.counts()
    summary = f"{counts['passed']} passed, {sum(counts[status] for status in BAD)} failed"
    if counts["known-failure"]:
        summary += f", {counts['known-failure']} known-failure"
    if left_out := run.left_out():
        reasons = {each.actual for each in run.results if each.status == "skipped" and each.actual}
        summary += f"; incomplete: {left_out} of the claimed cases did not run"
        summary += "".join(f" ({reason})" for reason in sorted(reasons))
    if run.undrafted:
        summary += f"; incomplete: no document was drafted for {run.undrafted}; raise --places"
    return summary


def _heading(result: Result) -> str:
    return f"{result.status.upper()} {result.id} ({result.requirement})"


def _details(result: Result, rerun: Rerun) -> str:
    if result.status == "unexpected-pass":
        return "  it passes now; remove it from the known failures"
    rows = {
        "about": result.about,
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
