"""How a watching consumer waits when its handler leaves artifacts pending."""

from qortex.interop.errors import LeavePending
from qortex.interop.system import printable, printable_lines

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 10.0


class Backoff:
    """Tries again in rounds, with a pause between them that doubles.

    Each round starts with the oldest, so that an outage does not change the order. The first rounds
    end at one refusal. Later ones go further, so that one artifact cannot block all.
    """

    def __init__(self) -> None:
        self.rounds = 0
        self.refusals = 0
        self.pause = _FIRST_PAUSE

    @property
    def has_had_enough(self) -> bool:
        return self.refusals >= max(1, self.rounds)

    def note(self, name: str, reason: LeavePending) -> None:
        if not self.refusals:
            import logging

            logging.getLogger("qortex.interop").warning(
                "%s stays pending, to be tried again: %s",
                printable(name),
                printable_lines(str(reason) or "the handler asked for that"),
            )
        self.refusals += 1

    def note_success(self) -> None:
        self.pause = _FIRST_PAUSE

    def end_round(self) -> float:
        """The seconds to wait before the next round, or 0 if nothing was refused."""
        if not self.refusals:
            self.rounds, self.pause = 0, _FIRST_PAUSE
            return 0.0
        pause, self.pause = self.pause, min(2 * self.pause, _LONGEST_PAUSE)
        self.rounds, self.refusals = self.rounds + 1, 0
        return pause
