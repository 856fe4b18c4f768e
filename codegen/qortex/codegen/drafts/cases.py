"""Compares the contracts with a folder of cases, and drafts the cases that it lacks."""

import json
import math
import re
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

from jsonschema_rs import ValidationError, ValidationErrorKind

from qortex.codegen.drafts.probes import Probe, forbids, probes, round_trip_probes
from qortex.codegen.drafts.sites import Drafter, Site
from qortex.codegen.reading import read_sources
from qortex.codegen.samples.search import Search
from qortex.codegen.samples.structure import DefinitionTable, pointer, spelling, validator
from qortex.codegen.sources import UNIONS, ContractError, Sources, contract_name

Entry = dict[str, Any]

_LONGEST_NAME = 80


class Drafts:
    """`files` holds the new cases and the index, and `left` what must be written by hand.

    A case that the `released` contracts would judge otherwise is only recommended, so that an
    implementation of that release still passes. `for_round_trips` adds the contracts' examples, and
    the valid values that types tend to lose. `most_places` bounds the work: the contracts share it,
    and `left_out` then says how many fields have no case.
    """

    def __init__(
        self,
        sources: Sources,
        folder: Path,
        released: Path | None = None,
        *,
        for_round_trips: bool = False,
        most_places: int = 10**9,
    ) -> None:
        self.files: dict[Path, str | None] = {}
        self.left: list[str] = []
        self.left_out = ""
        self._folder, self._for_round_trips = folder, for_round_trips
        old = read_sources([released]).files if released and released.is_dir() else {}
        self._released = {file: validator(schema) for file, schema in old.items()}
        self._documents: set[tuple[str, str]] = set()
        self._values: dict[tuple[str, bool], list[Any]] = defaultdict(list)
        """What the valid and the invalid cases already have at each place."""
        self._stems: Counter[str] = Counter()
        bundles = sources.bundles().items()
        searches = {
            file: Search(DefinitionTable(each.get("definitions", {}))) for file, each in bundles
        }
        contracts = [Drafter(sources, f, searches[sources.ref(f).file]) for f in sources.files]
        index = folder / "index.json"
        try:
            text = index.read_text(encoding="utf-8-sig") if index.exists() else "[]"
            self._entries: dict[str, Entry] = {entry["id"]: entry for entry in json.loads(text)}
            for contract in contracts:
                self._read_cases(contract)
        except (ValueError, LookupError, TypeError, OSError) as error:
            raise ContractError(f"{index}: cannot read the cases: {error}") from None
        known, seen = len(self._entries), set[str]()
        # What contracts share needs a case in only one of them: the one that has the most.
        counts = Counter(file for file, _ in self._documents)
        contracts.sort(key=lambda each: -counts[each.root.file])
        spare, is_cut = most_places, False
        for done, contract in enumerate(contracts):
            share = math.ceil(spare / (len(contracts) - done))
            sites = list(islice(contract.sites(seen), share))
            self._draft(contract, sites)
            spare, is_cut = spare - len(sites), is_cut or len(sites) == share
        if is_cut:
            by_bundle = {each.definitions: each for each in contracts}
            fields = {field for each in by_bundle.values() for field in each.fields()}
            missed = len(fields - seen)
            self.left_out = f"{missed:,} of {len(fields):,} fields" if missed else ""
        self.left = [
            f'{place}: found no valid value; if there is one, show it in "examples"'
            for place in dict.fromkeys(self.left)
            if place not in seen
        ]
        if lines := [f"  {json.dumps(each)}" for each in list(self._entries.values())[known:]]:
            opening = text.rstrip().removesuffix("]").rstrip() + "," * bool(known)
            self.files[index] = opening + "\n" + ",\n".join(lines) + "\n]\n"

    def _read_cases(self, contract: Drafter) -> None:
        import yaml  # Here, since every run of codegen loads this module.

        file = contract.root.file
        for case, entry in self._entries.items():
            if case.startswith(f"documents/{contract_name(file)}/"):
                path = self._folder / (entry.get("value") or entry["file"])
                load = json.loads if path.suffix == ".json" else yaml.safe_load
                try:
                    document = json.loads(json.dumps(load(path.read_bytes()), default=str))
                except yaml.YAMLError as error:
                    raise ValueError(error) from None
                self._documents.add((file, spelling(document)))
                for place, value in contract.values_in(document):
                    self._values[str(place), "value" in entry].append(value)

    def _draft(self, contract: Drafter, sites: list[tuple[Site, bool]]) -> None:
        for example in contract.examples if self._for_round_trips else ():
            self._add(contract, "example", example, Probe("example", (), is_valid=True))
        # The innermost come first, since a document is named for the first site that asks for it.
        for site, has_value in reversed(sites):
            if has_value:
                more = round_trip_probes(site.place.node) if self._for_round_trips else ()
                for probe in [*probes(site.place.node), *more]:
                    self._probe(contract, site, probe)
            elif not forbids(site.place.node):
                self.left.append(str(site.place))

    def _probe(self, contract: Drafter, site: Site, probe: Probe) -> None:
        known = self._values.get((str(site.place), probe.is_valid))
        if not (known and any(map(contract.definitions.judge(*probe.schemas), known))):
            documents = contract.documents(site, *probe.schemas, valid=probe.is_valid)
            for document in islice(documents, 1):
                self._add(contract, _words(site, probe), document, probe)

    def _add(self, contract: Drafter, words: str, document: Any, probe: Probe) -> None:
        file = contract.root.file
        if (key := (file, spelling(document))) in self._documents:
            return
        self._documents.add(key)
        verdict = "valid" if probe.is_valid else "invalid"
        case = self._new_id(f"documents/{contract_name(file)}/{verdict}/{words}")
        entry: Entry = {"id": case, "level": 1, "requirement": "DOC-1", "file": f"{case}.json"}
        entry["contract"] = contract_name(file)
        if probe.is_valid:
            entry["value"] = entry["file"]
        else:  # A round trip asks only for the verdict.
            entry["problem"] = {} if self._for_round_trips else _problem(contract, document)
        if self._released:
            old = self._released.get(file)
            if old is None or old.is_valid(document) != probe.is_valid:
                entry["recommended"] = True
        self._entries[case] = entry
        self.files[self._folder / entry["file"]] = json.dumps(document, indent=2) + "\n"

    def _new_id(self, stem: str) -> str:
        while True:
            self._stems[stem] += 1
            case = f"{stem}-{self._stems[stem]}".removesuffix("-1")
            if case not in self._entries and not (self._folder / f"{case}.json").exists():
                return case


