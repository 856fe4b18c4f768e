"""The adapter for this package's own runtime."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import msgspec

from qortex.interop import (
    Document,
    EmissionsConfig,
    EmissionSpool,
    InteropConfig,
    InteropError,
    InvalidDocument,
    SeedsConfig,
    SeedSpool,
    SignalsConfig,
    load_document,
)
from qortex.interop.documents import get_contract
from qortex.interop.log import Cursor, Follower, is_damaged, parse_line
from qortex.interop.spool import consume, publish_one

Message = dict[str, Any]


def answer(request: Message) -> Message:
    try:
        return _OPERATIONS[request["op"]](request)
    except InvalidDocument as error:
        return {
            "problems": [{"code": each.code, "pointer": each.pointer} for each in error.problems]
        }
    except OSError as error:
        return {"error": str(error)}


def _hello(_request: Message) -> Message:
    return {"name": "qortex-interop (Python)", "levels": [1, 2, 3, 4, 5]}


def _validate(request: Message) -> Message:
    return {"value": load_document(request["path"], request["contract"]).data}


def _read(request: Message) -> Message:
    follower = Follower(Path(request["log"]), msgspec.convert(request["cursor"], Cursor | None))
    lines = list(follower.poll())
    return {
        "events": [*filter(None, map(parse_line, lines))],
        "damaged": sum(map(is_damaged, lines)),
        "cursor": msgspec.to_builtins(follower.cursor),
    }


def _append(request: Message) -> Message:
    config = InteropConfig(signals=SignalsConfig(request["log"], request["log"]))
    is_seed_event = request["contract"] == SeedSpool.signal_contract
    (SeedSpool if is_seed_event else EmissionSpool)(config).append(request["event"])
    return {"appended": True}


def _publish(request: Message) -> Message:
    spool, label = _spool(request["spool"]), request["label"]
    data = get_contract(request["contract"]).checked(request["document"])
    if isinstance(spool, SeedSpool):
        draft = spool.draft(data, label, {"persona": label})
    else:
        draft = spool.draft(data, request["contract"], label)
    return {"path": str(publish_one(spool, draft))}


def _consume(request: Message) -> Message:
    handled = []

    def handle(delivery: Document[Any]) -> None:
        handled.append({"name": delivery.name, "value": delivery.data})
        time.sleep(request["delay"])
        if "refuse" in delivery.data:
            raise InteropError(delivery.data["refuse"])

    consume(_spool(request["spool"]), handle, lease=request["lease"])
    return {"handled": handled}


def _spool(paths: Message) -> SeedSpool | EmissionSpool:
    folders = paths["pending"], paths["processed"], paths["failed"]
    logs = SignalsConfig(paths["log"], paths["log"])
    config = InteropConfig(SeedsConfig(*folders), logs, EmissionsConfig(*folders))
    return SeedSpool(config) if paths["direction"] == "seeds" else EmissionSpool(config)


_OPERATIONS = {
    "hello": _hello,
    "validate": _validate,
    "read": _read,
    "append": _append,
    "publish": _publish,
    "consume": _consume,
}

if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
