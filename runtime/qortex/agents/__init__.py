"""Reaches coding agents: their instruction files in and out, and an MCP server."""

from qortex.agents.importing import InstructionFile, read_instruction_files
from qortex.agents.mcp.registration import Registration, register_server
from qortex.agents.rendering import RenderedFile, Rendering, render_rules
from qortex.agents.splitting import PROSE, LeftOut

__all__ = [
    "PROSE",
    "InstructionFile",
    "LeftOut",
    "Registration",
    "RenderedFile",
    "Rendering",
    "read_instruction_files",
    "register_server",
    "render_rules",
    "serve",
]


def serve() -> None:
    """Serve the tools for the project in the current folder, until stdin closes."""
    # The SDK is an extra, and takes half a second to import.
    import anyio

    from qortex.agents.mcp.server import serve_stdio

    anyio.run(serve_stdio)
