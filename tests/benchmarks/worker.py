"""Times one job in this process, under our package or the real qortex: worker.py JOB ARGUMENT...

Both have the same module names, so this file imports nothing else of ours.
"""

import json
import resource
import shutil
import statistics
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import yaml

from qortex import interop, interop_schemas

IS_OURS = hasattr(interop, "consume_seeds")


def typical(action):
    """The median over about half a second, after a warm-up unless one call takes a second."""

    def batch(size):
        started = time.perf_counter()
        for _ in range(size):
            action()
        return (time.perf_counter() - started) / size

    if (first := batch(1)) > 1:
        return first
    size = max(1, int(0.02 / batch(1)))
    deadline, times = time.perf_counter() + 0.5, []
    while len(times) < 5 or time.perf_counter() < deadline:
        times.append(batch(size))
    return statistics.median(times)


def load(path):
    if IS_OURS:
        return typical(lambda: interop.load_seed(path))
    return typical(lambda: interop_schemas.validate_seed(yaml.safe_load(Path(path).read_bytes())))


def load_with_pyyaml(path):
    import jsonschema_rs

    validator = jsonschema_rs.validator_for(interop_schemas.SEED_SCHEMA)
    return typical(lambda: validator.validate(yaml.load(Path(path).read_bytes(), yaml.CSafeLoader)))


def validate(path):
    seed = json.loads(Path(path).read_bytes())
    assert interop_schemas.validate_seed(seed) == []
    return typical(lambda: interop_schemas.validate_seed(seed))


def decode(path):
    raw = Path(path).read_bytes()
    return typical(lambda: interop.parse_document(raw, "a.json", "mistake_manifest").document)


def decode_bare(path):
    import msgspec

    raw = Path(path).read_bytes()
    return typical(lambda: msgspec.json.decode(raw))


def publish(path):
    seed, personas = json.loads(Path(path).read_bytes()), (f"p{n}" for n in range(10**9))
    return typical(lambda: interop.write_seed_to_pending(seed, next(personas), "backend"))


def consume(path, count):
    seed = json.loads(Path(path).read_bytes())
    for n in range(int(count)):
        interop.write_seed_to_pending(seed, f"p{n}", "backend")
    started = time.perf_counter()
    if IS_OURS:
        interop.consume_seeds(lambda delivery: delivery.document)
    else:
        consume_as_documented()
    seconds = time.perf_counter() - started
    assert len(interop.list_processed_seeds()) == int(count)
    return seconds


def consume_as_documented():
    config = interop.get_interop_config()
    for path in interop.list_pending_seeds(config):
        seed = yaml.safe_load(path.read_text())
        assert not interop_schemas.validate_seed(seed)
        moved = shutil.move(path, config.seeds.processed / path.name)
        now = datetime.now(UTC).isoformat()
        event = interop.ProjectionEvent("seed_ingested", seed["persona"], path=str(moved), ts=now)
        interop.append_signal(event, config)


def read_since(since):
    started = time.perf_counter()
    assert len(interop.read_signals(since=datetime.fromisoformat(since))) == 100
    return time.perf_counter() - started


def poll(cursor):
    def once():
        interop.append_signal(interop.ProjectionEvent())
        return list(interop.follow_signals(cursor=cursor, follow=False))

    once()
    return typical(once)


def buildlog(name, *arguments):
    from qortex import buildlog

    return typical(lambda: getattr(buildlog, name)(*arguments))


def peak_megabytes():
    # getrusage() would report the parent's peak if that was higher.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    seconds = globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps({"seconds": seconds, "megabytes": peak_megabytes()}))
