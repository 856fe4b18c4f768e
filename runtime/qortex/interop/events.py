"""`ProjectionEvent`, the line of the seed log as a mutable object with a default for each field."""

from collections.abc import Iterator
from dataclasses import dataclass, field, make_dataclass
from typing import TYPE_CHECKING, Any, Self

import msgspec

from qortex.contracts import Event
from qortex.interop.documents import get_contract

_DEFAULTS: dict[str, Any] = {"event": "projection_complete", "source": "qortex"}
# The documented consumer passes the error in `extra`, so its readers look for it there.
_ALSO_IN_EXTRA = "error"


def _fields() -> Iterator[tuple[str, Any, Any]]:
    """The generated type's fields in the contract's order, each empty by default."""
    contract = get_contract("event")
    types = {each.encode_name: each.type for each in msgspec.structs.fields(Event)}
    for name in contract.schema["properties"]:
        kind = contract.member(contract.schema, name).get("type")
        empty = "" if kind == "string" else 0 if kind == "integer" else None
        yield name, types[name], _DEFAULTS.get(name, empty)


_FIELDS = {name: (name, kind, default) for name, kind, default in _fields()}

if TYPE_CHECKING:

    class _EventFields:
        def __getattr__(self, name: str) -> Any: ...

else:
    _EventFields = make_dataclass("_EventFields", _FIELDS.values())


@dataclass
class ProjectionEvent(_EventFields):
    """An event with the fields of the `event` contract. The keys of `extra` sit beside them."""

    extra: dict[str, Any] = field(default_factory=dict)

    if TYPE_CHECKING:

        def __init__(self, *fields: Any, **named: Any) -> None: ...

    def __post_init__(self) -> None:
        if error := self.extra.get(_ALSO_IN_EXTRA) or getattr(self, _ALSO_IN_EXTRA):
            setattr(self, _ALSO_IN_EXTRA, error)
            self.extra = self.extra | {_ALSO_IN_EXTRA: error}

    def to_dict(self) -> dict[str, Any]:
        """The line as a mapping, without the optional fields that are empty."""
        required = get_contract("event").schema["required"]
        values = ((name, getattr(self, name)) for name in _FIELDS)
        return {k: v for k, v in values if v not in ("", None) or k in required} | self.extra

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        if data.keys() <= _FIELDS.keys():
            return cls(**data)
        known = {key: value for key, value in data.items() if key in _FIELDS}
        return cls(**known, extra={key: data[key] for key in data if key not in _FIELDS})
