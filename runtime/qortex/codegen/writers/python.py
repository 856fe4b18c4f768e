"""Writes msgspec types with datamodel-code-generator, from a schema that leaves it no choices."""

import ast
import json
import keyword
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

from qortex.codegen.model import Model
from qortex.codegen.shapes import Field, Shape, documentation
from qortex.codegen.sources import ContractError, Schema, version_of
from qortex.codegen.writers import NOTICE

_GENERATE = """
    datamodel_code_generator --ignore-pyproject --input-file-type jsonschema
    --output-model-type msgspec.Struct --preset standard-py311-20261225
    --enum-field-as-literal all --keyword-only --strict-nullable --strict-refs
    --no-allow-remote-refs --use-schema-description --use-field-description --skip-root-model
    --no-collapse-root-models --no-use-annotated --formatters builtin
    --additional-imports
    dataclasses.dataclass,typing.Any,typing.ClassVar,typing.Literal,typing.TypeAlias
"""
_RUFF = "--isolated --line-length 100 --target-version py311 --quiet --no-cache -"
_HEADER = f'# {NOTICE}\n"""The typed form of each contract. The schemas lie in schemas/."""'
_EMPTY = {"string": 'str = ""', "integer": "int = 0", "number": "float = 0.0"}


def package(model: Model) -> dict[str, str]:
    if not (find_spec("datamodel_code_generator") and find_spec("ruff")):
        raise ContractError(
            "generating Python types needs the extra: pip install 'qortex-interop[codegen]'"
        )
    definitions = {name: _definition(shape, model) for name, shape in model.types.items()}
    arguments = [*_GENERATE.split(), "--custom-file-header", _HEADER]
    code = _completed(_run(arguments, json.dumps({"definitions": definitions})), model)
    code += _emission_union(model) + "".join(map(_lenient, model.with_role("signal").values()))
    code = _run(f"ruff check --fix-only --select F401,I,UP,PIE,RUF036 {_RUFF}".split(), code)
    return {"__init__.py": _run(f"ruff format {_RUFF}".split(), code), "py.typed": ""}


def _definition(shape: Shape, model: Model) -> Schema:
    """The type alone, without its bounds: the contract gives the verdict, not the type."""
    # The generator tags no variant of a union that has other members too, so tags are added after.
    if shape.name in model.tags:
        fields = (field for field in shape.fields if field.name != model.tags[shape.name][0])
        shape = replace(shape, fields=tuple(fields))
    return _structure(shape) | _described(shape.schema)


def _use(shape: Shape) -> Schema:
    schema = {"$ref": f"#/definitions/{shape.name}"} if shape.name else _structure(shape)
    return {"anyOf": [schema, {"type": "null"}]} if shape.nullable else schema


def _structure(shape: Shape) -> Schema:
    match shape.kind:
        case "any":
            return {}
        case "enum":
            return {"enum": shape.values}
        case "list":
            return {"type": "array", "items": _use(shape.item)}
        case "map":
            return {"type": "object", "additionalProperties": _use(shape.item)}
        case "record":
            return {
                "type": "object",
                "additionalProperties": bool(shape.schema.get("properties")),
                "properties": {field.name: _field(field) for field in shape.fields},
                "required": [field.name for field in shape.fields if field.required],
            }
        case "union":
            return {"anyOf": [_use(member.shape) for member in shape.members]}
    return {"type": shape.kind}


def _field(field: Field) -> Schema:
    # The generator drops a description that stands beside a bare $ref.
    used = _use(field.shape)
    return ({"anyOf": [used]} if "$ref" in used else used) | _described(field.schema)


def _described(schema: Schema) -> Schema:
    text = "\n".join(documentation(schema))
    return {"description": f"Deprecated. {text}" if schema.get("deprecated") else text}


def _completed(code: str, model: Model) -> str:
    """Add what the generator leaves out: the tags of variants, and boolean literals."""
    lines = code.split("\n")
    nodes = {
        node.name if isinstance(node, ast.ClassDef) else ast.unparse(node.target): node
        for node in ast.parse(code).body
        if isinstance(node, ast.ClassDef | ast.AnnAssign)
    }
    for name, shape in model.types.items():
        if name not in nodes:
            raise ContractError(f"Python cannot have a type called {name}; choose another name")
        first, last = nodes[name].lineno - 1, (nodes[name].end_lineno or 0) - 1
        if name in model.tags:
            field, tag = model.tags[name]
            at = next(n for n in range(first, last) if "kw_only=True" in lines[n])
            lines[at] = lines[at].replace("=True", f"=True, tag_field={field!r}, tag={tag!r}")
            if _is_attribute(field):
                lines[last] += f"\n    {field}: ClassVar[Literal[{tag!r}]] = {tag!r}"
        elif shape.kind == "enum" and shape.json_type == "boolean":
            lines[last] = f"{name}: TypeAlias = Literal{list(shape.values)}"
    return "\n".join(lines)


def _is_attribute(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def _emission_union(model: Model) -> str:
    emissions = model.with_role("emission")
    names = [shape.name for file, shape in emissions.items() if version_of(file) == 1]
    meaning = '"""Version 1 of any emission type."""'
    return f"\n\nEmission: TypeAlias = {' | '.join(names)}\n{meaning}\n" if names else ""


def _lenient(signal: Shape) -> str:
    """A base for readers of a log, who must pass on whatever they find in it."""
    lines = [
        "\n\n@dataclass",
        f"class {signal.name}Fields:",
        f'    """The fields of `{signal.name}`, each of which is empty unless it is given."""\n',
    ]
    for field in signal.fields:
        kind = field.shape.json_type if field.shape.kind == "enum" else field.shape.kind
        empty = _EMPTY.get("any" if field.shape.nullable else kind, "Any = None")
        if _is_attribute(field.name):
            lines.append(f"    {field.name}: {empty}")
    return "\n".join(lines) + "\n"


def _run(arguments: list[str], stdin: str) -> str:
    command = [sys.executable, "-P", "-X", "utf8", "-m", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise ContractError(f"{arguments[0]} failed:\n{done.stderr}")
    return done.stdout
