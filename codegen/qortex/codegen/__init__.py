"""Checks contracts, and writes everything that derives from them."""

from qortex.codegen.outputs import LANGUAGES, apply, plan
from qortex.codegen.sources import ContractError

__all__ = ["LANGUAGES", "ContractError", "apply", "plan"]
