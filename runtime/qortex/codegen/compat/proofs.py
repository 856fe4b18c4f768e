"""What can be proven of the values that schemas accept. What cannot be proven counts as no."""

import json
from typing import Any

import jsonschema_rs
from jsonschema_rs import canonical

from qortex.codegen.sources import Schema

NOTHING: Schema = {"not": {}}


def covers(wide: Schema, narrow: Schema) -> bool:
    """Whether `wide` accepts every value that `narrow` does."""
    try:
        return _canonical(wide).covers(_canonical(narrow)) == canonical.Containment.YES
    except canonical.UnsupportedOperand:
        return False


def is_empty(schema: Schema) -> bool:
    """Whether no value conforms to `schema`."""
    return _canonical(schema).satisfiability() == canonical.Satisfiability.NO


def both(one: Schema, other: Schema) -> Schema:
    return {"allOf": [one, other]}


def simplified(schema: Schema) -> Schema:
    """A schema for the same values, with its combinations worked out as far as they can be."""
    return as_mapping(_canonical(schema).to_json_schema())


def validator(schema: Schema) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft7Validator(schema, offline=True)


def as_mapping(schema: Any) -> Schema:
    return {} if schema is True else NOTHING if schema is False else schema


def spelling(value: Any) -> str:
    """Text to compare JSON values by, since `1 == True` in Python."""
    return json.dumps(value, sort_keys=True)


def _canonical(schema: Schema) -> jsonschema_rs.CanonicalSchema:
    return jsonschema_rs.canonicalize(schema, draft=jsonschema_rs.Draft7, offline=True)
