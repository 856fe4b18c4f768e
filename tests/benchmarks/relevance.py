"""Whether hooks speak only with a reason, by replaying public sessions through them.

    python -m tests.benchmarks.relevance REVIEWS CLONE... [--served FILE]

REVIEWS is a clone of baz-scm/awesome-reviewers, and each CLONE one of a project that publishes its
sessions. Its store has its own instruction files, 150 review rules of other projects, and the 40
rules of `needs.yaml`. Each fix that is proposed on the way is approved.
"""

import argparse
import json
import re
import tempfile
from collections import defaultdict
from contextlib import chdir
from pathlib import Path
from random import Random
from statistics import mean

import yaml

from qortex import hooks
from qortex._rulebase.instructions.finding import agent_of
from qortex.agents.clients import CLIENTS
from qortex.graph import Graph
from tests.apps.hooks.support import Claude, import_rules, repository
from tests.benchmarks.harness import HERE, Bench, row, table
from tests.benchmarks.public_sessions import git, prompt_in, sessions_of, text_in
from tests.benchmarks.selection import read_rules

TUNED_ON = "entireio"
FOREIGN_RULES = 150
LATER_SESSIONS = 20


def measure(clone, foreign, needs):
    """The outcomes under each measure, and all that was served. It runs in an empty repository."""
    found, served, folder = defaultdict(list), [], Path.cwd()
    for name in git(clone, "ls-tree", "-rz", "--name-only", "HEAD").decode().split("\0"):
        if agent_of(folder / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(git(clone, "show", f"HEAD:{name}"))
    hooks.set_up(["claude"])
    import_rules(*foreign, *({"rule": rule, "id": f"need-{n}"} for n, rule in enumerate(needs)))
    marks = [f"[{rule['id']}]" for rule in foreign] + ["[need-"]

    for rule, prompt in needs.items():
        found["A short prompt gets the rule that it needs"].append(
            rule in Claude(folder).prompt(prompt)
        )
    for number, rows in enumerate(sessions_of(clone)):
        for moment, cause, context in replay(rows, folder):
            items = re.split(r"(?m)^- (?=\[)", context)[1:]
            served += [
                {"session": number, "moment": moment, "cause": cause, "rule": x} for x in items
            ]
            if moment == "prompt":
                # In a session of its own, so that having had the rule already hides nothing.
                alone = Claude(folder).prompt(cause)
                found["A real prompt gets a rule of another project"].append(
                    any(mark in alone for mark in marks)
                )
            elif moment == "failure":
                found["A real failure gets a rule that is not its lesson"].append(
                    any(not item.startswith("[bl:fix-") for item in items)
                )
        Graph().sync()
        fixes = [each.rule for each in Graph().review_rules() if each.rule.failure]
        Graph().approve_rules([rule.provenance.id for rule in fixes])
    Claude(folder).prompt("remember: use pnpm, never npm")
    found["A remembered lesson is in a later session's first request"] = [
        "use pnpm, never npm" in Claude(folder).start() for _ in range(LATER_SESSIONS)
    ]
    return found, served


def replay(rows, folder):
    """Each moment of a session, with what caused it and the text that the hooks added."""
    agent, calls, top = Claude(folder), {}, rows[0]["cwd"]
    yield "start", "", agent.start()
    for each in rows:
        agent.log(each | {"cwd": str(folder)})
        if prompt := prompt_in(each):
            agent.stop()
            yield "prompt", prompt, agent.context("prompt", prompt=prompt)
        content = each["message"]["content"]
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                given = json.loads(json.dumps(block["input"]).replace(top, str(folder)))
                calls[block["id"]] = {"tool_name": block["name"], "tool_input": given}
            elif block["type"] == "tool_result" and (call := calls.get(block["tool_use_id"])):
                yield from _after_tool(agent, call, block)
    agent.send("end")


def _after_tool(agent, call, result):
    output = text_in(result.get("content"))
    ending = {"error": output} if result.get("is_error") else {"tool_response": {"stdout": output}}
    made = CLIENTS["claude"].call_in(agent.event("after tool", **call, **ending))
    if made.has_failed:
        cause = f"{made.command}\n{made.output[:300]}"
        yield "failure", cause, agent.context("after tool", **call, **ending)
    elif made.paths:
        yield "file", made.paths[0], agent.context("after tool", **call, **ending)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("reviews", type=Path)
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--served", type=Path, help="write each served rule to this JSON file")
    arguments = parser.parse_args()
    needs = yaml.safe_load((HERE / "needs.yaml").read_text())
    rules = [
        rule | {"rationale": " ".join(rule["rationale"].split())}
        for rule, _ in read_rules(arguments.reviews)
    ]
    table("What hooks serve", "Project", "Measure", "Cases", "Share")
    everything = {}
    with tempfile.TemporaryDirectory() as scratch:
        for clone in map(Path.absolute, arguments.clones):
            is_tuning = TUNED_ON in str(clone)
            foreign = Random(is_tuning).sample(rules, FOREIGN_RULES)
            with chdir(repository(Bench(Path(scratch)).new_home() / "project")):
                pairs = needs["tuning" if is_tuning else "held_out"]
                found, everything[str(clone)] = measure(clone, foreign, pairs)
            for name, outcomes in found.items():
                row(clone, name, len(outcomes), f"{mean(outcomes):.2f}")
    if arguments.served:
        arguments.served.write_text(json.dumps(everything, indent=2))


if __name__ == "__main__":
    main()
