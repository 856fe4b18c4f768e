"""Reaches coding agents: what each client is like, their instruction files, and an MCP server."""

from qortex._system.exports import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(globals())
