"""From the user's files to contracts. Every file is used, or named as skipped."""

import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import jiter
import jsonschema_rs

from qortex.codegen.dialect import (
    DEFINITIONS,
    FORMS,
    TYPES,
    Bundle,
    Library,
    Location,
    MissingFile,
    Rewriter,
)
from qortex.codegen.settings import SETTINGS_FILE, parse_settings
from qortex.codegen.sources import (
    ContractError,
    Schema,
    Sources,
    bundle_name,
    contract_name,
    version_of,
)

_MOST_COPIES, _LONGEST_NAME = 50_000, 150
_SHARED = "definitions.json"
_YAML = (".yaml", ".yml")
_OTHER_FOLDERS = ("released", "node_modules")
_TELLING_KEYWORDS = (
    *("properties", "patternProperties", "additionalProperties", "prefixItems"),
    *("$ref", "allOf", "anyOf", "oneOf", "enum", *DEFINITIONS),
)
_INDEX = re.compile(rb'\{\s*"[^"]+": \{\s*"file": "[^"]+\.schema\.json",\s*"(type|pointer)"')
_NO_SCHEMA = 'it does not look like a schema; if it is one, give it a "$schema"'


def common_folder(paths: Sequence[Path]) -> Path:
    """The folder that holds all `paths`. Places in messages start there."""
    folders = [path if path.is_dir() else path.parent for path in paths]
    if len(set(folders)) == 1:
        return folders[0]
    return Path(os.path.relpath(os.path.commonpath([*map(os.path.abspath, folders)])))


def read_sources(paths: Iterable[Path], *, lenient: bool = False) -> Sources:
    """The contracts in files and folders. Raises `ContractError`.

    A `lenient` reading lists a contract that it cannot take in `refused`, and goes on.
    """
    home = common_folder(paths := list(paths))

    def name(path: Path) -> str:
        return Path(os.path.relpath(path, home)).as_posix()

    def read(file: str) -> bytes | None:
        return (home / file).read_bytes() if os.path.isfile(home / file) else None

    reading = _Reading(read)
    for path in paths:
        if not path.is_dir():
            reading.add(name(path), is_named=True)
    for folder in filter(Path.is_dir, paths):
        reading.add_folder(name(folder), lambda inner: _listing(home / inner))
    return reading.sources(lenient)


def sources_from(contents: Mapping[str, bytes], *, lenient: bool = False) -> Sources:
    """As `read_sources` of a folder that holds `contents`, by relative POSIX path."""
    listings: dict[str, dict[str, bool]] = {".": {}}
    for file in map(PurePosixPath, contents):
        for path in (file, *file.parents[:-1]):
            listings.setdefault(str(path.parent), {})[path.name] = path != file
    reading = _Reading(contents.get)
    reading.add_folder(".", listings.__getitem__)
    return reading.sources(lenient)


def is_index(raw: bytes | None) -> bool:
    """Whether this is an index.json that was generated. JSON has no comment to say so."""
    return bool(_INDEX.match((raw or b"").removeprefix(BOM_UTF8)))


def _listing(folder: Path) -> dict[str, bool]:
    return {each.name: each.is_dir() and not each.is_symlink() for each in folder.iterdir()}


