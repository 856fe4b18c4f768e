"""The MCP server: the buildlog functions as tools, under the names that buildlog gives them."""

from qortex.agents.mcp.registration import (
    Registration,
    register_server,
    server_problem,
    unregister_server,
)

__all__ = ["Registration", "register_server", "serve", "server_problem", "unregister_server"]


def serve() -> None:
    """Serve the tools for the project in the current folder, until stdin closes."""
    from qortex.agents.mcp.server import serve_stdio

    serve_stdio()
