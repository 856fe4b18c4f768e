"""The optional codegen.toml of a contracts folder: package names, and further places to write."""

import os
import tomllib
from pathlib import Path
from typing import Annotated

import msgspec

from qortex.codegen.sources import ContractError

SETTINGS_FILE = "codegen.toml"

_PythonName = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z]\w*(\.[A-Za-z]\w*)*\Z")]
_PackageName = Annotated[str, msgspec.Meta(pattern=r"^@?[A-Za-z0-9][A-Za-z0-9._/-]*\Z")]


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    """The settings of one output folder. Paths start at the contracts folder."""

    python_package: _PythonName = "contracts"
    npm_package: _PackageName = "contracts"
    go_module: _PackageName = "contracts"
    go_copies: tuple[str, ...] = ()
    reference: str | None = None


class _File(msgspec.Struct, forbid_unknown_fields=True):
    output: dict[str, Settings] = {}


def read_settings(folder: Path, output: Path) -> Settings:
    path = folder / SETTINGS_FILE
    if not path.exists():
        return Settings()
    try:
        tables = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), _File).output
    except (ValueError, msgspec.ValidationError) as error:
        raise ContractError(f"{path}: {error}") from None
    by_folder = {(folder / name).resolve(): settings for name, settings in tables.items()}
    if output.resolve() in by_folder:
        return by_folder[output.resolve()]
    if any(Path(name).resolve() == output.resolve() for name in tables):
        remedy = f'write [output."{os.path.relpath(output, folder)}"]'
        raise ContractError(f"{path}: its paths start at {folder}; {remedy}")
    return Settings()