class _Reading:
    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._read = read
        self._documents: dict[str, Any] = {}
        self._bundles: dict[str, Bundle] = {}
        self._refused: dict[str, str] = {}
        self.skipped: dict[str, str] = {}

    def add_folder(self, folder: str, listing: Callable[[str], dict[str, bool]]) -> None:
        """`listing` gives the entries of a folder, and for each whether it is a folder."""
        for name, is_folder in sorted(listing(folder).items()):
            path = str(PurePosixPath(folder, name))
            if name.startswith("."):
                continue
            if not is_folder:
                self.add(path)
            elif name in _OTHER_FOLDERS:
                self.skipped[f"{path}/"] = "it is read only if you name it"
            elif is_index(self._read(f"{path}/schemas/index.json")):
                self.skipped[f"{path}/"] = "it was generated"
            else:
                self.add_folder(path, listing)

    def add(self, file: str, is_named: bool = False) -> None:
        if file == SETTINGS_FILE or file in self._documents:
            return
        if not is_named and not file.lower().endswith((".json", *_YAML)):
            self.skipped[file] = "it is no .json, .yaml or .yml file"
            return
        try:
            document = self._load(file)
        except ContractError as error:
            self._refused[bundle_name(file)] = str(error)
            return
        has_keyword = isinstance(document, dict) and document.keys() & {"$schema", *FORMS}
        if _is_schema(file, document) or (is_named and has_keyword):
            self._documents[file] = document
        elif is_named:
            self._refused[bundle_name(file)] = f"{file}: {_NO_SCHEMA}"
        else:
            self.skipped[file] = _NO_SCHEMA

    def _load(self, file: str) -> Any:
        try:
            raw = self._read(file)
        except OSError as error:
            raise ContractError(f"{file}: {error.strerror}") from None
        if raw is None:
            raise MissingFile(f"{file}: is no regular file; save the schema in one")
        return _parsed(raw, file)

    def sources(self, lenient: bool) -> Sources:
        documents = dict(sorted(self._documents.items()))
        rewriter = Rewriter(Library(documents, self._load))
        collections = [file for file, each in documents.items() if _is_collection(each)]
        for file in documents:
            if file not in collections:
                self._bundle(rewriter, rewriter.library.root(file), bundle_name(file))
        shared = set(rewriter.files_referred_to)
        for file in collections:
            if file in shared or PurePosixPath(file).name == _SHARED:
                self.skipped[file] = "no contract refers to its definitions"
            else:
                self._bundle_definitions(rewriter, file)
        if self._refused and not lenient:
            raise ContractError("\n".join(dict.fromkeys(self._refused.values())))
        files = {file: self._bundles[file].schema for file in sorted(self._bundles)}
        origins = {file: each.origins for file, each in self._bundles.items()}
        settings = parse_settings(self._read(SETTINGS_FILE) or b"", SETTINGS_FILE)
        counted = frozenset(each for each in files if each.split(".")[0] in settings.counts_rules)
        examples = [
            warning
            for file, schema in files.items()
            for warning in _drop_wrong_examples(schema, origins[file][""], file in counted)
        ]
        unused = self.skipped.keys() - rewriter.files_referred_to
        return Sources(
            files,
            origins,
            counted,
            skipped=tuple(f"{file}: skipped; {self.skipped[file]}" for file in sorted(unused)),
            refused=self._refused,
            warnings=(*rewriter.warnings, *examples),
            style_faults=tuple(rewriter.unknown_keywords),
            settings=settings,
        )

    def _bundle_definitions(self, rewriter: Rewriter, file: str) -> None:
        """Makes a contract of each."""
        root, version = rewriter.library.root(file), version_of(bundle_name(file))
        copies = 0
        for keyword in sorted(root.value.keys() & DEFINITIONS):
            for name in root.value[keyword]:
                contract = bundle_name(f"{name.replace('/', '_')}.v{version}.json")
                self._bundle(rewriter, rewriter.library.at(root, keyword, name), contract)
                copies += len(self._bundles[contract].origins) if contract in self._bundles else 0
                if copies > _MOST_COPIES:
                    self._refused[bundle_name(file)] = (
                        f"{file}: as contracts, its definitions would hold over {_MOST_COPIES:,} "
                        "copies of each other; write schemas that refer to those that you need"
                    )
                    return

    def _bundle(self, rewriter: Rewriter, root: Location, file: str) -> None:
        if taken := self._bundles.get(file):
            both = f"{taken.origins['']} and {root}"
            self._refused[file] = f"{both} would both be called {contract_name(file)}; rename one"
            return
        if len(file) > _LONGEST_NAME:
            self._refused[file] = f"{root}: its contract's name would be too long; shorten it"
            return
        try:
            self._bundles[file] = Bundle(rewriter, root, file)
        except ContractError as error:
            self._refused[file] = str(error)
        except RecursionError:
            self._refused[file] = f"{root}: its references nest too deeply; use definitions"


def _parsed(raw: bytes, file: str) -> Any:
    is_yaml = file.lower().endswith(_YAML)
    # The runtime imports our generated types, which must not be needed to generate them again.
    if not is_yaml:
        with suppress(ValueError):
            document = jiter.from_json(raw.removeprefix(BOM_UTF8), catch_duplicate_keys=True)
            json.dumps(document, allow_nan=False)  # jiter reads 1e999 as infinity.
            return document
    from qortex.interop import InvalidDocument, parse_json, parse_yaml

    try:
        return (parse_yaml if is_yaml else parse_json)(raw, file)
    except InvalidDocument as error:
        raise ContractError(str(error)) from None


def _is_schema(file: str, document: Any) -> bool:
    """Tells a schema from the documents and settings that share its folder."""
    if ".schema." in PurePosixPath(file).name:
        return True
    if not isinstance(document, dict):
        return False
    if "json-schema.org" in str(document.get("$schema")) or document.get("type") in TYPES:
        return True
    return not document.keys().isdisjoint(_TELLING_KEYWORDS) and (
        "type" not in document or FORMS["type"][0](document["type"])
    )


def _is_collection(document: Any) -> bool:
    """Whether a file has definitions, and says nothing of a value itself."""
    if not isinstance(document, dict) or not document.keys().isdisjoint(FORMS):
        return False
    groups = [document[key] for key in DEFINITIONS if key in document]
    return any(groups) and all(isinstance(each, dict) for each in groups)


def _drop_wrong_examples(schema: Schema, origin: str, counts_rules: bool) -> Iterator[str]:
    """Conformance runs and `compat` take an example for a valid document."""
    if not schema.get("examples"):
        return
    options = jsonschema_rs.RegexOptions()
    try:
        validator = jsonschema_rs.Draft7Validator(schema, pattern_options=options, offline=True)
    except ValueError as error:
        raise ContractError(f"{origin}: cannot be compiled: {str(error).splitlines()[0]}") from None
    examples, schema["examples"] = schema["examples"], []
    for number, example in enumerate(examples):
        fault = ""
        match next(validator.iter_errors(example), None), example:
            case jsonschema_rs.ValidationError(instance_path=steps, message=message), _:
                fault = "".join(f"/{step}" for step in steps) + f": {message:.200}"
            case None, {"rules": list(rules), "metadata": {"rule_count": stated}} if counts_rules:
                fault = f": rule_count is not {len(rules)}" if stated != len(rules) else ""
        if fault:
            yield f"{origin}/examples/{number}{fault}; mend the example or the schema"
        else:
            schema["examples"].append(example)
