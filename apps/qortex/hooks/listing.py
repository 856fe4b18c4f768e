"""Rules as the text that a hook gives to a model, within what the clients pass on whole."""

from __future__ import annotations

from itertools import accumulate

from qortex._system.text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from qortex.agents.clients.base import HookedClient
    from qortex.buildlog.records import Skill

# The clients pass on 10,000 characters whole, and cut or hide what is longer.
_MOST_CHARACTERS = 9_000
_LONGEST_RULE = 2_500
_SHORTEST_CUT = 600


def listed(heading: str, rules: Sequence[Skill]) -> str:
    """A Markdown list of the rules that have room."""
    return "\n".join([f"qortex: {heading}", *_items(rules)])


def room(rules: Sequence[Skill]) -> int:
    """How many of the rules, from the first on, have room in one reply."""
    return len(_items(rules))


def left_out_at_start(client: HookedClient, folder: str) -> list[Skill]:
    """The rules that are due when a session starts in a folder, and that have no room."""
    from qortex.agents.loaded import Loaded
    from qortex.buildlog.serving import rules_due_at_start
    from qortex.buildlog.visits import Visit

    with Visit(folder) as here:
        due = rules_due_at_start(here, Loaded(client, here.checkout, [folder]).holds)
    return due[room(due) :]


def _items(rules: Sequence[Skill]) -> list[str]:
    """Long rules lose their middle before any rule is left out."""
    from qortex.buildlog.markdown import markdown_item

    whole = [*map(markdown_item, rules)]
    for longest in range(_LONGEST_RULE, _SHORTEST_CUT - 1, -100):
        items = [shorten(item, longest) for item in whole]
        ends = [*accumulate(len(item) + 1 for item in items)]
        if max(ends, default=0) <= _MOST_CHARACTERS:
            break
    return [item for item, end in zip(items, ends, strict=True) if end <= _MOST_CHARACTERS]
