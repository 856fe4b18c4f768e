"""Compares two sets of contracts, and shows a document that each breaking change loses."""

from collections.abc import Iterator
from typing import Any

from msgspec import UNSET, Struct

from qortex.codegen.compat.differences import Comparison, Effect
from qortex.codegen.compat.proofs import Prover
from qortex.codegen.samples import Search, pointer, validator, with_true_count
from qortex.codegen.sources import Schema, Sources, bundle_name, role_of
from qortex.codegen.types import Model

_MOST_EXAMPLES_TRIED = 4


class Change(Struct, frozen=True):
    """`breaking`: a valid document no longer is. `widening`: old consumers refuse some new ones.

    `unknown`: a file could not be judged. `place` is a JSON Pointer into documents, with `*` for
    each item of a list or value of a map. `example` is a document that was valid and no longer is,
    if one was found.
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


def compare(old: Sources, new: Sources) -> list[Change]:
    """Every change that affects a verdict or generated code. Raises `ContractError`."""
    changes: list[Change] = []
    models, refused = (Model(old), Model(new)), old.refused.keys() | new.refused.keys()
    for file in sorted({*old.files, *new.files, *refused}):
        name = file.removesuffix(".schema.json")
        homes = {bundle_name(each.origin(file, "").partition("#")[0]) for each in (old, new)}
        if file in refused:
            side, sources = ("new", new) if file in new.refused else ("old", old)
            changes.append(Change("unknown", name, "", f"{side}-not-read", sources.refused[file]))
        elif file in old.files and file in new.files:
            changes += _of_contract(name, file, *models)
        elif homes & refused:
            continue  # It is a definition of a file that could not be read.
        elif file in old.files:
            changes.append(Change("breaking", name, "", "contract-removed", "its file is gone"))
        else:
            changes.append(Change("compatible", name, "", "contract-added", "a new file"))
    return changes


def _of_contract(name: str, file: str, old: Model, new: Model) -> list[Change]:
    before, after = old.sources.files[file], new.sources.files[file]
    # Variants can share a difference, and a lost field can change both verdicts and code.
    found: dict[tuple[str, str, str], Change] = {}
    for change in [*_of_verdicts(name, before, after), *_of_code(name, file, old, new)]:
        key = change.place, change.kind, "" if change.kind == "field-removed" else change.detail
        if key not in found or (found[key].example is UNSET and change.effect == "breaking"):
            found[key] = change
    changes = [*found.values(), *_of_examples(name, before, after)]
    if role_of(before) != role_of(after):
        detail = f"from {role_of(before)} to {role_of(after)}"
        changes.append(Change("breaking", name, "", "role-changed", detail))
    return changes


def _of_verdicts(name: str, old: Schema, new: Schema) -> Iterator[Change]:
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
        if each.effect == "breaking" and example is UNSET and prover.covers(prover.new, prover.old):
            yield Change("widening", name, each.place, "condition-removed", each.detail)
        else:
            yield Change(each.effect, name, each.place, each.kind, each.detail, example)


def _of_examples(name: str, old: Schema, new: Schema) -> Iterator[Change]:
    examples = old.get("examples", ())
    errors_in = validator(new).iter_errors if examples else None
    for number, example in enumerate(examples, 1):
        if errors_in and (error := next(errors_in(example), None)):
            detail = f"the old contract's example {number} is now invalid"
            yield Change(
                "breaking", name, pointer(error.instance_path), "example-refused", detail, example
            )


def _of_code(name: str, file: str, old: Model, new: Model) -> Iterator[Change]:
    """The types and fields that a program could use and no longer can."""
    queue, seen = [("", old.contracts[file], new.contracts.get(file))], set()
    for place, was, here in queue:
        # A type can move, as when it becomes one member of a union.
        now = here if here and here.kind == was.kind else new.types.get(was.name, here)
        if (was, now) in seen:
            continue
        seen.add((was, now))
        if was.name and not (now and now.name):
            yield Change(
                "breaking", name, place, "type-removed", f"{was.name} is no longer generated"
            )
            continue
        if now and was.name and was.name != now.name:
            detail = f"code that uses {was.name} must now say {now.name}"
            yield Change("breaking", name, place, "type-renamed", detail)
        kept = now.steps() if now else {}
        fields = {pointer([field.key]) for field in was.fields if was.kind == "record"}
        for step, part in was.steps().items():
            if step in fields and step not in kept:
                yield Change(
                    "breaking", name, place + step, "field-removed", f"{was.name} no longer has it"
                )
            else:
                queue.append((place + step, part, kept.get(step)))
