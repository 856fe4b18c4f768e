"""Applies the settings that make a schema say what its author most likely meant."""

from qortex.codegen.settings import Settings
from qortex.codegen.sources import (
    OBJECT_KEYWORDS,
    SAFE_INTEGER,
    UNIONS,
    Schema,
    children,
    format_of,
    listed_values,
    types_of,
)

INTEGER_FORMATS = {
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
}
"""The bounds that a format gives an integer in an API description."""

_IN_PLACE = ("allOf", *UNIONS, "then", "else", "dependencies")
# To narrow one of these would let more documents through, or other ones.
_TESTS = ("not", "if", "definitions")


def narrow(node: Schema, settings: Settings, is_typed: bool = False) -> None:
    """Changes a schema of the dialect in place. `is_typed` if a schema around it has a type."""
    if not (settings.assume_objects or settings.assume_arrays or settings.safe_integers):
        return
    if not is_typed and "type" not in node:
        kinds = ["object"] * (settings.assume_objects and not OBJECT_KEYWORDS.isdisjoint(node))
        kinds += ["array"] * (settings.assume_arrays and "items" in node)
        branches = (each for keyword in UNIONS for each in node.get(keyword, ()))
        if kinds and all({*types_of(each)} <= {*kinds} for each in (node, *branches)):
            node["type"] = kinds[0] if len(kinds) == 1 else kinds
    types = types_of(node)
    if settings.safe_integers and "integer" in types and "number" not in types:
        _bound(node)
    for step, child in children(node):
        if (keyword := step.partition("/")[0]) not in _TESTS:
            narrow(child, settings, keyword in _IN_PLACE and (is_typed or "type" in node))


def _bound(node: Schema) -> None:
    """Unless it lists its values, or its author states a bound that lies further out."""
    of_format = INTEGER_FORMATS.get(format_of(node) or "", ())
    bounds = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
    stated = {key: node[key] for key in bounds if key in node and node[key] not in of_format}
    if listed_values(node) or any(abs(each) > SAFE_INTEGER for each in stated.values()):
        return
    node["minimum"] = max(node.get("minimum", -SAFE_INTEGER), -SAFE_INTEGER)
    node["maximum"] = min(node.get("maximum", SAFE_INTEGER), SAFE_INTEGER)
