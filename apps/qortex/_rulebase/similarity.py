"""Finds rules with similar wordings, by the cosine of their stemmed TF-IDF vectors.

"Always X" and "never X" are alike by this measure, so it groups for a reviewer and never merges.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from qortex._rulebase.search import stems, words

Vector = dict[str, float]

# With this cosine, 4% of the partners found among public lint rules were false.
_ALIKE = 0.61
# These two bound the work for each text where thousands are drawn from a few words.
_TELLING_STEMS = 3
_CANDIDATES_FOR_A_STEM = 20

_CONTRAST = r"(?i)(?<!\S)(?:instead of|rather than|never|do not|don['’]t|not|avoid)(?!\S)"
_FILLERS = {"always", "and", "but", "please", "prefer", "run", "use"}


def nearest(texts: Sequence[str], others: Sequence[str]) -> list[int | None]:
    """For each text, the index of the most similar of `others`, if any is much like it."""
    vectors = _vectors([*others, *texts])
    index = _Index(vectors)
    for number in range(len(others)):
        index.add(number)
    return [index.nearest(vector) for vector in vectors[len(others) :]]


def cluster(texts: Sequence[str]) -> list[int]:
    """For each text, the index of the first of its group, which may be its own."""
    vectors = _vectors(texts)
    index, firsts = _Index(vectors), []
    for number, vector in enumerate(vectors):
        if (first := index.nearest(vector)) is None:
            index.add(first := number)
        firsts.append(first)
    return firsts


def reverses(newer: str, older: str) -> bool:
    """Whether either text forbids exactly what the other asks for.

    "Use pnpm, never npm" reverses "Use npm", and so does a fix whose two commands are swapped.
    """
    asked, forbidden = stance(newer)
    sides = zip((forbidden, asked), stance(older), strict=True)
    agreements = [one == other for one, other in sides if one and other]
    return bool(agreements) and all(agreements)


def stance(text: str) -> tuple[list[str], list[str]]:
    """The words of what a text asks for, and of what it forbids."""
    advice = text.partition(", which fails with: ")[0]
    asked, forbidden, *_ = *re.split(_CONTRAST, advice, maxsplit=1), ""
    return _telling_words(asked), _telling_words(forbidden)


def _telling_words(text: str) -> list[str]:
    """Options keep their case, since `-d` and `-D` are two."""
    found = [word.strip("`'\",;:.!") for word in text.split()]
    return [x if x[0] == "-" else x.lower() for x in found if x and x.lower() not in _FILLERS]


class _Index:
    """Vectors under their heaviest stems, since two that are alike nearly always share one."""

    def __init__(self, vectors: list[Vector]) -> None:
        self.vectors = vectors
        self.by_stem = defaultdict[str, list[int]](list)

    def add(self, number: int) -> None:
        for stem in _heaviest(self.vectors[number]):
            if len(self.by_stem[stem]) < _CANDIDATES_FOR_A_STEM:
                self.by_stem[stem].append(number)

    def nearest(self, vector: Vector) -> int | None:
        best, found = _ALIKE, None
        for number in {number for stem in _heaviest(vector) for number in self.by_stem[stem]}:
            other = self.vectors[number]
            cosine = sum([vector[stem] * other[stem] for stem in vector.keys() & other.keys()])
            if cosine > best:
                best, found = cosine, number
        return found


def _heaviest(vector: Vector) -> list[str]:
    return sorted(vector, key=vector.__getitem__)[-_TELLING_STEMS:]


def _vectors(texts: Sequence[str]) -> list[Vector]:
    """A vector of length 1 for each text. A stem that one text alone has can match nothing."""
    split = [*map(words, texts)]
    stem_of = stems(word for each in split for word in each)
    bags = [dict.fromkeys([stem_of[word] for word in each]) for each in split]
    holders = Counter(stem for bag in bags for stem in bag)
    rarity = {stem: 1 + math.log((1 + len(texts)) / (1 + n)) for stem, n in holders.items()}
    lengths = [math.hypot(*[rarity[stem] for stem in bag]) for bag in bags]
    return [
        {stem: rarity[stem] / length for stem in bag if holders[stem] > 1}
        for bag, length in zip(bags, lengths, strict=True)
    ]
