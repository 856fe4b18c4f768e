"""The adapter for a generated Python package. Its arguments are OUT/python and the package."""

import ast
import importlib
import inspect
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

Message = dict[str, Any]


def round_trip(package: Any, request: Message) -> Message:
    contract = request["contract"]
    try:
        value = package.parse(contract, Path(request["path"]).read_bytes())
    except package.InvalidDocument as error:
        return {"problems": [{"code": p.code, "pointer": p.pointer} for p in error.problems]}
    return {"text": package.dump(contract, value).decode(), "typed": _typed(value)}


def _typed(value: Any) -> Any:
    """`value` as a program sees it, with each struct's name and those of its attributes."""
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.asdict(value)
        fields.pop("other_fields", None)
        fields["(others)"] = getattr(value, "other_fields", None) or msgspec.UNSET
        present = {name: each for name, each in fields.items() if each is not msgspec.UNSET}
        return {"(type)": type(value).__name__} | _typed(present)
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    return [*map(_typed, value)] if isinstance(value, list | tuple) else value


def compile_(package: Any, request: Message) -> Message:
    """Names, for each type, an identifier that is not declared as the request has it."""
    statements = ast.parse(inspect.getsource(package)).body
    aliases = {
        ast.unparse(each.target): ast.unparse(each.value)
        for each in statements
        if isinstance(each, ast.AnnAssign) and each.value
    }
    faults = {}
    for case, (whole, *parts) in request["types"].items():
        name = whole["name"]
        if whole["type"] == "struct":
            found = _struct_faults(getattr(package, name, None), parts)
        else:
            found = _hint_faults(name, aliases.get(name), _alias(whole, parts))
        if fault := next(found, None):
            faults[case] = fault
    return {"faults": faults}


def _alias(whole: Message, parts: list[Message]) -> str:
    """The hint that a type other than a struct must stand for."""
    if whole["type"] == "union":
        options = [part["type"] for part in parts]
        return "Any" if "Any" in options else " | ".join(options)
    is_literal = parts and whole["type"] != "float"
    return f"Literal{[part['value'] for part in parts]}" if is_literal else str(whole["type"])


def _struct_faults(struct: Any, parts: list[Message]) -> Iterator[str]:
    if not (isinstance(struct, type) and issubclass(struct, msgspec.Struct)):
        yield "it is no struct"
    fields = {field.name: field for field in msgspec.structs.fields(struct)}
    for part in (each for each in parts if each["key"] is not None):
        name, attribute = part["name"], part["name"].partition(".")[2]
        yield from _hint_faults(name, struct.__annotations__.get(attribute), part["type"])
        field = fields.get(attribute)
        if field and field.encode_name != part["key"]:
            yield f"{name} has the key {field.encode_name!r}, and not {part['key']!r}"
        if field and field.required == ("UnsetType" in _options(part["type"])):
            yield f"{name} is {'required' if field.required else 'optional'}"


def _hint_faults(name: str, hint: str | None, wanted: str) -> Iterator[str]:
    if hint is None:
        yield f"{name} is missing"
    elif _options(hint) != _options(wanted):
        yield f"{name} is {hint}, and not {wanted}"


def _options(hint: str) -> set[str]:
    """The alternatives in a type hint, without the quotes that a forward reference needs."""
    match ast.parse(hint, mode="eval").body:
        case ast.BinOp(left, ast.BitOr(), right):
            return _options(ast.unparse(left)) | _options(ast.unparse(right))
        case ast.Subscript(ast.Name("Literal"), values):
            listed = values.elts if isinstance(values, ast.Tuple) else [values]
            return {*map(ast.unparse, listed)}
        case other:
            return {ast.unparse(other).replace("'", "").replace("builtins.", "")}


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    shipped = importlib.import_module(sys.argv[2])
    for request in map(json.loads, sys.stdin):
        try:
            reply = (compile_ if request["op"] == "compile" else round_trip)(shipped, request)
        except Exception as error:
            reply = {"error": repr(error)}
        print(json.dumps(reply), flush=True)
