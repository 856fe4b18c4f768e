"""Serves the tools over stdio. Only this module imports the MCP SDK."""

import inspect
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from qortex.agents.mcp.calling import call_tool, input_schema, output_schema
from qortex.agents.mcp.registration import SERVER_NAME
from qortex.agents.mcp.sessions import OwnSessions
from qortex.agents.mcp.tools import INSTRUCTIONS, READ_ONLY, TOOLS
from qortex.interop import VERSION


async def serve_stdio() -> None:
    own = OwnSessions()
    listing = types.ListToolsResult(
        tools=[
            types.Tool(
                name=name,
                description=inspect.getdoc(tool),
                input_schema=input_schema(tool),
                output_schema=output_schema(tool),
                annotations=types.ToolAnnotations(
                    read_only_hint=tool in READ_ONLY, destructive_hint=False, open_world_hint=False
                ),
            )
            for name, tool in TOOLS.items()
        ]
    )

    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return listing

    async def call(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = params.arguments or {}
        text, result = await anyio.to_thread.run_sync(call_tool, own, params.name, arguments)
        content: list[types.ContentBlock] = [types.TextContent(text=text)]
        if result is None:
            return types.CallToolResult(content=content, is_error=True)
        return types.CallToolResult(content=content, structured_content=result)

    server = Server(
        SERVER_NAME,
        version=VERSION,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call,
    )
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())
