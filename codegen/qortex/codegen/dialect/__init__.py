"""The one step that knows about drafts: it gives any schema in the dialect that all else reads.

The dialect is draft-07, with one self-contained schema for each contract.

- A `$ref` is `#/definitions/NAME`, and has only annotations beside it. The root may be one.
- Only `additionalProperties` and `additionalItems` can be `true` or `false`.
- There is no `format`, `$id` or unknown keyword. A format is a `$comment`, and may add a pattern.
- A pattern means the same in Rust, in RE2, and in JavaScript with the u flag.
"""

from qortex.codegen.dialect.bundling import Bundle
from qortex.codegen.dialect.keywords import FORMS, TYPES
from qortex.codegen.dialect.library import DEFINITIONS, Library, Location, MissingFile
from qortex.codegen.dialect.rewriting import Rewriter

__all__ = [
    "DEFINITIONS",
    "FORMS",
    "TYPES",
    "Bundle",
    "Library",
    "Location",
    "MissingFile",
    "Rewriter",
]
