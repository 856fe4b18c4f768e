"""The adapter for this package's own runtime."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import msgspec

from qortex.interop import (
    Cursor,
    Document,
    EmissionsConfig,
    EmissionSpool,
    InteropConfig,
    InteropError,
    InvalidDocument,
    LogReader,
    SeedsConfig,
    SeedSpool,
    SignalsConfig,
    consume_emissions,
    consume_seeds,
    dump,
    get_interop_config,
    load_document,
    parse,
    publish_emissions,
    write_seed_to_pending,
)

Message = dict[str, Any]


def answer(request: Message) -> Message:
    try:
        return _OPERATIONS[request["op"]](request)
    except InvalidDocument as error:
        return {
            "problems": [{"code": each.code, "pointer": each.pointer} for each in error.problems]
        }
    except (InteropError, OSError) as error:
        return {"error": str(error)}


def _hello(_request: Message) -> Message:
    return {
        "name": "qortex-interop (Python)",
        "levels": [1, 2, 3, 4, 5],
        "profiles": ["recommended", "subscriber", "config", "round-trip"],
    }


def _validate(request: Message) -> Message:
    return {"value": load_document(request["path"], request["contract"]).data}


def _round_trip(request: Message) -> Message:
    value = parse(request["contract"], Path(request["path"]).read_bytes())
    try:
        return {"text": dump(request["contract"], value).decode()}
    except InvalidDocument as error:
        return {"error": f"dump refused what parse gave: {error}"}


def _read(request: Message) -> Message:
    cursor = msgspec.convert(request["cursor"], Cursor | None)
    reader = LogReader(Path(request["log"]), cursor=cursor, warn=lambda _: None)
    events = list(reader.poll())
    return {
        "events": events,
        "damaged": reader.damaged,
        "cursor": msgspec.to_builtins(reader.cursor),
    }


def _append(request: Message) -> Message:
    config = InteropConfig(signals=SignalsConfig(request["log"], request["log"]))
    is_seed_event = request["contract"] == SeedSpool.signal_contract
    (SeedSpool if is_seed_event else EmissionSpool)(config).append(request["event"])
    return {"appended": True}


def _publish(request: Message) -> Message:
    config, document, label = _config(request["spool"]), request["document"], request["label"]
    if request["contract"] == "seed":
        path = write_seed_to_pending(document, label, "general", config)
    else:
        [path] = publish_emissions([document], request["contract"], label, config)
    return {"path": str(path)}


def _consume(request: Message) -> Message:
    handled = []

    def handle(delivery: Document[Any]) -> None:
        handled.append({"name": delivery.name, "value": delivery.data})
        time.sleep(request["delay"])
        if "refuse" in delivery.data:
            raise InteropError(delivery.data["refuse"])

    consume = consume_seeds if request["spool"]["direction"] == "seeds" else consume_emissions
    config = _config(request["spool"])
    consume(handle, config, lease=request["lease"], subscriber=request.get("subscriber"))
    return {"handled": handled}


def _locate(_request: Message) -> Message:
    paths = get_interop_config().to_dict()
    return {
        "seeds": paths["seeds"] | {"log": paths["signals"]["projections"]},
        "emissions": paths["emissions"] | {"log": paths["signals"]["emissions"]},
    }


def _config(spool: Message) -> InteropConfig:
    folders = spool["pending"], spool["processed"], spool["failed"]
    logs = SignalsConfig(spool["log"], spool["log"])
    return InteropConfig(SeedsConfig(*folders), logs, EmissionsConfig(*folders))


_OPERATIONS = {
    "hello": _hello,
    "validate": _validate,
    "round_trip": _round_trip,
    "read": _read,
    "append": _append,
    "publish": _publish,
    "consume": _consume,
    "locate": _locate,
}

if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
