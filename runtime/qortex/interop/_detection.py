"""Tells from a file's name or content which contract it is meant for."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from qortex._codec.schema import Node, alternatives
from qortex.interop._contracts import Contract, all_contracts, built_in, versioned, with_role
from qortex.interop._errors import refusal

_PUBLISHED_SEED = re.compile(r"_[0-9-]{10}T[0-9a-f-]+\.ya?ml\Z")
_VERSION_FOLDER = re.compile("v([1-9][0-9]?)")
_WELL_KNOWN_FILES = {
    "qortex-consumers.yaml": "consumers_config",
    "emissions.yaml": "emissions_config",
    "projections.jsonl": "event",
    "signal.jsonl": "emission_signal",
}
# How many items of a list, and how many levels of a document, are looked at.
_SAMPLE, _LEVELS = 3, 5


def emission_type(file_name: str) -> str | None:
    """The type that an emission's name starts with: one of ours, or else the longest (TAKE-4)."""
    fitting = [
        (each.is_built_in, each.family)
        for each in all_contracts().values()
        if each.role == "emission" and file_name.startswith(f"{each.family}_")
    ]
    return max(fitting)[1] if fitting else None


def emission_contract(file_name: str, version: int) -> Contract | None:
    family = emission_type(file_name)
    return with_role(versioned(family, version), "emission") if family else None


def contract_by_name(path: str) -> Contract | None:
    """The contract that a file's name tells, in the version that a folder such as v2/ tells."""
    folder, file_name = os.path.split(path)
    if file_name in _WELL_KNOWN_FILES:
        return built_in(_WELL_KNOWN_FILES[file_name])
    later = _VERSION_FOLDER.fullmatch(os.path.basename(folder))
    version = int(later[1]) if later else 1
    # A seed that was cut off in its first rule would otherwise pass as a rule file.
    if _PUBLISHED_SEED.search(file_name):
        return with_role(versioned("seed", version), "seed")
    contract = emission_contract(file_name, version)
    if contract is None or contract.is_built_in:
        return contract
    # A team's `order` claims neither the rule file order_rules.yaml nor its own order_paid.json.
    stem, extension = os.path.splitext(file_name)
    return (
        contract if extension == ".json" and emission_type(f"{stem}_") == contract.family else None
    )


class _Fit(NamedTuple):
    """How a document answers to what a contract requires. Optional fields play no part."""

    met: int
    missed: int
    has_top_level: bool
    """Whether the document has each field that the root requires, with a value that it lists."""


def contract_by_content(
    data: Any, candidates: Iterable[Contract], accepts: Callable[[Contract], bool]
) -> Contract:
    """The candidate that a document is meant for, even if it has faults.

    Raises `InvalidDocument` if the document conforms to two, and nothing tells which is meant.
    """
    fits = {each: _fit_of_root(each.root, data) for each in candidates}

    def rank(each: Contract) -> tuple[int, bool]:
        return fits[each].met, each.is_built_in and each.role == "seed"

    def outdoes(one: Contract, other: Contract) -> bool:
        """A faulty seed must not pass as a valid document of some contract that asks for less."""
        if not (fits[one].has_top_level and fits[one].met):
            return False
        if one.is_built_in and other.is_built_in:
            return rank(one) > rank(other) and fits[one].missed <= fits[other].missed
        return (one.is_built_in or _kind(one) == _kind(other)) and fits[one].met > fits[other].met

    likely = [
        each
        for each, fit in fits.items()
        if data and not fit.missed and not any(outdoes(other, each) for other in fits)
    ]
    most = max(fit.met for fit in fits.values())
    if len(likely) == 1 and fits[likely[0]].met == most > 0:
        return likely[0]
    valid = [*filter(accepts, likely)]
    if len({*map(_kind, valid)}) > 1:
        names = " and ".join(dict.fromkeys(each.name for each in valid))
        raise refusal("ambiguous", f"this conforms to {names}; say which is meant, as with --type")
    if valid:
        return min(valid, key=lambda each: (each.version, not each.is_built_in))

    def nearness(each: Contract) -> tuple[int, ...]:
        (met, missed, _), keys = fits[each], data.keys() if type(data) is dict else set()
        # A contract that asks for more is met more often by chance, so its misses count against it.
        margin = 0 if keys & each.root.forbidden else max(met - missed, 0)
        # A config file requires nothing, so only its keys can tell what it is.
        known = 0 if each.root.required else len(keys & each.root.fields.keys())
        return margin or known, met or known, rank(each)[1], -missed, -each.version

    return max(fits, key=nearness)


def _kind(contract: Contract) -> tuple[str, str]:
    return contract.family, contract.role


def _fit_of_root(root: Node, data: Any) -> _Fit:
    """For a union, the fit of the member that fits best."""
    members = [each for part, word in root.unions for each in alternatives(root.bundle, part[word])]
    nodes = [root.bundle.node([*root.parts, each]) for each in members] or [root]
    fits = [_Fit(*_count(node, data, _LEVELS), not _count(node, data, 1)[1]) for node in nodes]
    return max(fits, key=lambda fit: (not fit.missed, fit.met))


def _count(node: Node, value: Any, levels: int) -> tuple[int, int]:
    """How many requirements a sample of `value` meets, and how many it misses."""
    if node.listed:
        is_listed = all(value in each for each in node.listed)
        # Any other value may be a YAML scalar that its contract has yet to give a type.
        return is_listed, not is_listed and type(value) is str
    met = missed = 0
    steps: Iterable[Any] = ()
    if levels and type(value) is list:
        steps = range(min(len(value), _SAMPLE))
    elif levels and type(value) is dict:
        steps = present = node.required.keys() & value.keys()
        met = len(present)
        missed = len(node.required) - met + len(node.forbidden.intersection(value))
    for step in steps:
        inner = _count(node.member(step), value[step], levels - 1)
        met, missed = met + inner[0], missed + inner[1]
    return met, missed
