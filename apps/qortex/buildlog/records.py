"""A rule as it is served."""

import msgspec


class Skill(msgspec.Struct):
    """A rule whose text has been sanitized. `id` is the producer's own, for feedback to cite.

    `approved` is false for a text that no person has reviewed, which serves in one project only.
    `score` is what the evidence, or else the confidence, says of it. Higher is better. `file` is
    the checkout's own instruction file that has the rule, if one does.
    """

    id: str
    persona: str
    domain: str
    confidence: float
    rule: str
    category: str
    context: str
    antipattern: str
    rationale: str
    tags: list[str]
    paths: list[str] = []
    approved: bool = True
    score: float = 0
    pinned: bool = False
    guard: dict[str, list[str]] = {}
    file: str | None = None


def as_skills(served: list[Skill]) -> list[Skill]:
    """Real structs, in place of the stand-ins that `Serving` makes without loading msgspec."""
    return [Skill(**vars(each)) for each in served]
