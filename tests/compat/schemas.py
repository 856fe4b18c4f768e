import json

import jsonschema

from qortex.codegen.compat import Folder, compare


def changes_between(old, new):
    return compare(
        *(
            Folder("test", {"thing.v1.schema.json": json.dumps(each).encode()})
            for each in (old, new)
        )
    )


def is_valid(schema, document):
    """The verdict of a validator that shares nothing with the comparison."""
    checker = jsonschema.FormatChecker()
    return jsonschema.Draft7Validator(schema, format_checker=checker).is_valid(document)
