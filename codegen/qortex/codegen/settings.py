"""The optional codegen.toml of a contracts folder: strictness, names, and more places to write."""

import os
import tomllib
from pathlib import Path
from typing import Annotated

import msgspec

from qortex.codegen.sources import ContractError

SETTINGS_FILE = "codegen.toml"

_PythonName = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z]\w*(\.[A-Za-z]\w*)*\Z")]
_PackageName = Annotated[str, msgspec.Meta(pattern=r"^@?[A-Za-z0-9][A-Za-z0-9._/-]*\Z")]


class OutputSettings(msgspec.Struct, forbid_unknown_fields=True):
    """The settings of one output folder. Paths start at the contracts folder."""

    python_package: _PythonName = "contracts"
    npm_package: _PackageName = "contracts"
    go_module: _PackageName = "contracts"
    go_copies: tuple[str, ...] = ()
    reference: str | None = None


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    """The whole file."""

    strict: bool = False
    counts_rules: tuple[str, ...] = ()
    """The contracts, in every version, whose `metadata.rule_count` is checked."""
    output: dict[str, OutputSettings] = {}

    def for_output(self, folder: Path, output: Path) -> OutputSettings:
        by_folder = {(folder / name).resolve(): each for name, each in self.output.items()}
        if output.resolve() in by_folder:
            return by_folder[output.resolve()]
        if any(Path(name).resolve() == output.resolve() for name in self.output):
            remedy = f'write [output."{os.path.relpath(output, folder)}"]'
            raise ContractError(f"{folder / SETTINGS_FILE}: its paths start at {folder}; {remedy}")
        return OutputSettings()


def read_settings(folder: Path) -> Settings:
    path = folder / SETTINGS_FILE
    return parse_settings(path.read_bytes() if path.exists() else b"", str(path))


def parse_settings(raw: bytes, source: str) -> Settings:
    try:
        return msgspec.convert(tomllib.loads(raw.decode("utf-8-sig")), Settings)
    except (ValueError, msgspec.ValidationError) as error:
        raise ContractError(f"{source}: {error}") from None
