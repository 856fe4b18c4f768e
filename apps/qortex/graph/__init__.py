"""The producing end: a store of concepts, edges and rules that projects seeds."""

from qortex._system.exports import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(globals())
