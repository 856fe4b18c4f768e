"""Each job beside its alternatives. A ratio is their time divided by ours."""

import json
import statistics
import subprocess
import time

from qortex.cli.output import count as counted
from qortex.interop import write_seed_to_pending
from qortex.interop_schemas import SEED_SCHEMA
from tests.benchmarks import inputs
from tests.benchmarks.harness import HERE, against, row, shown, table
from tests.environments import run
from tests.support import JS_CONSUMER, adapter

SIZES = (1, 12, 400, 10_000)


def load(bench):
    schema = bench.file("schema.json", SEED_SCHEMA)
    table(
        "`load_seed`",
        "Rules",
        "Written",
        "Ours",
        "qortex 0.8.1",
        "PyYAML (C), jsonschema-rs",
        "js-yaml, Ajv",
    )
    for count in SIZES:
        for style, write in inputs.STYLES.items():
            path = bench.file("seed.yaml", write(count))
            ours = bench.seconds(bench.ours, "load", path)
            in_node = run("node", HERE / "load.cjs", schema, path, cwd=JS_CONSUMER)
            others = [
                bench.seconds(bench.real, "load", path),
                bench.seconds(bench.ours, "load_with_pyyaml", path),
                json.loads(in_node)["seconds"],
            ]
            row(f"{count:,}", style, shown(ours), *(against(theirs, ours) for theirs in others))


def python(bench):
    def compare(label, *job):
        ours, real = (
            (bench.new_home(), bench.seconds(side, *job))[1] for side in (bench.ours, bench.real)
        )
        row(label, shown(ours), against(real, ours))

    table("Through Python", "Job", "Ours", "qortex 0.8.1")
    seeds = {
        count: bench.file(f"{count}.json", inputs.make_seed(count, inputs.WORLD)) for count in SIZES
    }
    for count in SIZES:
        compare(f"`validate_seed`, {counted(count, 'rule')}", "validate", seeds[count])
    for count in SIZES[:3]:
        compare(f"`write_seed_to_pending`, {counted(count, 'rule')}", "publish", seeds[count])
    compare("`consume_seeds`, 400 seeds of 12 rules", "consume", seeds[12], 400)

    since = inputs.write_log(bench.new_home() / ".qortex/signals/projections.jsonl", 10**6)
    ours, real = (bench.measure(side, "read_since", since) for side in (bench.ours, bench.real))
    row(
        "`read_signals(since=...)`, a million lines",
        f"{shown(ours['seconds'])}, {ours['megabytes']:.0f} MB",
        f"{against(real['seconds'], ours['seconds'])}, {real['megabytes']:.0f} MB",
    )


def emission(bench):
    table(
        "Decode, validate and type a JSON emission",
        "Edges",
        "Ours",
        "Bare `msgspec.json.decode`",
        "Ours / bare",
    )
    for edges in (1, 8, 400):
        path = bench.file("manifest.json", inputs.make_manifest(edges))
        ours, bare = (bench.seconds(bench.ours, job, path) for job in ("decode", "decode_bare"))
        row(edges, shown(ours), shown(bare), f"{ours / bare:.1f}")


def cli(bench):
    def compare(label, *arguments, runs=15):
        ours, real = (
            bench.command(side, "interop", *arguments, runs=runs)
            for side in (bench.ours, bench.real)
        )
        row(label, shown(ours), against(real, ours))

    table("Through the CLI, whole process", "Command", "Ours", "qortex 0.8.1")
    home = bench.new_home()
    for count in SIZES:
        path = bench.file("seed.yaml", inputs.STYLES["ours"](count))
        compare(
            f"`validate`, {counted(count, 'rule')}",
            "validate",
            path,
            runs=15 if count < 1000 else 1,
        )
    for lines in (1000, 10**6):
        inputs.write_log(home / ".qortex/signals/projections.jsonl", lines)
        compare(
            f"`signals -n 10`, {lines:,} lines",
            "signals",
            "-n",
            10,
            runs=15 if lines < 10**6 else 3,
        )
        compare(f"`status`, {lines:,} lines", "status", runs=15 if lines < 10**6 else 3)


def following(bench):
    table("Following", "Job", "Ours")
    for lines in (1000, 10**6):
        home = bench.new_home()
        inputs.write_log(home / ".qortex/signals/projections.jsonl", lines)
        row(
            f"Append, then a cursor poll, {lines:,} lines",
            shown(bench.seconds(bench.ours, "poll", home / "cursor")),
        )
    for verb in (["consume", "--watch"], ["signals", "--follow"]):
        bench.new_home()
        with subprocess.Popen(
            [bench.ours / "qortex", "interop", *verb], stdout=subprocess.PIPE
        ) as process:
            delays = []
            for _ in range(31):
                started = time.perf_counter()
                write_seed_to_pending(inputs.make_seed(12), "bench", "backend")
                process.stdout.readline()
                delays.append(time.perf_counter() - started)
                time.sleep(0.107)
            before = cpu_seconds(process.pid)
            time.sleep(10)
            idle = (cpu_seconds(process.pid) - before) / 10
            process.terminate()
        delay = f"median {shown(statistics.median(delays[1:]))}, worst {shown(max(delays[1:]))}"
        row(f"`{' '.join(verb)}`, from publish to output", f"{delay}; idle at {idle:.1%} of a core")


def cpu_seconds(pid):
    with open(f"/proc/{pid}/stat") as file:
        return sum(map(int, file.read().rpartition(")")[2].split()[11:13])) / 100


def conformance(bench):
    table("The whole conformance suite", "Adapter", "Time")
    for language in ("python", "js", "go"):
        arguments = ["conformance", "run", "--", *adapter(language)]
        row(language, shown(bench.command(bench.ours, *arguments, runs=1)))
