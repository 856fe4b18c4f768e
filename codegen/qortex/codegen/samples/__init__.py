"""Invents values that conform to a schema, for drafted cases and for the examples of `compat`."""

from qortex.codegen.samples.alternatives import TYPES
from qortex.codegen.samples.search import Search, with_true_count
from qortex.codegen.samples.structure import (
    NOTHING,
    Definitions,
    Step,
    as_mapping,
    holding,
    matches,
    pointer,
    schema_at,
    spelling,
    tuple_length,
    validator,
    without,
)
from qortex.codegen.samples.texts import text_for
from qortex.codegen.samples.variants import Variants

__all__ = [
    "NOTHING",
    "TYPES",
    "Definitions",
    "Search",
    "Step",
    "Variants",
    "as_mapping",
    "holding",
    "matches",
    "pointer",
    "schema_at",
    "spelling",
    "text_for",
    "tuple_length",
    "validator",
    "with_true_count",
    "without",
]
