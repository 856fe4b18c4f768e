"""The hooks that serve rules to coding agents, guard their tools and capture their fixes."""

from qortex._system.exports import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(globals())
