"""OpenAPI and AsyncAPI documents as subjects, with the examples that their authors wrote.

Many such examples break their own schema. The jsonschema library says which do.
"""

import json
import re

import jsonschema

from qortex.codegen.dialect.formats import FORMATS
from qortex.codegen.documents import parsed
from qortex.codegen.reading import read_sources
from qortex.codegen.sources import contract_name, escaped
from tests.corpus.subjects import Document, Subject


def description(name, path, folder):
    """Each example counts on its own, under the name of the schema or message that it shows."""
    document, sources = parsed(path.read_bytes(), path.name), read_sources([path], lenient=True)
    contracts = {sources.origin(file, "").partition("#")[2]: file for file in sources.files}
    subject, oracle = Subject(name, path, contracts=len(sources.files)), oracle_of(document)
    examples = {
        (pointer, json.dumps(value)): value
        for pointer, value in [*examples_in(document, document, ""), *fixtures_beside(path)]
        if pointer in contracts
    }
    folder.mkdir(parents=True)
    for number, ((pointer, text), value) in enumerate(examples.items()):
        (file := folder / f"{number}.json").write_text(text)
        is_valid = oracle.evolve(schema={"$ref": f"#{pointer}"}).is_valid(value)
        contract = contract_name(contracts[pointer])
        subject.documents.append(Document(f"{name}/{contract}/{number}", contract, file, is_valid))
    return subject


def examples_in(document, node, pointer):
    """Those of each schema, media type and message, with the pointer of the schema."""
    if isinstance(node, dict):
        shown = node.get("examples", [])
        if isinstance(holder := node.get("schema"), dict) and isinstance(shown, dict | list):
            wrapped = [followed(document, each) for each in shown.values()] if shown else []
            values = [each["value"] for each in wrapped if "value" in each]
            values += [node["example"]] if "example" in node else []
            yield from ((holder.get("$ref", "")[1:], each) for each in values)
        elif isinstance(payload := node.get("payload"), dict) and isinstance(shown, list):
            places = [
                f"{pointer}/payload",
                f"{pointer}/payload/schema",
                payload.get("$ref", "")[1:],
            ]
            values = [each["payload"] for each in shown if "payload" in each]
            yield from ((place, each) for place in places for each in values)
        elif isinstance(shown, list):
            yield from ((pointer, each) for each in shown)
            yield from [(pointer, node["example"])] if "example" in node else ()
    if isinstance(node, dict | list):
        for step, child in node.items() if isinstance(node, dict) else enumerate(node):
            if step not in ("example", "examples"):
                yield from examples_in(document, child, f"{pointer}/{escaped(step)}")


def followed(document, node):
    if "$ref" not in node:
        return node
    return document["components"]["examples"][node["$ref"].rpartition("/")[2]]


def fixtures_beside(path):
    """Stripe keeps its examples in a file of their own."""
    if (fixtures := path.with_name("fixtures3.json")).exists():
        for name, value in json.loads(fixtures.read_bytes())["resources"].items():
            yield f"/components/schemas/{name}", value


def oracle_of(document):
    formats = jsonschema.FormatChecker(())
    for name, pattern in FORMATS.items():
        formats.checks(name)(
            lambda value, pattern=pattern: not isinstance(value, str) or re.match(pattern, value)
        )
    is_latest = str(document.get("openapi")).startswith("3.1")
    draft = jsonschema.Draft202012Validator if is_latest else jsonschema.Draft7Validator
    return draft(with_nulls(document), format_checker=formats)


def with_nulls(node):
    if isinstance(node, list):
        return [with_nulls(each) for each in node]
    if not isinstance(node, dict):
        return node
    copy = {key: with_nulls(value) for key, value in node.items()}
    return {"anyOf": [{"type": "null"}, copy]} if node.get("nullable") is True else copy
