"""Contracts, ours and a team's: each gives a verdict on a document, and has a generated type."""

import os
import sys
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, get_args, get_origin

import msgspec

from qortex import contracts as generated
from qortex._codec.catalog import Catalog
from qortex._codec.codec import Codec, TypeCodec
from qortex._codec.hints import is_struct
from qortex._codec.plain import to_plain
from qortex._codec.schema import Bundle, Node, Schema
from qortex._codec.twins import DECLINED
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


class _Package(msgspec.Struct, frozen=True):
    """A folder of `schemas` that `qortex codegen` wrote, and its Python `module` if it has one."""

    schemas: Path
    module: str | None = None
    import_path: Path | None = None


_BUILT_IN = _Package(Path(generated.__file__).with_name("schemas"), generated.__name__)


class Contract(Codec):
    """One version of a contract."""

    def __init__(self, package: _Package, name: str, entry: _Entry) -> None:
        self.package, self._entry = package, entry
        self.is_built_in = package == _BUILT_IN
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

    @cached_property
    def root(self) -> Node:
        bundle = _bundle(self.folder / self._entry.file)
        return bundle.node([bundle.at(self._entry.pointer)])

    def read_schema(self) -> Schema:
        """A copy of the schema that the caller may change."""
        return msgspec.json.decode(self.render(), type=dict)

    def render(self, form: str = "json") -> bytes:
        """The schema as the text of a `json` or a `yaml` file."""
        if form == "yaml":
            return write_yaml(self.schema)
        if not self._entry.pointer:
            return (self.folder / self._entry.file).read_bytes()
        bundle, alone = self.root.bundle, {"$ref": f"#{self._entry.pointer}"}
        schema = bundle.schema | alone | {"definitions": bundle.used_by(alone)}
        return msgspec.json.format(msgspec.json.encode(schema)) + b"\n"

    def export(self, folder: Path, form: str = "json") -> Path:
        """Write the schema into a folder, and return the file's path."""
        folder.mkdir(parents=True, exist_ok=True)
        path = (folder / self.file).with_suffix(f".{form}")
        path.write_bytes(self.render(form))
        return path

    @cached_property
    def type(self) -> Any:
        """The generated class or alias. Raises `ConfigError`."""
        return getattr(self._module, self._entry.type)

    @cached_property
    def catalog(self) -> Catalog:
        return catalog_of(self._module)

    def parse(self, data: bytes | str) -> Any:
        value = super().parse(data)
        if self._entry.counts_rules and _miscount(value):
            return self.parse_slowly(data.encode() if isinstance(data, str) else data)
        return value

    def dump(self, value: Any) -> bytes:
        written: tuple[Any, bytes] = self._quickly_dumped(value)
        return self.dump_slowly(value) if written is DECLINED else written[1]

    def checked(self, value: Any) -> Any:
        """`value` as plain data that is fit to write. Raises `InvalidDocument`."""
        written = self._quickly_dumped(value)
        # The quick path's own plain form may hold tuples.
        return (
            self.checked_slowly(value) if written is DECLINED else msgspec.json.decode(written[1])
        )

    def quickly_typed(self, data: Any) -> Any:
        """Plain data as the generated type if the quick path vouches for it, or `DECLINED`."""
        if not self._has_types() or (self._entry.counts_rules and _miscount(data)):
            return DECLINED
        return self.quick.convert(data)

    def _quickly_dumped(self, value: Any) -> Any:
        if isinstance(value, msgspec.Struct) and (own := of_type(type(value))):
            _ = own.catalog  # It refuses an earlier release's types, whose other fields are hidden.
        written = self.quick.dump(value) if self._has_types() else DECLINED
        is_miscounted = (
            written is not DECLINED and self._entry.counts_rules and _miscount(written[0])
        )
        return DECLINED if is_miscounted else written

    def _has_types(self) -> bool:
        """Whether the program has used them. Until then, making the quick path would not pay."""
        return "catalog" in vars(self)

    def accepts(self, data: Any) -> bool:
        return super().accepts(data) and not (self._entry.counts_rules and _miscount(data))

    def problems(self, data: Any) -> list[Problem]:
        """Every problem of any Python object, or none if it is a valid document."""
        if self.accepts(data):
            return []
        try:
            return self.explain(*to_plain(data, convert=False))
        except InvalidDocument as error:
            return error.problems

    def _problems(self, data: Any) -> Iterator[Problem]:
        yield from super()._problems(data)
        if self._entry.counts_rules and (counts := _miscount(data)):
            message = "says {} but the number of rules is {}".format(*counts)
            yield Problem("rule-count", message, ("metadata", "rule_count"))

    @cached_property
    def _module(self) -> Any:
        name, import_path = self.package.module, self.package.import_path
        if name is None:
            raise _unusable(self.folder, "it has no Python types; generate them too")
        if import_path and str(import_path) not in sys.path:
            sys.path.append(str(import_path))
        # An installed copy will do, since it is the one that the user's own code imports.
        module = import_module(name)
        twin = Path(module.__file__ or "").parent / "schemas" / self._entry.file
        if not twin.is_file() or twin.read_bytes() != (self.folder / twin.name).read_bytes():
            reason = f"`import {name}` finds other code, in {module.__file__}"
            raise _unusable(self.folder, f"{reason}; name another package in codegen.toml")
        return module


