"""The keywords of every draft: since when each exists, and what it holds."""

from collections.abc import Callable
from typing import Any

from qortex.codegen.dialect.library import DEFINITIONS, HOLDS_LIST, HOLDS_MAP, HOLDS_ONE

TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
COUNTS = (
    *("minLength", "maxLength", "minItems", "maxItems"),
    *("minProperties", "maxProperties", "minContains", "maxContains"),
)
NOTES: dict[str, type] = {
    **dict.fromkeys(("title", "description", "$comment"), str),
    **dict.fromkeys(("deprecated", "readOnly", "writeOnly"), bool),
    "examples": list,
    "default": object,
}
"""The annotations that are kept, if they have this type."""
WITHOUT_EFFECT = (
    *("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary"),
    *("contentEncoding", "contentMediaType", "contentSchema", *DEFINITIONS),
)
FIRST_DRAFT = {
    **dict.fromkeys(("const", "contains", "propertyNames"), 6),
    **dict.fromkeys(("if", "then", "else"), 7),
    **dict.fromkeys(("dependentRequired", "dependentSchemas", "minContains", "maxContains"), 2019),
    **dict.fromkeys(("unevaluatedItems", "unevaluatedProperties", "$recursiveRef"), 2019),
    **dict.fromkeys(("prefixItems", "$dynamicRef"), 2020),
}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _is_type(value: Any) -> bool:
    return value in TYPES or (_is_names(value) and bool(value) and set(value) <= set(TYPES))


def _is_dependencies(value: Any) -> bool:
    entries = value.values() if isinstance(value, dict) else [[None]]
    return all(_is_names(each) for each in entries if isinstance(each, list))


def _anything(_: Any) -> bool:
    return True


_Form = tuple[Callable[[Any], bool], str]
FORMS: dict[str, _Form] = {
    **dict.fromkeys((*HOLDS_ONE, "const"), (_anything, "")),
    **dict.fromkeys(
        (each for each in HOLDS_MAP if each not in DEFINITIONS),
        (lambda value: isinstance(value, dict), "an object with a schema under each key"),
    ),
    **dict.fromkeys(
        HOLDS_LIST, (lambda value: isinstance(value, list) and bool(value), "a list of schemas")
    ),
    **dict.fromkeys(
        COUNTS,
        (lambda value: _is_number(value) and value >= 0 == value % 1, "a whole number from 0"),
    ),
    **dict.fromkeys(
        (*REFERENCES, "pattern", "format"), (lambda value: isinstance(value, str), "text")
    ),
    **dict.fromkeys(("minimum", "maximum"), (_is_number, "a number")),
    **dict.fromkeys(
        ("exclusiveMinimum", "exclusiveMaximum"),
        (lambda value: isinstance(value, int | float), "a number"),
    ),
    **dict.fromkeys(
        ("dependencies", "dependentRequired"),
        (_is_dependencies, "an object with a list of field names under each key"),
    ),
    "multipleOf": (lambda value: _is_number(value) and value > 0, "a number above 0"),
    "uniqueItems": (lambda value: isinstance(value, bool), "true or false"),
    "required": (_is_names, "a list of field names, in the object that has those fields"),
    "enum": (lambda value: isinstance(value, list), "a list of values"),
    "type": (_is_type, f"one or more of {', '.join(TYPES)}"),
}
"""Each keyword that bears on a verdict, with a test of its value and the words for that."""
