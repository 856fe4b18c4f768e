"""Writes a Go package, laid out as gofmt would leave it. json.go reads the tags of its structs."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from qortex.codegen.sources import Ref, Schema, contract_name
from qortex.codegen.types import Model, names
from qortex.codegen.types.nodes import LABELS
from qortex.codegen.types.shapes import SAFE_INTEGER, Field, Member, Shape
from qortex.codegen.writers import NOTICE, Identifier, copied, documentation

_SCALARS = {
    "any": "any",
    "never": "nothing",
    "null": "*nothing",
    "string": "string",
    "number": "float64",
    "boolean": "bool",
}
_METHODS = ("MarshalJSON", "UnmarshalJSON", "UnmarshalValue", "JSONContract")
_RUNTIME = "go_runtime"
_PLAIN_KEY = re.compile(r"(?!-$)[A-Za-z0-9_$@.:/#+ -]+")
_REST = '`json:"-" rest:""`'
_WIDTH = 90


class _StructField(NamedTuple):
    comment: str
    name: str
    type: str
    tag: str = ""
    key: str | None = None
    value: object = None


def identifiers(shape: Shape, model: Model) -> Iterator[Identifier]:
    """A named type, and then its fields, members or constants."""
    has_fields = shape.kind in ("record", "tuple")
    kind = "struct" if has_fields else "union" if shape.members else _structure(shape)
    yield Identifier(shape.name, kind)
    for each in _fields(shape) if has_fields else _members(shape):
        yield Identifier(f"{shape.name}.{each.name}", each.type, each.key, each.value)
    for name, value in shape.constants.items():
        yield Identifier(name, shape.name, value=value)


def package(
    model: Model, name: str = "contracts", import_path: str = "contracts"
) -> dict[str, str]:
    blocks = [block for shape in model.types.values() for block in _declarations(shape)]
    files = {
        "types.go": "\n\n".join([f"package {name}", *blocks]) + "\n",
        "schemas.go": "\n\n".join([f"package {name}", *_contracts(model)]) + "\n",
    }
    for file, code in copied(_RUNTIME, "*.go").items():
        renamed = code.replace("package contracts\n", f"package {name}\n", 1)
        files[file] = renamed.replace('"contracts/jsondoc"', f'"{import_path}/jsondoc"')
    return {file: f"// {NOTICE}\n\n{code}" for file, code in files.items()}


def module(path: str) -> dict[str, str]:
    files = copied(_RUNTIME, "go.*")
    requirements = files["go.mod"].removeprefix("module contracts")
    return files | {"go.mod": f"// {NOTICE}\n\nmodule {path}{requirements}"}


def _contracts(model: Model) -> Iterator[str]:
    types = {_literal(contract_name(file)): shape.name for file, shape in model.contracts.items()}
    yield 'import (\n\t"embed"\n\t"io/fs"\n)'
    yield (
        "// Schemas holds schemas/index.json and every bundled contract that it lists.\n"
        "//\n//go:embed schemas\nvar Schemas embed.FS"
    )
    entries = (
        f"\t{key}: func() any {{\n\t\treturn new({name})\n\t}},\n" for key, name in types.items()
    )
    yield (
        "// ByName makes a pointer to an empty value of each contract's type.\n"
        f"var ByName = map[string]func() any{{\n{''.join(entries)}}}"
    )
    cases = (
        f'\tcase {name}, *{name}:\n\t\treturn "{_reference(ref)}"\n'
        for name, ref in sorted(model.refs.items())
    )
    yield (
        "// referenceOf gives the place of the schema of a contract's or a definition's value.\n"
        "func referenceOf(value any) string {\n"
        f'\tswitch value.(type) {{\n{"".join(cases)}\t}}\n\treturn ""\n}}'
    )
    for key, name in types.items():
        yield (
            "// JSONContract gives the schemas, and the name of this type's contract.\n"
            + _method(f"({name}) JSONContract() (fs.FS, string)", f"Schemas, {key}")
        )
        yield (
            "// UnmarshalValue fills v from decoded JSON, whose maps and slices it may keep.\n"
            + (_method(f"(v *{name}) UnmarshalValue(value any) error", "unmarshalValue(value, v)"))
        )


def _reference(ref: Ref) -> str:
    return f"{ref.file}#{quote(ref.pointer)}"


def _declarations(shape: Shape) -> Iterator[str]:
    name = shape.name
    yield f"{_comment(shape.schema)}type {name} {_structure(shape)}"
    if shape.constants:
        constants = shape.constants.items()
        yield "\n".join(f"const {key} {name} = {_literal(value)}" for key, value in constants)
        listed = ", ".join(shape.constants)
        if len(listed) > _WIDTH - len(name):
            listed = "".join(f"\n\t\t{key}," for key in shape.constants) + "\n\t"
        yield _method(f"({name}) values() any", f"[]{name}{{{listed}}}")
    if shape.kind in ("union", "tuple"):
        yield _method(f"({name}) layout() layout", f"as{shape.kind.title()}")
    if shape.json_type not in ("string", "boolean"):
        yield _method(f"(v *{name}) UnmarshalJSON(data []byte) error", "unmarshal(data, v)")
        yield _method(f"(v {name}) MarshalJSON() ([]byte, error)", "marshal(v)")


def _method(signature: str, result: str) -> str:
    return f"func {signature} {{\n\treturn {result}\n}}"


def _use(shape: Shape, *, optional: bool = False) -> str:
    has_nil = shape.allows_null or shape.kind in ("list", "map")
    return "*" * (optional and not has_nil) + (shape.name or _structure(shape))


def _structure(shape: Shape) -> str:
    match shape.base:
        case "integer":
            low, high = shape.bounds
            if max(-low, high) <= SAFE_INTEGER:
                return "int"
            return "uint64" if low >= 0 and 2**63 <= high <= 2**64 else "int64"
        case "nullable":
            return f"*{_use(shape.item)}"
        case "list":
            return f"[]{_use(shape.item)}"
        case "map":
            return f"map[string]{_use(shape.item)}"
        case "record" | "tuple":
            return _struct(_fields(shape))
        case "union":
            return _struct(_members(shape))
        case "never" if shape.name:
            return "struct{}"
    return _SCALARS[shape.base]


def _struct(fields: Iterator[_StructField]) -> str:
    lines = [f"{each.comment}\t{each.name} {each.type} {each.tag}".rstrip() for each in fields]
    # With blank lines between the fields, gofmt aligns nothing.
    return "struct {\n" + "\n\n".join(lines) + "\n}" if lines else "struct{}"


def _fields(shape: Shape) -> Iterator[_StructField]:
    is_tuple = shape.kind == "tuple"
    taken = {*_METHODS}
    if is_tuple:
        named = {field.key: f"Item{field.key}" for field in shape.fields}
    else:
        named = names.attribute_names(shape.fields, _spellings, taken)
    for field in shape.fields:
        name = named[field.key]
        is_pointer = not field.required or _holds_by_value(field.shape, shape)
        kind = _use(field.shape, optional=is_pointer)
        yield _StructField(_comment(field.schema, "\t"), name, kind, _tag(field), field.key)
        if not field.required and field.shape.allows_null:
            flag, tag = _free(f"{name}IsNull", taken), f'`json:"-" null:{_in_tag(field.key)}`'
            meaning = f"\t// Whether a nil {name} stands for null, and not for an absent field.\n"
            yield _StructField(meaning, flag, "bool", tag, field.key)
    if shape.inner and is_tuple:
        meaning, kind = "\t// The items that follow.\n", f"[]{_use(shape.inner)}"
        yield _StructField(meaning, "Rest", kind, _REST, value=len(shape.fields))
    elif shape.inner:
        meaning = "\t// The fields that the schema does not name.\n"
        kind = f"map[string]{_use(shape.inner)}"
        yield _StructField(meaning, _free("OtherFields", taken), kind, _REST)


def _spellings(key: str) -> list[str]:
    best = (names.capitalized(spell(key), "Field") for spell in (names.word, names.spelled))
    return [*best, f"Field_{names.verbatim(key)}"]


def _free(name: str, taken: set[str]) -> str:
    return names.assign({name: [name, f"{name}_"]}, taken)[name]


def _holds_by_value(shape: Shape, outer: Shape) -> bool:
    """Whether `shape` holds `outer` with no pointer in between, which would make it endless."""
    found = [shape]
    for each in found:
        found += {field.shape for field in each.fields if field.required}.difference(found)
    return outer in found


def _tag(field: Field) -> str:
    options = "" if field.required else ",omitzero"
    if _PLAIN_KEY.fullmatch(field.key):
        return f'`json:"{field.key}{options}"`'
    return f'`json:"{options}" key:{_in_tag(field.key)}`'


def _in_tag(key: str) -> str:
    return _literal(key).replace("`", r"\x60")


def _members(union: Shape) -> Iterator[_StructField]:
    types = Counter(member.shape.json_type for member in union.members)
    # Two lists can differ in nothing but their bounds.
    members = {_use(member.shape, optional=True): member for member in union.members}
    wishes = {
        kind: _labels(member, union, is_alone=types[member.shape.json_type] == 1)
        for kind, member in sorted(members.items())
    }
    labels = names.assign(wishes, {*_METHODS})
    for kind, member in members.items():
        if member.shape.kind == "null":
            yield _StructField("\t// Whether the value is null.\n", labels[kind], "bool")
        else:
            meaning = "\t// Set if this is the member in use.\n"
            alike = (each for each in union.members if _use(each.shape, optional=True) == kind)
            groups = [" ".join(map(_reference, refs)) for m in alike for refs in m.conforms_to]
            tag = f'`schemas:"{"|".join(groups)}"`' if groups else ""
            yield _StructField(meaning, labels[kind], kind, tag, value=member.tag)


def _labels(member: Member, union: Shape, *, is_alone: bool) -> list[str]:
    shape = member.shape
    if member.tag is not None:
        return [names.tag_word(member.tag), *_spellings(member.tag)]
    if shape.kind in ("any", "null"):
        return ["Value" if shape.kind == "any" else "IsNull"]
    if is_alone:
        return [LABELS[shape.json_type]]
    whole = _described(shape)
    own = whole.removeprefix(union.name)
    return [own if "A" <= own[:1] <= "Z" else whole, whole]


def _described(shape: Shape) -> str:
    if shape.name:
        return shape.name
    if shape.kind == "nullable":
        return f"{_described(shape.item)}OrNull"
    return f"ListOf{_described(shape.item)}" if shape.kind == "list" else shape.kind.title()


def _literal(value: object) -> str:
    # Go reads JSON's escapes, except surrogate pairs, and refuses a raw byte order mark.
    return json.dumps(value, ensure_ascii=False).replace("\ufeff", r"\ufeff")


def _comment(schema: Schema, indent: str = "") -> str:
    # One paragraph, because gofmt rewrites what looks like a list or a heading.
    # It also curls doubled quotes, and takes a line that starts with +build for a constraint.
    text = " ".join(" ".join(documentation(schema)).split())
    text = re.sub(r"(?<!\S)\+build", '"+build"', re.sub("``+", "`", text).replace("''", '"'))
    # It moves a line that looks like the definition of a link.
    text = text.replace("]: ", "] ") if text.startswith("[") else text
    lines = textwrap.wrap(text, _WIDTH, break_long_words=False) if len(text) > _WIDTH else [text]
    lines = lines if text else []
    if schema.get("deprecated"):
        lines += [*[""][: len(lines)], "Deprecated: new documents should not use it."]
    return "".join(f"{indent}// {line}".rstrip() + "\n" for line in lines)
