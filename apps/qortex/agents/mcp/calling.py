"""Derives a tool's schemas from its types, checks a call against them, and words what fails."""

import json
import logging
import re
from contextlib import suppress
from typing import Any

import msgspec

from qortex._rulebase.arguments import InvalidArgument
from qortex._system.text import printable_lines, shorten, suggest
from qortex.agents.mcp.sessions import Conversation
from qortex.agents.mcp.tools import TOOLS, Tool
from qortex.interop import InteropError

_MAX_ERROR_CHARACTERS = 4000


def input_schema(tool: Tool) -> dict[str, Any]:
    return _schema(_arguments_type(tool), nullable=False) | {"additionalProperties": False}


def output_schema(tool: Tool) -> dict[str, Any]:
    return _schema(tool.__annotations__["return"], nullable=True)


def call_tool(
    conversation: Conversation, name: str, arguments: dict[str, Any]
) -> tuple[str, dict[str, Any] | None]:
    """The result as text and as data, or else the error and None."""
    try:
        if name not in TOOLS:
            raise InvalidArgument(f"there is no tool {name}; {suggest(name, TOOLS)}")
        encoded = msgspec.json.encode(TOOLS[name](_checked(TOOLS[name], arguments), conversation))
    except Exception as error:  # The agent is told, and the server goes on.
        if not isinstance(error, InteropError | OSError):
            logging.getLogger("qortex.agents").exception("%s failed", name)
        return shorten(printable_lines(str(error)), _MAX_ERROR_CHARACTERS), None
    return encoded.decode(), msgspec.json.decode(encoded)


def _arguments_type(tool: Tool) -> type[msgspec.Struct]:
    first: type[msgspec.Struct] = next(iter(tool.__annotations__.values()))
    return first


def _checked(tool: Tool, arguments: dict[str, Any]) -> msgspec.Struct:
    type_ = _arguments_type(tool)
    for name in arguments.keys() - type_.__struct_fields__:
        raise InvalidArgument(f"unknown argument {name}; {suggest(name, type_.__struct_fields__)}")
    # Models send null or "" for what they leave out, and put numbers, lists and objects in quotes.
    given = {name: value for name, value in arguments.items() if value not in (None, "")}
    for name, value in given.items():
        if isinstance(value, str) and value.startswith(("[", "{")) and not _takes_text(tool, name):
            with suppress(msgspec.DecodeError):
                given[name] = msgspec.json.decode(value)
    try:
        return msgspec.convert(given, type_, strict=False)
    except msgspec.ValidationError as error:
        # The message ends with the path of the argument, or with the name of a missing one.
        [*_, name] = re.findall(r"`(?:\$\.)?(\w+)[^`]*`", str(error))
        expected = json.dumps(input_schema(tool)["properties"][name])
        raise InvalidArgument(f"{error}. The schema of `{name}` is {expected}") from None


def _takes_text(tool: Tool, name: str) -> bool:
    return bool(input_schema(tool)["properties"][name].get("type") == "string")


def _schema(type_: type, *, nullable: bool) -> dict[str, Any]:
    """The schema in the plain form that every client and model takes.

    It has no `$ref`, and each enum has a type. Unless `nullable`, it has no union with null.
    """
    [root], definitions = msgspec.json.schema_components([type_], ref_template="{name}")

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [*map(inlined, node)]
        if not isinstance(node, dict):
            return node
        if not nullable and node.get("anyOf", [])[1:] == [{"type": "null"}]:
            node = node["anyOf"][0] | {"description": node.get("description")}
            node = {key: value for key, value in node.items() if value is not None}
        whole = definitions.get(node.get("$ref", ""), {}) | node
        if "enum" in whole:
            whole["type"] = "string"
        return {key: inlined(value) for key, value in whole.items() if key != "$ref"}

    schema: dict[str, Any] = inlined(root)
    return schema
