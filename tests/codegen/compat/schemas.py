import json
from unittest import mock

import jsonschema

from qortex.codegen.compat import compare
from qortex.codegen.reading import sources_from


def changes_between(old, new):
    return compare(
        *(sources_from({"thing.v1.schema.json": json.dumps(each).encode()}) for each in (old, new))
    )


def changes_of_verdicts(old, new):
    """Without the changes that break only generated code."""
    with mock.patch("qortex.codegen.compat.changes._of_code", return_value=[]):
        return changes_between(old, new)


def is_valid(schema, document):
    """The verdict of a validator that shares nothing with the comparison."""
    checker = jsonschema.FormatChecker()
    return jsonschema.Draft7Validator(schema, format_checker=checker).is_valid(document)
