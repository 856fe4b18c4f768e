"""Tells whether the old documents are still valid, and shows one that each break loses."""

from collections.abc import Iterator

from msgspec import UNSET

from qortex.codegen.compat.changes import Change, contract_label
from qortex.codegen.compat.differences import Comparison
from qortex.codegen.compat.proofs import Prover
from qortex.codegen.samples import Search, pointer, spelling, validator, with_true_count
from qortex.codegen.sources import Schema, Sources, role_of

_MOST_EXAMPLES_TRIED = 4


def document_changes(old: Schema, sources: Sources, file: str) -> list[Change]:
    """The changes from `old` to the contract `file` of `sources`."""
    name, new, origin = contract_label(file), sources.files[file], sources.origin(file, "")
    if spelling(old) == spelling(new):
        return []
    # Variants can share a difference.
    found: dict[tuple[str, str], Change] = {}
    for change in _of_verdicts(old, sources, file):
        key = change.acceptance, change.detail
        if key not in found or (found[key].example is UNSET and change.effect == "breaking"):
            found[key] = change
    changes = list(found.values())
    errors_in = validator(new).iter_errors
    for number, example in enumerate(old.get("examples", ()), 1):
        if error := next(errors_in(example), None):
            place = pointer(error.instance_path)
            detail = f"the old contract's example {number} is now invalid"
            if not any(_explains(each, place) for each in changes):
                kind = "example-refused"
                changes.append(Change("breaking", name, place, kind, detail, origin, example))
    if role_of(old) != role_of(new):
        detail = f"from {role_of(old)} to {role_of(new)}"
        changes.append(Change("breaking", name, "", "role-changed", detail, f"{origin}/$comment"))
    return changes


def _explains(change: Change, place: str) -> bool:
    """Whether `change` breaks the value at `place`, or one inside or around it."""
    steps = zip(change.place.split("/"), place.split("/"), strict=False)
    return change.effect == "breaking" and all(own in ("*", other) for own, other in steps)


def _of_verdicts(old: Schema, sources: Sources, file: str) -> Iterator[Change]:
    name, new = contract_label(file), sources.files[file]
    prover = Prover(old, new)
    search = Search(prover.definitions)
    was_valid, is_valid = validator(old).is_valid, validator(new).is_valid
    for each in Comparison(prover, search).differences():
        example = UNSET
        for most in (1, _MOST_EXAMPLES_TRIED) if each.effect == "breaking" else ():
            documents = search.values(prover.old, each.lost({}), most=most)
            documents = [*map(with_true_count, documents), *documents]
            example = next((d for d in documents if was_valid(d) and not is_valid(d)), UNSET)
            if example is not UNSET or not documents:
                break
        origin = f"{sources.origin(file, each.written_at or '')}/{each.keyword}".removesuffix("/")
        if each.effect == "breaking" and example is UNSET and prover.covers(prover.new, prover.old):
            yield Change("widening", name, each.place, "condition-removed", each.detail, origin)
        else:
            yield Change(each.effect, name, each.place, each.kind, each.detail, origin, example)
