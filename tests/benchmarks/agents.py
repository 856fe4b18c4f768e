"""What an MCP call costs beyond its function, and what instruction files cost, at two sizes."""

import statistics
import time
from contextlib import chdir
from functools import partial

from qortex import buildlog
from tests.apps.agents.support import connected, repository, store, write
from tests.benchmarks.harness import row, shown, table

SIZES = (100, 1000)
RUNS = 60


def text(number):
    return f"Check the result of `step_{number}()` before the next message is acknowledged"


def timed(function, *arguments, **keywords):
    started = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - started, result


def one_round(agent, number):
    """The seconds of each function and of its tool, taken in turns so that both meet one store."""
    mistake = {"error_class": "lost", "description": f"Order {number} vanished"}
    issues = [{"rule_learned": "Name the unit"}]
    start, session = timed(buildlog.start_session)
    own = {"session": session.id}
    times = {"experiment_start": (start, timed(agent, "experiment_start")[0])}
    for tool, function, arguments in [
        ("gauntlet_rules", buildlog.buildlog_gauntlet_rules, {}),
        ("log_mistake", partial(buildlog.log_mistake, **own), mistake),
        ("learn_from_review", buildlog.learn_from_review, {"issues": issues}),
        ("log_reward", partial(buildlog.end_session, **own), {"outcome": "accepted"}),
        ("status", buildlog.make_report, {}),
        ("bandit_status", buildlog.rule_standings, {}),
    ]:
        times[tool] = timed(function, **arguments)[0], timed(agent, tool, **arguments)[0]
    return times


def seconds_until_listed():
    started = time.perf_counter()
    with connected(".") as agent:
        agent.portal.call(agent.client.list_tools)
        return time.perf_counter() - started


def mcp(bench):
    table("The MCP server's start", "Until the client has its tools")
    with chdir(repository(bench.new_home() / "shop")):
        row(shown(statistics.median(seconds_until_listed() for _ in range(9))))
    table(
        "An MCP call from the official Python client", "Tool", "Rules", "Function", "Call", "Added"
    )
    for size in SIZES:
        with chdir(repository(bench.new_home() / "shop")):
            store(*map(text, range(size)))
            with connected(".") as agent:
                rounds = [one_round(agent, number) for number in range(RUNS)]
        for tool in rounds[0]:
            pairs = [each[tool] for each in rounds]
            function, call = map(statistics.median, zip(*pairs, strict=True))
            added = statistics.median(call - function for function, call in pairs)
            row(f"`{tool}`", f"{size:,}", shown(function), shown(call), f"{added * 1000:.1f} ms")


def instruction_files(bench):
    table("Instruction files, as whole commands", "Rules", "`rules import`", "`buildlog render`")
    for size in SIZES:
        with chdir(repository(bench.new_home() / "shop")):
            write("AGENTS.md", "".join(f"- {text(number)}\n" for number in range(size)))
            store(*map(text, range(size)))
            commands = ("rules", "import", "AGENTS.md"), ("buildlog", "render", "--to", "cursor")
            row(f"{size:,}", *(shown(bench.command(bench.ours, *each)) for each in commands))
