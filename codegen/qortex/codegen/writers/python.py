"""Writes msgspec types with datamodel-code-generator.

The model has settled every type and name, so it goes straight to the generator's classes for
output. Its parser would decide them again, and could not be told of tuples or of a name.
"""

import keyword
import subprocess
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from qortex._codec.plain import OTHER_FIELDS, OTHER_FIELDS_KEY
from qortex.codegen.sources import ContractError, Schema, contract_name, version_of
from qortex.codegen.types import Model, names
from qortex.codegen.types.model import is_python_key
from qortex.codegen.types.shapes import Field, Shape
from qortex.codegen.writers import NOTICE, Identifier, documentation, python_distribution

if TYPE_CHECKING:
    from datamodel_code_generator.model.base import DataModelFieldBase
    from datamodel_code_generator.reference import FieldNameResolver

_RUFF = "--isolated --line-length 100 --target-version py311 --quiet --no-cache -"
_SCALARS = {"any": "Any", "never": "Never", "null": "None"}
_BUILTINS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_EMPTY = {"string": 'str = ""', "integer": "int = 0", "number": "float = 0.0"}
_HEADER = f'''# {NOTICE}
"""The typed form of each contract, and `parse` and `dump`, which hold it to its schema."""

from __future__ import annotations

import builtins
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Never, TypeAlias

from msgspec import UNSET, Struct, UnsetType, field

from ._codec.errors import InvalidDocument as InvalidDocument
from ._codec.package import Package as _Package

_package = _Package(__name__)
parse = _package.parse
dump = _package.dump
'''
_OPEN_STRUCT = f'''
class OpenStruct(Struct, kw_only=True, omit_defaults=True, repr_omit_defaults=True):
    """An object that may have fields which its schema does not name."""

    {OTHER_FIELDS}: dict[str, Any] = field(default={{}}, name={OTHER_FIELDS_KEY!r})
    """Those fields. Only `parse` and `dump` read and write them beside the others."""
'''


def package(model: Model) -> dict[str, str]:
    """The files of the package, less its schemas."""
    if not (find_spec("datamodel_code_generator") and find_spec("ruff")):
        raise ContractError(
            "generating Python types needs the extra: pip install 'qortex-interop[codegen]'"
        )
    return {
        "__init__.py": _ruff(
            "format", _ruff("check --fix-only --select F401,I,RUF036", _types(model))
        ),
        "_places.py": _ruff("format", _places(model)),
        "py.typed": "",
        **python_distribution.codec(),
    }


def identifiers(shape: Shape, model: Model) -> Iterator[Identifier]:
    """What code can name of one named type: the type itself first, and then its parts."""
    name, hints = shape.name, _Hints()
    if shape.kind == "record":
        yield Identifier(name, "struct")
        for each, field in _attributes(shape, model):
            hint = each.type if not field or field.required else f"{each.type} | UnsetType"
            yield Identifier(f"{name}.{each.name}", hint.replace("builtins.", ""), each.key)
    elif shape.kind == "union":
        yield Identifier(name, "union")
        for option in dict.fromkeys(hints.use(member.shape) for member in shape.members):
            yield Identifier(f"{name}.{option}", option)
    elif shape.kind == "enum":
        yield Identifier(name, _BUILTINS[shape.base])
        yield from (Identifier(f"{name}.{each!r}", name, value=each) for each in shape.values)
    else:
        yield Identifier(name, hints.structure(shape))


def _types(model: Model) -> str:
    records = [shape for shape in model.types.values() if shape.kind == "record"]
    aliases = [shape for shape in model.types.values() if shape.kind != "record"]
    blocks = [
        _HEADER,
        *[_OPEN_STRUCT] * any(map(_others_of, records)),
        *(_struct(shape, model) for shape in records),
        *_aliases(aliases),
        _emission_union(model),
        *map(_lenient, model.with_role("signal").values()),
    ]
    return "\n\n".join(blocks)


def _places(model: Model) -> str:
    """The module that tells `parse` and `dump` which schema each type stands for."""
    contracts = {contract_name(file): shape.name for file, shape in model.contracts.items()}
    types = {name: tuple(ref) for name, ref in sorted(model.refs.items())}
    variants = {
        name: [
            (_Hints().use(each.shape), [[*map(tuple, refs)] for refs in each.conforms_to])
            for each in union.members
            if each.conforms_to
        ]
        for name, union in model.types.items()
        if union.is_ambiguous
    }
    return f'''# {NOTICE}
"""Where the schema of each type lies: a file in schemas/, and a JSON Pointer into it."""

CONTRACTS: dict[str, str] = {contracts}
TYPES: dict[str, tuple[str, str]] = {types}
VARIANTS: dict[str, list[tuple[str, list[list[tuple[str, str]]]]]] = {variants}
"""A value is a member of one of these unions if it conforms to all the schemas of one list."""
'''


