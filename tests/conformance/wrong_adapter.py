"""Serves the reference implementation, or a wrong one, by the name of its class."""

import sys
from pathlib import Path

from tests.conformance.faults import (  # noqa: F401 (they register their faults)
    FAULTS,
    consumer,
    documents,
    finishing,
    optional,
    producer,
    signals,
)
from tests.conformance.reference import Reference
from tests.conformance.reference.documents import Refusal

# These test the runner itself, and not its cases.


class Crashes(Reference):
    def on_validate(self, contract, path):
        sys.exit("out of cheese")


class CrashesOnInvalidDocuments(Reference):
    def load(self, path, contract):
        try:
            return super().load(path, contract)
        except Refusal:
            sys.exit(1)


class NeedsMoreTime(Reference):
    def on_consume(self, spool, lease, delay):
        return super().on_consume(spool, lease, delay) if delay > 0.5 else {"error": "too soon"}


class Chatters(Reference):
    def serve(self):
        print("starting up", flush=True)
        super().serve()


class AnswersOutsideTheSchema(Reference):
    def on_validate(self, contract, path):
        return {"valid": False}


def command(name="Reference", *claims):
    """`claims` are the levels and profiles to claim instead of all."""
    checkout = Path(__file__).parents[2]
    return ["env", f"PYTHONPATH={checkout}", sys.executable, "-m", __name__, name, *claims]


if __name__ == "__main__":
    name, *claims = sys.argv[1:]
    adapter = FAULTS[name].implementation() if name in FAULTS else globals()[name]()
    if claims:
        adapter.on_hello = lambda: {
            "name": "<b>\x1b[2J\uffff",
            "levels": [int(each) for each in claims if each.isdigit()],
            "profiles": [each for each in claims if not each.isdigit()],
        }
    adapter.serve()
