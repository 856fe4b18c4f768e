"""Compares the contracts with a folder of cases, and drafts the cases that it lacks."""

import json
import re
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from qortex.codegen.bundle import bundle, counts_rules
from qortex.codegen.drafts.constraints import Constraint, constraints
from qortex.codegen.drafts.coverage import Coverage, pointer
from qortex.codegen.drafts.spots import Samples, Spot, Steps, own_schema, possible_spots
from qortex.codegen.model import Model
from qortex.codegen.sources import ContractError, Sources, contract_name
from qortex.codegen.writers import as_json

Entry = dict[str, Any]


class Drafts:
    """`files` holds the new cases and the index, and `left` what must be written by hand.

    A case that the `released` schemas would judge otherwise is only recommended, so that an
    implementation of that release still passes.
    """

    def __init__(self, model: Model, folder: Path, released: Path) -> None:
        self.files: dict[Path, str | None] = {}
        self.left: list[str] = []
        self.model, self.coverage = model, Coverage()
        self._folder = folder
        self._released = Sources.read(released).files
        index = folder / "index.json"
        try:
            text = index.read_text(encoding="utf-8-sig") if index.exists() else "[]"
            self._entries: list[Entry] = json.loads(text)
            for file in model.contracts:
                self._read_cases(file)
        except (ValueError, LookupError, TypeError, yaml.YAMLError) as error:
            raise ContractError(f"{index}: cannot read the cases: {error}") from None
        known = len(self._entries)
        # A contract that only refers to another comes last, so that the other gets the cases.
        for file in sorted(model.contracts, key=lambda file: "$ref" in model.sources.files[file]):
            _Drafter(self, file).draft()
        if lines := [f"  {json.dumps(entry)}" for entry in self._entries[known:]]:
            opening = text.rstrip().removesuffix("]").rstrip() + "," * bool(known)
            self.files[index] = opening + "\n" + ",\n".join(lines) + "\n]\n"

    def add(self, file: str, words: str, document: Any, problem: dict[str, str] | None) -> None:
        contract, slug = contract_name(file), "-".join(re.findall("[a-z0-9]+", words.lower()))
        case = stem = f"documents/{contract}/{'invalid' if problem else 'valid'}/{slug}"
        taken, number = {entry["id"] for entry in self._entries}, 1
        while case in taken or (self._folder / f"{case}.json").exists():
            number += 1
            case = f"{stem}-{number}"
        entry: Entry = {"id": case, "level": 1, "requirement": "DOC-1", "file": f"{case}.json"}
        entry["contract"] = contract
        entry |= {"problem": problem} if problem else {"value": f"{case}.value.json"}
        if self._released and not self._is_as_released(file, document, is_valid=not problem):
            entry["recommended"] = True
        self._entries.append(entry)
        for name in filter(None, [entry["file"], entry.get("value")]):
            self.files[self._folder / name] = as_json(document)
        self.coverage.add(Spot(self.model.contracts[file], file, document), problem)

    def _is_as_released(self, file: str, document: Any, *, is_valid: bool) -> bool:
        schema = self._released.get(file)
        return bool(schema and jsonschema.Draft7Validator(schema).is_valid(document) == is_valid)

    def _read_cases(self, file: str) -> None:
        for entry in self._entries:
            if entry["id"].startswith(f"documents/{contract_name(file)}/"):
                path = self._folder / (entry.get("value") or entry["file"])
                load = json.loads if path.suffix == ".json" else yaml.safe_load
                document = Spot(self.model.contracts[file], file, load(path.read_bytes()))
                self.coverage.add(document, None if "value" in entry else entry["problem"])


class _Drafter:
    """Drafts for one contract. `jsonschema`, which the runtime does not use, confirms each case."""

    def __init__(self, drafts: Drafts, file: str) -> None:
        self.drafts, self.file = drafts, file
        schema = bundle(drafts.model.sources, file)
        self.examples, self.is_counted = schema["examples"], counts_rules(schema)
        self.oracle, self.samples = jsonschema.Draft7Validator(schema), Samples(self.examples)

    def draft(self) -> None:
        coverage, spots = self.drafts.coverage, self._spots()
        for spot in spots:
            found = list(constraints(spot, self.samples))
            for constraint in found:
                if not coverage.has(spot, constraint) and not self._add_invalid(spot, constraint):
                    self._leave(spot.shape.origin, f"found no case for {constraint.code}")
            if spot.site not in coverage.invalid_sites:
                any(self._add_invalid(spot, constraint) for constraint in found)
            if spot.shape.schema.keys() & {"if", "allOf"}:
                self._leave(spot.shape.origin, "cases for conditions are not drafted")
        # The innermost come first, because their cases hold what is around them.
        for spot in reversed(spots):
            if spot.site not in coverage.valid_sites:
                document = self._whole(spot, spot.value)
                self.drafts.add(self.file, _words(spot.steps, "given"), document, None)

    def _spots(self) -> list[Spot]:
        """Each site once, in the first example that stays valid with a value there."""
        found: dict[str, Spot | None] = {}
        for example in self.examples:
            root = Spot(self.drafts.model.contracts[self.file], self.file, example)
            for spot in possible_spots(root, self.samples):
                if found.get(spot.site) is None:
                    has_value = spot.value is not None
                    is_valid = has_value and self.oracle.is_valid(self._whole(spot, spot.value))
                    found[spot.site] = spot if is_valid else None
        for site, usable in found.items():
            if usable is None and site not in self.drafts.coverage.invalid_sites:
                self._leave(site, 'found no valid value; show one in the contract\'s "examples"')
        return [spot for spot in found.values() if spot]

    def _add_invalid(self, spot: Spot, constraint: Constraint) -> bool:
        steps = spot.steps if constraint.key is None else (*spot.steps, constraint.key)
        for value in constraint.attempts:
            if not constraint.is_tested_by(value, own_schema(spot.shape)):
                continue
            is_the_count = spot.steps == ("metadata", "rule_count")
            document = spot.put(value) if is_the_count else self._whole(spot, value)
            errors = list(self.oracle.iter_errors(document))
            if errors and all(_is_about(error, steps) for error in errors):
                problem = {"code": constraint.code, "pointer": pointer(steps)}
                self.drafts.add(self.file, _words(steps, constraint.name), document, problem)
                return True
        return False

    def _whole(self, spot: Spot, value: Any) -> Any:
        match document := spot.put(value):
            case {"rules": list(rules), "metadata": {"rule_count": int()}} if self.is_counted:
                return document | {"metadata": document["metadata"] | {"rule_count": len(rules)}}
        return document

    def _leave(self, place: str, reason: str) -> None:
        if (line := f"{place}: {reason}") not in self.drafts.left:
            self.drafts.left.append(line)


def _is_about(error: jsonschema.ValidationError, steps: Steps) -> bool:
    """Whether `error` is the fault at `steps`, and not a second one that it caused."""
    path, keywords = tuple(error.absolute_path), set(error.schema_path)
    is_of_union = error.validator in ("anyOf", "oneOf") and path == steps[: len(path)]
    is_of_key = (
        error.validator in ("required", "additionalProperties") or "propertyNames" in keywords
    )
    is_there = path == steps or is_of_union or (is_of_key and path == steps[:-1])
    return is_there and keywords.isdisjoint({"then", "else"})


def _words(steps: Steps, fault: str) -> str:
    names = [step for step in steps if isinstance(step, str)] or ["document"]
    is_item = bool(steps) and isinstance(steps[-1], int)
    return " ".join([*names[-2:], "item" if is_item else "", fault])
