"""How well selection learns, and how long an agent waits for the two ends."""

import json
import os
import statistics
import subprocess
import time
from random import Random

from qortex import buildlog, graph, interop
from tests.apps.rulebase.simulation import NAMINGS, BetaArms, Ours, mean_regret
from tests.apps.rulebase.support import repository
from tests.benchmarks import inputs
from tests.benchmarks.harness import HERE, against, row, shown, table
from tests.environments import REAL_BUILDLOG, make_environment, run

# The constants of selection were tuned on worlds 0 to 99.
WORLDS = range(1000, 1020)


def learning(_bench):
    title = f"Successes lost in 500 sessions, the mean of {len(WORLDS)} worlds"
    table(title, "Rules named in mistakes", "Ours", "Beta arms", "Share")
    for naming in NAMINGS:
        ours, beta = (mean_regret(policy, WORLDS, naming) for policy in (Ours, BetaArms))
        row(naming, f"{ours:.0f}", f"{beta:.0f}", f"{ours / beta:.2f}")


def session(bench):
    """Both programs hold the same 100 rules, and take turns."""
    real = make_environment(bench.scratch / "buildlog", REAL_BUILDLOG)
    shop = repository("shop", "https://example.org/shop")
    (shop / "buildlog").mkdir()
    graph.import_rules([bench.file("rules.json", inputs.make_seed(100))])
    graph.publish_seed(graph.project_seed())
    graph.load_into_buildlog(graph.project_seed(), real / "python")
    ours = ["session start", "log-mistake bug Broke", "session end accepted"]
    theirs = ["start", "log-mistake --error-class bug -d Broke", "end"]

    def whole(program, steps):
        started = time.perf_counter()
        for step in steps:
            subprocess.run([*program, *step.split()], cwd=shop, capture_output=True, check=True)
        return time.perf_counter() - started

    rounds = [
        (
            whole([bench.ours / "qortex", "buildlog"], ours),
            whole([real / "buildlog", "experiment"], theirs),
        )
        for _ in range(9)
    ]
    mine, other = map(statistics.median, zip(*rounds, strict=True))
    table("A whole session: start, mistake, end", "Through", "Ours", "buildlog")
    row("three commands", shown(mine), against(other, mine))
    mine, other = (
        float(run(programs / "python", HERE / "session_worker.py", name, cwd=shop).split()[-1])
        for programs, name in ((bench.ours, "ours"), (real, "real"))
    )
    row("Python", shown(mine), against(other, mine))


def commands(bench):
    table("Whole commands, with 1,000 rules and 300 sessions", "Command", "Time")
    seed = bench.file("rules.json", inputs.make_seed(1000))
    graph.import_rules([seed])
    buildlog.buildlog_import_seed(seed)
    before, chance = os.getcwd(), Random(1)
    os.chdir(repository("shop", "https://example.org/shop"))
    for number in range(300):
        buildlog.start_session(rng=chance)
        buildlog.log_mistake("bug", f"Fault {number % 40}", resolution_action=f"Mend {number % 90}")
        buildlog.end_session(chance.choice(["accepted", "rejected"]))
    graph.ingest_emissions()
    first = json.loads(seed.read_text())["rules"][0]["provenance"]["id"]
    for words in (
        "--version",
        "buildlog session start --session bench",
        "buildlog log-mistake bug Broke",
        "buildlog rules",
        "buildlog mistakes",
        "buildlog report",
        "rules list",
        "rules review",
        f"rules show {first}",
        "ingest emissions",
        "project buildlog --top 50",
    ):
        row(f"`{words.replace(first, 'ID')}`", shown(bench.command(bench.ours, *words.split())))
    os.chdir(before)


def large_stores(bench):
    table("Whole commands, with 10,000 rules and 20,000 proposals", "Command", "Time")
    rules = inputs.make_seed(10_000)
    buildlog.buildlog_import_seed(file := bench.file("rules.json", rules))
    graph.import_rules([file])
    lessons = [inputs.make_seed(200, salt=number) for number in range(1, 101)]
    interop.publish_emissions(lessons, "learned_rules", "shop")
    graph.ingest_emissions()
    for words in ("rules review", "rules show ID", "review"):
        given = words.replace("ID", rules["rules"][0]["provenance"]["id"]).split()
        row(f"`{words}`", shown(_seconds(bench, given, ["q"] * 5)))
    texts = [each["rules"][0]["rule"] for each in lessons[:5]]
    row("`buildlog erase`", shown(_seconds(bench, ["buildlog", "erase"], texts)))


def catching_up(bench):
    table("A new machine takes in a year of daily projections", "Rules in each", "Time")
    graph.import_rules([bench.file("rules.json", inputs.make_seed(300))])
    seeds = [graph.project_seed() for _ in range(365)]
    bench.new_home()
    interop.publish_seeds(seeds)
    row(300, shown(_seconds(bench, ["buildlog", "ingest-seeds"], [""])))


def _seconds(bench, words, typed):
    """The median time of a command, which is run once with each of the texts on stdin."""
    times = []
    for text in typed:
        started = time.perf_counter()
        command = [bench.ours / "qortex", *words]
        subprocess.run(command, input=text.encode(), capture_output=True, check=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)
