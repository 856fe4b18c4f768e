"""How the commands that consume tell what happened."""

from collections.abc import Callable

from qortex._system.text import printable
from qortex.cli.output import Advance, warn
from qortex.interop import Outcome, Tally


def reporter(advance: Advance) -> Callable[[Outcome], None]:
    def report(outcome: Outcome) -> None:
        if outcome.error is not None:
            warn(
                f"failed: {printable(str(outcome.path))}\n  " + outcome.error.replace("\n", "\n  ")
            )
        advance()

    return report


def summary(tally: Tally) -> str:
    waiting = f", {tally.waiting:,} still being written" if tally.waiting else ""
    return f"{tally.processed:,} processed, {tally.failed:,} failed{waiting}"
