"""Reaches coding agents: their instruction files in and out, and an MCP server."""

from qortex._rulebase.instructions.splitting import LeftOut
from qortex.agents.importing import InstructionFile, read_instruction_files
from qortex.agents.launcher import launcher, launcher_is_current, write_launcher
from qortex.agents.mcp import (
    Registration,
    register_server,
    serve,
    server_problem,
    unregister_server,
)
from qortex.agents.rendering import (
    NothingToRender,
    RenderedFile,
    Rendering,
    render_rules,
    stale_files,
)

__all__ = [
    "InstructionFile",
    "LeftOut",
    "NothingToRender",
    "Registration",
    "RenderedFile",
    "Rendering",
    "launcher",
    "launcher_is_current",
    "read_instruction_files",
    "register_server",
    "render_rules",
    "serve",
    "server_problem",
    "stale_files",
    "unregister_server",
    "write_launcher",
]
