"""The MCP server: the buildlog functions as tools, under the names that buildlog gives them."""

from qortex.agents.mcp.registration import Registration, register_server

__all__ = ["Registration", "register_server", "serve"]


def serve() -> None:
    """Serve the tools for the project in the current folder, until stdin closes."""
    # The SDK is an extra, and takes half a second to import.
    import anyio

    from qortex.agents.mcp.server import serve_stdio

    anyio.run(serve_stdio)
