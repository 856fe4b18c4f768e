"""Tells whether documents and code that worked with the old contracts work with the new ones."""

from qortex.codegen.compat.changes import Change
from qortex.codegen.compat.gate import compare
from qortex.codegen.compat.versions import Version, read_version

__all__ = ["Change", "Version", "compare", "read_version"]
