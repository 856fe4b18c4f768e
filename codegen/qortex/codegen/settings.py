"""The optional codegen.toml of a contracts folder, which holds each choice that no schema makes."""

import json
import os
import tomllib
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
    """Globs of the files that give no contract."""
    assume_objects: bool = False
    """Whether `properties` with no `type` means an object."""
    safe_integers: bool = False
    """Whether an integer with no bound lies within 2^53 - 1 of zero."""
    names: dict[str, _Identifier] = {}
    """The chosen name of a type, a field or a constant, by its place."""
    compat: CompatSettings = msgspec.field(default_factory=CompatSettings)
    output: dict[str, OutputSettings] = {}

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


def read_settings(folder: Path) -> Settings:
    path = folder / SETTINGS_FILE
    return parse_settings(path.read_bytes() if path.exists() else b"", str(path))


def parse_settings(raw: bytes, source: str) -> Settings:
    try:
        return msgspec.convert(tomllib.loads(raw.decode("utf-8-sig")), Settings)
    except (ValueError, msgspec.ValidationError) as error:
        raise ContractError(f"{source}: {error}") from None
