"""Works out which contract a document is meant to keep."""

import os
import re
from collections.abc import Iterable
from typing import Any

from qortex.interop.documents.contract import (
    Contract,
    Schema,
    all_contracts,
    find_contract,
    get_contract,
)

_PUBLISHED_SEED = re.compile(r"_[0-9-]{10}T[0-9a-f-]+\.ya?ml\Z")
_VERSION_FOLDER = re.compile("v([1-9][0-9]?)")
_WELL_KNOWN_FILES = {
    "qortex-consumers.yaml": "consumers_config",
    "emissions.yaml": "emissions_config",
    "projections.jsonl": "event",
    "signal.jsonl": "emission_signal",
}


def emission_contract(file_name: str, version: int = 1) -> Contract | None:
    """The contract of an emission, whose name starts with its type, if that version is known."""
    for contract in all_contracts().values():
        is_candidate = contract.role == "emission" and contract.version == version
        if is_candidate and file_name.startswith(f"{contract.family}_"):
            return contract
    return None


def contract_by_name(path: str) -> Contract | None:
    """The contract that a file's name tells, in the version that a folder such as v2/ tells."""
    folder, file_name = os.path.split(path)
    if file_name in _WELL_KNOWN_FILES:
        return get_contract(_WELL_KNOWN_FILES[file_name])
    later = _VERSION_FOLDER.fullmatch(os.path.basename(folder))
    version = int(later[1]) if later else 1
    # A seed that was cut off in its first rule would otherwise pass as a rule file.
    if _PUBLISHED_SEED.search(file_name):
        return find_contract("seed", version)
    return emission_contract(file_name, version)


def contract_by_content(data: Any, candidates: Iterable[Contract]) -> Contract:
    """The candidate whose fields fit best, so that a faulty document is still recognised.

    Among versions that fit alike, it is the oldest that accepts the document.
    """
    fits = {each: _fit(each, each.schema, data) for each in candidates}
    best = max(fits, key=lambda each: (fits[each], each.role == "seed", -each.version))
    versions = [each for each in fits if each.family == best.family and fits[each] == fits[best]]
    if len(versions) == 1:
        return best
    return min(versions, key=lambda each: (not each.accepts(data), each.version))


def _fit(contract: Contract, node: Schema, value: Any) -> int:
    """How many of the keys in a sample of `value` the contract knows."""
    node = contract.variant(node, value)
    if type(value) is list:
        return sum(_fit(contract, contract.member(node, 0), item) for item in value[:3])
    if type(value) is not dict:
        return 0
    fit = 0
    for key in node.get("properties", {}).keys() & value.keys():
        child = contract.member(node, key)
        if child.get("not") != {}:
            listed = [child["const"]] if "const" in child else child.get("enum", ())
            fit += 1 + _fit(contract, child, value[key]) + (value[key] in listed)
    # A rule file is a seed with fields left out, so what is missing must count as well.
    missing = any(key not in value for key in node.get("required", ()))
    return fit - (missing and fit > 0)
