"""A line of either signal log, as a mutable object with a default for each field."""

from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, Self, get_type_hints

import msgspec

from qortex.contracts import EmissionSignalFields, EventFields
from qortex.interop.documents import get_contract


class _Line:
    _contract: ClassVar[str]
    error: str
    extra: dict[str, Any]

    def __post_init__(self) -> None:
        # The documented consumer passes the error in `extra`, so its readers look for it there.
        error = self.extra.get("error") or self.error
        if error and isinstance(error, str):
            self.error, self.extra = error, self.extra | {"error": error}

    def to_dict(self) -> dict[str, Any]:
        """The line as a mapping, without the optional fields that are empty."""
        required = get_contract(self._contract).schema["required"]
        values = ((name, getattr(self, name)) for name in self._field_types())
        return {k: v for k, v in values if v not in ("", None) or k in required} | self.extra

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Unknown keys go in `extra`, and so does a value that its field's type cannot hold."""
        types = cls._field_types()
        if data.keys() <= types.keys():
            try:
                return msgspec.convert(data, cls)
            except msgspec.ValidationError:
                pass
        known, extra = {}, {}
        for key, value in data.items():
            try:
                known[key] = msgspec.convert(value, types[key], strict=False)
            except (KeyError, msgspec.ValidationError):
                extra[key] = value
        return cls(**known | {"extra": extra})

    @classmethod
    @cache
    def _field_types(cls: Any) -> dict[str, Any]:
        types = get_type_hints(cls)
        return {each.name: types[each.name] for each in fields(cls) if each.name != "extra"}


@dataclass
class ProjectionEvent(EventFields, _Line):
    """An event of the seed log. The keys of `extra` sit beside its fields on the line."""

    _contract: ClassVar[str] = "event"

    event: str = "projection_complete"
    source: str = "qortex"
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass
class EmissionEvent(EmissionSignalFields, _Line):
    """An event of the emission log. The keys of `extra` sit beside its fields on the line."""

    _contract: ClassVar[str] = "emission_signal"

    event: str = "emitted"
    extra: dict[str, Any] = field(default_factory=dict)
