"""The check that a JSON document comes back from an implementation's types as the same value."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qortex.conformance.adapter import Adapter, AdapterError, Message
from qortex.conformance.documents import ACCEPTED, REFUSED, describe_refusal, faults_in
from qortex.conformance.matching import Mismatch, expect, show

_LARGEST_SAFE_INTEGER = 2**53 - 1


def check_round_trip(adapter: Adapter, contract: str, path: Path, *, valid: bool = True) -> Message:
    """Raise `Mismatch` unless a valid document comes back exactly, or an invalid one is refused.

    Returns the adapter's reply. Raises `AdapterError` if the adapter gives no verdict.
    """
    reply = adapter.ask({"op": "round_trip", "contract": contract, "path": str(path)})
    if "error" in reply:
        raise AdapterError(f"the adapter reports: {reply['error']}")
    if not valid:
        if "text" in reply:
            raise Mismatch("verdict", REFUSED, ACCEPTED)
        return reply
    document = json.loads(path.read_bytes())
    if "problems" in reply:
        if not {fault.pointer for fault in faults_in(reply)} <= set(_large_numbers(document)):
            raise Mismatch("verdict", ACCEPTED, describe_refusal(reply))
        return reply
    try:
        dumped = json.loads(reply["text"])
    except (ValueError, RecursionError):
        raise Mismatch("text", "JSON", show(reply["text"])) from None
    expect(document, dumped, "value", wildcards=False)
    return reply


def _large_numbers(value: Any, pointer: str = "") -> Iterator[str]:
    """The pointer of each number that a language may refuse because it cannot hold it."""
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            escaped = str(step).replace("~", "~0").replace("/", "~1")
            yield from _large_numbers(item, f"{pointer}/{escaped}")
    elif isinstance(value, int | float) and abs(value) > _LARGEST_SAFE_INTEGER:
        yield pointer
