"""Contracts, ours and a team's: each gives a verdict on a document, and has a generated type."""

import os
import sys
from functools import cache, cached_property, lru_cache
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, get_args, get_origin

import msgspec

from qortex import contracts as generated
from qortex._codec.codec import Codec
from qortex._codec.hints import is_struct
from qortex._codec.package import Package
from qortex._codec.plain import to_plain
from qortex._codec.schema import Schema
from qortex._system.files import StrPath
from qortex._system.text import printable
from qortex.interop._errors import (
    ConfigError,
    InvalidDocument,
    Problem,
    StopConsuming,
    UnknownContract,
)
from qortex.interop._formats.yaml_writer import write_yaml

CONTRACTS_VARIABLE = "QORTEX_CONTRACTS"
# Before the name of one of our contracts, where a team has one of that name.
_OURS = "qortex."
_OUR_SCHEMAS = Path(generated.__file__).with_name("schemas")


class _Outdated(ConfigError, StopConsuming):
    """A package must be generated again. That is no fault of the artifact that a handler holds."""


class _Entry(msgspec.Struct):
    """One contract in a package's index.json."""

    file: str
    type: str
    version: int
    pointer: str = ""
    """Where the contract is in its file, if it shares that with others."""
    role: str = "emission"
    counts_rules: bool = False


class _Package(Package):
    """A folder of `schemas` that `qortex codegen` wrote, and the `name` of its module, if any."""

    def __init__(self, schemas: Path, name: str, import_path: Path | None) -> None:
        super().__init__(name)
        self.schemas, self._import_path = schemas, import_path
        try:
            entries = msgspec.json.decode(self.read("index.json"), type=dict[str, _Entry]).items()
        except (OSError, ValueError) as error:
            raise _unusable(schemas, f"index.json: {error}; generate it again") from None
        self.contracts = {(each := Contract(self, *entry)).name: each for entry in entries}

    def read(self, file: str) -> bytes:
        return (self.schemas / file).read_bytes()

    @cached_property
    def module(self) -> ModuleType:
        """Raises `ConfigError`."""
        if not self.name:
            raise _unusable(self.schemas, "it has no Python types; generate them too")
        if self._import_path and str(self._import_path) not in sys.path:
            sys.path.append(str(self._import_path))
        # An installed copy will do, since it is the one that the user's own code imports.
        module = import_module(self.name)
        folder = Path(module.__file__ or "").with_name("schemas")
        copies = (
            ()
            if folder == self.schemas
            else {folder / it.place[0] for it in self.contracts.values()}
        )
        if not all(each.is_file() and each.read_bytes() == self.read(each.name) for each in copies):
            reason = f"`import {self.name}` finds other code, in {module.__file__}"
            raise _unusable(self.schemas, f"{reason}; name another package in codegen.toml")
        if not hasattr(module, "parse"):
            reason = "an earlier release generated them; run `qortex codegen` again"
            raise _unusable(self.schemas, reason, _Outdated)
        return module


class Contract(Codec):
    """One version of a contract."""

    def __init__(self, package: _Package, name: str, entry: _Entry) -> None:
        super().__init__(package, entry.type, entry.file, entry.pointer)
        self.package = package
        self.further_problems = _miscount if entry.counts_rules else None
        self.is_built_in = package.schemas == _OUR_SCHEMAS
        self.role = entry.role
        """seed, emission, signal or file."""
        self.version = entry.version
        self.family = name.removesuffix(f".v{self.version}")
        """The name that all its versions share."""
        self.name = versioned(self.family, self.version)
        """Such as `seed`, or `seed.v2` for a later version."""
        self.folder, self.file = package.schemas, f"{self.family}.v{self.version}.schema.json"

    def __repr__(self) -> str:
        return f"<contract {self.name}>"

    @cached_property
    def schema(self) -> Schema:
        return self.read_schema()

    def read_schema(self) -> Schema:
        """A copy of the schema that the caller may change."""
        return msgspec.json.decode(self.render(), type=dict)

    def render(self, form: str = "json") -> bytes:
        """The schema as the text of a `json` or a `yaml` file."""
        if form == "yaml":
            return write_yaml(self.schema)
        file, pointer = self.place
        if not pointer:
            return self.package.read(file)
        bundle, alone = self.root.bundle, {"$ref": f"#{pointer}"}
        schema = bundle.schema | alone | {"definitions": bundle.used_by(alone)}
        return msgspec.json.format(msgspec.json.encode(schema)) + b"\n"

    def export(self, folder: Path, form: str = "json") -> Path:
        """Write the schema into a folder, and return the file's path."""
        folder.mkdir(parents=True, exist_ok=True)
        path = (folder / self.file).with_suffix(f".{form}")
        path.write_bytes(self.render(form))
        return path

    def dump(self, value: Any) -> bytes:
        return super().dump(value) if self.uses_types(value) else self.dump_slowly(value)

    def uses_types(self, value: object = None) -> bool:
        """Whether the program does. A contract may have none, and checking must import none."""
        return "hint" in vars(self) or type(value).__module__ == self.package.name

    def problems(self, data: Any) -> list[Problem]:
        """Every problem of any Python object, or none if it is a valid document."""
        if self.accepts(data):
            return []
        try:
            return self.explain(*to_plain(data, convert=False))
        except InvalidDocument as error:
            return error.problems


def _miscount(data: Any) -> list[Problem]:
    """The problem of a document that states another number of rules than it has."""
    try:
        if isinstance(data, msgspec.Struct):
            stated, rules = attrgetter("metadata.rule_count", "rules")(data)
        else:
            stated, rules = data["metadata"]["rule_count"], data["rules"]
    except (AttributeError, KeyError, TypeError):
        return []
    if isinstance(stated, int | float) and isinstance(rules, list | tuple) and stated != len(rules):
        message = f"says {stated} but the number of rules is {len(rules)}"
        return [Problem("rule-count", message, ("metadata", "rule_count"))]
    return []


