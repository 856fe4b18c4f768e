"""What a hook costs an agent, beside starting a bare Python."""

import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from random import Random

from qortex import hooks as package
from tests.apps.hooks.support import Claude, import_rules, repository
from tests.benchmarks.harness import row, shown, table

SIZES = (1000, 10_000)
RUNS = 15
WORDS = [
    f"{a}{b}{c}"
    for a in "bdfgklmnprst"
    for b in ("a", "ei", "o", "ur")
    for c in ("ck", "lt", "mp", "nd", "sh", "x", "zz", "ft")
]


def rules(size):
    """A tenth are for some paths, and a hundredth have a guard. One is pinned."""
    rng = Random(size)
    for number in range(size):
        rule = {
            "rule": " ".join(rng.sample(WORDS, 12)),
            "rationale": " ".join(rng.sample(WORDS, 20)),
        }
        if number % 10 == 1:
            rule["paths"] = [f"src/part{number}/**"]
        if number == 5:
            rule["pinned"] = True
        if number % 100 == 2:
            rule["guard"] = {"commands": [f"tool{number} --force*"]}
        yield rule


def events(folder, task):
    """One event of each kind in a new session, and whether the hook must answer it."""
    agent = Claude(folder)
    agent.hooked = False
    agent.run("make test")
    ran = agent.shell("make test") | agent.result(0, "ok")
    failed = agent.shell("make --fast") | agent.result(2, "make: unrecognized option '--fast'")
    aside = " ".join([*task.split()[:3], *(f"other{number}" for number in range(30))])
    return {
        "Starting a session": (agent.event("start"), True),
        "A prompt that matches no rule": (agent.event("prompt", prompt="commit this"), False),
        "A prompt that only shares words": (agent.event("prompt", prompt=aside), False),
        "A prompt that matches": (agent.event("prompt", prompt=task), True),
        "A command that no guard forbids": (agent.event("before tool", **ran), False),
        "A command that is denied": (
            agent.event("before tool", **agent.shell("tool2 --force")),
            True,
        ),
        "A command that worked": (agent.event("after tool", **ran), False),
        "A failure with no lesson": (agent.event("after tool", **failed), False),
        "A file with no rules": (agent.event("after tool", **agent.editing("a.py")), False),
        "A file with a rule": (agent.event("after tool", **agent.editing("src/part1/a.py")), True),
        "Stopping, with nothing to keep": (agent.event("stop"), False),
    }


def timed(line, event):
    """The wall time, the CPU time and the output of a shell line, as a client runs it."""
    Path("event.json").write_text(json.dumps(event))
    started = time.perf_counter()
    with (
        open("event.json") as stdin,
        subprocess.Popen(line, shell=True, stdin=stdin, stdout=subprocess.PIPE) as process,
    ):
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, output


def hooks(bench):
    heads = [f"{size:,} rules{unit}" for size in SIZES for unit in ("", ", CPU")]
    table("A hook, as a multiple of starting a bare Python", "Event", *heads)
    cells = {}
    for size in SIZES:
        with chdir(folder := repository(bench.new_home() / "shop")):
            package.set_up(["claude"])
            import_rules(*(given := [*rules(size)]))
            settings = json.loads((Path.home() / ".claude/settings.json").read_text())
            line = settings["hooks"]["Stop"][0]["hooks"][0]["command"]
            times = {}
            for number in range(RUNS):
                times.setdefault("A bare Python", []).append(
                    timed(f"{sys.executable} -c pass", {})[:2]
                )
                for name, (event, answers) in events(folder, given[10 * number]["rule"]).items():
                    *seconds, output = timed(line, event)
                    assert bool(output) == answers, name
                    times.setdefault(name, []).append(seconds)
        medians = {
            name: [*map(statistics.median, zip(*each, strict=True))] for name, each in times.items()
        }
        for name, pair in medians.items():
            ratios = zip(pair, medians["A bare Python"], strict=True)
            cells.setdefault(name, []).extend(f"{shown(x)} ({x / bare:.1f}x)" for x, bare in ratios)
    for name, each in cells.items():
        row(name, *each)
