"""Works out which contract a document is meant to keep."""

import re
from collections.abc import Iterable
from typing import Any

from qortex.interop.documents.contract import Contract, Schema, all_contracts, get_contract

_PUBLISHED_SEED = re.compile(r"_[0-9-]{10}T[0-9a-f-]+\.ya?ml\Z")
_WELL_KNOWN_FILES = {
    "qortex-consumers.yaml": "consumers_config",
    "emissions.yaml": "emissions_config",
    "projections.jsonl": "event",
    "signal.jsonl": "emission_signal",
}


def emission_contract(file_name: str) -> Contract | None:
    """The contract of an emission, whose name starts with its type."""
    matches = [
        contract
        for name, contract in all_contracts().items()
        if contract.role == "emission" and file_name.startswith(f"{name}_")
    ]
    return max(matches, key=lambda contract: len(contract.name), default=None)


def contract_by_name(file_name: str) -> Contract | None:
    if file_name in _WELL_KNOWN_FILES:
        return get_contract(_WELL_KNOWN_FILES[file_name])
    # A seed that was cut off in its first rule would otherwise pass as a rule file.
    return (
        get_contract("seed") if _PUBLISHED_SEED.search(file_name) else emission_contract(file_name)
    )


def contract_by_content(data: Any, candidates: Iterable[Contract]) -> Contract:
    """The candidate whose fields fit best, so that a faulty document is still recognised."""

    def rank(contract: Contract) -> tuple[int, bool]:
        return _fit(contract, contract.schema, data), contract.role == "seed"

    return max(candidates, key=rank)


def _fit(contract: Contract, node: Schema, value: Any) -> int:
    """How many of the keys in a sample of `value` the contract knows."""
    if type(value) is list:
        return sum(_fit(contract, contract.member(node, 0), item) for item in value[:3])
    if type(value) is not dict:
        return 0
    fit = 0
    for key in node.get("properties", {}).keys() & value.keys():
        child = contract.member(node, key)
        if child.get("not") != {}:
            fit += 1 + _fit(contract, child, value[key]) + (value[key] in child.get("enum", ()))
    # A rule file is a seed with fields left out, so what is missing must count as well.
    missing = any(key not in value for key in node.get("required", ()))
    return fit - (missing and fit > 0)
