"""Turns a valid document into its generated type, and loses nothing on the way.

msgspec drops undeclared fields, rounds a large integer to make a float, and takes neither unions
without a tag nor open tuples. So it is tried on a twin of the type first, and what the twin refuses
is read by the readers below.
"""

import functools
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, ForwardRef, Literal, Union, Unpack, get_args, get_origin

import msgspec

from qortex._codec.catalog import Catalog
from qortex._codec.errors import InvalidDocument, Problem
from qortex._codec.hints import fields_of, is_struct, members_of
from qortex._codec.limits import SAFE_INTEGER
from qortex._codec.plain import OTHER_FIELDS, to_plain
from qortex._codec.twins import DECLINED, OF_VALID_DATA, Twin

_Choices = dict[object, Any]
"""What each union made of each value, so that nested unions are not tried over and over."""
_Reader = Callable[[Any, _Choices], Any]

_LONG_LIST = 8
"""From this length, a list is offered to msgspec even if the document around it was not fit."""
_INEXACT = object()
"""Stands in for a whole number whose digits a float may have lost."""
_NULL = Problem("type", "must not be null")
_MISFIT = Problem("type", "does not fit its generated type; run `qortex codegen` again")


class _Misfit(Exception):
    """The value is not of the type in hand."""


def converter(hint: Any, catalog: Catalog) -> Callable[[Any], Any]:
    """The function that turns valid data into the type `hint`. It raises `InvalidDocument`."""
    twin, read = Twin(OF_VALID_DATA, hint), _Readers(catalog).of(hint)
    root = read if isinstance(read, _StructReader) else None

    def convert(data: Any) -> Any:
        # msgspec would come to an unknown field only after all that stands before it.
        has_others = root and type(data) is dict and root.undeclared(data)
        if not has_others and (typed := twin.convert(data)) is not DECLINED:
            return typed
        choices: _Choices = {}
        try:
            typed = read(data, choices)
        except _Misfit:
            # A definition may allow null, which its type leaves to the fields that use it.
            raise InvalidDocument([_NULL if data is None else _MISFIT]) from None
        # Only now is it known which members of the unions hold the value, and where.
        if _INEXACT in choices and (places := to_plain(typed, convert=True)[1]):
            message = "write a whole number this large in digits, with no fraction or exponent"
            raise InvalidDocument(Problem("inexact", message, each.location) for each in places)
        return typed

    return convert


class _Readers:
    """Makes the functions that read a value as a type, or raise `_Misfit`."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._structs: dict[type, _StructReader] = {}
        self._alias = functools.cache(lambda name: self.of(catalog.resolved(name)))

    def of(self, hint: Any) -> _Reader:
        origin, arguments = get_origin(hint), get_args(hint)
        if isinstance(hint, ForwardRef | str):
            name = hint if isinstance(hint, str) else hint.__forward_arg__
            return functools.partial(self._read_alias, name)
        if is_struct(hint):
            return self._structs.setdefault(hint, _StructReader(hint, self))
        if origin in (Union, UnionType):
            members = members_of(hint)
            return self.of(members[0]) if len(members) == 1 else self._union(members)
        if origin is Literal:
            return _literal_reader(arguments)
        if origin is tuple:
            return self._tuple(arguments)
        if origin is list:
            return _list_reader(self.of(arguments[0]), Twin(OF_VALID_DATA, hint))
        if origin is dict:
            return _dict_reader(self.of(arguments[1]))
        return _SCALAR_READERS.get(hint, _read_nothing)

    def _read_alias(self, name: str, value: Any, choices: _Choices) -> Any:
        return self._alias(name)(value, choices)

    def _tuple(self, arguments: tuple[Any, ...]) -> _Reader:
        last = arguments[-1] if arguments else None
        # Resolving the annotations has turned each *tuple[X, ...] into Unpack[tuple[X, ...]].
        has_rest = get_origin(last) is Unpack
        firsts = [self.of(each) for each in (arguments[:-1] if has_rest else arguments)]
        rest = self.of(get_args(get_args(last)[0])[0]) if has_rest else _read_nothing

        def read(value: Any, choices: _Choices) -> Any:
            if type(value) is not list or len(value) < len(firsts):
                raise _Misfit
            readers = firsts + [rest] * (len(value) - len(firsts))
            return tuple([each(item, choices) for each, item in zip(readers, value, strict=True)])

        return read

    def _union(self, members: list[Any]) -> _Reader:
        by_type: dict[type, dict[Any, _Reader]] = {}
        for member in members:
            for kind in _json_types(member):
                by_type.setdefault(kind, {})[member] = self.of(member)

        test_of = functools.cache(functools.partial(self._catalog.variant_test, members))

        def choose(readers: dict[Any, _Reader], value: Any, choices: _Choices) -> Any:
            """Of the members that take the value, the first that declares most of its fields."""
            order = _best_first(readers, value) if type(value) is dict else [*readers]
            for member in order:
                try:
                    typed = readers[member](value, choices)
                except _Misfit:
                    continue
                # The value is valid, so the last member needs no asking.
                if member is order[-1] or test_of(member)(value):
                    return typed
            return _Misfit

        def read(value: Any, choices: _Choices) -> Any:
            readers = by_type.get(type(value), {})
            if len(readers) == 1:
                [only] = readers.values()
                return only(value, choices)
            if (key := (id(by_type), id(value))) not in choices:
                choices[key] = choose(readers, value, choices)
            if choices[key] is _Misfit:
                raise _Misfit
            return choices[key]

        return read


class _StructReader:
    def __init__(self, struct: type[msgspec.Struct], readers: _Readers) -> None:
        self.struct, self._readers = struct, readers
        config = struct.__struct_config__
        self._tag_field, self._tag = config.tag_field, config.tag
        self._is_open = not config.forbid_unknown_fields

    @functools.cached_property
    def _plan(self) -> tuple[dict[str, tuple[str, _Reader]], set[str], _Reader | None]:
        """By key the name and reader of each field, the required keys, and the others' reader."""
        fields, of = fields_of(self.struct), self._readers.of
        others = next((of(each.type) for each in fields if each.name == OTHER_FIELDS), None)
        own = {each.encode_name: each for each in fields if each.name != OTHER_FIELDS}
        required = {key for key, each in own.items() if each.required}
        return {key: (each.name, of(each.type)) for key, each in own.items()}, required, others

    def undeclared(self, value: dict[str, Any]) -> int | None:
        """How many keys of `value` the struct lacks, or None if it plainly does not fit."""
        if self._tag_field is not None and value.get(self._tag_field) != self._tag:
            return None
        fields, required, _ = self._plan
        count = len(value.keys() - fields) - (self._tag_field is not None)
        return count if value.keys() >= required and (self._is_open or not count) else None

    def __call__(self, value: Any, choices: _Choices) -> Any:
        if type(value) is not dict or self.undeclared(value) is None:
            raise _Misfit
        fields, _, read_others = self._plan
        declared, others = {}, {}
        for key, item in value.items():
            if field := fields.get(key):
                declared[field[0]] = field[1](item, choices)
            elif key != self._tag_field:
                others[key] = item
        if others and read_others:
            declared[OTHER_FIELDS] = read_others(others, choices)
        return self.struct(**declared)