@cache
def _bundle(file: Path) -> Bundle:
    return Bundle(msgspec.json.decode(file.read_bytes()))


@cache
def catalog_of(module: ModuleType) -> Catalog:
    """Raises `ConfigError` for a module that was generated before packages had their places."""
    try:
        return Catalog(module)
    except ModuleNotFoundError:
        reason = "an earlier release generated them; run `qortex codegen` again"
        raise _Outdated(*_unusable(Path(module.__file__ or "").parent, reason).args) from None


def _miscount(data: Any) -> tuple[float, int] | None:
    """The number of rules that a document states and the true one, if they differ."""
    try:
        if isinstance(data, msgspec.Struct):
            stated, rules = attrgetter("metadata.rule_count", "rules")(data)
        else:
            stated, rules = data["metadata"]["rule_count"], data["rules"]
    except (AttributeError, KeyError, TypeError):
        return None
    is_wrong = (
        isinstance(stated, int | float) and isinstance(rules, list | tuple) and stated != len(rules)
    )
    return (stated, len(rules)) if is_wrong else None


def versioned(family: str, version: int) -> str:
    return family if version == 1 else f"{family}.v{version}"


def built_in(name: str) -> Contract:
    """One of our own contracts, whatever a team has called its own."""
    return _contracts_of(_BUILT_IN)[name]


def all_contracts() -> dict[str, Contract]:
    """By name: ours, and then those of $QORTEX_CONTRACTS and of each config file that was read.

    Where a team's contract has the name of one of ours, ours is listed as `qortex.NAME`.
    """
    return _gather(os.environ.get(CONTRACTS_VARIABLE, ""), *_added)


def with_role(name: str, role: str) -> Contract | None:
    """The contract that has this name and role in the protocol, where ours come first."""
    for find in (_contracts_of(_BUILT_IN).get, lambda key: all_contracts().get(key)):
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
        contract = _contracts_of(_BUILT_IN).get(plain.removeprefix(_OURS)) or all_contracts().get(
            plain
        )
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
    named = [each for each in beside if each._entry.type == cls.__name__]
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


def of_definition(given: Any) -> Codec | None:
    return _of_definition(given, len(sys.modules))


@lru_cache(maxsize=256)
def _of_definition(given: Any, _modules_imported: int) -> Codec | None:
    """The codec of a definition's type, from any generated module that has been imported."""
    found = []
    for name in [given.__module__] if is_struct(given) else [*sys.modules]:
        if _beside(name):
            catalog = catalog_of(sys.modules[name])
            found += [TypeCodec(catalog, each) for each in catalog.names_of(given)]
    if len(found) > 1:
        raise UnknownContract(
            f"{given!r} is the type of several definitions; use its package's parse"
        )
    return found[0] if found else None


def _beside(module: str) -> list[Contract]:
    """The contracts of an imported module, if it is a generated one."""
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    if not (isinstance(file, str) and file.endswith("__init__.py")):
        return []
    try:
        return [*_contracts_of(_Package(Path(file).with_name("schemas"), module)).values()]
    except ConfigError:
        return []


_added: list[Path | _Package] = []


def add_contracts(source: StrPath | _Package) -> None:
    """Use the contracts that `qortex codegen` wrote to a folder. Raises `ConfigError`."""
    if (added := source if isinstance(source, _Package) else Path(source).absolute()) not in _added:
        _gather(os.environ.get(CONTRACTS_VARIABLE, ""), *_added, added)
        _added.append(added)


@cache
def _gather(variable: str, *added: Path | _Package) -> dict[str, Contract]:
    ours, theirs = _contracts_of(_BUILT_IN), dict[str, Contract]()
    for source in (*map(Path, filter(None, variable.split(os.pathsep))), *added):
        for package in _packages_in(source) if isinstance(source, Path) else [source]:
            for name, contract in _contracts_of(package).items():
                if name in ours and contract.schema == ours[name].schema:
                    continue
                other = theirs.setdefault(name, contract)
                if other is not contract and other.schema != contract.schema:
                    reason = f"{name} is also in {other.folder}; rename it, or add a version"
                    raise _unusable(package.schemas, reason)
    return {_OURS * (name in theirs) + name: each for name, each in ours.items()} | theirs


@cache
def _contracts_of(package: _Package) -> dict[str, Contract]:
    try:
        index = (package.schemas / "index.json").read_bytes()
        entries = msgspec.json.decode(index, type=dict[str, _Entry]).items()
        return {(each := Contract(package, *entry)).name: each for entry in entries}
    except (OSError, ValueError) as error:
        raise _unusable(package.schemas, f"index.json: {error}; generate it again") from None


def _packages_in(output: Path) -> list[_Package]:
    """The Python packages in an output folder, or else those of the other languages."""
    output = Path(os.path.expanduser(output)).resolve()
    python = output / "python"
    packages = [
        _Package(index.parent, ".".join(index.parents[1].relative_to(python).parts), python)
        for index in sorted(python.glob("*/**/schemas/index.json"))
    ] or [_Package(index.parent) for index in sorted(output.glob("*/schemas/index.json"))]
    if not packages:
        raise _unusable(output, "it is not a folder that `qortex codegen --output` wrote")
    return packages


def _unusable(folder: Path, reason: str) -> ConfigError:
    return ConfigError(printable(f"cannot use the contracts in {folder}: {reason}"))
