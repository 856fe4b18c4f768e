"""Where the folders and logs are."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from qortex.interop.documents import load_document, write_yaml
from qortex.interop.errors import ConfigError, InvalidDocument
from qortex.interop.system import StrPath, make_folder, replace_file

ROOT_VARIABLE = "QORTEX_ROOT"
CONFIG_FILE = "~/.claude/qortex-consumers.yaml"


def expand(path: StrPath) -> Path:
    """`path` made absolute, with `~` standing for $QORTEX_ROOT if that is set."""
    text, root = os.fspath(path), os.environ.get(ROOT_VARIABLE)
    if "\0" in text:
        raise ConfigError(f"the path {text!r} holds the character U+0000")
    if root and text.partition("/")[0] == "~":
        text = root + text[1:]
    return Path(os.path.expanduser(text)).absolute()


class _Path:
    """A dataclass field that is given a path or text and always holds an absolute `Path`."""

    def __init__(self, default: str) -> None:
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> Path:
        return Path(self.default) if instance is None else vars(instance)[self.name]

    def __set__(self, instance: object, value: StrPath) -> None:
        vars(instance)[self.name] = expand(value)


class _Folders:
    """The three folders of a spool."""

    def __post_init__(self) -> None:
        if len({os.path.normpath(folder) for folder in vars(self).values()}) < len(vars(self)):
            raise ConfigError("pending, processed and failed must be three different folders")

    def ensure_dirs(self) -> None:
        for folder in vars(self).values():
            make_folder(folder)


@dataclass
class SeedsConfig(_Folders):
    pending: _Path = _Path("~/.qortex/seeds/pending")
    processed: _Path = _Path("~/.qortex/seeds/processed")
    failed: _Path = _Path("~/.qortex/seeds/failed")


@dataclass
class EmissionsConfig(_Folders):
    pending: _Path = _Path("~/.buildlog/emissions/pending")
    processed: _Path = _Path("~/.buildlog/emissions/processed")
    failed: _Path = _Path("~/.buildlog/emissions/failed")


@dataclass
class SignalsConfig:
    projections: _Path = _Path("~/.qortex/signals/projections.jsonl")
    emissions: _Path = _Path("~/.buildlog/emissions/signal.jsonl")

    def ensure_dirs(self) -> None:
        """Create the folder of the seed log."""
        make_folder(self.projections.parent)


@dataclass
class InteropConfig:
    seeds: SeedsConfig = field(default_factory=SeedsConfig)
    signals: SignalsConfig = field(default_factory=SignalsConfig)
    emissions: EmissionsConfig = field(default_factory=EmissionsConfig)

    def ensure_dirs(self) -> None:
        """Create the folders of the seed direction. Those for emissions are made on first use."""
        self.seeds.ensure_dirs()
        self.signals.ensure_dirs()

    def to_dict(self, spell: Callable[[Path], str] = str) -> dict[str, dict[str, str]]:
        return {
            section: {key: spell(path) for key, path in paths.items()}
            for section, paths in asdict(self).items()
        }


def get_interop_config(config_path: StrPath | None = None) -> InteropConfig:
    """The config in the file, or the defaults if there is no file. Raises `ConfigError`."""
    path = expand(config_path or CONFIG_FILE)
    data = read_settings(path, "consumers_config")

    def section(name: str) -> dict[str, Path]:
        paths = (data.get(name) or {}).items()
        return {key: expand(to if to.startswith("~") else path.parent / to) for key, to in paths}

    try:
        return InteropConfig(
            SeedsConfig(**section("seeds")),
            SignalsConfig(**section("signals")),
            EmissionsConfig(**section("emissions")),
        )
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def read_settings(path: Path, contract: str) -> dict[str, Any]:
    """The mapping in a config file, which is empty if there is no such file."""
    try:
        return load_document(path, contract).data
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except InvalidDocument as error:
        raise ConfigError(str(error)) from error
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error


def write_config(config: InteropConfig, config_path: StrPath | None = None) -> Path:
    """Write `config` to the file in one step, and return the file's path."""
    path, home = expand(config_path or CONFIG_FILE), expand("~")

    def spell(folder: Path) -> str:
        return str("~" / folder.relative_to(home) if folder.is_relative_to(home) else folder)

    replace_file(path, write_yaml(config.to_dict(spell)), durable=True)
    return path
