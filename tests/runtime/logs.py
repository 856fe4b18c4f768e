"""Lines for the tests of the signal logs to write."""

import json


def line(n, ts="2026-03-01T09:00:00Z", **fields):
    event = {"event": "seed_ingested", "persona": str(n), "ts": ts, "source": "t"} | fields
    return json.dumps(event, ensure_ascii=False).encode() + b"\n"


def add(log, *parts):
    with log.open("ab") as file:
        file.write(b"".join(part if isinstance(part, bytes) else line(part) for part in parts))


def personas(events):
    return [int(event.persona) for event in events]
