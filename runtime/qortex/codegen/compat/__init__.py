"""Tells whether a new version of the contracts still accepts what the old one did."""

from qortex.codegen.compat.changes import Change, compare
from qortex.codegen.compat.folders import Folder

__all__ = ["Change", "Folder", "compare"]
