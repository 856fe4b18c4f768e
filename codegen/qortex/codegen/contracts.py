"""Decides which schemas of the user's documents are contracts, names them and bundles them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from qortex.codegen.checks import accepts_everything, keep_valid_examples
from qortex.codegen.dialect import (
    DEFINITIONS,
    Bundle,
    Library,
    Location,
    Rewriter,
    description_draft,
    used_schemas,
)
from qortex.codegen.documents import is_collection
from qortex.codegen.settings import Settings
from qortex.codegen.sources import (
    ContractError,
    Schema,
    Sources,
    bundle_name,
    contract_name,
    version_of,
)

_MOST_COPIES = 50_000
"""Past so many, the contracts of a file of definitions share one bundle."""
_LONGEST_NAME = 150
_SHARED = "definitions.json"


@dataclass
class _Candidate:
    """A schema that is to be the contract `name`, or a file that could not be read."""

    file: str
    name: str
    root: Location | None = None
    key: str = ""
    """Its name in a file of definitions."""
    examples: Sequence[Location] = ()

    @property
    def place(self) -> str:
        return str(self.root) if self.key else self.file


class Contracts:
    """Makes the contracts of a library."""

    def __init__(self, library: Library, settings: Settings) -> None:
        self._library, self._rewriter, self._settings = library, Rewriter(library), settings
        self._files: dict[str, Schema] = {}
        self._origins: dict[str, dict[str, str]] = {}
        self._shared: dict[str, str] = {}
        self._refused: dict[str, str] = {}
        self.written_at: dict[str, str] = {}
        """For each contract, the file or the place by which `exclude` would leave it out."""

    def sources(
        self, documents: Mapping[str, Any], unread: Mapping[str, str], skipped: Mapping[str, str]
    ) -> Sources:
        """`unread` and `skipped` give the reason for each file that is not among `documents`."""
        unread, skipped = dict(unread), dict(skipped)
        candidates = list(self._candidates(documents, unread, skipped))
        candidates += [_Candidate(file, bundle_name(file)) for file in unread]
        _name_apart(candidates)
        by_file: dict[str, list[_Candidate]] = {}
        for each in candidates:
            if self._is_free(each, unread.get(each.file)):
                by_file.setdefault(each.file, []).append(each)
        for file, group in by_file.items():
            self._bundle_file(file, group)
        skipped |= self._rewriter.descriptions.skipped
        unused = sorted(skipped.keys() - self._library.files_referred_to)
        files = dict(sorted(self._files.items()))
        counted = (file for file in files if file.split(".")[0] in self._settings.counts_rules)
        sources = Sources(
            files,
            self._origins,
            frozenset(counted),
            skipped=tuple(f"{file}: skipped; {skipped[file]}" for file in unused),
            refused=self._refused,
            style_faults=tuple(self._rewriter.unknown_keywords),
            settings=self._settings,
            shared=self._shared,
        )
        examples = {each.name: each.examples for each in candidates if each.examples}
        found = (*accepts_everything(sources), *keep_valid_examples(sources, examples))
        return replace(sources, warnings=tuple(dict.fromkeys([*self._rewriter.warnings, *found])))

    def _candidates(
        self, documents: Mapping[str, Any], unread: dict[str, str], skipped: dict[str, str]
    ) -> Iterator[_Candidate]:
        others = [file for file, each in documents.items() if not description_draft(each)]
        collections = [file for file in others if is_collection(documents[file])]
        roots = {self._library.root(f): bundle_name(f) for f in others if f not in collections}
        yield from (_Candidate(root.file, name, root) for root, name in roots.items())
        known = dict(roots)
        for file in (file for file in documents if file not in others):
            try:
                entries = self._rewriter.descriptions.read(file)
            except ContractError as error:
                unread[file] = str(error)
                continue
            if not entries:
                skipped[file] = "it has no components.schemas and no message payloads"
            for each in entries:
                # It may be a contract already, as a file or through another description.
                if known.get(each.schema) != (name := bundle_name(each.name)):
                    known[each.schema] = name
                    yield from self._definition(file, *each)
        used_schemas(self._rewriter, roots)  # This shows which of the collections they refer to.
        referred_to = set(self._library.files_referred_to)
        for file in collections:
            if file in referred_to or PurePosixPath(file).name == _SHARED:
                skipped[file] = "no contract refers to its definitions"
                continue
            root = self._library.root(file)
            for keyword in sorted(root.value.keys() & DEFINITIONS):
                for key in root.value[keyword]:
                    yield from self._definition(file, key, self._library.at(root, keyword, key))

    def _definition(
        self, file: str, key: str, root: Location, examples: Sequence[Location] = ()
    ) -> Iterator[_Candidate]:
        if not self._settings.excludes(str(root)):
            name = f"{key.replace('/', '_')}.v{version_of(bundle_name(file))}.json"
            yield _Candidate(file, bundle_name(name), root, key, examples)

    def _is_free(self, each: _Candidate, fault: str | None) -> bool:
        """Whether it can have its name. If it cannot, or has a `fault`, it is refused."""
        other = self.written_at.get(each.name, "").partition("#")[0]
        if other and not fault:
            name = "the same" if each.key else contract_name(each.name)
            fault = f"the contracts of {other} and {each.file} would be called {name}; rename one"
        elif len(each.name) > _LONGEST_NAME:
            fault = f"{each.place}: its contract's name would be too long; shorten it"
        if fault:
            self._refused[each.name] = fault
        self.written_at[each.name] = each.file if other else each.place
        self._origins.setdefault(each.name, {"": str(each.root or f"{each.file}#")})
        return each.name not in self._refused

    def _bundle_file(self, file: str, group: list[_Candidate]) -> None:
        """Gives each contract a bundle of its own, or else one to them all."""
        is_description, copies = description_draft(self._library.root(file).value), 0
        for each in () if is_description else group:
            self._bundle([each], each.name)
            if (copies := copies + len(self._origins[each.name])) > _MOST_COPIES:
                break
        if is_description or (copies > _MOST_COPIES and group[0].key):
            # With a second dot, it is no contract's name.
            family, _, ending = bundle_name(file.replace("/", "_")).partition(".")
            home = f"{family}.definitions.{ending}"
            while home in self._shared.values():
                home = home.replace(".", "_.", 1)
            self._bundle(group, home)

    def _bundle(self, group: list[_Candidate], home: str) -> None:
        """`home` is the file of a package that is to hold them."""
        roots = {each.name: each.root for each in group if each.root}
        keys = {each.root: each.key for each in group if each.root and each.name != home}
        try:
            bundle = Bundle(self._rewriter, roots, keys, self._settings)
        except ContractError as error:
            self._refused |= dict.fromkeys(roots, str(error))
        else:
            self._files |= bundle.schemas
            self._origins |= {file: {"": self._origins[file][""]} for file in roots}
            self._origins[home] = self._origins.get(home, {}) | bundle.origins
            self._shared |= {file: home for file in bundle.schemas if file != home}
            self._refused |= bundle.refused


def _name_apart(candidates: list[_Candidate]) -> None:
    """Where several files want one name, each puts its folders before it, the nearest first.

    Definitions give way first, and start with their file's name. Within one file they get numbers.
    """
    seen: Counter[tuple[str, str]] = Counter()
    for each in candidates:
        seen[each.file, each.name] += 1
        if (number := seen[each.file, each.name]) > 1:
            each.name = each.name.replace(".", f"_{number}.", 1)
    outer = {}
    for each in candidates:
        folders = [part for part in PurePosixPath(each.file).parent.parts if part != ".."]
        outer[id(each)] = folders + [each.file] * bool(each.key)
    while True:
        wanted = Counter(each.name for each in candidates)
        # All versions of a contract keep one name.
        tied = {name.partition(".")[0] for name, count in wanted.items() if count > 1}
        moving = [c for c in candidates if c.name.partition(".")[0] in tied and outer[id(c)]]
        if not moving:
            return
        for each in [each for each in moving if each.key] or moving:
            each.name = f"{bundle_name(outer[id(each)].pop()).partition('.')[0]}_{each.name}"
