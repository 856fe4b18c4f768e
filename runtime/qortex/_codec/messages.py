"""The message for a validator's error: what is wrong, and how to mend it."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from qortex._codec.errors import Location, Problem
from qortex._codec.text import closest, shorten, suggest

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError

_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
    "null": "null",
}
_LONGEST = 400
_LONGEST_PATTERN = 100
_FORMAT = "format: "
_COMPARISONS = {
    "minimum": "below the minimum of",
    "maximum": "above the maximum of",
    "exclusiveMinimum": "not above",
    "exclusiveMaximum": "not below",
    "multipleOf": "not a multiple of",
}
# What minLength, maxItems and their like count.
_UNITS = {"Length": "character", "Items": "item", "Properties": "key"}


def explain(
    error: "ValidationError", schema: dict[str, Any], location: Location, fields: Iterable[str]
) -> Iterator[Problem]:
    """The problems in an error that one keyword of `schema` raised on the value at `location`."""
    code, detail = str(error.schema_path[0]), error.kind.as_dict()
    value: Any = error.instance
    if "property" in detail:
        name, known = detail["property"], set(fields)
        typo = closest(name, [key for key in value if key not in known][:100])
        hint = f"; is {_show(typo)} meant to be {_show(name)}?" if typo else ""
        missing = (
            "this required field" if code == "required" else "this field, which another needs,"
        )
        yield Problem(code, f"{missing} is missing{hint}", (*location, name))
    elif code == "additionalProperties":
        declared = schema.get("properties", ())
        for name in detail.get("unexpected", value):
            hint = f"; {shorten(suggest(name, declared), _LONGEST)}" if declared else ""
            yield Problem(code, f"unknown key{hint}", (*location, name))
    else:
        yield Problem(
            code, shorten(_message(code, schema, value) or error.message, _LONGEST), location
        )


def _message(code: str, node: dict[str, Any], value: Any) -> str | None:
    bound = node[code]
    match code:
        case "type":
            return _wrong_type([bound] if isinstance(bound, str) else bound, value)
        case "enum":
            choices = (each if isinstance(each, str) else _show(each) for each in bound)
            return f"{_show(value)} is not one of {', '.join(choices)}"
        case "const":
            return f"expected {_show(bound)}, found {_show(value)}"
        case "uniqueItems":
            return "holds the same item twice"
        case "minLength" | "minItems" | "minProperties" if not value and bound == 1:
            return "must not be empty"
        case "contains":
            return "holds no item of the kind that it must hold"
        case "additionalItems":
            return f"has {len(value):,} items; the maximum is {len(node['items']):,}"
        case "pattern" if node.get("$comment", "").startswith(_FORMAT):
            return f"{_show(value)} is not a valid {node['$comment'].removeprefix(_FORMAT)}"
        case "pattern" | "not" if _needs_description(node, code):
            described = node["description"].removesuffix(".")
            described = described[:1].lower() + described[1:]
            if bound == {}:
                return f"not allowed here: {described}"
            return f"expected {described}, found {_show(value)}"
        case "not":
            return "not allowed here" if bound == {} else f"{_show(value)} is not allowed here"
        case "pattern":
            return f"{_show(value)} does not match the pattern {shorten(bound, _LONGEST_PATTERN)}"
        case _:
            return _out_of_bounds(code, bound, value)


def _out_of_bounds(code: str, bound: Any, value: Any) -> str | None:
    if code in _COMPARISONS:
        return f"{_show(value)} is {_COMPARISONS[code]} {bound}"
    if unit := _UNITS.get(code[3:]):
        plural = "" if len(value) == 1 else "s"
        return f"has {len(value):,} {unit}{plural}; the {code[:3]}imum is {bound:,}"
    return None


def _needs_description(node: dict[str, Any], code: str) -> bool:
    """Whether the description says more than the keyword: a short pattern speaks for itself."""
    return "description" in node and (code == "not" or len(node[code]) > _LONGEST_PATTERN)


def _wrong_type(types: list[str], value: Any) -> str:
    if value is None:
        found = "no value"
    elif isinstance(value, list | dict):
        found = _TYPES["array" if isinstance(value, list) else "object"]
    elif isinstance(value, str):
        found = f"the text {_show(value)}"
    else:
        found = _show(value) if isinstance(value, bool) else f"the number {_show(value)}"
    message = f"expected {' or '.join(_TYPES[name] for name in types)}, found {found}"
    return "; ".join(filter(None, [message, _remedy(types, value)]))


def _remedy(types: list[str], value: Any) -> str | None:
    if value is None:
        return None
    if "string" in types:
        if isinstance(value, dict):
            return "text that holds ': ' or starts with { needs quotes"
        if isinstance(value, list):
            return "text that starts with [ or - needs quotes"
        return "put it in quotes"
    if "array" in types:
        if isinstance(value, dict):
            return "start each item with a dash and a space"
        return "write a list as [one, two]"
    if isinstance(value, str):
        if "number" in types:
            return "write a plain number, such as 1 or 0.5, without quotes"
        if "integer" in types:
            return "write only its digits, without quotes"
        if "object" in types and ":" in value:
            return "a key needs a space after its colon"
    return None


def _show(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 60)
