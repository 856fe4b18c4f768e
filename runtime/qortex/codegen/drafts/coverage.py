"""Keeps count of what the cases test. What contracts share needs a case in only one of them."""

from collections import defaultdict
from typing import Any

from qortex.codegen.drafts.constraints import Constraint
from qortex.codegen.drafts.spots import Spot, Steps, actual_spots, own_schema

_OF_ANY_KEY = ("additionalProperties", "propertyNames")


class Coverage:
    def __init__(self) -> None:
        self.valid_sites: set[str] = set()
        self.invalid_sites: set[str] = set()
        self._faulty_values: dict[tuple[str, str], list[Any]] = defaultdict(list)
        self._faulty_keys: dict[tuple[str, str], set[str]] = defaultdict(set)

    def add(self, document: Spot, problem: dict[str, str] | None) -> None:
        if problem is None:
            self.valid_sites.update(spot.site for spot in actual_spots(document))
            return
        parent, _, key = problem["pointer"].rpartition("/")
        for spot in actual_spots(document):
            here, fault = pointer(spot.steps), (spot.shape.origin, problem["code"])
            if f"{problem['pointer']}/".startswith(f"{here}/"):
                self.invalid_sites.add(spot.site)
            if here == problem["pointer"]:
                self._faulty_values[fault].append(spot.value)
            elif here == parent:
                self._faulty_keys[fault].add(key)

    def has(self, spot: Spot, constraint: Constraint) -> bool:
        fault = spot.shape.origin, constraint.code
        if constraint.key is None:
            schema = own_schema(spot.shape)
            return any(constraint.is_tested_by(each, schema) for each in self._faulty_values[fault])
        keys = self._faulty_keys[fault]
        return bool(keys) if constraint.code in _OF_ANY_KEY else constraint.key in keys


def pointer(steps: Steps) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)
