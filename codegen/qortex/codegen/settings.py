"""The optional codegen.toml of a contracts folder, which holds each choice that no schema makes."""

import glob
import json
import os
import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

import msgspec

from qortex.codegen.errors import ContractError

SETTINGS_FILE = "codegen.toml"

_PythonName = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z]\w*(\.[A-Za-z]\w*)*\Z")]
_PackageName = Annotated[str, msgspec.Meta(pattern=r"^@?[A-Za-z0-9][A-Za-z0-9._/-]*\Z")]
_Distribution = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9]+([._-][A-Za-z0-9]+)*\Z")]
_GoPackage = Annotated[str, msgspec.Meta(pattern=r"^[a-z][a-z0-9_]*\Z")]
_Identifier = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z][A-Za-z0-9_]*\Z")]
# The versions that both npm and Python's packaging take.
_Version = Annotated[
    str,
    msgspec.Meta(pattern=r"^(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}(-(alpha|beta|rc)\.[0-9]+)?\Z"),
]


class OutputSettings(msgspec.Struct, forbid_unknown_fields=True):
    """The settings of one output folder. Paths start at the contracts folder."""

    version: _Version = "1.0.0"
    python_package: _PythonName = "contracts"
    python_distribution: _Distribution | None = None
    npm_package: _PackageName = "contracts"
    typescript_copies: tuple[str, ...] = ()
    go_module: _PackageName = "contracts"
    go_package: _GoPackage = "contracts"
    go_copies: tuple[str, ...] = ()
    reference: str | None = None


class CompatSettings(msgspec.Struct, forbid_unknown_fields=True):
    """The settings of `qortex compat`."""

    accept: tuple[str, ...] = ()
    """The breaking changes that are meant."""


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    """The whole file."""

    strict: bool = False
    counts_rules: tuple[str, ...] = ()
    """The contracts, in every version, whose `metadata.rule_count` is checked."""
    exclude: tuple[str, ...] = ()
    """Globs of the files, and of the places in them, that give no contract."""
    assume_objects: bool = False
    """Whether `properties` with no `type` means an object."""
    assume_arrays: bool = False
    """Whether `items` with no `type` means an array."""
    safe_integers: bool = False
    """Whether an integer with no bound lies within 2^53 - 1 of zero."""
    names: dict[str, _Identifier] = {}
    """The chosen name of a type, a field or a constant, by its place."""
    compat: CompatSettings = msgspec.field(default_factory=CompatSettings)
    output: dict[str, OutputSettings] = {}

    def excludes(self, place: str) -> bool:
        """Whether a file, a folder with its last slash, or a place in a file is left out."""
        patterns = (each.removeprefix("./") for each in self.exclude)
        return any(
            fnmatchcase(path, f"{pattern}{inside}")
            for pattern in patterns
            for inside in ("", "*" if pattern.endswith("/") else "/*")
            # "**/" also stands for no folder at all.
            for path in ((place, f"/{place}") if pattern.startswith("**/") else (place,))
        )

    def for_output(self, folder: Path, output: Path) -> OutputSettings:
        by_folder = {(folder / name).resolve(): each for name, each in self.output.items()}
        if output.resolve() in by_folder:
            return by_folder[output.resolve()]
        if any(Path(name).resolve() == output.resolve() for name in self.output):
            remedy = f'write [output."{os.path.relpath(output, folder)}"]'
            raise ContractError(f"{folder / SETTINGS_FILE}: its paths start at {folder}; {remedy}")
        return OutputSettings()


def names_line(place: str, name: str) -> str:
    """The line under [names] that gives `name` to the type, field or constant at `place`."""
    return f'{json.dumps(place, ensure_ascii=False)} = "{name}"'


def exclude_line(settings: Settings, places: Iterable[str]) -> str:
    """The line that leaves out `places`, and all that `settings` leaves out already."""
    patterns = dict.fromkeys([*settings.exclude, *map(glob.escape, places)])
    return f"exclude = {json.dumps(list(patterns), ensure_ascii=False)}"


def parse_settings(raw: bytes) -> Settings:
    try:
        return msgspec.convert(tomllib.loads(raw.decode("utf-8-sig")), Settings)
    except (ValueError, msgspec.ValidationError) as error:
        raise ContractError(f"{SETTINGS_FILE}: {error}") from None
