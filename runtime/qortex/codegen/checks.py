"""The rules that a contract follows so that validators in every language read it alike."""

import re
from collections.abc import Iterator

import jsonschema

from qortex.codegen.bundle import bundle, counts_rules
from qortex.codegen.model import Model
from qortex.codegen.patterns import pattern_faults
from qortex.codegen.sources import (
    ANNOTATIONS,
    CONTRACT_FILE,
    ROLES,
    SHARED,
    ContractError,
    Schema,
    Sources,
    children,
    definition_at,
    role_of,
    subschemas,
    types_of,
)

DRAFT_7 = "http://json-schema.org/draft-07/schema#"

_META = jsonschema.Draft7Validator(jsonschema.Draft7Validator.META_SCHEMA)
_KNOWN = {*jsonschema.Draft7Validator.META_SCHEMA["properties"], *ANNOTATIONS}
_CAMEL_CASE = re.compile("[A-Z][A-Za-z0-9]*")
_SAY_IT = "only some validators check it; say it in the description"
_BANNED = {
    "format": "plain Ajv throws on it and other validators ignore it; use a pattern",
    "default": "some libraries write it into the document; say it in the description",
    "$id": "it changes what a $ref means once the contract is bundled; remove it",
    "$defs": 'draft-07 calls it "definitions"',
    "nullable": 'it belongs to OpenAPI; add "null" to the list under "type"',
    "discriminator": 'it belongs to OpenAPI; remove it, as a "const" in each variant is the tag',
    "contentEncoding": _SAY_IT,
    "contentMediaType": _SAY_IT,
    "additionalItems": 'it belongs to tuples, which Go lacks; use "items" and "maxItems"',
    "contains": 'validators place its problems differently; use "not": {"items": {"not": ...}}',
    "dependencies": (
        "validators place its problems differently; "
        'use "if": {"required": ["a"]}, "then": {"required": ["b"]}'
    ),
    "patternProperties": (
        'no type can hold it; use "additionalProperties" for the values '
        'and "propertyNames" for the keys'
    ),
}
_NEEDS_TYPE = {
    "string": ("pattern", "minLength", "maxLength"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    "array": ("items", "minItems", "maxItems", "uniqueItems"),
    "object": (
        *("properties", "required", "additionalProperties"),
        *("propertyNames", "minProperties", "maxProperties"),
    ),
}
_APPLIED_IN_PLACE = re.compile(r"/(not|if|then|else|(allOf|anyOf|oneOf)/[0-9]+)$")


def check(sources: Sources) -> Model:
    """The types of sound contracts. Raises `ContractError` with the faults of the first stage."""
    try:
        _refuse(_file_faults(sources))
        _refuse(_schema_faults(sources))
        model = Model(sources)
        _refuse(_example_faults(sources))
    except RecursionError:
        raise ContractError("a contract is nested too deeply; flatten it") from None
    return model


def _refuse(faults: Iterator[str]) -> None:
    if message := "\n".join(faults):
        raise ContractError(message)


def _file_faults(sources: Sources) -> Iterator[str]:
    emissions = {
        file.partition(".")[0]: file
        for file in sources.contracts
        if role_of(sources.files[file]) == "emission"
    }
    for file, schema in sources.files.items():
        if file != SHARED and not CONTRACT_FILE.fullmatch(file):
            yield f"{file}: name a contract <name>.v<1 to 99>.schema.json, in lower case"
            continue
        if schema.get("$schema") != DRAFT_7:
            yield f'{file}: "$schema" must be "{DRAFT_7}", the draft that plain Ajv reads'
        for error in _META.iter_errors(schema):
            place = "".join(f"/{step}" for step in error.absolute_path)
            yield f"{file}#{place}: not a draft-07 schema: {error.message:.200}"
        if file == SHARED:
            continue
        if not _CAMEL_CASE.fullmatch(str(schema.get("title", ""))):
            yield f'{file}: give it a "title" in CamelCase, which names the generated type'
        if not schema.get("examples"):
            yield f'{file}: give it "examples", with at least one valid document'
        if role_of(schema) not in ROLES:
            yield f'{file}: "$comment" is absent, or "role: " and one of {", ".join(ROLES)}'
    for name, file in emissions.items():
        for other in emissions:
            if name.startswith(f"{other}_"):
                yield f"{file}: the files of {other} can also start with {name}_; rename one type"


def _schema_faults(sources: Sources) -> Iterator[str]:
    for file, schema in sources.files.items():
        nodes = dict(subschemas(schema))
        for pointer, node in nodes.items():
            faults = [
                *_keyword_faults(node),
                *_placement_faults(pointer, node),
                *_type_faults(node, _types_at(nodes, pointer)),
                *(pattern_faults(node) if "pattern" in node else ()),
                *(_ref_faults(sources, file, pointer, node) if "$ref" in node else ()),
            ]
            yield from (f"{file}#{pointer}: {fault}" for fault in faults)


def _keyword_faults(node: Schema) -> Iterator[str]:
    for keyword in node:
        if keyword in _BANNED:
            yield f'"{keyword}" is not portable: {_BANNED[keyword]}'
        elif keyword not in _KNOWN:
            yield f'"{keyword}" is not a draft-07 keyword, and plain Ajv throws on it; remove it'
    for step, child in children(node):
        if isinstance(child, list):
            yield 'Go has no tuples; give "items" one schema, or use an object with named fields'
        elif isinstance(child, bool) and step != "additionalProperties":
            yield f'{step} is a bare boolean; write {{}} for true, and {{"not": {{}}}} for false'
    if not isinstance(node.get("deprecated", False), bool):
        yield '"deprecated" is true or false; say what to use instead in the description'
    if node.get("multipleOf", 1) % 1:
        yield 'validators round a fractional "multipleOf" differently; count in a smaller unit'
    if node.get("enum") == []:
        yield 'an empty "enum" allows nothing; list its values'
    if ("if" in node) != ("then" in node or "else" in node):
        yield 'plain Ajv throws unless "if" comes with "then" or "else"; add or remove it'


def _placement_faults(pointer: str, node: Schema) -> Iterator[str]:
    name = definition_at(pointer)
    if (name is not None or not pointer) and not node.get("description"):
        yield 'give it a "description"'
    if name is not None and not _CAMEL_CASE.fullmatch(name):
        yield "name a definition in CamelCase, as it names the generated type"
    if pointer and "definitions" in node:
        yield 'move these "definitions" to the top of the file'


def _types_at(nodes: dict[str, Schema], pointer: str) -> set[str]:
    if "type" in nodes[pointer]:
        return set(types_of(nodes[pointer]))
    outer = _APPLIED_IN_PLACE.sub("", pointer)
    return _types_at(nodes, outer) if outer != pointer and outer in nodes else set()


def _type_faults(node: Schema, types: set[str]) -> Iterator[str]:
    if "type" in node and len(types - {"null"}) > 1:
        yield 'plain Ajv warns of a union of types other than with "null"; use "anyOf"'
    families = {"number" if name == "integer" else name for name in types}
    for family, keywords in _NEEDS_TYPE.items():
        for keyword in keywords:
            if keyword in node and family not in families:
                yield f'"{keyword}" needs "type": "{family}" beside it, or plain Ajv warns'


def _ref_faults(sources: Sources, file: str, pointer: str, node: Schema) -> Iterator[str]:
    if ignored := sorted(node.keys() - ANNOTATIONS - {"$ref"}):
        yield (
            f'draft-07 ignores {", ".join(ignored)} beside "$ref"; move that into the definition. '
            'To allow null, write "anyOf": [{"$ref": ...}, {"type": "null"}]'
        )
    try:
        sources.resolve(file, node["$ref"])
    except KeyError:
        yield f"{node['$ref']} leads to nothing in this folder; copy it here or mend the path"
    if (file, pointer) in _reachable(sources, file, node["$ref"], set()):
        yield (
            f"{node['$ref']} leads back here, and a contract may not be recursive; "
            "hold the nodes in a list, and let them name each other by id"
        )


def _reachable(
    sources: Sources, file: str, ref: str, seen: set[tuple[str, str]]
) -> set[tuple[str, str]]:
    try:
        target, base, schema = sources.resolve(file, ref)
    except KeyError:
        return seen
    used = {key: value for key, value in schema.items() if key != "definitions"}
    for pointer, node in subschemas(used, base):
        if "$ref" in node and (target, pointer) not in seen:
            seen.add((target, pointer))
            _reachable(sources, target, node["$ref"], seen)
    return seen


def _example_faults(sources: Sources) -> Iterator[str]:
    for file in sources.contracts:
        schema = bundle(sources, file)
        for number, example in enumerate(schema["examples"]):
            place = f"{file}#/examples/{number}"
            for error in jsonschema.Draft7Validator(schema).iter_errors(example):
                cause = jsonschema.exceptions.best_match([error]) or error
                yield f"{place}: {cause.json_path}: {cause.message:.200}"
            match example:
                case {"rules": list(rules), "metadata": {"rule_count": int() | float() as stated}}:
                    if stated != len(rules) and counts_rules(schema):
                        yield f"{place}: rule_count is {stated}, but there are {len(rules)} rules"
