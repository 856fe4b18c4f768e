"""What `compat` reports."""

from typing import Any, Literal

from msgspec import UNSET, Struct

Effect = Literal["breaking", "widening", "compatible", "unknown", "accepted", "warning"]


class Change(Struct, frozen=True):
    """One finding. docs/compatibility.md lists the effects and the kinds."""

    effect: Effect
    contract: str
    place: str
    """A JSON Pointer into documents, with `*` for each item of a list or value of a map."""
    kind: str
    detail: str
    origin: str = ""
    """The schema that changed, such as `order.yaml#/properties/id`."""
    example: Any = UNSET
    """A document that was valid and no longer is, if one was found."""
    in_code: tuple[str, ...] = ()
    """What else happens to generated code at this place."""
    names: tuple[str, ...] = ()
    """The lines for `[names]` in codegen.toml that keep the old names."""
    file: str = ""
    line: int | None = None

    @property
    def acceptance(self) -> str:
        """The entry of `[compat] accept` that lets it pass."""
        return " ".join(filter(None, [self.contract, self.place, self.kind]))

    def __str__(self) -> str:
        where = f"{self.contract} {self.place}".strip()
        return ": ".join(filter(None, [self.effect, where, self.kind, self.detail]))


def contract_label(file: str) -> str:
    """`order.v1` for order.v1.schema.json."""
    return file.removesuffix(".schema.json")
