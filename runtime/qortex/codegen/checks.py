"""The rules that a contract keeps so that validators in every language read it alike."""

import re
from collections.abc import Iterator

import jsonschema
import jsonschema_rs

from qortex.codegen.bundle import bundle, index
from qortex.codegen.sources import (
    ANNOTATIONS,
    CONTRACT_FILE,
    SHARED,
    ContractError,
    Schema,
    Sources,
    contract_name,
    subschemas,
    type_name,
)

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
LARGEST_EXACT_INTEGER = 2**53 - 1
ROLES = ("role: seed", "role: signal", "role: file")

_META = jsonschema.Draft7Validator(jsonschema.Draft7Validator.META_SCHEMA)
_KNOWN = {*jsonschema.Draft7Validator.META_SCHEMA["properties"], "writeOnly"}
_BANNED = {
    "format": "plain Ajv throws on it and other validators ignore it; use a pattern",
    "default": "some libraries write it into the document; say it in the description",
    "$id": "it changes what a $ref means once the contract is bundled; remove it",
}
_NEEDS_TYPE = {
    "string": ("pattern", "minLength", "maxLength"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    "array": ("items", "minItems", "maxItems", "uniqueItems"),
    "object": ("properties", "required", "additionalProperties", "patternProperties"),
}
_APPLIED_IN_PLACE = re.compile(r"/(not|if|then|else|(allOf|anyOf|oneOf)/[0-9]+)$")
_CONDITION = re.compile(r"/(not|if|then|else)/")
_PATTERN_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\(\?<?[=!]|.", re.DOTALL)


def check(sources: Sources) -> None:
    """Raise `ContractError` with every fault of the first stage that finds any."""
    for stage in (_file_faults, _schema_faults, _name_clashes, _example_faults):
        if faults := list(stage(sources)):
            raise ContractError("\n".join(faults))


def _file_faults(sources: Sources) -> Iterator[str]:
    for file, schema in sources.files.items():
        if schema.get("$schema") != DRAFT_7:
            yield f'{file}: "$schema" must be "{DRAFT_7}", the draft that plain Ajv reads'
        for error in _META.iter_errors(schema):
            place = "".join(f"/{step}" for step in error.absolute_path)
            yield f"{file}#{place}: not a draft-07 schema: {error.message}"
        if file == SHARED:
            continue
        if not CONTRACT_FILE.fullmatch(file):
            yield f"{file}: name a contract <name>.v<number>.schema.json, in lower case"
        if not re.fullmatch("[A-Z][A-Za-z0-9]*", str(schema.get("title"))) or "title" not in schema:
            yield f'{file}: give it a "title" in CamelCase, which names the generated type'
        if not schema.get("examples"):
            yield f'{file}: give it "examples", with at least one valid document'
        if schema.get("$comment", ROLES[0]) not in ROLES:
            yield f'{file}: "$comment" is one of {ROLES}, or absent for an emission type'


def _schema_faults(sources: Sources) -> Iterator[str]:
    for file, schema in sources.files.items():
        nodes = dict(subschemas(schema))
        for pointer, node in nodes.items():
            faults = [*_keyword_faults(node), *_type_faults(node, _types_at(nodes, pointer))]
            is_named = pointer.rpartition("/")[0].endswith(("/properties", "/definitions"))
            is_field = is_named and not _CONDITION.search(pointer)
            if (is_field or not pointer) and not node.get("description"):
                faults.append('give it a "description"')
            if "pattern" in node:
                faults += _pattern_faults(node)
            if "$ref" in node:
                faults += _ref_faults(sources, file, pointer, node)
            yield from (f"{file}#{pointer}: {fault}" for fault in faults)


def _keyword_faults(node: Schema) -> Iterator[str]:
    for keyword in node:
        if keyword in _BANNED:
            yield f'"{keyword}" is not portable: {_BANNED[keyword]}'
        elif keyword not in _KNOWN:
            yield f'"{keyword}" is not a draft-07 keyword, and plain Ajv throws on it'
    if type(node.get("const")) is int:
        yield 'an integer "const" is not portable: give the same minimum and maximum'


def _types_at(nodes: dict[str, Schema], pointer: str) -> set[str]:
    declared = nodes[pointer].get("type")
    if declared is None:
        outer = _APPLIED_IN_PLACE.sub("", pointer)
        return _types_at(nodes, outer) if outer != pointer and outer in nodes else set()
    return {declared} if isinstance(declared, str) else set(declared)


def _type_faults(node: Schema, types: set[str]) -> Iterator[str]:
    if len(types - {"null"}) > 1:
        yield 'plain Ajv warns of a union of types other than with "null"; use "anyOf"'
    if "type" in node and "integer" in types and "enum" not in node:
        low, high = node.get("minimum", float("-inf")), node.get("maximum", float("inf"))
        if low < -LARGEST_EXACT_INTEGER or high > LARGEST_EXACT_INTEGER:
            yield (
                f"give an integer a minimum and a maximum within {LARGEST_EXACT_INTEGER} of zero, "
                f"which JavaScript holds exactly, or refer to {SHARED}#/definitions/Count"
            )
    families = {"number" if name == "integer" else name for name in types}
    for family, keywords in _NEEDS_TYPE.items():
        for keyword in keywords:
            if keyword in node and family not in families:
                yield f'"{keyword}" needs "type": "{family}" beside it, or plain Ajv warns'


def _pattern_faults(node: Schema) -> Iterator[str]:
    pattern = node["pattern"]
    tokens = _PATTERN_TOKEN.findall(pattern)
    escapes = re.findall(r"\\.", pattern)
    if any(token.startswith("(?") for token in tokens) or {*escapes} & {r"\u", r"\1", r"\2"}:
        yield r"Go's RE2 has no lookaround, back-reference or \uXXXX; rewrite the pattern"
    elif "." in tokens or any(escape[1] in "dDwWsSbB" for escape in escapes):
        yield r"\d, \w, \s, \b and . differ between languages; spell out a class such as [0-9]"
    else:
        try:
            options = jsonschema_rs.RegexOptions()
            jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=options)
        except ValueError:
            yield f"the pattern {pattern!r} is not a regular expression"
    if "$" in tokens and node.get("not", {}).get("pattern") != r"\n":
        yield (
            "Python's $ also matches before a final newline; "
            r'add "not": {"type": "string", "pattern": "\\n"}'
        )


def _ref_faults(sources: Sources, file: str, pointer: str, node: Schema) -> Iterator[str]:
    if ignored := sorted(node.keys() - ANNOTATIONS - {"$ref"}):
        yield f'draft-07 ignores {ignored} beside "$ref"; move them into the definition'
    try:
        if (file, pointer) in _reachable(sources, file, node["$ref"], set()):
            yield f"{node['$ref']} leads back here, and a contract may not be recursive"
    except (KeyError, TypeError):
        yield f"{node['$ref']} leads to nothing in this folder"


def _reachable(
    sources: Sources, file: str, ref: str, seen: set[tuple[str, str]]
) -> set[tuple[str, str]]:
    target, base, schema = sources.resolve(file, ref)
    used = {key: value for key, value in schema.items() if key != "definitions"}
    for pointer, node in subschemas(used, base):
        if "$ref" in node and (target, pointer) not in seen:
            seen.add((target, pointer))
            _reachable(sources, target, node["$ref"], seen)
    return seen


def _name_clashes(sources: Sources) -> Iterator[str]:
    homes: dict[str, str] = {}
    for file, schema in sources.files.items():
        for name in filter(None, [schema.get("title"), *schema.get("definitions", {})]):
            if (generated := type_name(file, name)) in homes:
                yield f"{file}: the type name {generated} is taken by {homes[generated]}"
            homes[generated] = file


def _example_faults(sources: Sources) -> Iterator[str]:
    for file in sources.contracts:
        schema = bundle(sources, file)
        counts_rules = index({file: schema})[contract_name(file)]["counts_rules"]
        for number, example in enumerate(schema["examples"]):
            place = f"{file}#/examples/{number}"
            errors = list(jsonschema.Draft7Validator(schema).iter_errors(example))
            yield from (f"{place}: {error.json_path}: {error.message}" for error in errors)
            if counts_rules and not errors:
                stated, found = example["metadata"]["rule_count"], len(example["rules"])
                if stated != found:
                    yield f"{place}: rule_count is {stated}, but there are {found} rules"
