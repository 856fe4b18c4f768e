"""Tests an implementation in any language against the protocol. See conformance/README.md."""

from qortex.conformance.adapter import Adapter, AdapterError
from qortex.conformance.cases import (
    LEVELS,
    Case,
    all_cases,
    export,
    read_cases,
    read_known_failures,
    select,
)
from qortex.conformance.matching import Mismatch
from qortex.conformance.packages import type_cases
from qortex.conformance.profiles import PROFILES
from qortex.conformance.reports import as_json, as_junit, as_markdown, as_text
from qortex.conformance.results import Result, Run
from qortex.conformance.round_trip import check_round_trip
from qortex.conformance.runner import DEFAULT_TIMEOUT, PYTHON_ADAPTER, Runner

__all__ = [
    "DEFAULT_TIMEOUT",
    "LEVELS",
    "PROFILES",
    "PYTHON_ADAPTER",
    "Adapter",
    "AdapterError",
    "Case",
    "Mismatch",
    "Result",
    "Run",
    "Runner",
    "all_cases",
    "as_json",
    "as_junit",
    "as_markdown",
    "as_text",
    "check_round_trip",
    "export",
    "read_cases",
    "read_known_failures",
    "select",
    "type_cases",
]
