"""Checks contracts, and writes everything that derives from them."""

from qortex.codegen.outputs import LANGUAGES, apply, draft_cases, stale_files
from qortex.codegen.sources import ContractError

__all__ = ["LANGUAGES", "ContractError", "apply", "draft_cases", "stale_files"]
