"""The rules of any document in the form that a seed has, with provenance filled in."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from qortex._codec.plain import OTHER_FIELDS
from qortex._rulebase.database import to_json
from qortex._rulebase.identity import digest, identity_key, plain_wording
from qortex._system.files import StrPath
from qortex.contracts import CuratedRule, Provenance, Rule, RuleFile, Seed
from qortex.interop import Document, Problem, get_contract, load_document

RuleData = dict[str, Any]
"""A valid rule of a seed as plain data, with the fields that the contract does not know."""

DEFAULT_CATEGORY = "general"
# The domain of the rules of instruction files, unless a person names another.
INSTRUCTIONS = "instructions"

logger = logging.getLogger("qortex.rules")


def declared_fields(form: type[msgspec.Struct]) -> list[str]:
    """The fields that a generated type has from its contract."""
    return [name for name in form.__struct_fields__ if name != OTHER_FIELDS]


# A curated rule states these beside its text, and a seed's rule in its provenance.
_STATED = [each for each in declared_fields(Provenance) if each in declared_fields(CuratedRule)]


def load_rules(path: StrPath) -> Document[Seed | RuleFile]:
    """Read a seed or a curated rule file that a person may have typed."""
    document = load_document(path, Seed, RuleFile, proofread=True)
    for warning in document.warnings:
        logger.warning("%s", warning.describe(os.fspath(path)))
    return document


def rules_in(document: Mapping[str, Any]) -> list[RuleData]:
    """All the rules of a seed or a rule file, as they were read."""
    scoped = document.get("project_rules", []) if "metadata" in document else []
    return [*document["rules"], *scoped]


def is_copy(document: Mapping[str, Any]) -> bool:
    """Whether a graph wrote the document from its other sources."""
    if "metadata" in document or "exported" in document:
        return document.get("exported") is True or "covers" in document.get("metadata", ())
    # An export of 0.2.0 has no mark, but it has this persona and states everything of each rule.
    stated = {"category", *_STATED}
    return document["persona"] == "qortex" and all(stated <= {*r} for r in document["rules"])


def complete_rules(rules: Iterable[RuleData], domain: str, confidence: float = 1) -> list[RuleData]:
    """Each rule that has text, once, with an id that no other rule of its domain here has.

    `domain` and `confidence` are for the rules that state none.
    """
    defaults = {"id": "", "domain": domain, "derivation": "explicit", "confidence": confidence}
    completed: dict[tuple[str, str], RuleData] = {}
    for given in rules:
        if not plain_wording(given["rule"]):
            continue
        rule = {"rule": given["rule"], "category": DEFAULT_CATEGORY} | given
        stated = rule.pop("provenance", None) or {k: rule.pop(k) for k in _STATED if k in rule}
        origin: dict[str, Any] = defaults | stated
        rule["provenance"] = origin
        origin["confidence"] = float(origin["confidence"])
        if not origin["id"]:
            # One text is a rule of its own in each scope.
            content = to_json([rule["rule"], *_scope(rule)]) if any(_scope(rule)) else rule["rule"]
            origin["id"] = f"rule:{origin['domain']}:{digest(content)[:12]}"
        earlier = completed.get((origin["domain"], origin["id"]))
        if earlier and _distinction(earlier) != _distinction(rule):
            origin["id"] += f":{digest(_distinction(rule))[:12]}"
        completed[origin["domain"], origin["id"]] = rule
    return [*completed.values()]


def without_privileges(rule: RuleData) -> RuleData:
    """What an agent may say of a rule. It cannot pin it, guard it or claim evidence for it."""
    origin = known_fields(rule["provenance"], Provenance, "evidence")
    return known_fields(rule, Rule, "pinned", "guard") | {"provenance": origin}


def known_fields(data: RuleData, form: type[msgspec.Struct], *barred: str) -> RuleData:
    """The fields that a contract has checked."""
    allowed = {*declared_fields(form)}.difference(barred)
    return {name: value for name, value in data.items() if name in allowed}


def as_rule(rule: RuleData | str) -> Rule:
    """The generated type of a rule, or of its JSON."""
    data = msgspec.json.decode(rule) if isinstance(rule, str) else rule
    try:
        return msgspec.convert(data, Rule, strict=False)
    except msgspec.ValidationError:
        return msgspec.convert(stored_rules([to_json(data)])[0], Rule, strict=False)


def stored_rules(bodies: Iterable[str]) -> list[RuleData]:
    """Rules from their stored JSON, without the fields that today's contract would refuse.

    A field that was unknown when its rule was stored may since have been given another type.
    """
    rules: list[RuleData] = [*map(msgspec.json.decode, bodies)]

    def problems(some: list[RuleData]) -> list[Problem]:
        metadata = {"source": "", "rule_count": len(some)}
        seed = {"persona": "stored", "version": 1, "rules": some, "metadata": metadata}
        return [] if get_contract(Seed).accepts(seed) else get_contract(Seed).problems(seed)

    for rule in rules if problems(rules) else ():
        while found := problems([rule]):
            _drop_field(rule, found[0].location[2:])
    return rules


def _drop_field(rule: RuleData, location: Sequence[Any]) -> None:
    """Delete the innermost field that a rule has on the way to a location."""
    holder, name = rule, location[0]
    for step in location[1:]:
        if not (isinstance(holder[name], dict) and step in holder[name]):
            break
        holder, name = holder[name], step
    del holder[name]


def _scope(rule: RuleData) -> list[list[str]]:
    return [rule.get("projects", []), rule.get("paths", [])]


def _distinction(rule: RuleData) -> str:
    return to_json([identity_key(rule), *_scope(rule)])
