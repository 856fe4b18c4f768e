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

from qortex.codegen.sources import ContractError, Schema, version_of
from qortex.codegen.types import Model, names
from qortex.codegen.types.model import is_python_key
from qortex.codegen.types.shapes import Shape
from qortex.codegen.writers import NOTICE, documentation

if TYPE_CHECKING:
    from datamodel_code_generator.model.base import DataModelFieldBase
    from datamodel_code_generator.reference import FieldNameResolver

_RUFF = "--isolated --line-length 100 --target-version py311 --quiet --no-cache -"
_SCALARS = {"any": "Any", "never": "Never", "null": "None"}
_BUILTINS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_EMPTY = {"string": 'str = ""', "integer": "int = 0", "number": "float = 0.0"}
_OTHERS = "other_fields"
_HEADER = f'''# {NOTICE}
"""The typed form of each contract. The schemas lie in schemas/."""

from __future__ import annotations

import builtins
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Never, Self, TypeAlias

from msgspec import UNSET, Struct, UnsetType, field, structs
'''
_OPEN_STRUCT = '''
class OpenStruct(Struct, dict=True):
    """An object that may have fields which its schema does not name."""

    @property
    def other_fields(self) -> dict[str, Any]:
        """Those fields. `parse` and `dump` keep them, and msgspec's own functions ignore them."""
        fields: dict[str, Any] = self.__dict__.setdefault("other_fields", {})
        return fields

    def __reduce__(self) -> tuple[Any, ...]:
        return (*super().__reduce__(), self.__dict__)

    def __copy__(self) -> Self:
        copy = structs.replace(self)
        copy.other_fields.update(self.other_fields)
        return copy
'''


def package(model: Model) -> dict[str, str]:
    if not (find_spec("datamodel_code_generator") and find_spec("ruff")):
        raise ContractError(
            "generating Python types needs the extra: pip install 'qortex-interop[codegen]'"
        )
    records = [shape for shape in model.types.values() if shape.kind == "record"]
    aliases = [shape for shape in model.types.values() if shape.kind != "record"]
    blocks = [
        _HEADER,
        *[_OPEN_STRUCT] * any(map(_keeps_others_aside, records)),
        *(_struct(shape, model) for shape in records),
        *_aliases(aliases),
        _emission_union(model),
        *map(_lenient, model.with_role("signal").values()),
    ]
    code = _ruff("check --fix-only --select F401,I,RUF036", "\n\n".join(blocks))
    return {"__init__.py": _ruff("format", code), "py.typed": ""}


def _keeps_others_aside(record: Shape) -> bool:
    """Whether its other fields are no part of its constructor, as the schema just allows them."""
    has_awkward_key = not all(is_python_key(field.key) for field in record.fields)
    return has_awkward_key or (record.inner is not None and record.inner.kind == "any")


def _struct(shape: Shape, model: Model) -> str:
    from datamodel_code_generator.model.msgspec import Struct
    from datamodel_code_generator.reference import Reference

    tag_key, tag = model.tags.get(shape.name, (None, None))
    own = [field for field in shape.fields if is_python_key(field.key)]
    named = names.field_names((field.key for field in own), _spellings, {_OTHERS})
    if tag_key and _is_attribute(tag_key) and tag_key not in {*model.types, *named.values()}:
        named[tag_key] = tag_key
    hints = _Hints(hidden=set(named.values()))
    fields = []
    for field in own:
        name, hint = named[field.key], hints.use(field.shape)
        if field.key == tag_key:
            fields.append(_field(name, f"ClassVar[Literal[{tag!r}]]", field.schema, default=tag))
        else:
            key = None if name == field.key else field.key
            fields.append(_field(name, hint, field.schema, required=field.required, alias=key))
    if shape.inner and not _keeps_others_aside(shape):
        meaning = {"description": "The fields that the schema does not name."}
        fields.append(_field(_OTHERS, hints.mapping(shape.inner), meaning, default={}))
    options: dict[str, Any] = {"tag_field": tag_key, "tag": tag} if tag_key else {}
    if not shape.inner and not _keeps_others_aside(shape):
        options["forbid_unknown_fields"] = True
    return Struct(
        reference=Reference(path=shape.name, name=shape.name),
        fields=fields,
        custom_base_class="OpenStruct" if _keeps_others_aside(shape) else None,
        keyword_only=True,
        description=_description(shape.schema),
        extra_template_data=defaultdict(dict, {shape.name: {"base_class_kwargs": options}}),
    ).render()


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
    return is_name and name not in ("field", _OTHERS) and not name.startswith("__")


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
