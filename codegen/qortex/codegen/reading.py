"""From the user's files to contracts. Every file is used, or named as skipped."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from qortex.codegen.contracts import Contracts
from qortex.codegen.dialect import FORMS, Library, MissingFile, description_draft
from qortex.codegen.documents import YAML, is_schema, other_language, parsed
from qortex.codegen.settings import SETTINGS_FILE, exclude_line, parse_settings
from qortex.codegen.sources import ContractError, Sources

_OTHER_FOLDERS = ("released", "node_modules")
_INDEX = re.compile(rb'\{\s*"[^"]+": \{\s*"file": "[^"]+\.schema\.json",\s*"(type|pointer)"')
_NO_SCHEMA = 'it does not look like a schema; if it is one, give it a "$schema"'
_EXCLUDED = f"{SETTINGS_FILE} excludes it"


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
        self._settings = parse_settings(read(SETTINGS_FILE) or b"")
        self._documents: dict[str, Any] = {}
        self._refused: dict[str, str] = {}
        self._skipped: dict[str, str] = {}

    def add_folder(self, folder: str, listing: Callable[[str], dict[str, bool]]) -> None:
        """`listing` gives the entries of a folder, and for each whether it is a folder."""
        for name, is_folder in sorted(listing(folder).items()):
            path = str(PurePosixPath(folder, name))
            if name.startswith("."):
                continue
            if not is_folder:
                self.add(path)
            elif self._settings.excludes(f"{path}/"):
                self._skipped[f"{path}/"] = _EXCLUDED
            elif name in _OTHER_FOLDERS:
                self._skipped[f"{path}/"] = "it is read only if you name it"
            elif is_index(self._read(f"{path}/schemas/index.json")):
                self._skipped[f"{path}/"] = "it was generated"
            else:
                self.add_folder(path, listing)

    def add(self, file: str, is_named: bool = False) -> None:
        if file == SETTINGS_FILE or file in self._documents:
            return
        if self._settings.excludes(file):
            self._skipped[file] = _EXCLUDED
            return
        if not is_named and not file.lower().endswith((".json", *YAML)):
            self._skipped[file] = "it is no .json, .yaml or .yml file"
            return
        try:
            document = self._load(file)
        except ContractError as error:
            self._refused[file] = str(error)
            return
        has_keyword = isinstance(document, dict) and document.keys() & {"$schema", *FORMS}
        is_meant = is_schema(file, document) or (is_named and has_keyword)
        other = other_language(document)
        if description_draft(document) or (is_meant and not other):
            self._documents[file] = document
        elif is_meant or is_named:
            self._refused[file] = f"{file}: {other or _NO_SCHEMA}"
        else:
            self._skipped[file] = other or _NO_SCHEMA

    def _load(self, file: str) -> Any:
        try:
            raw = self._read(file)
        except OSError as error:
            raise ContractError(f"{file}: {error.strerror}") from None
        if raw is None:
            raise MissingFile(f"{file}: is no regular file; save the schema in one")
        return parsed(raw, file)

    def sources(self, lenient: bool) -> Sources:
        documents = dict(sorted(self._documents.items()))
        contracts = Contracts(Library(documents, self._load), self._settings)
        sources = contracts.sources(documents, self._refused, self._skipped)
        if sources.refused and not lenient:
            lines = list(dict.fromkeys(sources.refused.values()))
            if sources.files:
                places = [contracts.written_at[file] for file in sources.refused]
                line = exclude_line(self._settings, places)
                lines.append(f"to generate the other contracts, write in {SETTINGS_FILE}: {line}")
            raise ContractError("\n".join(lines))
        return sources
