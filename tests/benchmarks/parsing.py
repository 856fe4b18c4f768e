"""`parse` and `dump` beside pydantic models that datamodel-code-generator makes of the schema."""

import gc
import json
import runpy
import sys
import time
import timeit
from functools import partial

from qortex.contracts import MistakeManifest, Seed, dump, parse
from qortex.interop import get_contract
from tests.benchmarks import inputs
from tests.benchmarks.harness import against, row, shown, table
from tests.environments import run


def pydantic_model(bench, contract):
    """As `parse` does, it keeps unknown fields and turns no text into a number."""
    models = bench.scratch / "models.py"
    run(
        *(sys.executable, "-m", "datamodel_code_generator", "--output", models),
        *("--input", contract.export(bench.scratch), "--input-file-type", "jsonschema"),
        *("--output-model-type", "pydantic_v2.BaseModel", "--extra-fields", "allow"),
        *("--use-annotated", "--collapse-root-models", "--disable-future-imports"),
    )
    return runpy.run_path(str(models))[contract.type.__name__]


def collect():
    """Else a full collection of one job's garbage can fall to the other in every round."""
    gc.collect()
    gc.enable()


def best_times(jobs):
    """The least CPU time of each job, over rounds in which they take turns."""
    timers = [timeit.Timer(job, collect, time.process_time) for job in jobs]
    calls = max(1, int(0.02 / min(timers[0].repeat(3, 1))))
    rounds = [[timer.timeit(calls) / calls for timer in timers] for _ in range(9)]
    return map(min, zip(*rounds, strict=True))


def compare(label, generated, model, document):
    spaced = json.dumps(document).encode()
    value, instance = parse(generated, spaced), model.model_validate_json(spaced, strict=True)
    # An unknown field at the very end wastes the most work on the quick path.
    texts = dump(generated, value), spaced, json.dumps(document | {"unknown": 1}).encode()
    pairs = [
        (partial(parse, generated, raw), partial(model.model_validate_json, raw, strict=True))
        for raw in texts
    ]
    # Only so does pydantic leave an absent field absent. It validates nothing as it writes.
    pairs.append(
        (partial(dump, generated, value), partial(instance.model_dump_json, exclude_unset=True))
    )
    times = map(best_times, pairs)
    row(label, f"{len(spaced):,}", *(f"{shown(a)}, {against(b, a)}" for a, b in times))


def parsing(bench):
    by_type = {
        Seed: {f"seed of {n:,}": inputs.make_seed(n, inputs.WORLD) for n in (1, 12, 400, 10_000)},
        MistakeManifest: {f"manifest of {n:,}": inputs.make_manifest(n, 0) for n in (3, 300)},
    }
    reads = "what `dump` wrote", "what `json.dumps` wrote", "that with an unknown field"
    header = "Document", "Bytes", *(f"Parse {each}" for each in reads), "Dump"
    table("`parse` and `dump`: ours, and then pydantic's", *header)
    for generated, documents in by_type.items():
        model = pydantic_model(bench, get_contract(generated))
        for label, document in documents.items():
            compare(label, generated, model, document)
