import json

import jsonschema

from qortex.codegen import LANGUAGES
from qortex.codegen.compat import Version, compare
from qortex.codegen.reading import sources_from

TEXT = {"type": "string"}


def mapping(**fields):
    return {"type": "object", "properties": fields}


def version(files):
    """From each file's name and its text or schema."""
    texts = {k: each if isinstance(each, str) else json.dumps(each) for k, each in files.items()}
    contents = {name: text.encode() for name, text in texts.items()}
    return Version(sources_from(contents, lenient=True), read=contents.get)


def changes_between(old, new, languages=LANGUAGES, settings=""):
    before = version({"thing.json": old})
    changes = compare(before, version({"thing.json": new, "codegen.toml": settings}), languages)
    return [each for each in changes if each.kind != "codegen"]


def changes_of_verdicts(old, new):
    return changes_between(old, new, languages=())


def is_valid(schema, document):
    """The verdict of a validator that shares nothing with the comparison."""
    checker = jsonschema.FormatChecker()
    return jsonschema.Draft7Validator(schema, format_checker=checker).is_valid(document)