_package = cache(_Package)


def _ours() -> dict[str, Contract]:
    return _package(_OUR_SCHEMAS, generated.__name__, None).contracts


def versioned(family: str, version: int) -> str:
    return family if version == 1 else f"{family}.v{version}"


def built_in(name: str) -> Contract:
    """One of our own contracts, whatever a team has called its own."""
    return _ours()[name]


def all_contracts() -> dict[str, Contract]:
    """By name: ours, and then those of $QORTEX_CONTRACTS and of each config file that was read.

    Where a team's contract has the name of one of ours, ours is listed as `qortex.NAME`.
    """
    return _gather(os.environ.get(CONTRACTS_VARIABLE, ""), *_added)


def with_role(name: str, role: str) -> Contract | None:
    """The contract that has this name and role in the protocol, where ours come first."""
    for find in (_ours().get, lambda key: all_contracts().get(key)):
        if (contract := find(name)) and contract.role == role:
            return contract
    return None


def known_contract(name: Any, role: str | None = None) -> Contract:
    """The contract with this name or generated type. Raises `UnknownContract`."""
    if isinstance(name, Contract):
        contract: Contract | None = name
    elif not isinstance(name, str):
        contract = of_type(name)
    elif (plain := name.removesuffix(".v1")).startswith(_OURS):
        contract = _ours().get(plain.removeprefix(_OURS)) or all_contracts().get(plain)
    else:
        contract = with_role(plain, role) if role else all_contracts().get(plain)
    if contract is None or role not in (None, contract.role):
        known = ", ".join(key for key, each in all_contracts().items() if role in (None, each.role))
        raise UnknownContract(f"no {role or 'contract'} is called {name!r}; choose from {known}")
    return contract


def of_type(generated_type: Any) -> Contract | None:
    """The contract whose type is this one, has it as a variant, or is a base class of it.

    It is found beside the module that holds the type, so no setting needs to name it.
    """
    if not is_struct(generated_type):
        return _of_alias(generated_type, len(sys.modules))
    for base in generated_type.__mro__:
        if contract := _of_class(base):
            return contract
    return None


@cache
def _of_class(cls: type) -> Contract | None:
    beside = _beside(cls.__module__) if is_struct(cls) else []
    named = [each for each in beside if each.type_name == cls.__name__]
    # A list of this class is no variant of it, as a union's member is.
    found = named or [
        each
        for each in beside
        if each.type is cls
        or (get_origin(each.type) not in (list, dict, tuple) and cls in get_args(each.type))
    ]
    return _only(found, cls)


@lru_cache(maxsize=256)
def _of_alias(alias: Any, _modules_imported: int) -> Contract | None:
    """An alias such as `list[str]` knows no module, so each imported one is asked."""
    return _only(
        [each for name in [*sys.modules] for each in _beside(name) if each.type == alias], alias
    )


def _only(found: list[Contract], generated_type: Any) -> Contract | None:
    if len(found) > 1:
        names = " and ".join(each.name for each in found)
        raise UnknownContract(f"{generated_type!r} is the type of {names}; give the name of one")
    return found[0] if found else None


def package_of(module: str) -> _Package | None:
    """The package of an imported module, if it is a generated one."""
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    if not (isinstance(file, str) and file.endswith("__init__.py")):
        return None
    try:
        return _package(Path(file).with_name("schemas"), module, None)
    except ConfigError:
        return None


def _beside(module: str) -> list[Contract]:
    return [*package.contracts.values()] if (package := package_of(module)) else []


_added: list[Path | _Package] = []


def add_contracts(source: StrPath | _Package) -> None:
    """Use the contracts that `qortex codegen` wrote to a folder. Raises `ConfigError`."""
    if (added := source if isinstance(source, _Package) else Path(source).absolute()) not in _added:
        _gather(os.environ.get(CONTRACTS_VARIABLE, ""), *_added, added)
        _added.append(added)


@cache
def _gather(variable: str, *added: Path | _Package) -> dict[str, Contract]:
    ours, theirs = _ours(), dict[str, Contract]()
    for source in (*map(Path, filter(None, variable.split(os.pathsep))), *added):
        for package in _packages_in(source) if isinstance(source, Path) else [source]:
            for name, contract in package.contracts.items():
                if name in ours and contract.schema == ours[name].schema:
                    continue
                other = theirs.setdefault(name, contract)
                if other is not contract and other.schema != contract.schema:
                    reason = f"{name} is also in {other.folder}; rename it, or add a version"
                    raise _unusable(package.schemas, reason)
    return {_OURS * (name in theirs) + name: each for name, each in ours.items()} | theirs


def _packages_in(output: Path) -> list[_Package]:
    """The Python packages in an output folder, or else those of the other languages."""
    output = Path(os.path.expanduser(output)).resolve()
    python = output / "python"
    packages = [
        _package(index.parent, ".".join(index.parents[1].relative_to(python).parts), python)
        for index in sorted(python.glob("*/**/schemas/index.json"))
    ] or [_package(index.parent, "", None) for index in sorted(output.glob("*/schemas/index.json"))]
    if not packages:
        raise _unusable(output, "it is not a folder that `qortex codegen --output` wrote")
    return packages


def _unusable(folder: Path, reason: str, kind: type[ConfigError] = ConfigError) -> ConfigError:
    return kind(printable(f"cannot use the contracts in {folder}: {reason}"))
