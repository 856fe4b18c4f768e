"""Tells whether a new version of the contracts still accepts what the old one did."""

from qortex.codegen.compat.changes import Change, compare
from qortex.codegen.compat.history import read_at

__all__ = ["Change", "compare", "read_at"]