def _best_first(readers: dict[Any, _Reader], value: dict[str, Any]) -> list[Any]:
    counts = {
        member: reader.undeclared(value) if isinstance(reader, _StructReader) else len(value)
        for member, reader in readers.items()
    }
    fitting = {member: count for member, count in counts.items() if count is not None}
    return sorted(fitting, key=fitting.__getitem__)


def _json_types(hint: Any) -> set[type]:
    """The types that the plain values of `hint` have."""
    origin = get_origin(hint)
    if hint is Any:
        return {dict, list, str, int, float, bool, NoneType}
    if is_struct(hint):
        return {dict}
    kinds = set(map(type, get_args(hint))) if origin is Literal else {origin or hint}
    if kinds & {int, float}:
        kinds |= {int, float}
    return {list if kind is tuple else kind for kind in kinds}


def _list_reader(read_item: _Reader, twin: Twin) -> _Reader:
    def read(value: Any, choices: _Choices) -> Any:
        if type(value) is not list:
            raise _Misfit
        if len(value) >= _LONG_LIST and (typed := twin.convert(value)) is not DECLINED:
            return typed
        return [read_item(item, choices) for item in value]

    return read


def _dict_reader(read_item: _Reader) -> _Reader:
    def read(value: Any, choices: _Choices) -> Any:
        if type(value) is not dict:
            raise _Misfit
        return {key: read_item(item, choices) for key, item in value.items()}

    return read


def _literal_reader(values: tuple[Any, ...]) -> _Reader:
    # True equals 1, which JSON denies. 1.0 equals 1, and JSON agrees.
    listed = {(type(each) is bool, each): each for each in values}

    def read(value: Any, choices: _Choices) -> Any:
        try:
            found = listed[type(value) is bool, value]
        except (KeyError, TypeError):
            raise _Misfit from None
        return _read_int(value, choices) if type(value) is float else found

    return read


def _exact_reader(kind: type) -> _Reader:
    def read(value: Any, _: _Choices) -> Any:
        if type(value) is not kind:
            raise _Misfit
        return value

    return read


def _read_int(value: Any, choices: _Choices) -> Any:
    if type(value) is int:
        return value
    if type(value) is not float or not value.is_integer():
        raise _Misfit
    return int(value) if abs(value) <= SAFE_INTEGER else choices.setdefault(_INEXACT, _INEXACT)


def _read_float(value: Any, _: _Choices) -> Any:
    """A large integer stays an int, which every type checker takes for a float."""
    if type(value) is float or type(value) is int:
        return float(value) if abs(value) <= SAFE_INTEGER else value
    raise _Misfit


def _read_nothing(value: Any, _: _Choices) -> Any:
    raise _Misfit


_SCALAR_READERS: dict[Any, _Reader] = {
    Any: lambda value, _: value,
    int: _read_int,
    float: _read_float,
    None: _exact_reader(NoneType),
    **{kind: _exact_reader(kind) for kind in (str, bool, NoneType)},
}
