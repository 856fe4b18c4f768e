"""A rule's evidence and score, as both ends report them."""

import msgspec


class Standing(msgspec.Struct, kw_only=True):
    """A rule's evidence. `score` estimates what it adds to the log-odds that a session succeeds."""

    supports: float = 0
    challenges: float = 0
    named: int = 0
    score: float = 0
