"""Cursor, which is served through MCP alone."""

from qortex.agents.clients.base import Client


class Cursor(Client):
    name, title = "cursor", "Cursor"
    trust = "enable the server qortex in Cursor's MCP settings"
    server_file = ".cursor/mcp.json"
    server_arguments = ("--project", "${workspaceFolder}")
