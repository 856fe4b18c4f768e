"""Removes lookaheads from a pattern, by building its automaton and writing that out again."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from qortex.codegen.dialect.patterns.syntax import (
    LAST,
    WORD,
    Anchor,
    Branches,
    Characters,
    Group,
    Lookaround,
    PatternError,
    Ranges,
    Repeat,
    Term,
    characters,
    merged,
)

_Thread = tuple[tuple[Term, ...], frozenset[tuple[bool, "_Threads"]]]
"""What is left to match, and each lookahead that is still open, with whether it is negative."""
_Threads = frozenset[_Thread]
_Edges = dict[int, dict[int, list[str]]]

_MATCHED: _Thread = ((), frozenset())
_EDGE = -1
"""What stands before the first character and after the last."""
_MOST_WORK, _MOST_STATES, _MOST_TEXT = 400_000, 1000, 50_000
_REFUSAL = (
    "has a lookaround that cannot be put in the terms of Go and Rust; "
    'split it into patterns under "allOf" and "not"'
)


def without_lookaheads(branches: Branches) -> str:
    """A pattern with no lookahead that matches the same texts."""
    whole, stepper = Group("(", branches), _Stepper()
    parts = list(_parts(whole))
    minds_words = any(isinstance(each, Anchor) and each.text[0] == "\\" for each in parts)
    word = WORD if minds_words else ()
    alphabet = _alphabet([word, *(each for each in parts if not isinstance(each, Anchor))])
    states = [(_begin(Repeat(characters(((0, LAST),)), 0, None), whole), _EDGE)]
    numbers, moves = {states[0]: 0}, []
    for threads, before in states:
        row = []
        for (code, _), *_ in alphabet:
            state = (stepper.step(threads, before, code), ord("a" if _holds(word, code) else " "))
            if state not in numbers:
                numbers[state] = len(states)
                states.append(state)
            row.append(numbers[state])
        moves.append(row)
    accepts = [bool(stepper.step(threads, before, _EDGE)) for threads, before in states]
    return _written_out(_edges(moves, accepts, alphabet))


def _parts(term: Term) -> Iterator[Ranges | Anchor]:
    match term:
        case Characters(ranges=None) | Lookaround(is_behind=True):
            raise PatternError(_REFUSAL)
        case Characters(ranges=tuple(ranges)):
            yield ranges
        case Anchor():
            yield term
        case Repeat():
            yield from _parts(term.term)
        case Group() | Lookaround():
            for terms in term.branches:
                yield from (part for inner in terms for part in _parts(inner))


def _holds(ranges: Ranges | None, code: int) -> bool:
    return any(low <= code <= high for low, high in ranges or ())


def _alphabet(sets: list[Ranges]) -> list[list[tuple[int, int]]]:
    """All characters, in groups that no set tells apart."""
    sets = list(dict.fromkeys(sets))
    cuts = {0, LAST + 1, *(cut for each in sets for low, high in each for cut in (low, high + 1))}
    groups: dict[tuple[bool, ...], list[tuple[int, int]]] = {}
    for low, after in pairwise(sorted(cuts)):
        groups.setdefault(tuple(_holds(each, low) for each in sets), []).append((low, after - 1))
    return list(groups.values())


def _begin(*terms: Term) -> _Threads:
    return frozenset({(terms, frozenset())})


class _Stepper:
    """Moves threads over characters. It gives up on a pattern that takes too much work."""

    def __init__(self) -> None:
        self._work = 0
        self._advanced = cache(self._advance)

    def step(self, threads: _Threads, before: int, code: int) -> _Threads:
        """The threads that live on after the character `code`."""
        self._spend(len(threads))
        alive = frozenset(new for old in threads for new in self._advanced(old, before, code))
        return frozenset({_MATCHED}) if _MATCHED in alive else alive

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise PatternError(_REFUSAL)

    def _advance(self, start: _Thread, before: int, code: int) -> list[_Thread]:
        is_edge = _holds(WORD, before) != _holds(WORD, code)
        anchors = {"^": before == _EDGE, "$": code == _EDGE, r"\b": is_edge, r"\B": not is_edge}
        waiting, seen, alive = [start], set(), []
        while waiting:
            self._spend(1)
            if (thread := waiting.pop()) in seen:
                continue
            seen.add(thread)
            terms, looks = thread
            term, rest = terms[0] if terms else None, terms[1:]
            if isinstance(term, Group):
                waiting += [(each + rest, looks) for each in term.branches]
            elif isinstance(term, Repeat):
                fewer = Repeat(term.term, max(term.least - 1, 0), term.most and term.most - 1)
                waiting += [((term.term, fewer, *rest), looks)] * (term.most != 0)
                waiting += [(rest, looks)] * (term.least == 0)
            elif isinstance(term, Lookaround):
                inner = frozenset(thread for each in term.branches for thread in _begin(*each))
                waiting.append((rest, looks | {(term.is_negative, inner)}))
            elif isinstance(term, Anchor):
                waiting += [(rest, looks)] * anchors[term.text]
            elif term is None or _holds(term.ranges, code):
                moved = [(negative, self.step(inner, before, code)) for negative, inner in looks]
                if all(_MATCHED not in inner if negative else inner for negative, inner in moved):
                    undecided = (each for each in moved if each[1] and _MATCHED not in each[1])
                    alive.append((rest, frozenset(undecided)))
        return alive


def _edges(
    moves: list[list[int]], accepts: list[bool], alphabet: list[list[tuple[int, int]]]
) -> _Edges:
    """The smallest equal automaton, as the patterns that lead from each state to each other."""
    groups = [int(each != accepts[0]) for each in accepts]
    while True:
        if max(groups) > _MOST_STATES:
            raise PatternError(_REFUSAL)
        kinds: dict[tuple[int, ...], int] = {}
        rows = ((groups[n], *(groups[to] for to in row)) for n, row in enumerate(moves))
        if (finer := [kinds.setdefault(row, len(kinds)) for row in rows]) == groups:
            break
        groups = finer
    edges: _Edges = {_EDGE: {0: [""]}}
    for state, *row in kinds:
        edges[state] = {_EDGE: [""]} if accepts[groups.index(state)] else {}
        for target in dict.fromkeys(row):
            ranges = (
                r for to, each in zip(row, alphabet, strict=True) if to == target for r in each
            )
            edges[state][target] = [characters(merged(ranges)).text]
    return edges


def _written_out(edges: _Edges) -> str:
    """Takes out one state after another, the last found first, and joins the paths through it."""
    for state in sorted(edges.keys() - {_EDGE}, reverse=True):
        leaving = edges.pop(state)
        loop = f"(?:{'|'.join(leaving.pop(state))})*" if state in leaving else ""
        for row in edges.values():
            if state in row:
                entry = _either(row.pop(state)) + loop
                for target, paths in leaving.items():
                    row.setdefault(target, []).append(entry + _either(paths))
                    if sum(map(len, row[target])) > _MOST_TEXT:
                        raise PatternError(_REFUSAL)
    return f"^{_either(edges[_EDGE][_EDGE])}$" if edges[_EDGE] else characters(()).text


def _either(paths: list[str]) -> str:
    return paths[0] if len(paths) == 1 else f"(?:{'|'.join(paths)})"
