"""The one step that knows of drafts and API descriptions. It gives the dialect that all else reads.

The dialect is draft-07, with one self-contained schema for each contract.

- A `$ref` is `#/definitions/NAME`, and has only annotations beside it. The root may be one.
- Only `additionalProperties` and `additionalItems` can be `true` or `false`.
- There is no `format`, `$id` or unknown keyword. A format is a `$comment`, and may add a pattern.
- A pattern means the same in Rust, in RE2, and in JavaScript with the u flag.
"""

from qortex.codegen.dialect.bundling import Bundle, used_schemas
from qortex.codegen.dialect.keywords import FORMS
from qortex.codegen.dialect.library import (
    DEFINITIONS,
    Library,
    Location,
    MissingFile,
    description_draft,
)
from qortex.codegen.dialect.rewriting import Rewriter

__all__ = [
    "DEFINITIONS",
    "FORMS",
    "Bundle",
    "Library",
    "Location",
    "MissingFile",
    "Rewriter",
    "description_draft",
    "used_schemas",
]