def _words(site: Site, probe: Probe) -> str:
    names = [step for step in site.steps if isinstance(step, str)] or ["document"]
    is_item = bool(site.steps) and isinstance(site.steps[-1], int)
    words = " ".join([*names[-2:], "item" if is_item else "", probe.name])
    return "-".join(re.findall("[a-z0-9]+", words.lower()))[-_LONGEST_NAME:]


def _problem(contract: Drafter, document: Any) -> dict[str, str]:
    """The code and pointer of DOC-9. They are left open unless the document has one plain fault."""
    codes = defaultdict(set)
    for error in contract.validator.iter_errors(document):
        codes[pointer([*error.instance_path, *_keys_of(error)])].add(error.kind.name)
    (place, found), *others = codes.items()
    if "pattern" in found:
        found -= {"not"}
    if others or found & {*UNIONS} or (len(found) > 1 and "type" not in found):
        return {}
    return {"code": "type" if "type" in found else found.pop(), "pointer": place}


def _keys_of(error: ValidationError) -> list[str]:
    """The key that a fault of an object is about, if there is one."""
    match error.kind:
        case ValidationErrorKind.Required():
            return [error.kind.property]
        case ValidationErrorKind.AdditionalProperties():
            return error.kind.unexpected[:1]
        case ValidationErrorKind.PropertyNames():
            return [str(error.kind.error.instance)]
    return []
