"""Reads the annotations of generated types."""

from functools import lru_cache
from types import UnionType
from typing import Any, Union, get_args, get_origin

import msgspec


@lru_cache(4096)
def fields_of(struct: type[msgspec.Struct]) -> tuple[msgspec.structs.FieldInfo, ...]:
    return msgspec.structs.fields(struct)


def is_struct(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, msgspec.Struct)


def members_of(hint: Any) -> list[Any]:
    """The types of a union, less that of an absent field. Any other type is its own member."""
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
    return [member for member in members if member is not msgspec.UnsetType]
