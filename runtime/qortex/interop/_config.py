"""The config: where the folders and logs are."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from qortex._system.files import StrPath, make_folder, read_up_to, replace_file
from qortex._system.home import root_folder
from qortex.contracts import ConsumersConfig, Folders, Logs
from qortex.interop._contracts import add_contracts, known_contract
from qortex.interop._documents import read_document
from qortex.interop._errors import ConfigError, InvalidDocument
from qortex.interop._formats.yaml_writer import write_yaml
from qortex.interop._limits import MAX_DOCUMENT_BYTES

T = TypeVar("T")

CONFIG_FILE = "~/.claude/qortex-consumers.yaml"

# Each call of `get_interop_config` parses the same few paths.
_parsed = lru_cache(maxsize=64)(Path)


def expand(path: StrPath, root: StrPath | None = None) -> Path:
    """`path` made absolute, with `~` standing for `root`, or for $QORTEX_ROOT if that is set."""
    text = os.fspath(path)
    if "\0" in text:
        raise ConfigError(f"the path {text!r} holds the character U+0000")
    if text.partition("/")[0] == "~":
        text = root_folder(root).rstrip("/") + text[1:] or "/"
    return _parsed(os.path.expanduser(text)).absolute()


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
    """The folders and logs of both directions."""

    seeds: SeedsConfig = field(default_factory=SeedsConfig)
    signals: SignalsConfig = field(default_factory=SignalsConfig)
    emissions: EmissionsConfig = field(default_factory=EmissionsConfig)
    contracts: list[Path] = field(default_factory=list)
    """Folders of generated contracts that are used beside the built-in ones."""

    def ensure_dirs(self) -> None:
        """Create the folders of the seed direction. Those for emissions are made on first use."""
        self.seeds.ensure_dirs()
        self.signals.ensure_dirs()

    def to_dict(self, spell: Callable[[Path], str] = str) -> dict[str, Any]:
        """The settings as the config file holds them."""
        settings: dict[str, Any] = msgspec.to_builtins(self, enc_hook=spell)
        return {key: value for key, value in settings.items() if value}


def get_interop_config(
    config_path: StrPath | None = None, *, root: StrPath | None = None
) -> InteropConfig:
    """The config in the file, or the defaults if there is no file. Raises `ConfigError`.

    `root` stands for `~` in the file's path, in its settings and in the defaults.
    """
    path = expand(config_path or CONFIG_FILE, root)
    settings = read_settings(path, ConsumersConfig)

    def resolve(setting: str) -> Path:
        return expand(setting if setting.startswith("~") else path.parent / setting, root)

    def section(kind: type[T], given: Folders | Logs | msgspec.UnsetType | None) -> T:
        paths = msgspec.to_builtins(given or {})
        if root:  # The fields' own defaults know only the environment's root.
            paths = {key: to.default for key, to in vars(kind).items() if type(to) is _Path} | paths
        return kind(**{key: resolve(to) for key, to in paths.items()})

    try:
        config = InteropConfig(
            seeds=section(SeedsConfig, settings.seeds),
            signals=section(SignalsConfig, settings.signals),
            emissions=section(EmissionsConfig, settings.emissions),
            contracts=[*map(resolve, settings.contracts or ())],
        )
        for folder in config.contracts:
            add_contracts(folder)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    return config


def read_settings(path: Path, contract: type[T]) -> T:
    """A config file as its generated type, which is empty if there is no such file."""
    try:
        with open(path, "rb") as file:
            raw = read_up_to(file, MAX_DOCUMENT_BYTES)
        return _settings(raw, path, contract)
    except (FileNotFoundError, NotADirectoryError):
        return contract()
    except InvalidDocument as error:
        raise ConfigError(str(error)) from error
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error


def write_config(config: InteropConfig, config_path: StrPath | None = None) -> Path:
    """Write `config` to the file in one step, and return the file's path. Raises `ConfigError`."""
    path, home = expand(config_path or CONFIG_FILE), expand("~")

    def spell(given: Path) -> str:
        folder = expand(given)
        return str("~" / folder.relative_to(home) if folder.is_relative_to(home) else folder)

    content = write_yaml(config.to_dict(spell))
    try:
        _settings(content, path, ConsumersConfig)
    except InvalidDocument as error:
        raise ConfigError(f"the config could not be read back: {error}") from error
    replace_file(path, content, durable=True)
    return path


def _settings(raw: bytes, path: Path, contract: type[T]) -> T:
    settings: T = read_document(raw, str(path), [known_contract(contract)], proofread=True).document
    return settings
