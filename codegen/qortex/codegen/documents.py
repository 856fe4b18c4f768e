"""Parses one of the user's files, and tells what kind of document it is."""

import json
import re
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

import jiter

from qortex.codegen.dialect import DEFINITIONS, FORMS, description_draft
from qortex.codegen.errors import ContractError

YAML = (".yaml", ".yml")

_TELLING_KEYWORDS = (
    *("properties", "patternProperties", "additionalProperties", "prefixItems"),
    *("$ref", "allOf", "anyOf", "oneOf", "enum", *DEFINITIONS),
)


def parsed(raw: bytes, file: str) -> Any:
    is_yaml = file.lower().endswith(YAML)
    # The runtime imports our generated types, which must not be needed to generate them again.
    if not is_yaml:
        with suppress(ValueError):
            document = jiter.from_json(raw.removeprefix(BOM_UTF8), catch_duplicate_keys=True)
            json.dumps(document, allow_nan=False)  # jiter reads 1e999 as infinity.
            return document
    from qortex.interop import InvalidDocument, parse_json, parse_yaml

    try:
        return (parse_yaml if is_yaml else parse_json)(raw, file)
    except InvalidDocument as error:
        raise ContractError(str(error)) from None


def is_schema(file: str, document: Any) -> bool:
    """Tells a schema from the documents and settings that share its folder."""
    if ".schema." in PurePosixPath(file).name:
        return True
    if not isinstance(document, dict):
        return False
    if "json-schema.org" in str(document.get("$schema")):
        return True
    if "type" in document:
        return FORMS["type"][0](document["type"])
    return not document.keys().isdisjoint(_TELLING_KEYWORDS)


def is_collection(document: Any) -> bool:
    """Whether a file has definitions, and says nothing of a value itself."""
    if not isinstance(document, dict) or not document.keys().isdisjoint(FORMS):
        return False
    groups = [document[key] for key in DEFINITIONS if key in document]
    return any(groups) and all(isinstance(each, dict) for each in groups)


def other_language(document: Any) -> str | None:
    """What to say of a description or a schema in a language that we do not read."""
    if description_draft(document):
        return None
    match document:
        case {"swagger": str() | float() | int() as version}:
            return f"it is Swagger {version}; convert it to OpenAPI 3, as swagger2openapi does"
        case {"openapi": str() | float() | int() as version, "info": _}:
            return f"it is OpenAPI {version}, and only version 3 is read"
        case {"asyncapi": str() | float() | int() as version, "info": _}:
            return f"it is AsyncAPI {version}, and only versions 2 and 3 are read"
        case {"openrpc": str()}:
            name = "an OpenRPC description"
        case {"type": "record", "fields": list()} | {"type": "enum", "symbols": list()}:
            name = "an Avro schema"
        case {"apiVersion": str(), "kind": str(kind)} if re.fullmatch(r"\w+", kind):
            name = f"a Kubernetes {kind}"
        case {"info": {"schema": str(address)}} if "postman" in address:
            name = "a Postman collection"
        case _:
            return None
    return f"it is {name}; only JSON Schema, OpenAPI and AsyncAPI are read"