def _is_own(field: Field) -> bool:
    """Whether it can be an attribute. Any other field is among the other fields."""
    return is_python_key(field.key) and field.key != OTHER_FIELDS_KEY


def _others_of(record: Shape) -> Shape | None:
    """The values of its other fields, or None if it can have none."""
    return record.inner if all(map(_is_own, record.fields)) else Shape("any")


def _attributes(shape: Shape, model: Model) -> Iterator[tuple[Identifier, Field | None]]:
    """Each attribute of a record, with its field unless it is the map of the other fields."""
    tag_key, tag = model.tags.get(shape.name, (None, None))
    own = [*filter(_is_own, shape.fields)]
    named = names.attribute_names(own, _spellings, {OTHER_FIELDS})
    if tag_key and _is_attribute(tag_key) and tag_key not in {*model.types, *named.values()}:
        named[tag_key] = tag_key
    hints = _Hints(hidden=set(named.values()))
    for field in own:
        hint = f"ClassVar[Literal[{tag!r}]]" if field.key == tag_key else hints.use(field.shape)
        yield Identifier(named[field.key], hint, field.key), field
    if others := _others_of(shape):
        yield Identifier(OTHER_FIELDS, hints.mapping(others)), None


def _struct(shape: Shape, model: Model) -> str:
    from datamodel_code_generator.model.msgspec import Struct
    from datamodel_code_generator.reference import Reference

    tag_key, tag = model.tags.get(shape.name, (None, None))
    others, fields = _others_of(shape), []
    for each, field in _attributes(shape, model):
        if field is None:
            if others and others.kind != "any":
                meaning = {"description": "The fields that the schema does not name."}
                fields.append(
                    _field(each.name, each.type, meaning, alias=OTHER_FIELDS_KEY, default={})
                )
        elif field.key == tag_key:
            fields.append(_field(each.name, each.type, field.schema, default=tag))
        else:
            key = None if each.name == field.key else field.key
            fields.append(
                _field(each.name, each.type, field.schema, required=field.required, alias=key)
            )
    options: dict[str, Any] = {"tag_field": tag_key, "tag": tag} if tag_key else {}
    if not others:
        options["forbid_unknown_fields"] = True
    code = Struct(
        reference=Reference(path=shape.name, name=shape.name),
        fields=fields,
        custom_base_class="OpenStruct" if others else None,
        keyword_only=True,
        description=_description(shape.schema),
        extra_template_data=defaultdict(dict, {shape.name: {"base_class_kwargs": options}}),
    ).render()
    # Strict pyright cannot tell the items of a bare `dict`.
    return code.replace(
        f"{OTHER_FIELDS_KEY!r}, default_factory=dict", f"{OTHER_FIELDS_KEY!r}, default={{}}"
    )


def _field(
    name: str | None,
    hint: str,
    schema: Schema,
    *,
    required: bool = True,
    alias: str | None = None,
    default: Any = None,
) -> "DataModelFieldBase":
    from datamodel_code_generator.model.msgspec import DataModelField
    from datamodel_code_generator.types import DataType

    return DataModelField(
        name=name,
        alias=alias,
        data_type=DataType(type=hint, use_union_operator=True),
        required=required,
        default=default,
        has_default=default is not None,
        use_default_with_required=default is not None,
        extras={"description": _description(schema)},
        use_field_description=True,
    )


def _spellings(key: str) -> list[str]:
    # Python reads a name in its NFKC form.
    usual = _resolver().get_valid_name(unicodedata.normalize("NFKC", key))
    if not any(character.isalnum() for character in key):
        usual = _resolver().get_valid_name(names.spelled(key))
    if usual == key:
        return [usual, f"{usual}_"]
    if key[:1].isalnum():
        return [usual, f"field_{names.verbatim(key)}"]
    return [usual, _resolver().get_valid_name(f"Field{names.spelled(key)}")]


@cache
def _resolver() -> "FieldNameResolver":
    from datamodel_code_generator.model.field_name import MsgspecFieldNameResolver

    return MsgspecFieldNameResolver(snake_case_field=True)


def _is_attribute(name: str) -> bool:
    is_name = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return is_name and name not in ("field", OTHER_FIELDS) and not name.startswith("__")


