"""What is worth a warning in a finished contract: a wrong example, or that it checks nothing."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jsonschema_rs

from qortex.codegen.dialect import Location
from qortex.codegen.sources import (
    ANNOTATIONS,
    ContractError,
    Schema,
    Sources,
    resolved,
    target_name,
)


def accepts_everything(sources: Sources) -> Iterator[str]:
    for file, schema in sources.files.items():
        if _is_empty(schema, schema.get("definitions", {}), {}):
            fault = "it has no keyword that checks anything, so it accepts every document"
            remedy = 'give it a "type", or list it under `exclude` in codegen.toml'
            yield f"{sources.origin(file, '')}: {fault}; {remedy}"


def _is_empty(node: Schema, definitions: Mapping[str, Schema], known: dict[int, bool]) -> bool:
    node = resolved(node, definitions)
    if id(node) not in known:
        parts, options = node.get("allOf", ()), node.get("anyOf")
        known[id(node)] = (
            node.keys() <= {*ANNOTATIONS, "allOf", "anyOf"}
            and all(_is_empty(each, definitions, known) for each in parts)
            and (not options or any(_is_empty(each, definitions, known) for each in options))
        )
    return known[id(node)]


def keep_valid_examples(sources: Sources, shown: Mapping[str, Sequence[Location]]) -> Iterator[str]:
    """Drops the others, since conformance runs and `compat` take an example for a valid document.

    `shown` are the examples of the contracts that an API description gives.
    """
    by_bundle: dict[str, dict[str, dict[str, Any]]] = {}
    for file, schema in sources.files.items():
        places = (f"{sources.origin(file, '')}/examples/{n}" for n in range(2**31))
        examples = {str(each): each.value for each in shown.get(file, ())}
        if examples := examples or dict(zip(places, schema.get("examples", ()), strict=False)):
            by_bundle.setdefault(sources.ref(file).file, {})[file] = examples
    for by_file in by_bundle.values():
        validator = _validator(sources, list(by_file))
        for file, examples in by_file.items():
            valid = sources.files[file]["examples"] = []
            for place, example in examples.items():
                if fault := _fault(validator, file, example, file in sources.counts_rules):
                    yield f"{place}{fault}; mend the example or the schema"
                else:
                    valid.append(example)
            if file in sources.shared:  # A package holds it only as a definition.
                schema = sources.files[file]
                schema["definitions"][target_name(schema)]["examples"] = valid


def _validator(sources: Sources, files: list[str]) -> jsonschema_rs.Validator:
    """For an object that holds a document of each of `files`, which share their definitions."""
    own = {
        file: {key: value for key, value in sources.files[file].items() if key not in ANNOTATIONS}
        for file in files
    }
    schema = {"properties": own, "definitions": sources.files[files[0]].get("definitions", {})}
    options = jsonschema_rs.RegexOptions()
    try:
        return jsonschema_rs.Draft7Validator(schema, pattern_options=options, offline=True)
    except ValueError as error:
        fault = f"cannot be compiled: {str(error).splitlines()[0]}"
        raise ContractError(f"{sources.origin(files[0], '')}: {fault}") from None


def _fault(validator: jsonschema_rs.Validator, file: str, example: Any, counts_rules: bool) -> str:
    match next(validator.iter_errors({file: example}), None), example:
        case jsonschema_rs.ValidationError(instance_path=steps, message=message), _:
            return "".join(f"/{step}" for step in steps[1:]) + f": {message:.200}"
        case None, {"rules": list(rules), "metadata": {"rule_count": stated}} if counts_rules:
            return f": rule_count is not {len(rules)}" if stated != len(rules) else ""
    return ""
