"""The consuming end: takes seeds in, selects rules for sessions, and emits what it learns."""

from qortex._system.exports import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(globals())
