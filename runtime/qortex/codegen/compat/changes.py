"""Compares two sets of contracts, and shows a document that each breaking change loses."""

from collections.abc import Iterator
from typing import Any

import jsonschema_rs
from msgspec import UNSET, Struct

from qortex.codegen.compat.differences import Effect, differences
from qortex.codegen.compat.examples import Search
from qortex.codegen.compat.folders import Folder
from qortex.codegen.compat.proofs import both, validator
from qortex.codegen.sources import ROLES, ContractError, role_of


class Change(Struct, frozen=True):
    """`breaking`: a valid document no longer is. `widening`: old consumers refuse some new ones.

    `place` is a JSON Pointer into documents, with `*` for each item of a list or value of a map.
    `example` is a document that was valid and no longer is, if one was found.
    """

    effect: Effect
    contract: str
    place: str
    kind: str
    detail: str
    example: Any = UNSET

    def __str__(self) -> str:
        where = f"{self.contract} {self.place}".strip()
        return f"{self.effect}: {where}: {self.kind}: {self.detail}"


def compare(old: Folder, new: Folder) -> list[Change]:
    """Every change that affects a verdict or a generated name. Raises `ContractError`."""
    changes = []
    for name in sorted(old.contracts.keys() | new.contracts.keys()):
        if name not in new.contracts:
            changes.append(Change("breaking", name, "", "contract-removed", "its file is gone"))
        elif name not in old.contracts:
            changes.append(Change("compatible", name, "", "contract-added", "a new file"))
        else:
            for aspect in (_of_the_draft, _of_the_role, _of_the_verdict, _of_the_names):
                changes += aspect(name, old, new)
    return changes


def _of_the_draft(name: str, old: Folder, new: Folder) -> Iterator[Change]:
    before, after = (str(each.schema(name).get("$schema", "none")) for each in (old, new))
    if before.rstrip("#") != after.rstrip("#"):
        yield Change("breaking", name, "", "draft-changed", f"from {before} to {after}")


def _of_the_role(name: str, old: Folder, new: Folder) -> Iterator[Change]:
    before, after = role_of(old.schema(name)), role_of(new.schema(name))
    if before != after and {before, after} <= set(ROLES):
        yield Change("breaking", name, "", "role-changed", f"from {before} to {after}")


def _of_the_verdict(name: str, old: Folder, new: Folder) -> Iterator[Change]:
    before, after = old.constraints(name), new.constraints(name)
    try:
        was_valid, is_valid = validator(before).is_valid, validator(after).is_valid
    except jsonschema_rs.ValidationError as error:
        raise ContractError(f"{name}: not a valid JSON Schema: {error.message:.200}") from None
    search = Search(old.schema(name).get("examples", []))
    # Variants can share a difference.
    found = {(each.place, each.kind, each.detail): each for each in differences(before, after)}
    for each in found.values():
        documents = search.values(both(before, each.lost)) if each.effect == "breaking" else ()
        lost = (d for d in map(_with_true_count, documents) if was_valid(d) and not is_valid(d))
        yield Change(each.effect, name, each.place, each.kind, each.detail, next(lost, UNSET))


def _of_the_names(name: str, old: Folder, new: Folder) -> Iterator[Change]:
    before, after = old.type_names(name), new.type_names(name)
    for place, was in before.items():
        if after.get(place, was) != was:
            detail = f"code that uses {was} must now say {after[place]}"
            yield Change("breaking", name, place, "type-renamed", detail)
        elif after and was not in new.all_type_names:
            yield Change("breaking", name, place, "type-removed", f"{was} is no longer generated")


def _with_true_count(document: Any) -> Any:
    """An example must also conform to DOC-2 of the protocol, which no schema can express."""
    match document:
        case {"rules": list(rules), "metadata": {"rule_count": _} as metadata}:
            return document | {"metadata": {**metadata, "rule_count": len(rules)}}
    return document
