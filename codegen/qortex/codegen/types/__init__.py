"""The types of the contracts, in a form that no language colours.

`nodes` reads the schemas, `builder` gives each value a shape, and `naming` names the shapes.
"""

from qortex.codegen.types.model import Model

__all__ = ["Model"]
