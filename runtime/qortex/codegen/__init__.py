"""Checks, compiles and compares contracts."""

from qortex.codegen.outputs import outputs
from qortex.codegen.sources import ContractError

__all__ = ["ContractError", "outputs"]