class _Hints:
    """Spells types where the attributes `hidden` hide builtins, and `later` are not declared."""

    def __init__(self, hidden: Container[str] = (), later: Container[Shape] = ()) -> None:
        self.hidden, self.later = hidden, later

    def use(self, shape: Shape) -> str:
        return shape.name or self.structure(shape)

    def structure(self, shape: Shape) -> str:
        match shape.kind:
            case "enum" if shape.base != "number":
                return f"Literal{list(shape.values)}"
            case "nullable":
                return f"{self.use(shape.item)} | None"
            case "union":
                options = dict.fromkeys(self.use(member.shape) for member in shape.members)
                return "Any" if "Any" in options else " | ".join(options)
            case "list":
                return f"{self._builtin('list')}[{self._item(shape.item)}]"
            case "map":
                return self.mapping(shape.item)
            case "tuple":
                return " | ".join(self._tuples(shape))
        return _SCALARS.get(shape.kind) or self._builtin(_BUILTINS[shape.base])

    def mapping(self, value: Shape) -> str:
        return f"{self._builtin('dict')}[{self._builtin('str')}, {self._item(value)}]"

    def _tuples(self, shape: Shape) -> Iterator[str]:
        """One for each length, since Python has no optional items."""
        items = [self._item(field.shape) for field in shape.fields]
        name = self._builtin("tuple")
        for size in range(sum(field.required for field in shape.fields), len(items)):
            yield f"{name}[{', '.join(items[:size]) or '()'}]"
        rest = [f"*{name}[{self._item(shape.inner)}, ...]"] if shape.inner else []
        yield f"{name}[{', '.join(items + rest) or '()'}]"

    def _item(self, shape: Shape) -> str:
        is_known = not any(each in self.later for each in _mentioned([shape]))
        return self.use(shape) if is_known else repr(_Hints().use(shape))

    def _builtin(self, name: str) -> str:
        return f"builtins.{name}" if name in self.hidden else name


def _mentioned(shapes: Iterable[Shape]) -> Iterator[Shape]:
    """The named types in the hints of `shapes`."""
    for shape in shapes:
        yield from [shape] if shape.name else _mentioned(shape.parts())


def _aliases(shapes: list[Shape]) -> Iterator[str]:
    """Each after those that it mentions. Where they mention each other, items are in quotes."""
    from datamodel_code_generator.model.type_alias import TypeAlias
    from datamodel_code_generator.reference import Reference

    later = {shape: set(_mentioned(shape.parts())) for shape in shapes}
    while later:
        ready = [shape for shape, needs in later.items() if later.keys().isdisjoint(needs)]
        for shape in ready or [next(each for each in later if _needs_only_items(each, later))]:
            yield TypeAlias(
                reference=Reference(path=shape.name, name=shape.name),
                fields=[_field(None, _Hints(later=later).structure(shape), {})],
                description=_description(shape.schema),
            ).render()
            del later[shape]


def _needs_only_items(shape: Shape, later: Container[Shape]) -> bool:
    return not any(member.shape in later for member in shape.members)


def _description(schema: Schema) -> str | None:
    text = "\n".join(documentation(schema))
    return (f"Deprecated. {text}".strip() if schema.get("deprecated") else text) or None


def _emission_union(model: Model) -> str:
    """Empty unless some contract states a role, and so is meant for the spool."""
    comments = (each.get("$comment", "") for each in model.sources.files.values())
    if not any(each.startswith("role: ") for each in comments):
        return ""
    shapes = [shape for file, shape in model.with_role("emission").items() if version_of(file) == 1]
    # Python cannot evaluate None | None.
    is_null = {shape.name: _Hints().structure(shape) == "None" for shape in shapes if shape.members}
    types = list(dict.fromkeys("None" if is_null.get(each.name) else each.name for each in shapes))
    meaning = '"""Version 1 of any emission type."""'
    return f"Emission: TypeAlias = {' | '.join(types)}\n{meaning}\n" if types else ""


def _lenient(signal: Shape) -> str:
    """A base for readers of a log, who must pass on whatever they find in it."""
    lines = [
        "@dataclass",
        f"class {signal.name}Fields:",
        f'    """The fields of `{signal.name}`, each of which is empty unless it is given."""\n',
    ]
    for field in signal.fields:
        if _is_attribute(field.key):
            lines.append(f"    {field.key}: {_EMPTY.get(field.shape.base, 'Any = None')}")
    return "\n".join(lines) + "\n"


def _ruff(arguments: str, code: str) -> str:
    from ruff import find_ruff_bin  # type: ignore[import-untyped]

    command = [find_ruff_bin(), *arguments.split(), *_RUFF.split()]
    done = subprocess.run(command, input=code, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise ContractError(f"ruff failed:\n{done.stderr}")
    return done.stdout
