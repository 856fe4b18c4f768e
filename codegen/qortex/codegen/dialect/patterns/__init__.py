"""Rewrites a pattern so that the validators of all three languages read it as JavaScript does."""

from functools import cache

import jsonschema_rs

from qortex.codegen.dialect.patterns.automaton import without_lookaheads
from qortex.codegen.dialect.patterns.syntax import (
    END,
    START,
    Branches,
    Group,
    Lookaround,
    PatternError,
    has_lookaround,
    parse,
    render,
)
from qortex.codegen.sources import Schema

__all__ = ["PatternError", "one_pattern", "pattern_keywords"]


@cache
def one_pattern(pattern: str) -> str:
    """A single pattern with the same matches, as a key of `patternProperties` must be."""
    return _portable(parse(pattern))


@cache
def pattern_keywords(pattern: str) -> Schema:
    """Keywords that take the same texts. A lookaround at an anchor gets a pattern of its own."""
    branches = parse(pattern)
    if len(branches) > 1:
        return {"pattern": _portable(branches)}
    terms, conditions = list(branches[0]), []
    while len(terms) > 1 and terms[0] == START:
        if not isinstance(look := terms[1], Lookaround) or look.is_behind:
            break
        conditions.append(_condition(look, ((START, Group("(?:", look.branches)),)))
        del terms[1]
    while len(terms) > 1 and terms[-1] == END:
        if not isinstance(look := terms[-2], Lookaround) or not look.is_behind:
            break
        conditions.append(_condition(look, ((Group("(?:", look.branches), END),)))
        del terms[-2]
    return {"pattern": _portable((tuple(terms),))} | ({"allOf": conditions} if conditions else {})


def _condition(look: Lookaround, branches: Branches) -> Schema:
    matches = {"pattern": _portable(branches)}
    return {"not": {"type": "string"} | matches} if look.is_negative else matches


def _portable(branches: Branches) -> str:
    text = without_lookaheads(branches) if has_lookaround(branches) else render(branches)
    try:
        jsonschema_rs.validator_for({"pattern": text}, pattern_options=jsonschema_rs.RegexOptions())
    except ValueError:
        raise PatternError('is too large to compile; use + for a count, and "maxLength"') from None
    return text
