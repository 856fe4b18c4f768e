"""Checks contracts, and writes everything that derives from them."""

from qortex.codegen.outputs import LANGUAGES, apply, stale_files
from qortex.codegen.sources import ContractError

__all__ = ["LANGUAGES", "ContractError", "apply", "stale_files"]
