"""Tells whether the old documents are still valid, and shows one that each break loses."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import UNSET

from qortex.codegen.compat.changes import Change, contract_label
from qortex.codegen.compat.differences import Comparison
from qortex.codegen.compat.proofs import Prover
from qortex.codegen.samples.search import Search, with_true_count
from qortex.codegen.samples.structure import pointer, validator
from qortex.codegen.sources import Sources, role_of

_MOST_EXAMPLES_TRIED = 4


def document_changes(old: Sources, new: Sources, contracts: dict[str, str]) -> list[Change]:
    """The changes of `contracts`, which maps each old file to its new one."""
    by_bundle: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for was, now in contracts.items():
        by_bundle[old.ref(was).file, new.ref(now).file][was] = now
    # Variants can share a difference.
    found: dict[tuple[str, str], Change] = {}
    for group in by_bundle.values():
        for change in _of_verdicts(old, new, group):
            key = change.acceptance, change.detail
            if key not in found or (found[key].example is UNSET and change.effect == "breaking"):
                found[key] = change
    changes = list(found.values())
    for was, now in contracts.items():
        roles = role_of(old.files[was]), role_of(new.files[now])
        if roles[0] != roles[1]:
            detail, origin = "from {} to {}".format(*roles), new.origin(now, "/$comment")
            changes.append(
                Change("breaking", contract_label(now), "", "role-changed", detail, origin)
            )
    return changes


def _of_verdicts(old: Sources, new: Sources, contracts: dict[str, str]) -> Iterator[Change]:
    """`contracts` share their definitions, so those are compared once."""
    versions = {now: (old.files[was], new.files[now]) for was, now in contracts.items()}
    prover = Prover(*(each.get("definitions", {}) for each in next(iter(versions.values()))))
    search, judge = Search(prover.definitions), prover.definitions.judge
    roots = {file: prover.roots(*pair) for file, pair in versions.items()}
    broken: defaultdict[str, list[str]] = defaultdict(list)
    for file, each in Comparison(prover, search).differences(roots):
        (before, after), name, example = roots[file], contract_label(file), UNSET
        for most in (1, _MOST_EXAMPLES_TRIED) if each.effect == "breaking" else ():
            documents = search.values(before, each.lost({}), most=most)
            documents = [*map(with_true_count, documents), *documents]
            example = next(filter(judge(before, {"not": after}), documents), UNSET)
            if example is not UNSET or not documents:
                break
        origin = f"{new.origin(file, each.written_at or '')}/{each.keyword}".removesuffix("/")
        if each.effect == "breaking" and example is UNSET and prover.covers(after, before):
            yield Change("widening", name, each.place, "condition-removed", each.detail, origin)
        else:
            broken[file] += [each.place] if each.effect == "breaking" else []
            yield Change(each.effect, name, each.place, each.kind, each.detail, origin, example)
    for file, (before, after) in versions.items():
        for number, example in enumerate(before.get("examples", ()), 1):
            if judge(roots[file][1])(example):
                continue
            place = pointer(next(validator(after).iter_errors(example)).instance_path)
            if not any(_is_along(place, each) for each in broken[file]):
                detail = f"the old contract's example {number} is now invalid"
                name, origin = contract_label(file), new.origin(file, "")
                yield Change("breaking", name, place, "example-refused", detail, origin, example)


def _is_along(place: str, broken: str) -> bool:
    """Whether a break that is already reported lies at `place`, inside it or around it."""
    steps = zip(broken.split("/"), place.split("/"), strict=False)
    return all(step in ("*", other) for step, other in steps)
