"""Reads and validates with PyYAML and `jsonschema`, so that no runtime is its own judge."""

import json
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import yaml

from qortex.interop import get_contract

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_TAG = "tag:yaml.org,2002:"
_CORE_SCHEMA = {
    "null": "|~|null|Null|NULL",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
}


class _CoreLoader(yaml.SafeLoader):
    """PyYAML with the bare scalars of YAML 1.2."""

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        None: [(_TAG + tag, re.compile(f"(?:{form})$")) for tag, form in _CORE_SCHEMA.items()]
    }

    def construct_integer(self, node: yaml.ScalarNode) -> int:
        return int(node.value, 0 if node.value.startswith(("0o", "0x")) else 10)


_CoreLoader.add_constructor(_TAG + "int", _CoreLoader.construct_integer)


def readings(text: str, extension: str) -> dict[str, Any]:
    """The value of a published file for each reader. Raises `ValueError` if it is not portable."""
    if extension == ".json":
        return {"JSON": json.loads(text)}
    if re.search("[\x85\u2028\u2029]", text):
        raise ValueError("U+0085, U+2028 or U+2029 is not escaped")
    try:
        events = list(yaml.parse(text, yaml.SafeLoader))
        if any(getattr(event, "anchor", None) for event in events):
            raise ValueError("it has an anchor")
        if any(getattr(event, "flow_style", False) for event in events[:3]):
            raise ValueError("it is not in block style")
        return {"YAML 1.1": yaml.safe_load(text), "YAML 1.2": yaml.load(text, _CoreLoader)}
    except yaml.YAMLError as error:
        raise ValueError(error) from None


@cache
def for_contract(name: str) -> "Validator":
    return _validator(get_contract(name).read_schema())


@cache
def for_definition(schema: Path, name: str) -> "Validator":
    definitions = json.loads(schema.read_bytes())["definitions"]
    return _validator({"$ref": f"#/definitions/{name}", "definitions": definitions})


def _validator(schema: dict[str, Any]) -> "Validator":
    # Here, because `qortex --help` loads this package, and the import takes longer than the rest.
    from jsonschema import Draft7Validator

    return Draft7Validator(schema)
